"""Cards as numbers and as text.

A card is `rank * 4 + suit`, with ranks from ace to king and suits in the order CDHS. The joker is
52. Twins from two packs share a number.
"""

RANKS = "A23456789TJQK"
SUITS = "CDHS"
JOKER = 52
FACES = 53
CARD_TEXTS = (*(rank + suit for rank in RANKS for suit in SUITS), "X")
