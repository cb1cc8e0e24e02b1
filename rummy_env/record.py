"""Released path: see `rummy_env.game.record_files`."""

from rummy_env.game.record_files import load_game, save_game
from rummy_env.game.records import VERSION

__all__ = ["VERSION", "load_game", "save_game"]
