"""The margin of `search:GUIDE` against its guide, with far less luck than `rummy eval` leaves in.

    python scripts/search_gain.py search-v2:champion-v2 --deals 100 --seed 700

An agent's margin against a guide is the sum, over its moves, of what each gains on the guide's
move if the guide plays both seats from there. So wherever search departs from its guide, both
moves are played out with the real hands and many orders of the stock, which neither could see.
"""

import argparse
import multiprocessing
import os
from functools import partial
from types import SimpleNamespace

import numpy as np

from rummy_env import Game, Rules
from rummy_env.agents.search.guided import GuidedSearch
from rummy_env.engine.state import CARDS, STATE
from rummy_training import load_agent
from rummy_training.arena.intervals import mean_interval
from rummy_training.reports.wording import POINTS, span

ORDERS = 100
RULES = Rules()


def gain(game: Game, actions: list[int], judge: GuidedSearch, dice: np.random.Generator) -> float:
    """How many points the first action gains on the second."""
    games = np.tile(game._state.view(np.uint8), 2 * ORDERS).view(STATE)
    stocks = games["cards"][:, CARDS - int(games["stock_size"][0]) :]
    stocks[:] = np.tile(dice.permuted(stocks[:ORDERS], axis=1), (2, 1))
    margins = judge._play_out(game.view(game.to_play), games, np.repeat(actions, ORDERS))
    return float(margins[:ORDERS].mean() - margins[ORDERS:].mean())


def play(name: str, seed: int, deal: int) -> list[tuple[float, int, int]]:
    """From each seat: search's gain, its departures from the guide, and its choices."""
    dice = np.random.default_rng([seed, deal])
    search, guide = load_agent(name, RULES), load_agent(name.partition(":")[2], RULES)
    # Without `evaluate_batch` a rollout lasts to the round's end, so no estimate colours it.
    mover = SimpleNamespace(act=guide.act, act_batch=guide.act_batch)
    mover.reads_events = getattr(guide, "reads_events", 0)
    judge = GuidedSearch(RULES, 0, None, mover)
    dealt, seats = int(dice.integers(2**63)), []
    for seat in range(RULES.players):
        game, gains, choices = Game(RULES, dealt), [], 0
        while not game.is_over:
            view = game.view(game.to_play)
            move = usual = guide.act(view)
            if game.to_play == seat:
                move = search.act(view)
                choices += len(view.legal_moves()) > 1
            if move != usual:
                gains.append(gain(game, [view.action_id(m) for m in (move, usual)], judge, dice))
            game.play(move)
        seats.append((sum(gains), len(gains), choices))
    return seats


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agent", help="search:GUIDE or search@N:GUIDE; the guide must not sample")
    parser.add_argument("--deals", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # for a guide that needs torch
    with multiprocessing.get_context("spawn").Pool(args.workers) as pool:
        deals = pool.map(partial(play, args.agent, args.seed), range(args.deals), chunksize=1)
    gains, departures, choices = np.array(deals).transpose(2, 0, 1)
    share = departures.sum() / choices.sum()
    print(
        f"{args.agent}: {gains.mean():{POINTS}} ({span(mean_interval(gains), POINTS)}) points a "
        f"round over {args.deals} deals; it left its guide at {share:.1%} of its choices"
    )


if __name__ == "__main__":
    main()
