"""What the policy sees: a row for the table, for each card in hand or pile, and for each move.

No number names a suit, and ranks show only as points and neighbours, so the same weights serve
every card. Suit order only breaks ties, as in which card stands for a set.
"""

from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import as_float, count, gather, lowest
from rummy_env._compiler.lanes import LANES
from rummy_env.cards import JOKER
from rummy_env.engine import actions
from rummy_env.engine.actions import ACTION_BOARD, ACTIONS, KIND
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import names
from rummy_env.features.features_v1.card_rows import fill_cards
from rummy_env.features.features_v1.estimates import (
    HELD,
    PAIRS,
    Table,
    copy_lanes,
    left_over,
    new_columns,
    new_notes,
    new_pile,
    read_hand,
    read_table,
)
from rummy_env.features.features_v1.move_rows import fill_moves
from rummy_env.features.features_v1.outcomes import list_moves, new_list, outcomes_of
from rummy_env.features.features_v1.risk import adopt, guess, note_pairs, note_ways
from rummy_env.features.features_v1.table_rows import fill_table
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import STRIDE, allowed, seat_at

_RISK, _ADDED, _PICKUPS = map(
    names.listed(names.MOVE).index, ("risk.chance", "added_risk.chance", "hand.keys")
)


@helper
def _finish(row: Array, action: int, position: Array) -> None:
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
    house: int,
) -> None:
    """Fill the rows. A move's `links` are its position, its card's row and its action.

    Unless `readings` is empty, each position's replaces the guesses about the rival's hand.
    """
    pile, notes, listed = new_pile(), new_notes(), new_list()
    card_columns, columns = new_columns(), new_columns()
    c = m = 0
    for position in range(len(chosen)):
        seen, row = observations[chosen[position]], tables[position]
        table = read_table(seen, pile, house)
        hand, rival = (
            read_hand(seen, layout.HAND, table.house),
            read_hand(seen, seat_at(1) + layout.KNOWN, table.house),
        )
        if len(readings):
            adopt(notes, readings[position], HELD, table.unseen)
            table = Table(*table[:10], as_float(readings[position, HELD, JOKER]))
        else:
            guess(notes, seen, rival, table)
        note_pairs(notes, hand.cards | table.pile, table.house)
        note_ways(notes, hand.cards | table.pile, table)
        if len(readings):
            for note in (HELD, PAIRS):
                adopt(notes, readings[position], note, NATURALS)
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
            fill_moves(columns, outcomes, hand, left, rival, table, notes)
            if first == 0:
                fill_table(row, columns, seen, rival, table, notes)
            copy_lanes(columns, int(first == 0), len(some) - 1, moves, m + max(first - 1, 0))
        for action in listed[1:size]:
            _finish(moves[m], action, row)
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
