"""Which cards can be played, as boards. Pure functions that scripted agents may call too.

All but `meld_ends`, `can_play` and `can_play_after_meld` also take lanes.
"""

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.lanes import anywhere, where
from rummy_env.cards import JOKER
from rummy_env.engine.bitboards import NATURALS, SPOTS, cards_at, other_suits, spots
from rummy_env.engine.house import run_spots


@inline
def meld_ends(low: int, size: int, suits: int) -> tuple[int, int, int]:
    """What one meld accepts: the spot below it, the spot above it, and a set's missing cards."""
    if suits:
        return 0, 0, (15 & ~suits) << low if size == 3 else 0
    bottom = 1 << low
    return bottom >> 4, (bottom << 4 * size) & SPOTS, 0


@inline
def completing(hand: int, house: int) -> int:
    """The natural cards that make a meld with two cards of `hand`."""
    held = spots(hand) & run_spots(house)
    a, b, c = other_suits(hand)
    runs = held << 4 & (held << 8 | held >> 4) | held >> 4 & held >> 8
    return cards_at(runs & run_spots(house)) | a & (b | c) | b & c


@inline
def pairing(hand: int, house: int) -> int:
    """The natural cards that make a meld with one card of `hand` and a joker."""
    held = spots(hand) & run_spots(house)
    a, b, c = other_suits(hand)
    return cards_at((held << 4 | held << 8 | held >> 4 | held >> 8) & run_spots(house)) | a | b | c


@inline
def playable(hand: int, jokers: int, spare: int, low: int, high: int, sets: int, house: int) -> int:
    """The natural cards that could be played this turn, each taken by itself.

    A card may be helped by `spare` others from `hand` and `jokers`. One that can be played at all
    can be laid off at once, or after one other lay-off, or be put in a meld of three.
    """
    cards = cards_at(low | high) | sets
    if anywhere(spare >= 1):
        bridges = where(jokers, SPOTS, spots(hand))
        bridged = cards_at(((high & bridges) << 4 | (low & bridges) >> 4) & run_spots(house))
        cards |= where(spare >= 1, bridged, 0)
    if anywhere(spare >= 2):
        melds = completing(hand, house)
        if anywhere(jokers):
            melds = where(jokers >= 2, NATURALS, where(jokers, pairing(hand, house), melds))
        cards |= where(spare >= 2, melds, 0)
    return where(spare >= 0, cards, 0)


@inline
def can_play_joker(
    hand: int, jokers: int, spare: int, low: int, high: int, sets: int, house: int
) -> bool:
    """Whether one of these `jokers` can be played this turn."""
    lays_off = (spare >= 0) & (low | high | sets != 0)
    return lays_off | (spare >= 2) & (where(jokers >= 2, hand, hand & pairing(hand, house)) != 0)


@inline
def can_play(
    card: int, hand: int, jokers: int, spare: int, low: int, high: int, sets: int, house: int
) -> bool:
    """Whether a card in hand can be played this turn. `jokers` counts it, if it is one."""
    if card == JOKER:
        return can_play_joker(hand, jokers, spare, low, high, sets, house)
    return playable(hand, jokers, spare, low, high, sets, house) >> card & 1 != 0


@inline
def holds_meld(hand: int, jokers: int, house: int) -> bool:
    helped = where(jokers, pairing(hand, house), completing(hand, house))
    return where(jokers >= 2, hand, hand & helped) != 0


@helper
def can_play_after_meld(
    card: int, hand: int, twins: int, jokers: int, spare: int, ends: tuple[int, ...], house: int
) -> bool:
    """As `can_play`, for a player who must make a meld before any lay-off.

    A card that could be laid off on that meld could have been in one. So one that is in none needs
    a meld of other cards, and then an older meld that it fits at once or after one lay-off.
    """
    if can_play(card, hand, jokers, spare, 0, 0, 0, house):
        return True
    if card == JOKER or spare < 3:
        return False
    low, high, sets = ends
    if (cards_at(low | high) | sets) >> card & 1:
        return holds_meld(hand, jokers, house)
    places = spots(1 << card) & run_spots(house)
    bridges = cards_at(low & places << 4 | high & places >> 4) * (spare >= 4)
    if bridges and jokers and holds_meld(hand, jokers - 1, house):
        return True
    bridges &= hand
    while bridges:
        bridge, bridges = bridges & -bridges, bridges & bridges - 1
        if holds_meld(hand & (~bridge | twins), jokers, house):
            return True
    return False
