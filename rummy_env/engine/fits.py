"""Which cards can be played, as boards. Pure functions that scripted agents may call too.

From `completing` on, all but `can_play` and `can_play_after_meld` also take lanes.
"""

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import as_int
from rummy_env._compiler.lanes import anywhere, where
from rummy_env.cards import JOKER
from rummy_env.engine.actions import DETAIL, FOURTH, HIGH, KIND, LOW, SPOT, is_new_meld
from rummy_env.engine.bitboards import NATURALS, SPOTS, cards_at, completing_sets, same_rank, spots
from rummy_env.engine.house import House, run_spots

# Where a lay-off fits: the spots below runs, the spots above runs, and the cards that sets lack.
Ends = tuple[int, int, int]
NO_ENDS = 0, 0, 0


@inline
def fitting(ends: Ends) -> int:
    """The natural cards that could be laid off at once."""
    return cards_at(ends[0] | ends[1]) | ends[2]


@inline
def meld_ends(low: int, size: int, suits: int) -> Ends:
    """What one meld accepts."""
    if suits:
        return 0, 0, (15 & ~suits) << low if size == 3 else 0
    bottom = 1 << low
    return bottom >> 4, (bottom << 4 * size) & SPOTS, 0


@inline
def with_meld(ends: Ends, low: int, size: int, suits: int) -> Ends:
    more = meld_ends(low, size, suits)
    return ends[0] | more[0], ends[1] | more[1], ends[2] | more[2]


@inline
def with_layoff(ends: Ends, low: int, high: int, sets: int) -> Ends:
    """The ends once these are filled, taking each to belong to one meld only."""
    return ends[0] & ~low | low >> 4, ends[1] & ~high | high << 4 & SPOTS, ends[2] & ~sets


@helper
def with_move(ends: Ends, action: int) -> Ends:
    kind, spot = KIND[action], as_int(SPOT[action])
    if is_new_meld(action):
        return with_meld(ends, spot, 3, as_int(DETAIL[action]))
    fourth = (kind == FOURTH) * 15 << spot
    return with_layoff(ends, (kind == LOW) << spot, (kind == HIGH) << spot, fourth)


@inline
def allowed_ends(ends: Ends, house: House) -> Ends:
    """Without the spot above a king, where aces are low."""
    return ends[0], ends[1] & run_spots(house), ends[2]


@inline
def completing(hand: int, house: House) -> int:
    """The natural cards that make a meld with two cards of `hand`."""
    held = spots(hand) & run_spots(house)
    runs = held << 4 & (held << 8 | held >> 4) | held >> 4 & held >> 8
    return cards_at(runs & run_spots(house)) | completing_sets(hand)


@inline
def pairing(hand: int, house: House) -> int:
    """The natural cards that make a meld with one card of `hand` and a joker."""
    held = spots(hand) & run_spots(house)
    near = held << 4 | held << 8 | held >> 4 | held >> 8
    return cards_at(near & run_spots(house)) | same_rank(hand)


@inline
def ranks_away(cards: int, ranks: int, house: House) -> int:
    """The cards that are so many ranks above or below one of `cards`, in its suit."""
    held = spots(cards) & run_spots(house)
    return cards_at((held << 4 * ranks | held >> 4 * ranks) & run_spots(house))


@inline
def run_starts(cards: int, house: House) -> int:
    """The lowest spot of each run of three among these cards."""
    held = spots(cards) & run_spots(house)
    return held & held >> 4 & held >> 8


@inline
def bridged(ends: Ends, bridges: int, house: House) -> int:
    """The cards that fit the ends of runs after one lay-off, on any of the spots `bridges`."""
    return cards_at(((ends[1] & bridges) << 4 | (ends[0] & bridges) >> 4) & run_spots(house))


@inline
def playable(hand: int, jokers: int, spare: int, ends: Ends, house: House) -> int:
    """The natural cards that could be played this turn, each taken by itself.

    A card may be helped by `spare` others from `hand` and `jokers`. One that can be played at all
    can be laid off at once, or after one other lay-off, or be put in a meld of three.
    """
    cards = fitting(ends)
    if anywhere(spare >= 1):
        cards |= where(spare >= 1, bridged(ends, where(jokers, SPOTS, spots(hand)), house), 0)
    if anywhere(spare >= 2):
        melds = completing(hand, house)
        if anywhere(jokers):
            melds = where(jokers >= 2, NATURALS, where(jokers, pairing(hand, house), melds))
        cards |= where(spare >= 2, melds, 0)
    return where(spare >= 0, cards, 0)


@inline
def can_play_joker(hand: int, jokers: int, spare: int, ends: Ends, house: House) -> bool:
    """Whether one of these `jokers` can be played this turn."""
    lays_off = (spare >= 0) & (ends[0] | ends[1] | ends[2] != 0)
    return lays_off | (spare >= 2) & (where(jokers >= 2, hand, hand & pairing(hand, house)) != 0)


@inline
def can_play(card: int, hand: int, jokers: int, spare: int, ends: Ends, house: House) -> bool:
    """Whether a card in hand can be played this turn. `jokers` counts it, if it is one."""
    if card == JOKER:
        return can_play_joker(hand, jokers, spare, ends, house)
    return playable(hand, jokers, spare, ends, house) >> card & 1 != 0


@inline
def holds_meld(hand: int, jokers: int, house: House) -> bool:
    helped = where(jokers, pairing(hand, house), completing(hand, house))
    return where(jokers >= 2, hand, hand & helped) != 0


@helper
def can_play_after_meld(
    card: int, hand: int, twins: int, jokers: int, spare: int, ends: Ends, house: House
) -> bool:
    """As `can_play`, for a player who must make a meld before any lay-off.

    A card that could be laid off on that meld could have been in one. So one that is in none needs
    a meld of other cards, and then an older meld that it fits at once or after one lay-off.
    """
    if can_play(card, hand, jokers, spare, NO_ENDS, house):
        return True
    if card == JOKER or spare < 3:
        return False
    if fitting(ends) >> card & 1:
        return holds_meld(hand, jokers, house)
    places = spots(1 << card) & run_spots(house)
    bridges = cards_at(ends[0] & places << 4 | ends[1] & places >> 4) * (spare >= 4)
    if bridges and jokers and holds_meld(hand, jokers - 1, house):
        return True
    bridges &= hand
    while bridges:
        bridge, bridges = bridges & -bridges, bridges & bridges - 1
        if holds_meld(hand & (~bridge | twins), jokers, house):
            return True
    return False
