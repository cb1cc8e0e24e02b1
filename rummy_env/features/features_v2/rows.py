"""The columns that version 2 adds to the rows of tables and cards."""

import math

import numpy as np

from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import as_float, as_int, count, lowest, on_stack
from rummy_env._compiler.lanes import write
from rummy_env.cards import JOKER
from rummy_env.engine.fits import pairing
from rummy_env.engine.house import House
from rummy_env.engine.state import SEATS, Array
from rummy_env.features.clues_v1.names import OF_CARD, OF_HAND
from rummy_env.features.features_v1 import estimates, names
from rummy_env.features.features_v1.estimates import Hand, Table, left_over
from rummy_env.features.features_v2.standings import bonus, slope, top_of, win_chance
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import number, seat_at, total_of

# The rows of a reading. The first two are as `features_v1` notes them.
HELD, PAIRS, PLAYS, PLAYS_WITH_PILE, HAND = range(len(OF_CARD) + 1)
_DEADWOOD, _MELDABLE = OF_HAND.index("deadwood"), OF_HAND.index("meldable")
_TABLE_AT, _CARD_AT = len(names.TABLE), len(names.CARD)
_ERROR = 10.0  # the usual error, in points, of an estimate of the totals
_CARD_POINTS = 8  # of a card in a hand that has not been read
_new_totals = on_stack((2, SEATS), np.float64)


@helper
def _card(row: Array, card: int, left: Hand, table: Table, reading: Array) -> None:
    if card != JOKER:
        outs = estimates.partners(1 << card, left.cards, table.house) & table.unseen
        keys = estimates.partners(1 << card, table.pile, table.house) & table.unseen
        values = (
            min(reading[PAIRS, card], 1.0) * 3.0,
            reading[PLAYS, card] * 2.0,
            reading[PLAYS_WITH_PILE, card] * 2.0,
            estimates.chance(reading, pairing(1 << card, table.house)) / 2,
            (count(outs) - estimates.chance(reading, outs)) / 2,
            estimates.chance(reading, keys),
        )
        write(row, _CARD_AT, values)


@helper
def _sides(seen: Array, house: House) -> int:
    return 2 if house.teams else as_int(seen[layout.PLAYERS])


@helper
def _if_out(
    row: Array,
    at: int,
    seen: Array,
    totals: Array,
    house: House,
    out: int,
    hands: tuple[float, ...],
) -> int:
    """Were the seat at the place `out` to go out: the round's bonus, and if the match ends.

    `hands` are the points that the observer would put down and keep, and those of the rival's hand.
    """
    (melds, keeps, rival), target = hands, number(seen, layout.TARGET)
    before, after, players = totals[0], totals[1], _sides(seen, house)
    for place in range(players):
        before[place] = after[place] = total_of(seen, seat_at(place))
    after[out] += house.going_out_bonus
    for place in range(seen[layout.PLAYERS]):
        block = seat_at(place)
        laid, held = 0.0, as_float(_CARD_POINTS * seen[block + layout.HAND_SIZE])
        if place == 0:
            laid, held = melds, keeps
        elif place == 1:
            laid, held = rival * (out == 1), rival * (out == 0)
        if house.counts_hands:
            after[out] += held
        else:
            after[place % players] += number(seen, block + layout.POINTS) + laid - held
    top = top_of(after, players)
    ends = 1 / (1 + math.exp(min((target - top) / _ERROR, 30.0)))
    ends = ends if number(seen, layout.ROUNDS_LEFT) else 1.0
    wins = ends * win_chance(after, players, 0, 1 / _ERROR)
    wins += (1 - ends) * win_chance(after, players, 0, slope(top, target))
    extra = bonus(before, after, players, 0, target, wins) / 50
    return write(row, at, (max(-3.0, min(extra, 3.0)), ends))


@kernel
def fill_additions(
    observations: Array,
    chosen: Array,
    readings: Array,
    tables: Array,
    cards: Array,
    house_bits: int,
) -> None:
    """The rows already have version 1's columns, and zeros after them."""
    pile, totals, c = estimates.new_pile(), _new_totals(), 0
    for position in range(len(chosen)):
        seen, reading, row = observations[chosen[position]], readings[position], tables[position]
        table = estimates.read_table(seen, pile, house_bits)
        hand = estimates.read_hand(seen, layout.HAND, table.house)
        left, players = left_over(hand, table), as_int(seen[layout.PLAYERS])
        rest = hand.cards | (hand.jokers > 0) << JOKER
        while rest:
            _card(cards[c], lowest(rest), left, table, reading)
            c, rest = c + 1, rest & rest - 1
        for depth in range(1, table.pile_size + 1):
            _card(cards[c], pile[depth], left, table, reading)
            c += 1

        for k in range(len(OF_HAND)):
            row[_TABLE_AT + k] = reading[HAND, k]
        values = (
            seen[layout.DEAL_SIZE] / 7 - 1,
            1 / (1 + seen[layout.STOCK_SIZE] // max(players, 2)),
            (players > 2) / max(seen[seat_at(min(players, 3) - 1) + layout.HAND_SIZE], 1),
        )
        at = write(row, _TABLE_AT + len(OF_HAND), values)
        target = number(seen, layout.TARGET)
        if target:
            caught = 40.0 * (reading[HAND, _DEADWOOD] + reading[HAND, _MELDABLE])
            held, kept = as_float(hand.points), as_float(left.points)
            for out, melds, keeps in ((0, held, 0.0), (1, 0.0, held), (1, held - kept, kept)):
                at = _if_out(
                    row, at, seen, totals, table.house, as_int(out), (melds, keeps, caught)
                )
            sides = _sides(seen, table.house)
            now = slope(top_of(totals[0], sides), target)
            write(row, at, (1.0, 2 * (win_chance(totals[0], sides, 0, now) - 1 / sides)))
