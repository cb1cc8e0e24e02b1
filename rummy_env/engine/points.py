"""What cards count. Python may call all but `worth`, with `house_in_python` as the house."""

from types import SimpleNamespace

import numpy as np

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import as_int, count
from rummy_env.cards import JOKER
from rummy_env.engine import actions
from rummy_env.engine.actions import ACTION_CARDS, ACTIONS, FOURTH, KIND, SET, SPOT, cards_laid
from rummy_env.engine.house import House
from rummy_env.options import Options

_ACE = Options.ace_points
# Each rank's usual points, under simple scoring and by pips.
_BY_RANK = np.array([(_ACE, *low, 10, 10, 10, 10) for low in ([5] * 8, range(2, 10))])
# Under each scoring, the cards whose points have each binary digit.
_DIGITS = np.array(
    [[sum(15 << 4 * r for r in range(13) if row[r] >> k & 1) for k in range(4)] for row in _BY_RANK]
)


def house_in_python(rules: Options) -> House:
    return SimpleNamespace(**rules._stored())


@inline
def card_points(card: int, house: House) -> int:
    """What a card counts in a hand."""
    if card == JOKER:
        return house.joker_points
    return house.ace_points if card < 4 else _BY_RANK[house.pips, card >> 2 & 15]


@inline
def worth(cards: int, house: House) -> int:
    """The points of a board of natural cards in hand. It also takes lanes."""
    pips = house.pips
    total = count(cards & _DIGITS[pips, 0]) + 2 * count(cards & _DIGITS[pips, 1])
    total += 4 * count(cards & _DIGITS[pips, 2]) + 8 * count(cards & _DIGITS[pips, 3])
    if house.ace_points != _ACE:
        total += count(cards & 15) * (house.ace_points - _ACE)
    return total


@helper
def table_points(card: int, spot: int, in_run: bool, house: House) -> int:
    """What a card counts at a spot of a run, or in the set of that spot's rank."""
    if card == JOKER and not house.joker_as_card:
        return house.joker_points
    if in_run and spot < 4:
        return house.low_ace_points or (1 if house.pips else house.ace_points)
    return card_points(spot % 52, house)


@helper
def _laid_points(action: int, house: House) -> int:
    total, in_run = 0, KIND[action] != SET and KIND[action] != FOURTH
    for k in range(cards_laid(action)):
        card = as_int(ACTION_CARDS[action, k])
        if house.counts_hands:
            total += card_points(card, house)
        else:
            total += table_points(card, SPOT[action] + 4 * k * in_run, in_run, house)
    return total


_USUAL = [house_in_python(Options(scoring=scoring)) for scoring in ("simple", "pips")]
_USUAL_POINTS = np.array(
    [
        [actions.lays_cards(a) and _laid_points(a, house) for a in range(ACTIONS)]
        for house in _USUAL
    ],
    np.int8,
)


@inline
def laid_points(action: int, house: House) -> int:
    """What a meld or lay-off counts on the table or, where only hands count, saves in hand."""
    if house.any_rule:
        return _laid_points(action, house)
    return as_int(_USUAL_POINTS[house.pips, action])


@helper
def deck_worth(packs: int, pack_jokers: int, house: House) -> int:
    """The most that the whole deck could count."""
    pack = dearest = 0
    for card in range(JOKER):
        points = max(card_points(card, house), table_points(card, card, True, house))
        pack, dearest = pack + points, max(dearest, points)
    return packs * (pack + pack_jokers * max(house.joker_points, dearest * house.joker_as_card))
