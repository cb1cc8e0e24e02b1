"""Laying a position's legal moves out in slots, a page at a time."""

import numpy as np

from rummy_env._compiler.compiled import inline, kernel
from rummy_env._compiler.intrinsics import on_stack, short_loop, unsigned
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import NONE, Array
from rummy_env.features.features_v1 import names

# Inputs are clipped to this either way, which only enormous hands reach.
LIMIT = 5.0
# One plain fact. With tie-breaks, the first slot alone would be a bot as good as `greedy`.
ORDER = "change.meldable"

new_order = on_stack((ACTIONS,), np.int16, zeroed=False)
_HIGH, _LOW = np.float32(LIMIT), np.float32(-LIMIT)
_KEY = names.listed(names.MOVE).index(ORDER)
_TABLE, _MOVE, _CARD = len(names.TABLE), len(names.MOVE), len(names.CARD)


@inline
def copy_clipped(source: Array, size: int, out: Array) -> None:
    for k in range(size):
        out[k] = max(_LOW, min(_HIGH, source[k]))


@inline
def choose_page(
    keys: Array, page: int, order: Array, out: Array, width: int, moves: Array, mask: Array
) -> None:
    """Give each slot its move, by falling `keys` and then as listed, or NONE.

    `out` has the page's two inputs and then slots of this `width`. Their own two are written, and
    a slot with no move is cleared.
    """
    count, slots = len(keys), len(moves)
    for k in range(count):
        at = k
        while at and keys[k] > keys[unsigned(order[unsigned(at - 1)])]:
            short_loop()
            order[unsigned(at)], at = order[unsigned(at - 1)], at - 1
        order[unsigned(at)] = k
    # Every page but the last gives its last slot to the next page.
    page = min(page, max(count - 2, 0) // (slots - 1)) if page else 0
    left = count - page * (slots - 1)
    shown, turn = left if left <= slots else slots - 1, 0
    out[0], out[1] = min(page, LIMIT), min((left - shown) / slots, LIMIT)
    for slot in range(slots):
        short_loop()
        own, mask[slot] = out[unsigned(2 + slot * width) :], slot < left
        if slot == shown < left or not shown:
            for k in range(width):
                own[k] = 0
            own[0], moves[slot] = shown > 0, NONE
        else:
            own[0], own[1], moves[slot] = 0, slot >= shown, order[unsigned(count - left + turn)]
            turn = turn + 1 if turn + 1 < shown else 0


@kernel
def fill_full_menus(
    tables: Array,
    cards: Array,
    moves: Array,
    links: Array,
    starts: Array,
    games: Array,
    pages: Array,
    out: Array,
    actions: Array,
    masks: Array,
) -> None:
    """Fill observations and masks, and the action behind each slot, from the rows of features."""
    order, width = new_order(), 2 + _MOVE + _CARD
    for k, i in enumerate(games):
        copy_clipped(tables[k], _TABLE, out[k])
        keys, page = moves[starts[k] : starts[k + 1], _KEY], out[k, _TABLE:]
        choose_page(keys, pages[i], order, page, width, actions[i], masks[i])
        for slot in range(actions.shape[1]):
            if actions[i, slot] != NONE:
                move, own = starts[k] + actions[i, slot], page[4 + slot * width :]
                actions[i, slot] = links[2, move]
                copy_clipped(moves[move], _MOVE, own)
                # Planes from no real game could name a card that has no row.
                if 0 <= links[1, move] < len(cards):
                    copy_clipped(cards[links[1, move]], _CARD, own[_MOVE:])
                else:
                    own[_MOVE : _MOVE + _CARD] = 0
