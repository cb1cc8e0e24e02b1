"""From the planes to a network's likeliest actions in one call, so that threads seldom meet."""

import math
import threading
from typing import Any

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env.agents.networks.forward import ROWS, forward, play_forced
from rummy_env.cards import FACES
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import CARDS, Array
from rummy_env.features.features_v1.describing import NO_READINGS, room_for
from rummy_env.features.features_v1.rows import count_rows, fill_rows

# A few positions at a time, so that their features are still in the cache when they are read.
_POSITIONS = 2 * ROWS
_CARDS, _MOVES = 16 * _POSITIONS + FACES + CARDS, 4 * _POSITIONS + ACTIONS


def scratch_for(layers: tuple[Array, ...], positions: int, cards: int, moves: int) -> Any:
    """The last arguments of `forward`."""
    return (
        np.empty((4, ROWS, layers[-1].shape[1]), np.float32),
        np.empty((cards + 1, layers[0].shape[1]), np.float32),
        np.empty(moves),
        np.empty(moves, np.float32),
        np.empty(positions, np.int64),
        np.empty((positions, layers[2].shape[1]), np.float32),
        np.empty(positions, np.float32),
    )


class _Rooms(threading.local):
    """Each thread's arrays for `choose`, by the widths of the layers."""

    def __init__(self) -> None:
        self._rows, self._scratch = room_for(_POSITIONS, _CARDS, _MOVES), dict[Any, Any]()

    def __call__(self, layers: tuple[Array, ...]) -> Any:
        widths = layers[0].shape[1], layers[2].shape[1], layers[-1].shape[1]
        if widths not in self._scratch:
            self._scratch[widths] = scratch_for(layers, _POSITIONS, _CARDS, _MOVES)
        return self._rows, NO_READINGS, self._scratch[widths]


rooms = _Rooms()


@kernel
def choose(
    observations: Array,
    masks: Array,
    rows: Array,
    out: Array,
    choices: Array,
    house: int,
    layers: tuple[Array, ...],
    room: Any,
    readings: Array,
    scratch: Any,
) -> bool:
    """Fill `out` at `rows`, unless the probabilities are not numbers. `choices` is as long."""
    tables, cards, groups, moves, links, starts = room
    left = play_forced(masks, rows, out, choices)
    while left:
        some = choices[max(left - _POSITIONS, 0) : left]
        needed = count_rows(observations, masks, some)
        while needed[0] > _CARDS or needed[1] > _MOVES:  # any one position fits
            some = some[len(some) // 2 :]
            needed = count_rows(observations, masks, some)
        fill_rows(
            observations, masks, some, tables, cards, groups, moves, links, starts, readings, house
        )
        described = tables[: len(some)], cards, groups, moves, links, starts
        if not math.isfinite(forward(described, layers, *scratch)):
            return False
        for k, row in enumerate(some):
            out[row] = scratch[4][k]
        left -= len(some)
    return True
