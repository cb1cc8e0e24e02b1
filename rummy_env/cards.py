"""Cards as numbers and as text.

A card is `rank * 4 + suit`, with ranks from ace to king and suits in the order CDHS. The joker is
52. Twins from two packs share a number.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

RANKS = "A23456789TJQK"
SUITS = "CDHS"
JOKER = 52
FACES = 53
CARD_TEXTS = (*(rank + suit for rank in RANKS for suit in SUITS), "X")


class Meld(NamedTuple):
    """A meld on the table: its cards as a move writes them, and the seat that scored each.

    A scorer is None only in a game set up from a position that did not name it.
    """

    kind: Literal["run", "set"]
    cards: tuple[str, ...]
    scorers: tuple[int | None, ...]

    def __str__(self) -> str:
        return " ".join(self.cards)


def texts(cards: Iterable[int]) -> tuple[str, ...]:
    return tuple([CARD_TEXTS[card] for card in cards])


def written(card: int, spot: int) -> str:
    """A card as it is written at a spot of a run, where a joker is declared."""
    return CARD_TEXTS[card] if card != JOKER else "X=" + CARD_TEXTS[spot % 52]


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def face(card: str) -> int:
    """Return the number of a card as it is in a hand: a joker without its declaration."""
    return CARD_TEXTS.index("X" if card[0] == "X" else card)
