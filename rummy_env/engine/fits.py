"""Which cards can be played, as boards. Pure functions that scripted agents may call too."""

from rummy_env.cards import JOKER
from rummy_env.engine.bitboards import NATURALS, SPOTS, cards_at, other_suits, spots
from rummy_env.engine.compiled import inline


@inline
def meld_ends(low: int, size: int, suits: int) -> tuple[int, int, int]:
    """What one meld accepts: the spot below it, the spot above it, and a set's missing cards."""
    if suits:
        return 0, 0, (15 & ~suits) << low if size == 3 else 0
    bottom = 1 << low
    return bottom >> 4, (bottom << 4 * size) & SPOTS, 0


@inline
def completing(hand: int) -> int:
    """The natural cards that make a meld with two cards of `hand`."""
    held = spots(hand)
    a, b, c = other_suits(hand)
    runs = held << 4 & (held << 8 | held >> 4) | held >> 4 & held >> 8
    return cards_at(runs & SPOTS) | a & (b | c) | b & c


@inline
def pairing(hand: int) -> int:
    """The natural cards that make a meld with one card of `hand` and a joker."""
    held = spots(hand)
    a, b, c = other_suits(hand)
    return cards_at((held << 4 | held << 8 | held >> 4 | held >> 8) & SPOTS) | a | b | c


@inline
def playable(hand: int, jokers: int, spare: int, low: int, high: int, sets: int) -> int:
    """The natural cards that could be played this turn, each taken by itself.

    A card may be helped by `spare` others from `hand` and `jokers`. One that can be played at all
    can be laid off at once, or after one other lay-off, or be put in a meld of three.
    """
    if spare < 0:
        return 0
    cards = cards_at(low | high) | sets
    if spare >= 1:
        bridges = SPOTS if jokers else spots(hand)
        cards |= cards_at(((high & bridges) << 4 | (low & bridges) >> 4) & SPOTS)
    if spare >= 2:
        cards |= NATURALS if jokers >= 2 else pairing(hand) if jokers else completing(hand)
    return cards


@inline
def can_play(card: int, hand: int, jokers: int, spare: int, low: int, high: int, sets: int) -> bool:
    """Whether a card in hand can be played this turn. `jokers` counts it, if it is one."""
    if card != JOKER:
        return playable(hand, jokers, spare, low, high, sets) >> card & 1 != 0
    if spare >= 0 and low | high | sets:
        return True
    return spare >= 2 and (hand if jokers >= 2 else hand & pairing(hand)) != 0
