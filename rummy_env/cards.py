"""Cards as numbers and as text.

A card is `rank * 4 + suit`, with ranks from ace to king and suits in the order CDHS. The joker is
52. Twins from two packs share a number.
"""

RANKS = "A23456789TJQK"
SUITS = "CDHS"
JOKER = 52
FACES = 53
CARD_TEXTS = (*(rank + suit for rank in RANKS for suit in SUITS), "X")

_CARDS = {text: card for card, text in enumerate(CARD_TEXTS)} | {"JOKER": JOKER}
# Suit symbols, filled or hollow, and the selectors that phones put after them.
_SYMBOLS = str.maketrans("♣♦♥♠♧♢♡♤", SUITS * 2, "\ufe0e\ufe0f")


def plain(text: str) -> str:
    """Text about cards as the product spells it: capitals, suit letters and T for 10."""
    return text.translate(_SYMBOLS).upper().replace("10", "T")


def parse_card(text: str) -> int:
    """The card that `text` names, such as `9C`, `10h`, `Q♠` or `X`."""
    if not isinstance(text, str):
        raise TypeError(f"a card is text such as '9C', not {type(text).__name__}")
    card = _CARDS.get(plain(text.strip()))
    if card is None:
        raise ValueError(
            f"{text[:40]!r} is not a card: write a rank from {RANKS} and a suit from {SUITS}, "
            "or X for a joker"
        )
    return card
