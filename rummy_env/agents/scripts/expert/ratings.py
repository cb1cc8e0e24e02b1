"""The rating of each legal move, by the hand that it keeps and the pile that it leaves.

Cards may be lanes, one for each discard that it could make.
"""

from typing import NamedTuple

import numpy as np

from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import as_int, count, lowest
from rummy_env._compiler.lanes import LANES, Lanes, anywhere, lane, lane_numbers, spread, where
from rummy_env.agents.scripts.expert.card_count import CardCount, count_cards
from rummy_env.agents.scripts.expert.planning import Plan, after, lay_all, lay_naturals, spend_joker
from rummy_env.agents.scripts.expert.weights import SIZES, Weights
from rummy_env.cards import FACES, JOKER
from rummy_env.engine import actions
from rummy_env.engine.actions import ACTIONS, SPOT
from rummy_env.engine.bitboards import same_rank, spots
from rummy_env.engine.fits import bridged, completing, fitting, pairing, playable
from rummy_env.engine.house import House, run_spots
from rummy_env.engine.points import card_points, worth
from rummy_env.engine.state import DRAWING, NONE, Array
from rummy_env.observation.planes_v0 import layout, read
from rummy_env.observation.planes_v0.read import STRIDE, allowed, plane

# The cost of a move that it makes only when it has no other.
_LAST_RESORT = 100.0
# A pickup counts as deep from here down.
_DEEP = 4


class Pile(NamedTuple):
    cards: int
    deep: int
    size: int


@helper
def _hand_value(
    plan: Plan, cards: int, size: int, pile: Pile, seen: CardCount, w: Weights
) -> float:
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
def _pile_threat(table: Plan, pile: Pile, seen: CardCount, w: Weights) -> float:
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
def _discard_threat(bit: Lanes, seen: CardCount, w: Weights) -> float:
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
def _gain_from_laying(before: Plan, laid: Plan, pile: Pile, seen: CardCount, w: Weights) -> float:
    """The gain from making a meld or lay-off now, and not holding it back."""
    opened = fitting(laid.ends) & ~fitting(before.ends)
    return (
        (w.meld_now if before.size - laid.size == 3 else w.layoff_now)
        + seen.urgency * (laid.gained - before.gained)
        - w.opens_unseen * seen.chance * worth(opened & seen.unseen, seen.house)
        - w.opens_seen * worth(opened & (seen.held | pile.cards), seen.house)
    )


@helper
def _pile_under(observation: Array, taken: int, house: House) -> Pile:
    """The pile once `taken` cards have left its top, as far as it can be taken after a discard."""
    if house.top_only:
        return Pile(0, 0, 0)
    lower = layout.PILE + FACES
    cards = plane(observation, layout.PILE, taken + 1) | plane(observation, lower, taken + 1)
    deep = plane(observation, layout.PILE, taken + _DEEP) | plane(observation, lower, taken + _DEEP)
    return Pile(cards, deep, observation[layout.PILE_SIZE] - taken)


@helper
def _rate_cards(
    plan: Plan, table: Plan, cards: int, pile: Pile, seen: CardCount, w: Weights, ratings: Array
) -> float:
    """Rate discarding each of these natural cards of the plan, and return the best rating."""
    best = -np.inf
    while cards:
        bits, rest = spread(0), cards
        for k in range(LANES):
            bits, rest = where(lane_numbers() == k, rest & -rest, bits), rest & rest - 1
        left = Pile(pile.cards | bits, pile.deep, pile.size + 1)
        values = _hand_value(plan, plan.cards & ~(bits & ~seen.twins), plan.size - 1, left, seen, w)
        values = values - _pile_threat(table, left, seen, w) - _discard_threat(bits, seen, w)
        for k in range(min(count(cards), LANES)):
            ratings[lowest(cards)], cards = lane(values, k), cards & cards - 1
            best = max(best, lane(values, k))
    return best


@helper
def _out_value(plan: Plan, seen: CardCount) -> float:
    """What going out from here would bring, spending any jokers; -inf if it cannot."""
    if 0 < plan.size - seen.keep <= 4 * plan.jokers:
        plan = lay_all(plan, seen)
    return plan.gained + seen.out if plan.size <= seen.last_card else -np.inf


@helper
def _take_value(
    observation: Array, now: Plan, action: int, seen: CardCount, w: Weights, ratings: Array
) -> float:
    """It overwrites the ratings of discards."""
    depth = as_int(observation[layout.PILE + action - actions.TAKE_AT])
    pile = _pile_under(observation, depth, seen.house)
    taken = plane(observation, layout.PILE) & ~plane(observation, layout.PILE, depth + 1)
    jokers = now.jokers
    for at in read.PILE_JOKERS:
        jokers += 0 < observation[at] <= depth
    hand = Plan(now.cards | taken, jokers, now.size + depth, now.ends, 0)
    plan = lay_naturals(hand, seen)
    deepest = 1 << SPOT[action]
    if depth > 1 or observation[layout.MUST_PLAY]:
        if plan.jokers > 0 and (plan.cards & deepest or SPOT[action] == JOKER):
            plan = lay_naturals(spend_joker(plan, plan.cards & deepest or plan.cards, seen), seen)
    # With no stock, a pickup that scores nothing only stalls.
    if seen.stock == 0 and plan.cards & deepest:
        return -_LAST_RESORT - 15.0 * hand.size
    out = _out_value(plan, seen)
    if plan.size <= seen.last_card:
        return out
    cards = plan.cards & ~deepest
    if cards:
        return max(out, plan.gained + _rate_cards(plan, plan, cards, pile, seen, w, ratings))
    return max(out, plan.gained + _hand_value(plan, cards, plan.size - 1, pile, seen, w))


@helper
def _draw_value(observation: Array, now: Plan, seen: CardCount, w: Weights) -> float:
    pile, plan = _pile_under(observation, 0, seen.house), lay_naturals(now, seen)
    value = plan.gained + _hand_value(plan, plan.cards, plan.size, pile, seen, w)
    if seen.stock == 0:
        # This ends the round, with any melds still in hand.
        return value - 2 * plan.gained
    value += seen.draw + w.draw_fit * count(fitting(plan.ends) & seen.unseen)
    # A new card may be all that a hand of melds needs to go out.
    drawn = Plan(now.cards, now.jokers, now.size + 1, now.ends, 0)
    if plan.size <= 1 + 4 * plan.jokers:
        value = max(value, _out_value(lay_naturals(drawn, seen), seen))
    return value - _pile_threat(now, pile, seen, w)


@helper
def _lay_value(plan: Plan, pile: Pile, seen: CardCount, w: Weights) -> float:
    """The better of going out from here and waiting with what is left of the plan."""
    out = _out_value(plan, seen)
    if plan.size <= seen.last_card:
        return out
    return max(out, plan.gained + _hand_value(plan, plan.cards, plan.size - 1, pile, seen, w))


@helper
def _rate_pickups(
    observation: Array, mask: Array, now: Plan, seen: CardCount, w: Weights, ratings: Array
) -> int:
    best = actions.DRAW_AT
    ratings[best] = _draw_value(observation, now, seen, w)
    for at in (0, STRIDE):
        takes = allowed(mask, actions.TAKE_AT + at, min(STRIDE, actions.TAKES - at))
        while takes:
            action, takes = actions.TAKE_AT + at + lowest(takes), takes & takes - 1
            ratings[action] = _take_value(observation, now, action, seen, w, ratings)
            ratings[action] += w.per_card * (
                observation[layout.PILE + action - actions.TAKE_AT] - 1
            )
            best = action if ratings[action] > ratings[best] else best
    return best


@helper
def _rate_lays(
    mask: Array, now: Plan, plan: Plan, pile: Pile, seen: CardCount, w: Weights, ratings: Array
) -> int:
    """Rate each meld and lay-off against making none, which is 0."""
    best, holding, leaving = NONE, 0.0, 0.0
    for at in range(actions.LOW_AT, ACTIONS, STRIDE):
        lays = allowed(mask, at, STRIDE)
        while lays:
            action, lays = at + lowest(lays), lays & lays - 1
            if best == NONE:
                holding = _lay_value(plan, pile, seen, w)
                leaving = _out_value(plan, seen)
            laid = after(now, action, seen)
            rating = _lay_value(lay_naturals(laid, seen), pile, seen, w) - holding
            if laid.size < seen.keep:
                rating = -_LAST_RESORT
            elif holding == leaving or seen.last_turn:
                rating += _LAST_RESORT * (rating > -15) + laid.gained / 100
            elif laid.size == now.size - 1 and seen.no_layoffs:
                rating += 1
            else:
                rating += _gain_from_laying(now, laid, pile, seen, w)
            ratings[action] = rating
            best = action if best == NONE or rating > ratings[best] else best
    return best


@helper
def _rate_discards(
    mask: Array, now: Plan, plan: Plan, pile: Pile, seen: CardCount, w: Weights, ratings: Array
) -> int:
    """Rate each discard against the best of them, which is 0."""
    cards = legal = allowed(mask, 0, FACES)
    best, loose = NONE, cards & (plan.cards | seen.twins)
    _rate_cards(plan, now, loose, pile, seen, w, ratings)
    while cards:
        card, cards = lowest(cards), cards & cards - 1
        if not loose >> card & 1:
            ratings[card] = -3 * _LAST_RESORT - card_points(card, seen.house) - (card == JOKER)
        best = card if best == NONE or ratings[card] > ratings[best] else best
    top = ratings[max(best, 0)]
    while legal:
        ratings[lowest(legal)] -= top
        legal &= legal - 1
    return best


@helper
def expert_move(
    observation: Array, mask: Array, w: Weights, ratings: Array, every: bool, house_bits: int
) -> int:
    """Expert's action, or NONE if the mask allows none.

    `ratings` has a float for each action. Those of all legal moves are set if `every` is true.
    """
    seen = count_cards(observation, w, house_bits)
    hand, jokers = plane(observation, layout.HAND), as_int(observation[layout.HAND + JOKER])
    size = as_int(observation[layout.COMMON_SIZE + layout.HAND_SIZE])
    now = Plan(hand, jokers, size, read.open_ends(observation), 0)
    if observation[layout.PHASE] == DRAWING:
        action = _rate_pickups(observation, mask, now, seen, w, ratings)
    else:
        plan, pile = lay_naturals(now, seen), _pile_under(observation, 0, seen.house)
        action = _rate_lays(mask, now, plan, pile, seen, w, ratings)
        lays = action != NONE and ratings[action] > 0
        if every or not lays:
            discard = _rate_discards(mask, now, plan, pile, seen, w, ratings)
            action = action if lays or discard == NONE else discard
    return action if action != NONE and mask[action] > 0 else read.first_allowed(mask)


@kernel
def expert_moves(
    observations: Array,
    masks: Array,
    rows: Array,
    weights: Array,
    ratings: Array,
    every: bool,
    out: Array,
    house_bits: int,
) -> int:
    for i in rows:
        out[i] = expert_move(observations[i], masks[i], weights[0], ratings, every, house_bits)
        if out[i] == NONE:
            return i
    return NONE
