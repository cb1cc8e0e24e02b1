"""Making a set of positions: one decision from each of many games, kept if the choice matters."""

from __future__ import annotations

import os
from collections.abc import Callable

import numpy as np

from rummy_env import Game, Rules, agents
from rummy_env._support.checks import whole
from rummy_env._support.threads import share_out
from rummy_training.measure.deals import derived_seed
from rummy_training.measure.tasks.positions import Position, read_set, write_set
from rummy_training.outputs import claim
from rummy_training.processes import MAX_WORKERS, usable_cores

PLAYERS = (*agents.POOLS["training-v1"], "expert", "champion")
MOST_POSITIONS = 20_000  # whose file can still be read
# A position tells agents apart best if a random move loses much, and no move so much that it
# would outweigh dozens of other positions. Each stage has its further samples, the least that a
# random move must lose, and the most that any may. The early ones allow for their noise.
_STAGES = (16, 3.0, 45.0), (48, 5.0, 32.0), (192, 6.0, 25.0)
_GAMES_AT_ONCE = 64


def position_from(seed: int, number: int) -> Position | None:
    """A decision from this game of the seed's series, unless it is not worth asking."""
    rules, rng = Rules(), np.random.default_rng(derived_seed("positions", seed, number))
    game = Game(rules, int(rng.integers(2**53)))
    players = [agents.scripted_agent(str(name), rules) for name in rng.choice(PLAYERS, 2)]
    choices = []
    while not game.is_over:
        if len(game.legal_moves()) > 1:
            choices.append(game.copy())
        game.play(players[game.to_play].act(game.view(game.to_play)))
    game = choices[rng.integers(len(choices))]
    view, moves, margins = game.view(game.to_play), game.legal_moves(), []
    for stage, (samples, least, most) in enumerate(_STAGES):
        pricer = agents.Pricer(rules, samples, stage)
        margins.append(pricer.margins(view, moves))
        values = np.hstack(margins).mean(axis=1)
        losses = (values.max() - values).round(1)
        if losses.mean() < least or losses.max() > most:
            return None
    priced = dict(zip(moves, losses.tolist(), strict=True))
    return Position(game, priced, pricer.guide.act(view), number)


def make_set(
    out: str | os.PathLike[str],
    seed: int,
    count: int,
    threads: int | None = None,
    progress: Callable[[int], None] = lambda _: None,
) -> None:
    """Write the seed's first `count` positions. A file that has some of them is continued."""
    seed, count = whole("seed", seed, 0, 2**53 - 1), whole("count", count, 1, MOST_POSITIONS)
    threads = usable_cores() if threads is None else whole("threads", threads, 1, MAX_WORKERS)
    with claim(out) as path:
        earlier, positions = read_set(path) if path.exists() else (seed, [])
        if earlier != seed or len(positions) > count:
            raise FileExistsError(
                f"{path} holds {len(positions):,} positions of seed {earlier}; name a new file"
            )
        first = positions[-1].number + 1 if positions else 0
        while len(positions) < count:
            games = range(first, first + min(_GAMES_AT_ONCE, 4 * (count - len(positions))))
            found = share_out(threads, lambda number: position_from(seed, number), games)
            positions, first = [*positions, *filter(None, found)][:count], games.stop
            write_set(path, seed, positions)
            progress(len(positions))
