"""How `expert` values the hand that it keeps and the pile that it leaves."""

from typing import NamedTuple

from rummy_env.agents.expert.card_count import CardCount
from rummy_env.agents.expert.planning import Plan, fitting
from rummy_env.agents.expert.weights import SIZES, Weights
from rummy_env.engine.actions import WORTH
from rummy_env.engine.bitboards import SPOTS, cards_at, spots
from rummy_env.engine.compiled import helper
from rummy_env.engine.fits import completing, pairing, playable
from rummy_env.engine.intrinsics import count
from rummy_env.engine.score import worth

# A pickup counts as deep from here down.
DEEP = 4


class Pile(NamedTuple):
    cards: int
    deep: int
    size: int


@helper
def hand_value(plan: Plan, cards: int, size: int, pile: Pile, seen: CardCount, w: Weights) -> float:
    """The worth of waiting for the next turn with these `cards` of a plan, `size` in all."""
    unseen, pips = seen.unseen, seen.pips
    size = min(max(size, 1), SIZES)
    outs, near = completing(cards), pairing(cards)
    helped = completing(cards | pile.cards) & ~completing(pile.cards)
    deep = helped & ~outs & completing(cards | pile.deep)
    bridges = spots(unseen | pile.cards)
    bridged = cards_at(((plan.high & bridges) << 4 | (plan.low & bridges) >> 4) & SPOTS)
    promise = (
        w.size_outs[size - 1] * count(outs & unseen)
        + w.outs * worth(outs & unseen, pips)
        + w.held_outs * worth(outs & seen.held, pips)
        + w.pile_outs * worth(helped & ~outs & unseen, pips)
        + w.deep_outs * count(deep & unseen) * pile.size
        + w.near * worth(near & unseen, pips)
        + w.bridge * worth(cards & bridged, pips)
        + w.breadth * size * pile.size
    )
    if helped & pile.cards:
        promise += w.reach + w.reach_depth * pile.size * (helped & pile.deep != 0)
    if plan.jokers:
        promise += w.joker_near * count(near & unseen)
        promise += w.joker_reach * pile.size * (near & pile.deep != 0)
    return (
        seen.horizon * promise
        + seen.deadwood * (w.size_late[size - 1] - worth(cards, pips))
        + seen.joker * plan.jokers
        + w.size[size - 1]
    )


@helper
def pile_threat(table: Plan, pile: Pile, seen: CardCount, w: Weights) -> float:
    """What the next player may gain from this pile."""
    pool = pile.cards | seen.known
    gifts = pile.cards & playable(pool, seen.known_jokers, 2, table.low, table.high, table.sets)
    singles = completing(pool) & ~completing(seen.known) & seen.unseen
    deep = singles & completing(pile.deep | seen.known | pile.cards & pairing(pile.deep))
    threat = w.single * worth(singles, seen.pips) + w.single_depth * count(deep) * pile.size
    threat *= seen.chance
    if gifts:
        threat += w.gift + w.gift_points * worth(gifts, seen.pips)
        threat += w.gift_depth * pile.size * (gifts & pile.deep != 0)
    return seen.threat * threat


@helper
def discard_threat(card: int, seen: CardCount, w: Weights) -> float:
    """What the next player may gain from one discard, with cards that it has not shown."""
    bit, unseen, points = 1 << card, spots(seen.unseen), WORTH[seen.pips, card]
    runs = (
        count(spots(bit) & unseen << 4 & unseen << 8)
        + count(spots(bit) & unseen << 4 & unseen >> 4)
        + count(spots(bit) & unseen >> 4 & unseen >> 8)
    )
    suits = count(seen.unseen & ~bit & 15 << (card & ~3))
    near = pairing(bit)
    pairs = runs + w.pair_set * (suits * (suits - 1) // 2)
    threat = seen.chance * (
        pairs * seen.chance * (w.pair + w.pair_points * points)
        - w.shunned * count(near & seen.shunned)
        + w.sought * count(near & seen.known)
    )
    return seen.threat * (threat + w.pile_points * points)


@helper
def haste(before: Plan, laid: Plan, pile: Pile, seen: CardCount, w: Weights) -> float:
    """The gain from making a meld or lay-off now, and not holding it back."""
    opened = fitting(laid) & ~fitting(before)
    return (
        (w.meld_now if before.size - laid.size == 3 else w.layoff_now)
        + seen.urgency * (laid.gained - before.gained)
        - w.opens_unseen * seen.chance * worth(opened & seen.unseen, seen.pips)
        - w.opens_seen * worth(opened & (seen.held | pile.cards), seen.pips)
    )
