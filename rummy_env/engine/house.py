"""The house rules as the bits of one number, and what cards count under them.

The planes do not show house rules, so kernels that read the planes are given this number. Each part
is 0 at its default. All but `worth` may be called from Python too.
"""

import functools

import numpy as np

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import as_int, count
from rummy_env.cards import JOKER
from rummy_env.engine.actions import ACTION_CARDS, FOURTH, KIND, POINTS, SET, SPOT, WORTH
from rummy_env.engine.bitboards import NATURALS, SPOTS
from rummy_env.engine.kinds import cards_laid
from rummy_env.rules import Rules

# PIPS is no house rule. It joins the others in `with_pips`, so that one number gives all points.
PIPS, ACE_LOW_ONLY, TOP_ONLY, AFTER_MELD, COUNTS_HANDS, TEAMS = (1 << bit for bit in range(6))
# Where each number's byte starts.
_RESHUFFLES, _BONUS, _ACE, _LOW_ACE, _JOKER = range(8, 48, 8)
_JOKER_AS_CARD = 1 << 48
_OTHER_POINTS = -1 << _ACE
_USUAL = 15  # the points of an ace or a joker, whose own are kept as an exclusive or with these

# Under each scoring, the cards whose points have each binary digit.
_DIGITS = np.array(
    [[sum(1 << c for c in range(JOKER) if row[c] >> k & 1) for k in range(4)] for row in WORTH]
)


@functools.lru_cache(maxsize=256)
def house_of(rules: Rules | None) -> int:
    """The number for these rules. It is 0 if they have no house rule, and for None."""
    if rules is None:
        return 0
    is_card = rules.joker_points == "card"
    switches = {
        ACE_LOW_ONLY: not rules.high_ace,
        TOP_ONLY: rules.pickup == "top",
        AFTER_MELD: rules.layoffs == "after_meld",
        COUNTS_HANDS: rules.counting == "hands",
        TEAMS: rules.teams,
        _JOKER_AS_CARD: is_card,
    }
    numbers = {
        _RESHUFFLES: rules.reshuffles,
        _BONUS: rules.going_out_bonus,
        _ACE: rules.ace_points ^ _USUAL,
        _LOW_ACE: rules.low_ace_points or 0,
        _JOKER: 0 if is_card else int(rules.joker_points) ^ _USUAL,
    }
    return sum(bit for bit in switches if switches[bit]) | sum(n << k for k, n in numbers.items())


@inline
def with_pips(house: int, pips: int) -> int:
    return house | (pips != 0)


@inline
def reshuffles(house: int) -> int:
    return house >> _RESHUFFLES & 255


@inline
def going_out_bonus(house: int) -> int:
    return house >> _BONUS & 255


@inline
def joker_points(house: int) -> int:
    return house >> _JOKER & 255 ^ _USUAL


@inline
def _ace_points(house: int) -> int:
    return house >> _ACE & 255 ^ _USUAL


@inline
def run_spots(house: int) -> int:
    """The spots that a run may cover."""
    return NATURALS if house & ACE_LOW_ONLY else SPOTS


@inline
def are_partners(seat: int, other: int, house: int) -> bool:
    """Whether two seats share their points, as every seat does with itself."""
    return (seat ^ other) & 1 == 0 if house & TEAMS else seat == other


@inline
def card_points(card: int, house: int) -> int:
    """What a card counts in a hand."""
    if house & _OTHER_POINTS and (card < 4 or card == JOKER):
        return joker_points(house) if card == JOKER else _ace_points(house)
    return as_int(WORTH[house & PIPS, card])


@inline
def worth(cards: int, house: int) -> int:
    """The points of a board of natural cards in hand. It also takes lanes."""
    pips = house & PIPS
    total = count(cards & _DIGITS[pips, 0]) + 2 * count(cards & _DIGITS[pips, 1])
    total += 4 * count(cards & _DIGITS[pips, 2]) + 8 * count(cards & _DIGITS[pips, 3])
    if house & _OTHER_POINTS:
        total += count(cards & 15) * (_ace_points(house) - _USUAL)
    return total


@helper
def table_points(card: int, spot: int, in_run: bool, house: int) -> int:
    """What a card counts at a spot of a run, or in the set of that spot's rank."""
    if card == JOKER and not house & _JOKER_AS_CARD:
        return joker_points(house)
    if in_run and spot < 4:
        return house >> _LOW_ACE & 255 or (1 if house & PIPS else _ace_points(house))
    return card_points(spot % 52, house)


@helper
def _laid_points(action: int, house: int) -> int:
    total, in_run = 0, KIND[action] != SET and KIND[action] != FOURTH
    for k in range(cards_laid(action)):
        card = as_int(ACTION_CARDS[action, k])
        if house & COUNTS_HANDS:
            total += card_points(card, house)
        else:
            total += table_points(card, SPOT[action] + 4 * k * in_run, in_run, house)
    return total


@inline
def laid_points(action: int, house: int) -> int:
    """What a meld or lay-off counts on the table or, where only hands count, saves in hand."""
    if house & (_OTHER_POINTS | COUNTS_HANDS):
        return _laid_points(action, house)
    return as_int(POINTS[house & PIPS, action])


@helper
def most_points(packs: int, pack_jokers: int, house: int) -> int:
    """What the whole deck could count, and the bonus: no round moves a margin by more."""
    pack = dearest = 0
    for card in range(JOKER):
        points = max(card_points(card, house), table_points(card, card, True, house))
        pack, dearest = pack + points, max(dearest, points)
    joker = max(joker_points(house), dearest if house & _JOKER_AS_CARD else 0)
    return packs * (pack + pack_jokers * joker) + going_out_bonus(house)
