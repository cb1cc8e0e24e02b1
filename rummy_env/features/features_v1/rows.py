"""What the policy sees: a row for the table, for each card in hand or pile, and for each move.

No number names a suit, and ranks show only as points and neighbours, so the same weights serve
every card. Suit order only breaks ties, as in which card stands for a set.
"""

from rummy_env._compiler.compiled import helper, inline, kernel
from rummy_env._compiler.intrinsics import as_float, count, gather, lowest
from rummy_env._compiler.lanes import LANES, Lanes, spread, union, where, write
from rummy_env.cards import JOKER
from rummy_env.engine import actions
from rummy_env.engine.actions import ACTION_BOARD, ACTIONS, KIND
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.fits import fitting
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import names
from rummy_env.features.features_v1.card_rows import fill_cards
from rummy_env.features.features_v1.estimates import (
    DANGER,
    HELD,
    PAIRS,
    Hand,
    Table,
    best_pickup,
    chance,
    copy_lanes,
    for_others,
    left_over,
    new_columns,
    new_notes,
    new_pile,
    read_hand,
    read_table,
    summary,
)
from rummy_env.features.features_v1.outcomes import (
    Outcomes,
    change,
    list_moves,
    new_list,
    outcomes_of,
)
from rummy_env.features.features_v1.outlook import outlook
from rummy_env.features.features_v1.risk import (
    copy_reading,
    guess,
    note_pairs,
    note_ways,
    pickup_risk,
)
from rummy_env.features.features_v1.table_rows import fill_table
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import STRIDE, allowed, seat_at

_RISK, _ADDED, _PICKUPS = map(
    names.listed(names.MOVE).index, ("risk.chance", "added_risk.chance", "hand.keys")
)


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
def _fill_moves(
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
    new, old = later.ends, table.ends
    opened = fitting((new[0] & ~old[0], new[1] & ~old[1], new[2] & ~old[2]))
    values = (
        count(opened & table.unseen) / 2,
        count(opened & rival.cards),
        count(opened & after.cards),
        chance(notes, opened) * 3,
        chance(notes, fitting(later.ends)),
    )
    at = write(columns, write(columns, at, values), _safety(left.cards, notes))
    at = outlook(columns, at, after, left, later, pile, notes)
    at = write(columns, at, pickup_risk(rival, later, pile, notes)) + 3
    at = best_pickup(columns, at, after, later, pile)
    best_pickup(columns, at, spread(rival), for_others(later), pile)


@helper
def _finish_move(row: Array, action: int, position: Array) -> None:
    for k in range(_PICKUPS - _ADDED):
        row[_ADDED + k] = (row[_RISK + k] - position[k]) * 2
    if KIND[action] == actions.DRAW:  # the card to come decides what could be picked up
        for k in range(_PICKUPS, len(row)):
            row[k] = 0


@kernel
def count_rows(observations: Array, masks: Array, chosen: Array) -> tuple[int, int]:
    """How many cards and moves `fill_rows` will write."""
    cards = moves = 0
    for i in chosen:
        seen = observations[i]
        cards += count(gather(seen, layout.HAND, 1) & (2 << JOKER) - 1) + seen[layout.PILE_SIZE]
        for start in range(0, ACTIONS, STRIDE):
            moves += count(allowed(masks[i], start, STRIDE))
    return cards, moves


@kernel
def fill_rows(
    observations: Array,
    masks: Array,
    chosen: Array,
    tables: Array,
    cards: Array,
    groups: Array,
    moves: Array,
    links: Array,
    starts: Array,
    readings: Array,
    house_bits: int,
) -> None:
    """Fill the rows. A move's `links` are its position, its card's row and its action.

    Unless `readings` is empty, each position's replaces the guesses about the rival's hand.
    """
    pile, notes, listed = new_pile(), new_notes(), new_list()
    card_columns, columns = new_columns(), new_columns()
    c = m = 0
    for position in range(len(chosen)):
        seen, row = observations[chosen[position]], tables[position]
        table = read_table(seen, pile, house_bits)
        hand = read_hand(seen, layout.HAND, table.house)
        rival = read_hand(seen, seat_at(1) + layout.KNOWN, table.house)
        if len(readings):
            copy_reading(notes, readings[position], HELD, table.unseen)
            table = Table(*table[:8], as_float(readings[position, HELD, JOKER]))
        else:
            guess(notes, seen, rival, table)
        note_pairs(notes, hand.cards | table.pile, table.house)
        note_ways(notes, hand.cards | table.pile, table)
        if len(readings):
            for note in (HELD, PAIRS):
                copy_reading(notes, readings[position], note, NATURALS)
        left = left_over(hand, table)

        held = hand.cards | (hand.jokers > 0) << JOKER
        hand_at, pile_at = c, c + count(held) - 1  # the pile's depths count from 1
        c = pile_at + table.pile_size + 1
        for k in range(hand_at, c):
            groups[k] = 2 * position + (k > pile_at)
        fill_cards(cards, hand_at, card_columns, seen, hand, left, rival, table, pile, notes)

        starts[position], size = m, list_moves(masks[chosen[position]], listed)
        for first in range(0, size, LANES):
            some = listed[first : min(first + LANES, size)]
            outcomes = outcomes_of(some, seen, hand, table, pile)
            _fill_moves(columns, outcomes, hand, left, rival, table, notes)
            if first == 0:
                fill_table(row, columns, seen, rival, table, notes)
            copy_lanes(columns, int(first == 0), len(some) - 1, moves, m + max(first - 1, 0))
        for action in listed[1:size]:
            _finish_move(moves[m], action, row)
            if KIND[action] == actions.TAKE:
                link = pile_at + seen[layout.PILE + action - actions.TAKE_AT]
            elif KIND[action] == actions.DRAW:
                link = pile_at + min(table.pile_size, 1)
            else:
                card = lowest(ACTION_BOARD[action] | 1 << JOKER)
                link = hand_at + count(held & (1 << card) - 1)
            links[0, m], links[1, m], links[2, m] = position, link, action
            m += 1
    starts[len(chosen)] = m
    if c < len(groups):
        groups[c] = -1  # ends the cards, in arrays with room to spare
