"""What only training sees: the other hands and the stock."""

from rummy_env.cards import FACES, JOKER
from rummy_env.engine.actions import WORTH
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.compiled import helper, kernel
from rummy_env.engine.fits import completing, pairing, playable
from rummy_env.engine.intrinsics import as_float, as_int, count
from rummy_env.engine.state import Array
from rummy_env.features.features_v1.estimates import (
    Hand,
    Table,
    best_pickup,
    left_over,
    plus,
    read_hand,
    read_table,
    summarise,
    write,
)
from rummy_env.features.features_v1.outlook import outlook
from rummy_env.features.features_v1.risk import note_pairs
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import (
    seat_at,
)

_PLACES = 4


@helper
def _in_stock(state: Array, depth: int) -> int:
    players = as_int(state[layout.PLAYERS])
    return state[seat_at(players) + players * FACES + depth] - 1


@helper
def _true_table(state: Array, pile: Array) -> tuple[Table, int]:
    """The table in which just the stock is unseen, and the stock's jokers."""
    table, stock, jokers = read_table(state, pile), 0, 0
    for depth in range(state[layout.STOCK_SIZE]):
        stock |= 1 << _in_stock(state, depth)
        jokers += _in_stock(state, depth) == JOKER
    return Table(*table[:7], stock & NATURALS, 0.0, 0.0), jokers


@helper
def _hand(row: Array, at: int, hand: Hand, table: Table, pile: Array) -> int:
    return best_pickup(
        row, summarise(row, at, hand, left_over(hand, table), table), hand, table, pile, 1
    )


@kernel
def fill_hidden(states: Array, chosen: Array, rows: Array, pile: Array, notes: Array) -> None:
    """The critic's rows. They leave out the stock's order, so that a draw stays a fair gamble."""
    for k in range(len(chosen)):
        state, row = states[chosen[k]], rows[k]
        players = as_int(state[layout.PLAYERS])
        table, jokers = _true_table(state, pile)
        at = write(row, 0, (jokers / 2, jokers * 10 / (1 + state[layout.STOCK_SIZE])))
        for place in range(min(players, _PLACES)):
            hand = read_hand(state, seat_at(players) + place * FACES)
            at = _hand(row, at, hand, table, pile)
            if place < 2:
                note_pairs(notes, hand.cards, table)
                at = outlook(row, at, hand, left_over(hand, table), table, pile, 1, notes)


@kernel
def fill_draws(states: Array, chosen: Array, drawers: Array, cards: Array, pile: Array) -> None:
    """A row for each player about to draw, and one for each card of the stock, from the top."""
    c = 0
    for k in range(len(chosen)):
        state, row = states[chosen[k]], drawers[k]
        players = as_int(state[layout.PLAYERS])
        table, jokers = _true_table(state, pile)
        hand = read_hand(state, seat_at(players))
        rival = read_hand(state, seat_at(players) + FACES)
        at = _hand(row, 0, hand, table, pile)
        at = _hand(row, at, rival, table, pile)
        write(
            row,
            at,
            (state[layout.STOCK_SIZE] / 30, table.pile_size / 10, jokers / 2, 1 - 2 / players),
        )
        before, theirs = left_over(hand, table), left_over(rival, table)
        outs = count(completing(before.cards) & table.unseen)
        wanted = playable(rival.cards, rival.jokers, 2, table.low, table.high, table.sets)
        keys = completing(rival.cards | table.pile)
        for depth in range(state[layout.STOCK_SIZE]):
            card, row = _in_stock(state, depth), cards[c]
            drawn = plus(hand, card, table.pips)
            left = left_over(drawn, table)
            at = _hand(row, 0, drawn, table, pile)
            values = (
                WORTH[table.pips, card] / 10,
                as_float(card == JOKER),
                (drawn.points - left.points - hand.points + before.points) / 20,
                (left.size - before.size) / 2,
                (count(completing(left.cards) & table.unseen) - outs) / 2,
                as_float(wanted >> card & 1),
                as_float(keys >> card & 1),
                as_float(pairing(theirs.cards) >> card & 1),
                as_float(pairing(before.cards) >> card & 1),
                as_float(pairing(table.pile) >> card & 1),
            )
            write(row, at, values)
            c += 1
