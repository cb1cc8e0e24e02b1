"""Reading cards as people write them, for moves, positions and decks alike."""

import re
import reprlib
import unicodedata
from collections.abc import Iterable

from rummy_env.cards import CARD_TEXTS, RANKS, SUITS

# U+FE0E and U+FE0F ask for a suit symbol to be drawn as text or as an emoji.
_SYMBOLS = str.maketrans("♣♦♥♠♧♢♡♤,", "CDHSCDHS ", "\ufe0e\ufe0f\u200b\ufeff")
_CARD = re.compile(r"X|(X=)?[A2-9TJQK][CDHS]|X=[A2-9TJQK]")


def words_of(text: str) -> list[str]:
    """Split typed text into upper-case words, with cards spelt as the product spells them."""
    if not isinstance(text, str):
        raise TypeError(f"a card is text such as '9C', and so is a move; not {reprlib.repr(text)}")
    text = unicodedata.normalize("NFKC", text).upper().translate(_SYMBOLS)
    text = " ".join(text.split()).strip("\"'`*. ").replace("JOKER", "X")
    text = re.sub(" ?= ?", "=", text)
    return re.sub(r"(?<!\d)10(?=[CDHS])|(?<==)10\b", "T", text).split()


def checked_card(word: str, declared: bool = True) -> str:
    """Return a word that is a card. A joker may be `declared`, as in X=7H."""
    if not _CARD.fullmatch(word) or ("=" in word and not declared):
        raise ValueError(
            f"{reprlib.repr(word)} is not a card: write a rank from {RANKS} and a suit from "
            f"{SUITS}, as in 7H, or X for a joker"
        )
    return word


def texts(cards: Iterable[int]) -> tuple[str, ...]:
    return tuple([CARD_TEXTS[card] for card in cards])


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def face(card: str) -> int:
    """Return the number of a card as it is in a hand: a joker without its declaration."""
    return CARD_TEXTS.index("X" if card[0] == "X" else card)
