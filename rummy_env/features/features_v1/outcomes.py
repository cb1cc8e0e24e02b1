"""The hand, the table and the pile as each legal move would leave them, side by side."""

from typing import Any, NamedTuple

import numpy as np

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import as_int, count, lowest, on_stack
from rummy_env._compiler.lanes import Lanes, anywhere, lane_numbers, spread, where
from rummy_env.engine import actions
from rummy_env.engine.actions import ACTION_BOARD, ACTION_JOKERS, ACTIONS, KIND
from rummy_env.engine.fits import allowed_ends, completing, with_move
from rummy_env.engine.points import laid_points, worth
from rummy_env.engine.state import NONE, Array
from rummy_env.features.features_v1 import names
from rummy_env.features.features_v1.estimates import Hand, Pile, Table, plus, with_ends
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import STRIDE, allowed, plane

new_list = on_stack((1 + ACTIONS,), np.int64, zeroed=False)
Change = names.tuple_of("Change", names.CHANGE[:9], __name__)


class Outcomes(NamedTuple):
    kind: Lanes
    points: Lanes  # as `laid_points` counts them
    hand: Hand
    table: Table
    pile: Pile


@helper
def list_moves(mask: Array, out: Array) -> int:
    """List NONE, which leaves the position as it is, and then the legal actions. Count them all."""
    out[0], size = NONE, 1
    for start in range(0, ACTIONS, STRIDE):
        rest = allowed(mask, start, STRIDE)
        while rest:
            out[size], size, rest = start + lowest(rest), size + 1, rest & rest - 1
    return size


@inline
def outcomes_of(moves: Array, seen: Array, hand: Hand, table: Table, pile: Array) -> Outcomes:
    """A lane for each of up to LANES `moves`. The other lanes leave the position as it is."""
    kind, points, played, jokers, taken, discard = spread((NONE, 0, 0, 0, 0, 0))
    ends, must_meld, deepest = spread(table.ends), spread(table.must_meld), 0
    for k in range(len(moves)):
        action, here = moves[k], lane_numbers() == k
        if action == NONE:
            continue
        kind = where(here, KIND[action], kind)
        if actions.is_pickup(action):
            depth = as_int(seen[layout.PILE + action - actions.TAKE_AT])
            taken, deepest = where(here, depth, taken), max(deepest, depth)
            continue
        played = where(here, ACTION_BOARD[action], played)
        jokers = where(here, ACTION_JOKERS[action], jokers)
        if actions.is_discard(action):
            discard = where(here, 1 << action, discard)
        elif actions.lays_cards(action):
            opened = allowed_ends(with_move(table.ends, action), table.house)
            ends, must_meld = where(here, (opened, 0), (ends, must_meld))
            points = where(here, laid_points(action, table.house), points)
    after = Hand(
        hand.cards & (~played | plane(seen, layout.HAND, 2)),
        hand.jokers - jokers,
        hand.size - count(played) - jokers,
        hand.points - worth(played, table.house) - jokers * table.house.joker_points,
    )
    for depth in range(1, deepest + 1):
        after = plus(after, where(depth <= taken, 1 << pile[depth], 0), table.house)
    later = Pile(pile, 0 if anywhere(discard) else 1, taken, discard)
    return Outcomes(kind, points, after, with_ends(table, ends, must_meld), later)


@inline
def change(moves: Outcomes, left: Hand, hand: Hand, before: Hand) -> Any:
    """Moves of one position differ little, so here are the differences in the hand.

    `left` is its deadwood after each move, and `before` its deadwood now.
    """
    after, unseen, house = moves.hand, moves.table.unseen, moves.table.house
    outs, outs_before = completing(left.cards, house), completing(before.cards, house)
    return Change(
        moves.points * (1 - house.counts_hands) / 20,
        after.jokers - hand.jokers,
        (after.size - hand.size) / 4,
        after.size == 0,
        after.size == 1,
        (moves.points + after.points - left.points - hand.points + before.points) / 20,
        (left.points - before.points) / 20,
        (left.size - before.size) / 2,
        (count(outs & unseen) - count(outs_before & unseen)) / 2,
    )
