"""Released path: see `rummy_env.game.moves`."""

from rummy_env.game.moves import Move

__all__ = ["Move"]
