"""One game in a card player's words: `Game`, `View`, moves, positions and records."""

from rummy_env.game.game import Game

__all__ = ["Game"]
