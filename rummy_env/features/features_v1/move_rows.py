"""The row of each legal move."""

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import count, lowest
from rummy_env._compiler.lanes import Lanes, spread, union, where, write
from rummy_env.engine import actions
from rummy_env.engine.bitboards import cards_at
from rummy_env.engine.state import Array
from rummy_env.features.features_v1.estimates import (
    DANGER,
    Hand,
    Table,
    best_pickup,
    chance,
    for_others,
    lay_offs,
    left_over,
    summary,
)
from rummy_env.features.features_v1.outcomes import Outcomes, change
from rummy_env.features.features_v1.outlook import outlook
from rummy_env.features.features_v1.risk import pickup_risk


@inline
def _safety(cards: Lanes, notes: Array) -> tuple[Lanes, ...]:
    """Four numbers on how safely these cards could be discarded later."""
    values, rest = spread((1.0, 1.0, 0.0, 0.0)), union(cards)
    while rest:
        card, rest = lowest(rest), rest & rest - 1
        risk, (safest, second, total, worst) = notes[DANGER, card], values
        lowest_two = min(safest, risk), min(second, max(safest, risk))
        values = where(cards & 1 << card, (*lowest_two, total + risk, max(worst, risk)), values)
    return values[0] * 2, values[1] * 2, min(values[2], 5.0) / 2, values[3]


@helper
def fill_moves(
    columns: Array,
    moves: Outcomes,
    hand: Hand,
    before: Hand,
    rival: Hand,
    table: Table,
    notes: Array,
) -> None:
    """Write all of MOVE but the added risks. `before` is the hand's deadwood."""
    after, later, pile = moves.hand, moves.table, moves.pile
    left = left_over(after, later)
    for kind in range(len(actions.KINDS)):
        write(columns, kind, (moves.kind == kind,))
    at = write(columns, len(actions.KINDS), summary(after, left, later))
    at = write(columns, at, change(moves, left, hand, before))
    opened = cards_at(later.low & ~table.low | later.high & ~table.high) | later.sets & ~table.sets
    values = (
        count(opened & table.unseen) / 2,
        count(opened & rival.cards),
        count(opened & after.cards),
        chance(notes, opened) * 3,
        chance(notes, lay_offs(later)),
    )
    at = write(columns, write(columns, at, values), _safety(left.cards, notes))
    at = outlook(columns, at, after, left, later, pile, notes)
    at = write(columns, at, pickup_risk(rival, later, pile, notes)) + 3
    at = best_pickup(columns, at, after, later, pile)
    best_pickup(columns, at, spread(rival), for_others(later), pile)
