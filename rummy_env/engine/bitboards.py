"""Bitboards: sets of cards as the bits of an int64, one bit for each card number.

A rank is four adjacent bits, so a step along a run is a shift by four. Runs are laid out over
fourteen ranks of *spots*, the ace standing at both ends.
"""

from rummy_env._compiler.compiled import inline

NATURALS = (1 << 52) - 1
SPOTS = (1 << 56) - 1
CLUBS = NATURALS // 15


@inline
def spots(cards: int) -> int:
    """The spots that these natural cards can fill."""
    return cards | (cards & 15) << 52


@inline
def cards_at(board: int) -> int:
    """The natural cards that fill these spots."""
    return (board | board >> 52 & 15) & NATURALS


@inline
def other_suits(cards: int) -> tuple[int, int, int]:
    """For every card, whether each of the other three suits of its rank is among `cards`."""
    return (
        cards << 1 & CLUBS * 14 | cards >> 3 & CLUBS,
        cards << 2 & CLUBS * 12 | cards >> 2 & CLUBS * 3,
        cards << 3 & CLUBS * 8 | cards >> 1 & CLUBS * 7,
    )


@inline
def same_rank(cards: int) -> int:
    """The cards that share their rank with another of `cards`."""
    a, b, c = other_suits(cards)
    return a | b | c


@inline
def completing_sets(cards: int) -> int:
    """The cards that share their rank with two others of `cards`."""
    a, b, c = other_suits(cards)
    return a & (b | c) | b & c
