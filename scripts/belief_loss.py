"""How well a network reads the next seat's hand, beside uniform guessing and `champion-v1`.

    python scripts/belief_loss.py champion-v2 --against champion-v2 expert --deals 2000 --seed 700

The log-loss is in nats for each unseen natural card, at the reader's own moves in rounds for two.
"""

import argparse

import numpy as np

from rummy_env import Batch, Rules, spec
from rummy_env._compiler.compiled import kernel
from rummy_env.agents import Driver
from rummy_env.cards import FACES, JOKER
from rummy_env.engine.state import Array
from rummy_env.features.features_v1.estimates import (
    HELD,
    new_notes,
    new_pile,
    read_hand,
    read_table,
)
from rummy_env.features.features_v1.risk import guess
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import seat_at
from rummy_training import load_agent
from rummy_training.measure.statistics.intervals import Sample, estimate
from rummy_training.measure.wording import span

RULES = Rules()
GUESSERS = ("uniform", "champion-v1's constants", "the network")


@kernel
def constants(observations: Array, out: Array) -> None:
    pile, notes = new_pile(), new_notes()
    for i in range(len(out)):
        seen = observations[i]
        table = read_table(seen, pile, 0)
        guess(notes, seen, read_hand(seen, seat_at(1) + layout.KNOWN, table.house), table)
        for card in range(JOKER):
            out[i, card] = notes[HELD, card]


def losses(beliefs, batch: Batch, rows: Array) -> tuple[Array, Array]:
    """For these games, each guesser's total loss and the number of cards in doubt."""
    fields, states, seen = spec(RULES).state, batch.states[rows], batch.observations[rows]
    held = states[:, fields["hands"].slice][:, FACES:] - states[:, fields["seat1.known"].slice]
    in_stock = (states[:, fields["stock"].slice, None] == np.arange(1, FACES + 1)).sum(1)
    share = held.sum(1, keepdims=True) / np.maximum((held + in_stock).sum(1, keepdims=True), 1)
    in_doubt = ((held + in_stock > 0) & (share > 0) & (share < 1))[:, :JOKER]

    fitted, history = np.zeros((len(rows), FACES)), batch.history()[rows]
    constants(seen, fitted)
    chances = np.stack([share + 0 * fitted, fitted, beliefs.chances(seen, history)[:, 0]])
    right = np.where(held > 0, chances, 1 - chances)[..., :JOKER]
    return (-np.log(np.maximum(right, 1e-6)) * in_doubt).sum(2).T, in_doubt.sum(1)


def measure(name: str, opponent: str, deals: int, seed: int) -> tuple[Array, Array]:
    """The same, summed over each of so many rounds."""
    reader, other = (Driver(load_agent(each, RULES), RULES) for each in (name, opponent))
    batch = Batch(RULES, deals, seed, autoreset=False, skip_forced=True, history=reader.history)
    totals, cards, actions = np.zeros((deals, 3)), np.zeros(deals), np.zeros(deals, np.int64)
    while (playing := ~batch.is_over).any():
        own = batch.to_play == np.arange(deals) % 2
        rows, theirs = np.flatnonzero(playing & own), np.flatnonzero(playing & ~own)
        if len(rows):
            loss, count = losses(reader.agent.beliefs, batch, rows)
            totals[rows] += loss
            cards[rows] += count
        actions[rows], actions[theirs] = reader.actions(batch, rows), other.actions(batch, theirs)
        batch.step(actions, playing)
    return totals, cards


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agent", help="champion-v2, or a checkpoint trained with beliefs=true")
    parser.add_argument("--against", nargs="+", default=["expert"])
    parser.add_argument("--deals", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for opponent in args.against:
        totals, cards = measure(args.agent, opponent, args.deals, args.seed)
        print(f"Reading {opponent}:")
        for guesser, total in zip(GUESSERS, totals.T, strict=True):
            saved = totals[:, 0] - total
            gain = saved.sum() / cards.sum()
            by_deal = gain + (saved - gain * cards) / cards.mean()  # a ratio's linear part
            print(
                f"  {guesser:24} {total.sum() / cards.sum():.4f}, below uniform by {gain:.4f} "
                f"({span(estimate(Sample(by_deal[None, :, None])).interval, '.4f')})"
            )


if __name__ == "__main__":
    main()
