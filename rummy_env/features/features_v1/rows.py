"""What the policy sees: a row for the table, for each card in hand or pile, and for each move.

No number names a suit, and ranks show only as points and neighbours, so the same weights serve
every card. Suit order only breaks ties, as in which card stands for a set.
"""

from rummy_env.cards import JOKER
from rummy_env.engine import actions
from rummy_env.engine.actions import ACTION_BOARD, ACTIONS, KIND
from rummy_env.engine.compiled import helper, kernel
from rummy_env.engine.intrinsics import count, gather, lowest
from rummy_env.engine.state import Array
from rummy_env.features.features_v1.card_rows import fill_cards
from rummy_env.features.features_v1.estimates import HELD, PAIRS, left_over, read_hand, read_table
from rummy_env.features.features_v1.move_rows import fill_move
from rummy_env.features.features_v1.risk import adopt, guess, note_pairs
from rummy_env.features.features_v1.table_rows import fill_table
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import (
    STRIDE,
    allowed,
    seat_at,
)


@helper
def _clear(row: Array) -> None:
    for k in range(len(row)):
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
    pile: Array,
    notes: Array,
    readings: Array,
    brief: bool,
) -> None:
    """Fill the rows. A move's `links` are its position, its card's row and its action.

    `brief` leaves out what takes longest: the cards, outlooks, pickups and the deadwood's risks.
    Unless `readings` is empty, each position's replaces the guesses about the rival's hand.
    """
    c = m = 0
    for position in range(len(chosen)):
        seen, mask = observations[chosen[position]], masks[chosen[position]]
        table = read_table(seen, pile)
        hand, rival = read_hand(seen, layout.HAND), read_hand(seen, seat_at(1) + layout.KNOWN)
        if len(readings):
            table = adopt(notes, readings[position], HELD, table)
        else:
            guess(notes, seen, rival, table)
        note_pairs(notes, hand.cards | table.pile, table)
        if len(readings):
            adopt(notes, readings[position], PAIRS, table)
        left = left_over(hand, table)
        _clear(tables[position])
        fill_table(tables[position], seen, hand, left, rival, table, pile, notes, brief)

        held = hand.cards | (hand.jokers > 0) << JOKER
        hand_at, pile_at = c, c + count(held) - 1  # the pile's depths count from 1
        if not brief:
            c = pile_at + table.pile_size + 1
            for k in range(hand_at, c):
                _clear(cards[k])
                groups[k] = 2 * position + (k > pile_at)
            fill_cards(cards, hand_at, seen, hand, left, rival, table, pile, notes)

        starts[position] = m
        for start in range(0, ACTIONS, STRIDE):
            rest = allowed(mask, start, STRIDE)
            while rest:
                action = start + lowest(rest)
                rest &= rest - 1
                _clear(moves[m])
                fill_move(
                    moves[m],
                    action,
                    seen,
                    hand,
                    rival,
                    table,
                    pile,
                    notes,
                    tables[position],
                    left,
                    brief,
                )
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
