"""One game, played a move at a time."""

from typing import Self

from rummy_env.game import records
from rummy_env.game.full_state import FullState
from rummy_env.game.view import View


class Game(FullState):
    """A round or a match, with every card in sight. Give agents a `view`, never the game.

    Args:
        rules: The rules; by default `Rules()`.
        seed: From 0 to 2**63 - 1; it decides every deal. Left out, a fresh one is drawn.
        decks: A whole deck for each of the first rounds, top card first. Later rounds use the seed.

    Attributes:
        names: The players' names by seat, or None. Kept in the record.
        notes: Anything else to keep in the record, as values that JSON can hold.
    """

    _public_name = "rummy_env:Game"

    def view(self, seat: int) -> View[Self]:
        """Return all that this seat may know now, and nothing else."""
        return View(self, seat)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the game in a record, after all its moves. A faulty record raises ValueError."""
        return records.read_record(cls, text, "the record")

    def to_json(self) -> str:
        """Return a record of this game. It holds the seed, so it shows every card."""
        return records.write_record(self)
