"""How `expert` values the hand that it keeps and the pile that it leaves."""

from typing import NamedTuple

from rummy_env.agents.planning import Plan, fitting, points
from rummy_env.agents.sight import Sight
from rummy_env.agents.weights import SIZES, Weights
from rummy_env.engine.actions import WORTH
from rummy_env.engine.bits import SPOTS, cards_at, count, spots
from rummy_env.engine.compiled import helper
from rummy_env.engine.fits import completing, pairing, playable

# A pickup counts as deep from here down.
DEEP = 4


class Pile(NamedTuple):
    cards: int
    deep: int
    size: int


@helper
def hand_value(plan: Plan, cards: int, size: int, pile: Pile, sight: Sight, w: Weights) -> float:
    """The worth of waiting for the next turn with these `cards` of a plan, `size` in all."""
    unseen, pips = sight.unseen, sight.pips
    size = min(max(size, 1), SIZES)
    outs, near = completing(cards), pairing(cards)
    helped = completing(cards | pile.cards) & ~completing(pile.cards)
    deep = helped & ~outs & completing(cards | pile.deep)
    bridges = spots(unseen | pile.cards)
    bridged = cards_at(((plan.high & bridges) << 4 | (plan.low & bridges) >> 4) & SPOTS)
    promise = (
        w.size_outs[size - 1] * count(outs & unseen)
        + w.outs * points(outs & unseen, pips)
        + w.held_outs * points(outs & sight.held, pips)
        + w.pile_outs * points(helped & ~outs & unseen, pips)
        + w.deep_outs * count(deep & unseen) * pile.size
        + w.near * points(near & unseen, pips)
        + w.bridge * points(cards & bridged, pips)
        + w.breadth * size * pile.size
    )
    if helped & pile.cards:
        promise += w.reach + w.reach_depth * pile.size * (helped & pile.deep != 0)
    if plan.jokers:
        promise += w.joker_near * count(near & unseen)
        promise += w.joker_reach * pile.size * (near & pile.deep != 0)
    return (
        sight.horizon * promise
        + sight.deadwood * (w.size_late[size - 1] - points(cards, pips))
        + sight.joker * plan.jokers
        + w.size[size - 1]
    )


@helper
def pile_threat(table: Plan, pile: Pile, sight: Sight, w: Weights) -> float:
    """What the next player may gain from this pile."""
    pool = pile.cards | sight.known
    gifts = pile.cards & playable(pool, sight.known_jokers, 2, table.low, table.high, table.sets)
    singles = completing(pool) & ~completing(sight.known) & sight.unseen
    deep = singles & completing(pile.deep | sight.known | pile.cards & pairing(pile.deep))
    threat = w.single * points(singles, sight.pips) + w.single_depth * count(deep) * pile.size
    threat *= sight.chance
    if gifts:
        threat += w.gift + w.gift_points * points(gifts, sight.pips)
        threat += w.gift_depth * pile.size * (gifts & pile.deep != 0)
    return sight.threat * threat


@helper
def discard_threat(card: int, sight: Sight, w: Weights) -> float:
    """What the next player may gain from one discard, with cards that it has not shown."""
    bit, unseen, worth = 1 << card, spots(sight.unseen), WORTH[sight.pips, card]
    runs = (
        count(spots(bit) & unseen << 4 & unseen << 8)
        + count(spots(bit) & unseen << 4 & unseen >> 4)
        + count(spots(bit) & unseen >> 4 & unseen >> 8)
    )
    suits = count(sight.unseen & ~bit & 15 << (card & ~3))
    near = pairing(bit)
    pairs = runs + w.pair_set * (suits * (suits - 1) // 2)
    threat = sight.chance * (
        pairs * sight.chance * (w.pair + w.pair_points * worth)
        - w.shunned * count(near & sight.shunned)
        + w.sought * count(near & sight.known)
    )
    return sight.threat * (threat + w.pile_points * worth)


@helper
def haste(before: Plan, laid: Plan, pile: Pile, sight: Sight, w: Weights) -> float:
    """The gain from making a meld or lay-off now, and not holding it back."""
    opened = fitting(laid) & ~fitting(before)
    return (
        (w.meld_now if before.size - laid.size == 3 else w.layoff_now)
        + sight.urgency * (laid.gained - before.gained)
        - w.opens_unseen * sight.chance * points(opened & sight.unseen, sight.pips)
        - w.opens_seen * points(opened & (sight.held | pile.cards), sight.pips)
    )
