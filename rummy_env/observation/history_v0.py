"""The latest public events of a game, as rows of int8.

A game's events are kept in a ring of int32: their count, and then a power of two of them.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rummy_env._compiler.compiled import inline, kernel
from rummy_env._compiler.intrinsics import short_loop, unsigned
from rummy_env._support.checks import checked_rows
from rummy_env.cards import FACES
from rummy_env.engine.actions import ACTION_CARDS, ACTIONS, KIND, KINDS, is_pickup
from rummy_env.engine.play import take_depth
from rummy_env.engine.state import Array, State, pile_card

COLUMNS = ("kind", "seat", "card", "second_card", "third_card", "depth")
MOST_EVENTS = 1024

# The kind and cards of each action, and after those of each card that a deal can turn up.
_ROWS = np.vstack(
    [np.column_stack([KIND, ACTION_CARDS]), [(len(KINDS), card, -1, -1) for card in range(FACES)]]
).astype(np.int8)


def new_rings(games: int, events: int) -> Array:
    """Room for the last `events` of each game; with 0, no rows."""
    return np.zeros((games * (events > 0), 1 + (1 << (events - 1).bit_length())), np.int32)


def rewrite(ring: Array, events: Iterable[tuple[int, int, int]]) -> None:
    """Make a ring hold these events, each an action, a seat and a depth. All must fit.

    The card that a deal turns up is given as an action that far past the last.
    """
    packed = [action | seat << 10 | depth << 13 for action, seat, depth in events]
    ring[: 1 + len(packed)] = [len(packed), *packed]


def lengthened(rings: Array, games: int, events: int) -> Array:
    """New rings with room for `events`, which hold what the shorter `rings` do."""
    longer, size = new_rings(games, events), rings.shape[1] - 1
    if len(rings):
        longer[:, 0] = np.minimum(rings[:, 0], size)
        oldest = rings[:, :1] - longer[:, :1]
        longer[:, 1 : 1 + size] = np.take_along_axis(
            rings, 1 + (oldest + np.arange(size)) % size, 1
        )
    return longer


def read(rings: Array, seats: Array, players: int, events: int) -> Array:
    """(games, events, COLUMNS), the latest event last, as each of `seats` counts seats."""
    out = np.empty((len(rings), events, len(COLUMNS)), np.int8)
    _write_history(rings, seats, players, out)
    return out


def checked_history(values: Any, rows: int, events: int) -> Array:
    """The last `events` of each of `rows` histories, as a read-only array that kernels can read."""
    history = np.asarray(values)
    if history.ndim != 3 or history.shape[::2] != (rows, len(COLUMNS)) or history.shape[1] < events:
        raise ValueError(
            f"history must have shape ({rows}, {events} or more, {len(COLUMNS)}), "
            f"not {history.shape}"
        )
    flat = history[:, -events:].reshape(rows, events * len(COLUMNS))
    return checked_rows(flat, None, "history").reshape(rows, events, len(COLUMNS))


@inline
def _note(ring: Array, event: int) -> None:
    ring[1 + (ring[0] & len(ring) - 2)] = event
    ring[0] += 1


@inline
def note_move(ring: Array, game: State, action: int) -> None:
    """Note a move that is about to be made."""
    depth = take_depth(game, action) if is_pickup(action) else 0
    _note(ring, action | game.to_play << 10 | depth << 13)


@inline
def note_deal(ring: Array, game: State) -> None:
    _note(ring, ACTIONS + pile_card(game, 1) | game.to_play << 10)


@kernel
def _write_history(rings: Array, seats: Array, players: int, out: Array) -> None:
    for i in range(len(out)):
        ring, events = rings[i], out.shape[1]
        for k in range(events):
            short_loop()
            number, row = ring[0] - events + k, out[i, k]
            event = ring[unsigned(1 + (number & len(ring) - 2))]
            what, place = _ROWS[event & 1023], (event >> 10 & 7) - seats[i]
            none = -(number < 0)
            row[0], row[1] = what[0] | none, place + players * (place < 0) | none
            row[2], row[3], row[4] = what[1] | none, what[2] | none, what[3] | none
            row[5] = event >> 13 | none
