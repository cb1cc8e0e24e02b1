"""The short menu, straight from the planes. Of the features it works out only those it shows."""

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env._compiler.intrinsics import on_stack, prefetch, short_loop, unsigned
from rummy_env._compiler.lanes import LANES, write
from rummy_env.encoding.menu_v0.pages import ORDER, choose_page, copy_clipped, new_order
from rummy_env.engine.actions import ACTIONS, DISCARD, TAKE
from rummy_env.engine.state import DRAWING, NONE, Array
from rummy_env.features.features_v1.estimates import (
    copy_lanes,
    left_over,
    new_notes,
    new_pile,
    read_hand,
    read_table,
    summary,
)
from rummy_env.features.features_v1.outcomes import change, list_moves, new_list, outcomes_of
from rummy_env.features.features_v1.risk import guess, note_pairs, pickup_risk
from rummy_env.features.features_v1.table_rows import progress
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import seat_at

TABLE = (
    "phase", "pile_size", "stock_size", "rival_cards", "end_near", "lead",
    "hand.size", "hand.jokers", "hand.deadwood", "hand.can_go_out",
)  # fmt: skip
MOVE = (
    "discard", "take", "change.points", "change.jokers", "change.meldable", "change.deadwood",
    "change.outs", "added_risk.chance", "hand.can_go_out",
)  # fmt: skip
_TABLE, _MOVE = len(TABLE), len(MOVE)
_KEY, _RISK = MOVE.index(ORDER), MOVE.index("added_risk.chance")
_new_columns = on_stack((_MOVE, LANES), np.float32)
_new_rows = on_stack((ACTIONS + LANES, _MOVE), np.float32, zeroed=False)


@kernel
def fill_menus(
    observations: Array,
    legal: Array,
    chosen: Array,
    house: int,
    games: Array,
    pages: Array,
    out: Array,
    actions: Array,
    masks: Array,
) -> None:
    """Fill observations and masks, and the action behind each slot, as `Encoder._write` does."""
    pile, notes, listed, order = new_pile(), new_notes(), new_list(), new_order()
    columns, rows = _new_columns(), _new_rows()
    for k in range(len(out)):
        i, source = unsigned(games[k]), unsigned(chosen[k])
        seen, row = observations[source], out[k]
        for line in range(0, ACTIONS, 64):
            prefetch(legal, (source + 1) * ACTIONS + line)
            prefetch(observations, (source + 1) * observations.shape[1] + line)
        table = read_table(seen, pile, house)
        hand, rival = (
            read_hand(seen, layout.HAND, table.house),
            read_hand(seen, seat_at(1) + layout.KNOWN, table.house),
        )
        guess(notes, seen, rival, table)
        note_pairs(notes, hand.cards * (seen[layout.PHASE] != DRAWING) | table.pile, table.house)
        before = left_over(hand, table)
        now, held = progress(seen, rival, table), summary(hand, before, table)
        at = write(row, 0, (now.phase, now.pile_size, now.stock_size, now.rival_cards))
        at = write(row, at, (now.end_near, now.lead))
        write(row, at, (held.size, held.jokers, held.deadwood, held.can_go_out))
        copy_clipped(row, _TABLE, row)

        size = list_moves(legal[source], listed)
        for first in range(0, size, LANES):
            moves = outcomes_of(listed[first : min(first + LANES, size)], seen, hand, table, pile)
            left = left_over(moves.hand, moves.table)
            gain = change(moves, left, hand, before)
            values = (
                moves.kind == DISCARD,
                moves.kind == TAKE,
                gain.points,
                gain.jokers,
                gain.meldable,
                gain.deadwood,
                gain.outs,
                pickup_risk(rival, moves.table, moves.pile, notes)[0],
                summary(moves.hand, left, moves.table).can_go_out,
            )
            write(columns, 0, values)
            copy_lanes(columns, 0, LANES - 1, rows, first)

        page = row[_TABLE:]
        choose_page(rows[1:size, _KEY], pages[i], order, page, 2 + _MOVE, actions[i], masks[i])
        for slot in range(actions.shape[1]):
            short_loop()
            if actions[i, slot] != NONE:
                move = unsigned(1 + actions[i, slot])  # row 0 is that of making no move
                own = page[unsigned(4 + slot * (2 + _MOVE)) :]
                actions[i, slot] = listed[move]
                copy_clipped(rows[move], _MOVE, own)
                own[_RISK] = (rows[move, _RISK] - rows[0, _RISK]) * 2
