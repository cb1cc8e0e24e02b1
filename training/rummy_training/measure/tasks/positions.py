"""Sets of positions in which every legal move has its price, and their file."""

from __future__ import annotations

import functools
import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rummy_env import Game, Move, Rules, View
from rummy_env._support import files
from rummy_training.measure.play.games import Games
from rummy_training.measure.table import Outcome

FORMAT, VERSION = "rummy-positions", 1
FROZEN = Path(__file__).with_name("positions-v1.json")
KINDS = "draw or take", "meld or hold", "discard"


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
    if not isinstance(found, dict) or found.get("format") != FORMAT:
        raise ValueError(f'{path} is not a set of positions, which has "format": "{FORMAT}"')
    if found.get("version") != VERSION:
        raise ValueError(
            f"{path} has version {found.get('version')!r}, and this release reads version {VERSION}"
        )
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


def write_set(path: Path, seed: int, positions: Sequence[Position]) -> None:
    head = {"format": FORMAT, "version": VERSION, "seed": seed, "rules": Rules().to_dict()}
    lines = [
        msgspec.json.encode(
            _Stored(
                each.number,
                each.game.seed,
                ", ".join(map(str, each.game.moves)),
                {str(move): loss for move, loss in each.losses.items()},
                str(each.champions),
            )
        ).decode()
        for each in positions
    ]
    text = json.dumps(head)[:-1] + ', "positions": [\n' + ",\n".join(lines) + "\n]}\n"
    files.write_atomic(path, text.encode())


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
