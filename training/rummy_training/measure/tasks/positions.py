"""Sets of positions in which every legal move has its price: their file, and making them."""

import functools
import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rummy_env import Game, Move, Rules, View, agents
from rummy_env._support import files
from rummy_env._support.checks import whole
from rummy_env._support.threads import share_out, usable_cores
from rummy_training.measure.deals import derived_seed
from rummy_training.measure.play.games import Games
from rummy_training.measure.table import Outcome
from rummy_training.measure.tasks.catalogue import CHAMPION
from rummy_training.measure.wording import version_of
from rummy_training.outputs import claim
from rummy_training.processes import MAX_WORKERS

FORMAT, VERSION = "rummy-positions", 1
FROZEN = Path(__file__).with_name("positions-v1.json")
KINDS = "draw or take", "meld or hold", "discard"
PLAYERS = (*agents.POOLS["training-v1"], "expert", "champion")
MOST_POSITIONS = 20_000  # whose file can still be read
# A position tells agents apart best if a random move loses much, and no move so much that it
# would outweigh dozens of other positions. Each stage has its further samples, the least that a
# random move must lose, and the most that any may. The early ones allow for their noise.
_STAGES = (16, 3.0, 45.0), (48, 5.0, 32.0), (192, 6.0, 25.0)
_GAMES_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Position:
    """A decision. Give an agent its `view`, never its `game`.

    Attributes:
        losses: For each legal move, the points that it loses to the best one.
        champions: The move of `champion-v2`.
        number: Which of its set's series of games it comes from.
    """

    game: Game = field(repr=False)
    losses: dict[Move, float]
    champions: Move
    number: int

    @property
    def view(self) -> View:
        """What the seat to move sees."""
        return self.game.view(self.game.to_play)

    @property
    def kind(self) -> str:
        """The choice is to "draw or take", to "meld or hold", or only what to "discard"."""
        if self.game.phase == "draw":
            return KINDS[0]
        return KINDS[2] if all(move.kind == "discard" for move in self.losses) else KINDS[1]


class _Stored(msgspec.Struct):
    number: int
    deal: int
    moves: str
    losses: dict[str, float]
    champions: str


class _File(msgspec.Struct):
    seed: int
    rules: dict[str, Any]
    positions: list[_Stored]


def load_positions(path: str | os.PathLike[str] | None = None) -> list[Position]:
    """The positions in a file of `rummy positions`. With none, the task's: never train on those."""
    return read_set(FROZEN if path is None else path)[1]


@functools.cache
def frozen() -> list[Position]:
    """The task's positions, which nobody may change."""
    return load_positions()


def read_set(path: str | os.PathLike[str]) -> tuple[int, list[Position]]:
    """A file's seed and positions."""
    found = files.parse_json(files.read_text(path), str(path))
    version_of(found, path, "a set of positions", FORMAT, VERSION)
    try:
        stored = msgspec.convert(found, _File, strict=False)
        rules = Rules.from_dict(stored.rules)
        return stored.seed, [_position(each, rules) for each in stored.positions]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _position(stored: _Stored, rules: Rules) -> Position:
    game = Game(rules, stored.deal)
    for move in filter(None, stored.moves.split(", ")):
        game.play(move)
    losses = {game.parse(move): loss for move, loss in stored.losses.items()}
    if set(losses) != set(game.legal_moves()) or not all(map(math.isfinite, losses.values())):
        raise ValueError(f"position {stored.number} lacks a price for each legal move")
    return Position(game, losses, game.parse(stored.champions), stored.number)


def _stored(position: Position) -> _Stored:
    game, losses = position.game, {str(move): loss for move, loss in position.losses.items()}
    moves = ", ".join(map(str, game.moves))
    return _Stored(position.number, game.seed, moves, losses, str(position.champions))


def write_set(path: Path, seed: int, positions: Sequence[Position]) -> None:
    head = {"format": FORMAT, "version": VERSION, "seed": seed, "rules": Rules().to_dict()}
    lines = [msgspec.json.encode(_stored(each)).decode() for each in positions]
    text = json.dumps(head)[:-1] + ', "positions": [\n' + ",\n".join(lines) + "\n]}\n"
    files.write_atomic(path, text.encode())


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
        pricer = agents.Pricer(rules, samples, stage, CHAMPION)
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


class Answers(Games):
    """Asks an agent once in each frozen position, as if that were a deal of one move."""

    def steps(self) -> Iterator[None]:
        self.batch.set_games([frozen()[deal].game for deal in self.deals])
        # Of each position's two games, one has the agent in the mover's seat.
        asked = self.wanted & (self.batch.to_play == self.seats[:, 0])
        self._actions, self._forfeits, _ = self.choose(asked)
        self._asked = np.flatnonzero(asked)
        yield

    def outcome(self) -> Outcome:
        prices, forfeited = np.zeros((len(self.deals), 1)), np.full(len(self.deals), -1)
        forfeited[self._forfeits] = 0
        for row in self._asked:
            position = frozen()[self.deals[row]]
            if row in self._forfeits:  # which must never pay better than a legal move
                prices[row] -= max(position.losses.values())
            else:
                prices[row] -= position.losses[position.game.move(self._actions[row])]
        prices, forfeited = (self.by_deal(each[self.wanted]) for each in (prices, forfeited))
        return replace(super().outcome(), prices=prices, forfeited=forfeited)
