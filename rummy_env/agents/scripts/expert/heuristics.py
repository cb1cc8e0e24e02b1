"""How `expert` values the hand that it keeps and the pile that it leaves."""

from typing import NamedTuple

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import count
from rummy_env.agents.scripts.expert.card_count import CardCount
from rummy_env.agents.scripts.expert.planning import Plan, fitting
from rummy_env.agents.scripts.expert.weights import SIZES, Weights
from rummy_env.engine.bitboards import cards_at, spots
from rummy_env.engine.fits import completing, pairing, playable
from rummy_env.engine.house import card_points, run_spots, worth

# A pickup counts as deep from here down.
DEEP = 4


class Pile(NamedTuple):
    cards: int
    deep: int
    size: int


@helper
def hand_value(plan: Plan, cards: int, size: int, pile: Pile, seen: CardCount, w: Weights) -> float:
    """The worth of waiting for the next turn with these `cards` of a plan, `size` in all."""
    unseen, house = seen.unseen, seen.house
    size = min(max(size, 1), SIZES)
    outs, near = completing(cards, house), pairing(cards, house)
    helped = completing(cards | pile.cards, house) & ~completing(pile.cards, house)
    deep = helped & ~outs & completing(cards | pile.deep, house)
    bridges = spots(unseen | pile.cards)
    bridged = cards_at(((plan.high & bridges) << 4 | (plan.low & bridges) >> 4) & run_spots(house))
    promise = (
        w.size_outs[size - 1] * count(outs & unseen)
        + w.outs * worth(outs & unseen, house)
        + w.held_outs * worth(outs & seen.held, house)
        + w.pile_outs * worth(helped & ~outs & unseen, house)
        + w.deep_outs * count(deep & unseen) * pile.size
        + w.near * worth(near & unseen, house)
        + w.bridge * worth(cards & bridged, house)
        + w.breadth * size * pile.size
    )
    if helped & pile.cards:
        promise += w.reach + w.reach_depth * pile.size * (helped & pile.deep != 0)
    if plan.jokers:
        promise += w.joker_near * count(near & unseen)
        promise += w.joker_reach * pile.size * (near & pile.deep != 0)
    return (
        seen.horizon * promise
        + seen.deadwood * (w.size_late[size - 1] - worth(cards, house))
        + seen.joker * plan.jokers
        + w.size[size - 1]
    )


@helper
def pile_threat(table: Plan, pile: Pile, seen: CardCount, w: Weights) -> float:
    """What the next player may gain from this pile."""
    pool = pile.cards | seen.known
    gifts = pile.cards & playable(
        pool, seen.known_jokers, 2, table.low, table.high, table.sets, seen.house
    )
    singles = completing(pool, seen.house) & ~completing(seen.known, seen.house) & seen.unseen
    deep = singles & completing(
        pile.deep | seen.known | pile.cards & pairing(pile.deep, seen.house), seen.house
    )
    threat = w.single * worth(singles, seen.house) + w.single_depth * count(deep) * pile.size
    threat *= seen.chance
    if gifts:
        threat += w.gift + w.gift_points * worth(gifts, seen.house)
        threat += w.gift_depth * pile.size * (gifts & pile.deep != 0)
    return seen.threat * threat


@helper
def discard_threat(card: int, seen: CardCount, w: Weights) -> float:
    """What the next player may gain from one discard, with cards that it has not shown."""
    bit, points, places = 1 << card, card_points(card, seen.house), run_spots(seen.house)
    own, unseen = spots(bit) & places, spots(seen.unseen) & places
    runs = (
        count(own & unseen << 4 & unseen << 8)
        + count(own & unseen << 4 & unseen >> 4)
        + count(own & unseen >> 4 & unseen >> 8)
    )
    suits = count(seen.unseen & ~bit & 15 << (card & ~3))
    near = pairing(bit, seen.house)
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
        - w.opens_unseen * seen.chance * worth(opened & seen.unseen, seen.house)
        - w.opens_seen * worth(opened & (seen.held | pile.cards), seen.house)
    )
