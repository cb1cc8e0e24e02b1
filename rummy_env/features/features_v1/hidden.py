"""What only training sees: the other hands and the stock."""

from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import as_int, count
from rummy_env._compiler.lanes import LANES, lane_numbers, spread, union, where, write
from rummy_env.cards import FACES, JOKER
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.fits import completing, pairing
from rummy_env.engine.house import House
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import estimates, names
from rummy_env.features.features_v1.estimates import Hand, Pile, Table, left_over, plus, points_of
from rummy_env.features.features_v1.outlook import outlook
from rummy_env.features.features_v1.risk import note_ways
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import seat_at

_PLACES = 4
_HAND, _OUTLOOK = len(names.SUMMARY) + len(names.PICKUP), len(names.OUTLOOK)


@helper
def true_hand(state: Array, place: int, house: House) -> Hand:
    return estimates.read_hand(state, seat_at(as_int(state[layout.PLAYERS])) + place * FACES, house)


@helper
def _in_stock(state: Array, depth: int) -> int:
    players = as_int(state[layout.PLAYERS])
    return state[seat_at(players) + players * FACES + depth] - 1


@helper
def _true_table(state: Array, pile: Array, house_bits: int) -> tuple[Table, int]:
    """The table in which just the stock is unseen, and the stock's jokers."""
    table, stock, jokers = estimates.read_table(state, pile, house_bits), 0, 0
    for depth in range(state[layout.STOCK_SIZE]):
        stock |= 1 << _in_stock(state, depth)
        jokers += _in_stock(state, depth) == JOKER
    return Table(table.ends, 0, *table[2:6], stock & NATURALS, 0.0, 0.0), jokers


@helper
def _hands(state: Array, places: int, house: House) -> Hand:
    """A lane for each of the first so many hands, clockwise from the mover."""
    hands = spread(Hand(0, 0, 0, 0))
    for place in range(places):
        hands = where(lane_numbers() == place, true_hand(state, place, house), hands)
    return hands


@helper
def _describe(columns: Array, hands: Hand, plain: Table, pile: Array, notes: Array) -> Hand:
    """Write SUMMARY and PICKUP, and given notes OUTLOOK. Returns the deadwood."""
    # In lanes, as the moves have them, so that the same helpers serve.
    table = estimates.with_ends(plain, spread(plain.ends), spread(plain.must_meld))
    left, piles = left_over(hands, table), Pile(pile, 1, spread(0), spread(0))
    at = write(columns, 0, estimates.summary(hands, left, table))
    at = estimates.best_pickup(columns, at, hands, table, piles)
    if len(notes):
        outlook(columns, at, hands, left, table, piles, notes)
    return left


@helper
def _copy(columns: Array, place: int, size: int, row: Array, at: int) -> int:
    for k in range(size):
        row[at + k] = columns[k, place]
    return at + size


@kernel
def fill_hidden(states: Array, chosen: Array, rows: Array, house_bits: int) -> None:
    """The critic's rows. They leave out the stock's order, so that a draw stays a fair gamble."""
    pile, notes, columns = estimates.new_pile(), estimates.new_notes(), estimates.new_columns()
    for k in range(len(chosen)):
        state, row = states[chosen[k]], rows[k]
        places = min(state[layout.PLAYERS], _PLACES)
        table, jokers = _true_table(state, pile, house_bits)
        hands = _hands(state, places, table.house)
        at = write(row, 0, (jokers / 2, jokers * 10 / (1 + state[layout.STOCK_SIZE])))
        note_ways(notes, union(hands.cards), table)
        _describe(columns, hands, table, pile, notes)
        for place in range(places):
            at = _copy(columns, place, _HAND + _OUTLOOK * (place < 2), row, at)


@kernel
def fill_draws(states: Array, chosen: Array, drawers: Array, rows: Array, house_bits: int) -> None:
    """A row for each player about to draw, and one for each card of the stock, from the top."""
    pile, columns = estimates.new_pile(), estimates.new_columns()
    no_notes, c = estimates.new_notes()[:0], 0
    for k in range(len(chosen)):
        state, row = states[chosen[k]], drawers[k]
        players, stock = as_int(state[layout.PLAYERS]), as_int(state[layout.STOCK_SIZE])
        table, jokers = _true_table(state, pile, house_bits)
        _describe(columns, _hands(state, 2, table.house), table, pile, no_notes)
        at = _copy(columns, 1, _HAND, row, _copy(columns, 0, _HAND, row, 0))
        write(row, at, (stock / 30, table.pile_size / 10, jokers / 2, 1 - 2 / players))
        hand, rival = true_hand(state, 0, table.house), true_hand(state, 1, table.house)
        before, theirs = left_over(hand, table), left_over(rival, table)
        outs = count(completing(before.cards, table.house) & table.unseen)
        for first in range(0, stock, LANES):
            card, size = spread(0), min(stock - first, LANES)
            for j in range(size):
                card = where(lane_numbers() == j, 1 << _in_stock(state, first + j), card)
            drawn = plus(hand, card, table.house)
            left = _describe(columns, drawn, table, pile, no_notes)
            values = (
                points_of(card, table.house) / 10,
                card >> JOKER,
                (drawn.points - left.points - hand.points + before.points) / 20,
                (left.size - before.size) / 2,
                (count(completing(left.cards, table.house) & table.unseen) - outs) / 2,
                card & estimates.could_play(rival, table) != 0,
                card & completing(rival.cards | table.pile, table.house) != 0,
                card & pairing(theirs.cards, table.house) != 0,
                card & pairing(before.cards, table.house) != 0,
                card & pairing(table.pile, table.house) != 0,
            )
            write(columns, _HAND, values)
            estimates.copy_lanes(columns, 0, size - 1, rows, c)
            c += size
