"""The row that describes a whole position."""

from rummy_env.cards import JOKER
from rummy_env.engine.compiled import helper
from rummy_env.engine.fits import pairing
from rummy_env.engine.intrinsics import as_float, as_int, count, gather
from rummy_env.engine.score import worth
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import names
from rummy_env.features.features_v1.estimates import (
    Hand,
    Table,
    best_pickup,
    chance,
    lay_offs,
    left_over,
    read_hand,
    summarise,
    write,
)
from rummy_env.features.features_v1.outlook import OUTLOOK, outlook
from rummy_env.features.features_v1.risk import pickup_risk
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import (
    number,
    seat_at,
    total_of,
)

_PICKUP = len(names.PICKUP)


@helper
def fill_table(
    row: Array,
    seen: Array,
    hand: Hand,
    left: Hand,
    rival: Hand,
    table: Table,
    pile: Array,
    notes: Array,
    brief: bool,
) -> None:
    at = pickup_risk(row, 0, rival, table, pile, 1, notes)
    at = at + OUTLOOK if brief else outlook(row, at, hand, left, table, pile, 1, notes)
    at = summarise(row, at, hand, left, table)
    at = summarise(row, at, rival, left_over(rival, table), table)
    at = at + _PICKUP if brief else best_pickup(row, at, hand, table, pile, 1)
    at = at + _PICKUP if brief else best_pickup(row, at, rival, table, pile, 1)
    players, mine = as_int(seen[layout.PLAYERS]), seat_at(0)
    fewest, most_points, all_points, top_total = 99, 0, 0, -(10**6)
    for place in range(1, players):
        block = seat_at(place)
        fewest = min(fewest, seen[block + layout.HAND_SIZE])
        most_points = max(most_points, number(seen, block + layout.POINTS))
        all_points += number(seen, block + layout.POINTS)
        top_total = max(top_total, total_of(seen, block))
    points, stock = number(seen, mine + layout.POINTS), seen[layout.STOCK_SIZE]
    total = total_of(seen, mine)
    rival_size, target = seen[seat_at(1) + layout.HAND_SIZE], number(seen, layout.TARGET)
    ends = lay_offs(table)
    turns_left = number(seen, layout.TURNS_LEFT)
    values = (
        as_float(seen[layout.PHASE]),
        as_float(gather(seen, layout.OWED, 1) & (2 << JOKER) - 1 != 0),
        table.pile_size / 10,
        worth(table.pile, table.pips) / 80,
        stock / 30,
        1 / (1 + stock),
        min(number(seen, layout.MAX_TURNS) - turns_left, 60) / 30,
        rival_size / 7,
        as_float(rival_size == 1),
        as_float(rival_size == 2),
        (rival_size - rival.size) / 7,
        fewest / 7,
        1 / max(fewest, 1),
        seen[seat_at(players - 1) + layout.HAND_SIZE] / 7,
        (points - most_points) / 100,
        all_points / (players - 1) / 100,
        count(ends & table.unseen) / 4,
        count(ends & table.unseen) / (1 + count(table.unseen)),
        worth(table.unseen, table.pips) / (1 + count(table.unseen)) / 10,
        table.rival_odds * 2,
        table.joker_odds * 2,
        (read_hand(seen, mine + layout.KNOWN).size) / 5,
        seen[layout.TABLE + JOKER] / 2,
        chance(notes, ends),
        chance(notes, pairing(rival.cards)) / 2,
    )
    at = write(row, at, values)
    options = (
        1 - 2 / players,
        max(0, 20 - turns_left) / 20,
        seen[layout.PACKS] - 1.0,
        1 - seen[layout.JOKERS] / 2,
        as_float(table.pips),
        1.0 - table.keep,
        as_float(seen[layout.MUST_PLAY]),
        as_float(seen[layout.REDISCARD]),
        as_float(seen[layout.NO_LAYOFFS]),
        as_float(seen[layout.STOP_AT_EMPTY]),
        max(-3.0, min(3.0, (total - top_total) / 200)),
        200 / (100 + max(0, target - total - points)) * (target > 0),
        200 / (100 + max(0, target - top_total - most_points)) * (target > 0),
    )
    write(row, at, options)
