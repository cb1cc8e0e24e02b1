"""Game records as files."""

import os

from rummy_env._support import files
from rummy_env.game.game import Game
from rummy_env.game.records import read_record

__all__ = ["load_game", "save_game"]


def load_game(path: str | os.PathLike[str]) -> Game:
    """Return the game in a record file, after all its moves."""
    return read_record(Game, files.read_text(path), str(path))


def save_game(game: Game, path: str | os.PathLike[str]) -> None:
    """Write a game's record, whole or not at all."""
    files.write_atomic(path, game.to_json().encode())
