"""How `expert` values the hand that it keeps and the pile that it leaves.

Cards may be lanes, one for each discard that it could make.
"""

from typing import NamedTuple

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import count
from rummy_env._compiler.lanes import Lanes, anywhere, where
from rummy_env.agents.scripts.expert.card_count import CardCount
from rummy_env.agents.scripts.expert.planning import Plan
from rummy_env.agents.scripts.expert.weights import SIZES, Weights
from rummy_env.engine.bitboards import same_rank, spots
from rummy_env.engine.fits import bridged, completing, fitting, pairing, playable
from rummy_env.engine.house import run_spots
from rummy_env.engine.points import worth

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
    nearly_fit = cards & bridged(plan.ends, spots(unseen | pile.cards), house)
    promise = (
        w.size_outs[size - 1] * count(outs & unseen)
        + w.outs * worth(outs & unseen, house)
        + w.held_outs * worth(outs & seen.held, house)
        + w.pile_outs * worth(helped & ~outs & unseen, house)
        + w.deep_outs * count(deep & unseen) * pile.size
        + w.near * worth(near & unseen, house)
        + w.bridge * worth(nearly_fit, house)
        + w.breadth * size * pile.size
    )
    pickup = w.reach + w.reach_depth * pile.size * (helped & pile.deep != 0)
    promise = where(helped & pile.cards, promise + pickup, promise)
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
    house, pool = seen.house, pile.cards | seen.known
    gifts = pile.cards & playable(pool, seen.known_jokers, 2, table.ends, house)
    singles = completing(pool, house) & ~completing(seen.known, house) & seen.unseen
    for_deep = pile.deep | seen.known | pile.cards & pairing(pile.deep, house)
    deep = singles & completing(for_deep, house)
    threat = w.single * worth(singles, house) + w.single_depth * count(deep) * pile.size
    threat = threat * seen.chance
    if anywhere(gifts):
        greater = threat + (w.gift + w.gift_points * worth(gifts, house))
        threat = where(gifts, greater + w.gift_depth * pile.size * (gifts & pile.deep != 0), threat)
    return seen.threat * threat


@helper
def discard_threat(bit: Lanes, seen: CardCount, w: Weights) -> float:
    """What the next player may gain from one discard, with cards that it has not shown."""
    points, places = worth(bit, seen.house), run_spots(seen.house)
    own, unseen = spots(bit) & places, spots(seen.unseen) & places
    runs = (
        count(own & unseen << 4 & unseen << 8)
        + count(own & unseen << 4 & unseen >> 4)
        + count(own & unseen >> 4 & unseen >> 8)
    )
    suits = count(seen.unseen & same_rank(bit))
    near = pairing(bit, seen.house)
    pairs = runs + w.pair_set * (suits * (suits - 1) >> 1)
    threat = seen.chance * (
        pairs * seen.chance * (w.pair + w.pair_points * points)
        - w.shunned * count(near & seen.shunned)
        + w.sought * count(near & seen.known)
    )
    return seen.threat * (threat + w.pile_points * points)


@helper
def gain_from_laying(before: Plan, laid: Plan, pile: Pile, seen: CardCount, w: Weights) -> float:
    """The gain from making a meld or lay-off now, and not holding it back."""
    opened = fitting(laid.ends) & ~fitting(before.ends)
    return (
        (w.meld_now if before.size - laid.size == 3 else w.layoff_now)
        + seen.urgency * (laid.gained - before.gained)
        - w.opens_unseen * seen.chance * worth(opened & seen.unseen, seen.house)
        - w.opens_seen * worth(opened & (seen.held | pile.cards), seen.house)
    )
