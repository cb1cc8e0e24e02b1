"""Sets of positions in which every legal move has its price, and their file."""

from __future__ import annotations

import functools
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from rummy_env import Game, Move, Rules, View
from rummy_env._support import files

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
