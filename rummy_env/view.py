"""Released path: see `rummy_env.game.view`."""

from rummy_env.cards import Meld
from rummy_env.game.view import Event, View

__all__ = ["Event", "Meld", "View"]
