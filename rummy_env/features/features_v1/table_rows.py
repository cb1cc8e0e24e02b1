"""The row that describes a whole position."""

from typing import Any

import numpy as np

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import as_float, as_int, count, gather, short_loop
from rummy_env._compiler.lanes import write
from rummy_env.cards import JOKER
from rummy_env.engine.fits import fitting, pairing
from rummy_env.engine.house import House
from rummy_env.engine.points import worth
from rummy_env.engine.state import OVER, Array
from rummy_env.features.features_v1 import estimates, names
from rummy_env.features.features_v1.estimates import Hand, Table, left_over
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import number, seat_at, total_of

_TABLE, _MOVE = names.listed(names.TABLE), names.listed(names.MOVE)
# What a move's row also says: the place of each feature here, and there.
_SHARED = np.array(
    [(k, _MOVE.index(name)) for k, name in enumerate(_TABLE) if name in _MOVE], np.uint8
)
_RIVAL_AT, _STANDING_AT = _TABLE.index("rival.size"), _TABLE.index("phase")

Progress = names.tuple_of("Progress", names.STANDING[:16], __name__)


@inline
def _standing(seen: Array, house: House) -> tuple[int, int, int, float, int]:
    """Own points; and the others' fewest cards, most points, mean points and best total.

    With teams the points are a side's, and the totals are already.
    """
    players, own = as_int(seen[layout.PLAYERS]), number(seen, seat_at(0) + layout.POINTS)
    fewest, most_points, all_points, top_total = 99, 0, 0, -(10**6)
    for place in range(1, players):
        short_loop()
        block = seat_at(place)
        fewest = min(fewest, seen[block + layout.HAND_SIZE])
        points = number(seen, block + layout.POINTS)
        if house.teams and place % 2 == 0:
            own += points
        else:
            most_points, all_points = max(most_points, points), all_points + points
            top_total = max(top_total, total_of(seen, block))
    if house.teams:
        return own, fewest, all_points, as_float(all_points), top_total
    return own, fewest, most_points, all_points / (players - 1), top_total


@inline
def progress(seen: Array, rival: Hand, table: Table) -> Any:
    """How far the round has come, and who leads it."""
    points, fewest, most_points, mean_points, _ = _standing(seen, table.house)
    players, stock = as_int(seen[layout.PLAYERS]), seen[layout.STOCK_SIZE]
    rival_size = seen[seat_at(1) + layout.HAND_SIZE]
    turns_left = number(seen, layout.TURNS_LEFT)
    return Progress(
        seen[layout.PHASE],
        gather(seen, layout.OWED, 1) & (2 << JOKER) - 1 != 0,
        table.pile_size / 10,
        worth(table.pile, table.house) / 80,
        stock / 30,
        1 / (1 + stock),
        min(number(seen, layout.MAX_TURNS) - turns_left, 60) / 30,
        rival_size / 7,
        rival_size == 1,
        rival_size == 2,
        (rival_size - rival.size) / 7,
        fewest / 7,
        1 / max(fewest, 1),
        seen[seat_at(players - 1) + layout.HAND_SIZE] / 7,
        (points - most_points) / 100,
        mean_points / 100,
    )


@helper
def fill_table(
    row: Array, columns: Array, seen: Array, rival: Hand, table: Table, notes: Array
) -> None:
    """The first lane of `columns` holds the row of making no move."""
    for k in range(len(row)):
        row[k] = 0
    for k in range(len(_SHARED)):
        row[_SHARED[k, 0]] = columns[_SHARED[k, 1], 0]
    deadwood = left_over(rival, estimates.for_others(table))
    write(row, _RIVAL_AT, estimates.summary(rival, deadwood, table))
    at = write(row, _STANDING_AT, progress(seen, rival, table))
    points, _, most_points, _, top_total = _standing(seen, table.house)
    mine, ends, target = seat_at(0), fitting(table.ends), number(seen, layout.TARGET)
    total = total_of(seen, mine)
    values = (
        count(ends & table.unseen) / 4,
        count(ends & table.unseen) / (1 + count(table.unseen)),
        worth(table.unseen, table.house) / (1 + count(table.unseen)) / 10,
        table.rival_odds * 2,
        table.joker_odds * 2,
        estimates.read_hand(seen, mine + layout.KNOWN, table.house).size / 5,
        seen[layout.TABLE + JOKER] / 2,
        estimates.chance(notes, ends),
        estimates.chance(notes, pairing(rival.cards, table.house)) / 2,
    )
    at = write(row, at, values)
    options = (
        1 - 2 / seen[layout.PLAYERS],
        max(0, 20 - number(seen, layout.TURNS_LEFT)) / 20,
        seen[layout.PACKS] - 1.0,
        1 - seen[layout.JOKERS] / 2,
        table.house.pips,
        1.0 - table.keep,
        seen[layout.MUST_PLAY],
        seen[layout.REDISCARD],
        seen[layout.NO_LAYOFFS],
        seen[layout.STOP_AT_EMPTY],
        max(-3.0, min(3.0, (total - top_total) / 200)) * (target > 0 or seen[layout.PHASE] == OVER),
        200 / (100 + max(0, target - total - points)) * (target > 0),
        200 / (100 + max(0, target - top_total - most_points)) * (target > 0),
    )
    write(row, at, options)
