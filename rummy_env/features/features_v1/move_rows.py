"""The row of each legal move: the hand, the pile and the table as it would leave them."""

from rummy_env.cards import JOKER
from rummy_env.engine import actions
from rummy_env.engine.actions import (
    ACTION_BOARD,
    ACTION_CARDS,
    ACTION_JOKERS,
    DETAIL,
    KIND,
    POINTS,
    SPOT,
    WORTH,
)
from rummy_env.engine.bitboards import SPOTS, cards_at
from rummy_env.engine.compiled import helper
from rummy_env.engine.fits import completing, meld_ends
from rummy_env.engine.intrinsics import as_float, as_int, count, lowest
from rummy_env.engine.kinds import lays_cards
from rummy_env.engine.score import worth
from rummy_env.engine.state import Array
from rummy_env.features.features_v1.estimates import (
    DANGER,
    Hand,
    Table,
    best_pickup,
    chance,
    lay_offs,
    left_over,
    plus,
    summarise,
    write,
)
from rummy_env.features.features_v1.outlook import OUTLOOK, outlook
from rummy_env.features.features_v1.risk import pickup_risk
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import (
    plane,
)


@helper
def _table_after(table: Table, action: int) -> Table:
    kind, spot = KIND[action], as_int(SPOT[action])
    low, high, sets = table.low, table.high, table.sets
    if kind == actions.LOW:
        low = low & ~(1 << spot) | 1 << spot >> 4
    elif kind == actions.HIGH:
        high = (high & ~(1 << spot) | 1 << spot << 4) & SPOTS
    elif kind == actions.FOURTH:
        sets &= ~(15 << spot)
    else:
        ends = meld_ends(spot, 3, as_int(DETAIL[action]))
        low, high, sets = low | ends[0], high | ends[1], sets | ends[2]
    return Table(low, high, sets, *table[3:])


@helper
def _safety(row: Array, at: int, cards: int, notes: Array) -> int:
    """Four numbers on how safely these cards could be discarded later."""
    safest = second = 1.0
    total = worst = 0.0
    while cards:
        risk = notes[DANGER, lowest(cards)]
        cards &= cards - 1
        safest, second = min(safest, risk), min(second, max(safest, risk))
        total, worst = total + risk, max(worst, risk)
    return write(row, at, (safest * 2, second * 2, min(total, 5.0) / 2, worst))


@helper
def fill_move(
    row: Array,
    action: int,
    seen: Array,
    hand: Hand,
    rival: Hand,
    table: Table,
    pile: Array,
    notes: Array,
    position: Array,
    before: Hand,
    brief: bool,
) -> None:
    """`position` is the position's own row, already filled, and `before` the hand's deadwood."""
    kind, card = KIND[action], as_int(ACTION_CARDS[action, 0])
    row[kind] = 1
    at = len(actions.KINDS)
    after = hand
    if kind == actions.TAKE:
        for depth in range(1, seen[layout.PILE + action - actions.TAKE_AT] + 1):
            after = plus(after, pile[depth], table.pips)
    elif kind != actions.DRAW:
        played, jokers = ACTION_BOARD[action], ACTION_JOKERS[action]
        after = Hand(
            hand.cards & (~played | plane(seen, layout.HAND, 2)),
            hand.jokers - jokers,
            hand.size - count(played) - jokers,
            hand.points - worth(played, table.pips) - jokers * WORTH[0, JOKER],
        )
    later = _table_after(table, action) if lays_cards(action) else table
    left = left_over(after, later)
    at = summarise(row, at, after, left, later)
    # Moves of one position differ little, so the differences are given as well.
    outs, outs_before = completing(left.cards), completing(before.cards)
    opened = cards_at(later.low & ~table.low | later.high & ~table.high) | later.sets & ~table.sets
    laid = POINTS[table.pips, action]
    values = (
        laid / 20,
        as_float(after.jokers - hand.jokers),
        (after.size - hand.size) / 4,
        as_float(after.size == 0),
        as_float(after.size == 1),
        (laid + after.points - left.points - hand.points + before.points) / 20,
        (left.points - before.points) / 20,
        (left.size - before.size) / 2,
        (count(outs & table.unseen) - count(outs_before & table.unseen)) / 2,
        count(opened & table.unseen) / 2,
        as_float(count(opened & rival.cards)),
        as_float(count(opened & after.cards)),
        chance(notes, opened) * 3,
        chance(notes, lay_offs(later)),
    )
    at = write(row, at, values)
    at = at + 4 if brief else _safety(row, at, left.cards, notes)

    top = 1
    if kind == actions.DISCARD:
        top, pile[0] = 0, card
    elif kind == actions.TAKE:
        top += after.size - hand.size
    at = at + OUTLOOK if brief else outlook(row, at, after, left, later, pile, top, notes)
    end = pickup_risk(row, at, rival, later, pile, top, notes)
    added = row[at] - position[0], row[at + 1] - position[1], row[at + 2] - position[2]
    at = write(row, end, (added[0] * 2.0, added[1] * 2.0, added[2] * 2.0))
    if kind != actions.DRAW and not brief:
        at = best_pickup(row, at, after, later, pile, top)
        best_pickup(row, at, rival, later, pile, top)
