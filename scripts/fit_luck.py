"""Train the valuer behind `--adjust-luck`: python scripts/fit_luck.py OUT.safetensors

It plays games, then learns by TD(lambda) what each card drawn was worth to its drawer. A card's
value is a mix of a few terms, with one mix for each pair of drawer and rival. The file keeps the
terms, and an evaluation fits its own mix.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn

from rummy_env import Batch, Rules, spec
from rummy_training import load_agent
from rummy_training.measure.luck import NARROW, WIDE, describe

GAMES = 1024
KINDS = ["champion", "expert", "greedy", "random"]
# Who plays, under which rules, and how many batches of games.
MIX = [
    (("champion", "expert"), Rules(), 74),
    (("champion", "champion"), Rules(), 24),
    (("expert", "expert"), Rules(), 80),
    (("expert", "greedy"), Rules(), 24),
    (("champion", "greedy"), Rules(), 8),
    (("greedy", "random"), Rules(), 12),
    (("expert", "random"), Rules(), 8),
    (("champion", "expert", "expert"), Rules(players=3), 8),
    (("expert", "expert", "expert", "expert"), Rules(players=4), 12),
    (("champion", "expert"), Rules.load("pagat", target=None), 4),
    (("expert", "expert"), Rules.load("bicycle", target=None), 8),
]
TERMS = 4
STEPS, GAMES_A_STEP, RATE, LAMBDA = 9000, 128, 3e-3, 0.6
# About how much the worth of the main term differs from one player to another.
SPREAD = 0.25


def play(names: tuple[str, ...], rules: Rules, seed: int) -> tuple[np.ndarray, ...]:
    """Each draw of some games, in order: the valuer's inputs, and the facts that `fit` names."""
    layout, players, everyone = spec(rules), rules.players, np.arange(GAMES)
    agents = [load_agent(name, rules, seed) for name in names]
    batch = Batch(rules, GAMES, seed, dense=True, autoreset=False)
    earned, draws = np.zeros((GAMES, players)), []
    while (playing := ~batch.is_over).any():
        actions = np.zeros(GAMES, np.int64)
        for place, agent in enumerate(agents):
            rows = np.flatnonzero(playing & ((batch.to_play + everyone) % players == place))
            if len(rows):
                seen = batch.observations[rows], batch.masks[rows]
                actions[rows] = agent.act_batch(*seen, slots=rows)
        has_stock = batch.observations[:, layout.observation["stock_size"].slice.start] > 0
        is_draw = layout.action_kinds[actions] == layout.kinds.index("draw")
        rows = np.flatnonzero(playing & is_draw & has_stock)
        draws.append((rows, batch.to_play[rows], earned[rows], batch.states[rows]))
        earned += batch.step(actions, where=playing)[0]

    columns = [np.concatenate(column) for column in zip(*draws, strict=True)]
    games, seats, before, states = (each[np.argsort(columns[0], kind="stable")] for each in columns)
    # Between two players one's value is minus the other's. With more, use the whole return.
    goes_on = np.append(games[1:] == games[:-1], False) & (players == 2)
    after = np.where(goes_on[:, None], np.roll(before, -1, axis=0), earned[games])
    rewards = (after - before)[np.arange(len(games)), seats]
    signs = goes_on * np.where(np.roll(seats, -1) == seats, 1, -1)
    kinds, places = np.array([KINDS.index(name) for name in names]), (seats + games) % players
    pairs = kinds[places] * len(KINDS) + kinds[(places + 1) % players]
    positions, cards, sizes = describe(states, rules)
    facts = np.stack([games, rewards, signs, pairs], axis=1, dtype=np.float32)
    return positions.astype(np.float16), cards[sizes.cumsum() - sizes].astype(np.float16), facts


class Valuer(nn.Module):
    """As `luck_of` computes it, with the position's own value beside it."""

    def __init__(self, position: int, card: int) -> None:
        super().__init__()
        self.position, self.position_again = nn.Linear(position, WIDE), nn.Linear(WIDE, WIDE)
        self.context, self.context_again = nn.Linear(WIDE, NARROW), nn.Linear(WIDE, NARROW)
        self.card = nn.Linear(card, NARROW, bias=False)
        self.card_again = nn.Linear(NARROW, NARROW, bias=False)
        self.value, self.terms = nn.Linear(WIDE, TERMS), nn.Linear(NARROW, TERMS, bias=False)
        self.mixes = nn.Parameter(0.1 * torch.randn(len(KINDS) ** 2, 2, TERMS))
        self.mixes.data[:, :, 0] = 1

    def forward(self, positions, cards, pairs) -> tuple[torch.Tensor, torch.Tensor]:
        """The drawer's value before the draw, and after it."""
        context = self.position(positions).relu_()
        context = context + self.position_again(context).relu_()
        rows = (self.card(cards) + self.context(context)).relu_()
        rows = rows + (self.card_again(rows) + self.context_again(context)).relu_()
        both = torch.stack([self.value(context), self.terms(rows)], dim=1)
        value, gain = (both * self.mixes.index_select(0, pairs)).sum(2).unbind(1)
        return value, value + gain


@torch.no_grad()
def muon_step(weight: torch.Tensor, momentum: torch.Tensor, rate: float) -> None:
    """Muon in float32: torch's own works in bfloat16, which is slow on most processors."""
    step = momentum.lerp_(weight.grad, 0.1) / (momentum.norm() + 1e-9)
    for _ in range(4):
        square = step @ step.T
        step = 3.4445 * step + (2.0315 * square @ square - 4.775 * square) @ step
    weight.mul_(1 - 0.05 * rate).sub_(step, alpha=rate)


def fit(positions: np.ndarray, cards: np.ndarray, facts: np.ndarray, steps: int) -> Valuer:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    valuer = Valuer(positions.shape[1], cards.shape[1])
    is_hidden = {each: each.ndim == 2 and len(each) > TERMS for each in valuer.parameters()}
    momenta = {each: torch.zeros_like(each) for each in is_hidden if is_hidden[each]}
    adam = torch.optim.Adam([each for each in is_hidden if not is_hidden[each]], fused=True)
    starts = np.flatnonzero(np.diff(facts[:, 0], prepend=-1))
    lengths = np.diff(starts, append=len(facts))
    epochs = steps * GAMES_A_STEP // len(starts) + 1
    order = np.concatenate([rng.permutation(len(starts)) for _ in range(epochs)])
    for step, games in enumerate(order[: steps * GAMES_A_STEP].reshape(steps, -1)):
        sizes = lengths[games]
        rows = np.repeat(starts[games] - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        _, rewards, signs, pairs = facts[rows].T
        inputs = (torch.from_numpy(each.take(rows, 0)).float() for each in (positions, cards))
        before, after = valuer(*inputs, torch.from_numpy(pairs).long())
        # Each error runs from after one draw to before the next, so later luck stays out of it.
        errors = rewards + signs * np.roll(before.detach().numpy(), -1) - after.detach().numpy()
        advantages = errors
        for _ in range(10):
            advantages = errors + LAMBDA * signs * np.roll(advantages, -1)
        returns = after.detach() + torch.from_numpy(advantages)
        valuer.zero_grad()
        ((returns - after).square() + (returns - before).square()).mean().backward()
        adam.param_groups[0]["lr"] = rate = RATE * (1 - step / steps)
        adam.step()
        for weight, momentum in momenta.items():
            muon_step(weight, momentum, 4 * rate)
    return valuer


def save(valuer: Valuer, pairs: np.ndarray, path: Path) -> None:
    """Keep the strong players' mean mix, and the directions in which the other mixes differ."""
    tensors = valuer.state_dict()
    mixes = tensors.pop("mixes")[:, 1]
    main = mixes.view(len(KINDS), len(KINDS), TERMS)[:2, :2].mean((0, 1))
    seen = mixes[np.unique(pairs).astype(int)]
    _, sizes, directions = torch.linalg.svd((seen - main) / len(seen) ** 0.5, full_matrices=False)
    terms = torch.vstack([main, SPREAD * main, sizes[:, None] * directions])
    tensors["terms.weight"] = 100 * terms @ tensors["terms.weight"]  # from rewards to points
    kept = {name: each.half() for name, each in tensors.items() if not name.startswith("value")}
    safetensors.torch.save_file(kept, path, metadata={"format": "rummy-luck", "version": "1"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    args = parser.parse_args()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "champion-v1 has not trained")
    played = [
        play(names, rules, 1000 * number + batch)
        for number, (names, rules, batches) in enumerate(MIX, start=1)
        for batch in range(batches)
    ]
    positions, cards, facts = map(np.concatenate, zip(*played, strict=True))
    save(fit(positions, cards, facts, args.steps), facts[:, 3], args.out.expanduser())


if __name__ == "__main__":
    main()
