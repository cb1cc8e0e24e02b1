"""Laying a position's legal moves out in slots, a page at a time."""

from rummy_env.engine.compiled import helper, kernel
from rummy_env.engine.state import NONE, Array

# Inputs are clipped to this either way, which only enormous hands reach.
LIMIT = 5.0


@helper
def _copy(source: Array, columns: Array, out: Array, at: int) -> int:
    for k in range(len(columns)):
        out[at + k] = max(-LIMIT, min(LIMIT, source[columns[k]]))
    return at + len(columns)


@helper
def _sort(moves: Array, first: int, count: int, keys: Array, order: Array) -> None:
    """List the moves' rows by falling `keys`, and those that tie by action."""
    for k in range(count):
        at = k
        while at:
            gap = 0.0
            for key in keys:
                gap = gap or moves[first + k, key] - moves[order[at - 1], key]
            if gap <= 0:
                break
            order[at], at = order[at - 1], at - 1
        order[at] = first + k


@kernel
def fill_menus(
    tables: Array,
    cards: Array,
    moves: Array,
    links: Array,
    starts: Array,
    columns: tuple[Array, Array, Array, Array],
    order: Array,
    pages: Array,
    out: Array,
    actions: Array,
    masks: Array,
) -> None:
    """Fill zeroed observations and masks, and the action behind each slot, from feature rows.

    `columns` picks features of the table, the move and its card, and then those to sort by.
    """
    slots, width = actions.shape[1], len(columns[1]) + len(columns[2]) + 2
    for i in range(len(out)):
        row, count = out[i], starts[i + 1] - starts[i]
        _sort(moves, starts[i], count, columns[3], order)
        # Every page but the last gives its last slot to the next page.
        page = min(pages[i], max(count - 2, 0) // (slots - 1))
        left = count - page * (slots - 1)
        shown = left if left <= slots else slots - 1
        at = _copy(tables[i], columns[0], row, 0)
        row[at], row[at + 1] = min(page, LIMIT), min((left - shown) / slots, LIMIT)
        for slot in range(slots):
            start, actions[i, slot] = at + 2 + slot * width, NONE
            masks[i, slot] = slot < left
            if slot == shown < left:
                row[start] = 1
            elif shown:
                move = order[count - left + slot % shown]
                actions[i, slot], row[start + 1] = links[2, move], slot >= shown
                start = _copy(moves[move], columns[1], row, start + 2)
                # Planes from no real game could name a card that has no row.
                if 0 <= links[1, move] < len(cards):
                    _copy(cards[links[1, move]], columns[2], row, start)
