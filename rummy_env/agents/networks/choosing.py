"""From the planes to a network's likeliest actions, in one compiled call."""

import functools
import threading
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from rummy_env._compiler.closures import Closure, call
from rummy_env._compiler.compiled import kernel
from rummy_env._support.checks import read_only
from rummy_env.agents.networks.forward import ROWS, forward
from rummy_env.cards import FACES
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import CARDS, NONE, Array
from rummy_env.features.features_v1.describing import room_for
from rummy_env.features.features_v1.rows import count_rows, fill_rows
from rummy_env.observation.planes_v0.read import first_allowed

# A few positions at a time, so that their features are still in the cache when they are read.
POSITIONS = 2 * ROWS
_CARDS, _MOVES = 16 * POSITIONS, 8 * POSITIONS
_MOST_CARDS, _MOST_MOVES = _CARDS + FACES + CARDS, _MOVES + ACTIONS  # any last position fits

# Examples of the arguments' types, for closures.
PLANES, GAMES = read_only(np.zeros((1, 1), np.int8)), np.zeros(1, np.int64)
NO_HISTORY = read_only(np.zeros((0, 0, 0), np.int8))


def scratch_for(widths: tuple[int, int, int], positions: int, cards: int, moves: int) -> Any:
    """The last arguments of `forward`, given the widths of a card, a context and the heads."""
    return (
        np.empty((4, ROWS, widths[2]), np.float32),
        np.empty((cards + 1, widths[0]), np.float32),
        np.empty(moves),
        np.empty(moves, np.float32),
        np.empty(positions, np.int64),
        np.empty((positions, widths[1]), np.float32),
        np.empty(positions, np.float32),
    )


class Workspace:
    """The arrays in which one thread's networks choose. They share them, to stay in the cache."""

    def __init__(self) -> None:
        sizes = POSITIONS, _MOST_CARDS, _MOST_MOVES
        self._rows = functools.cache(functools.partial(room_for, *sizes))
        self._scratch = functools.cache(lambda widths: scratch_for(widths, *sizes))
        self._arguments: WeakKeyDictionary[Any, tuple[Any, ...]] = WeakKeyDictionary()

    def arguments(self, network: Any) -> tuple[Any, ...]:
        """The last arguments of `choose`."""
        if network not in self._arguments:
            rows = self._rows((len(network._features.TABLE), len(network._features.CARD)))
            scratch = self._scratch(network._widths)
            readings, read, add = network._belief_steps(*rows[:2])
            describe = Closure(fill_rows, (PLANES, PLANES, GAMES), *rows, readings, network._house)
            score = Closure(forward, (0,), rows, network._layers, *scratch)
            steps = np.array([step.address if step else 0 for step in (read, describe, add, score)])
            arrays = steps, np.empty(POSITIONS, np.int64), readings, scratch[4]
            self._arguments[network] = arrays, (read, describe, add, score)  # which must live on
        return self._arguments[network][0]


class _PerThread(Workspace, threading.local):
    pass


own_workspace = _PerThread()


@kernel
def choose(
    observations: Array,
    masks: Array,
    rows: Array,
    out: Array,
    history: Array,
    steps: Array,
    queue: Array,
    readings: Array,
    best: Array,
) -> int:
    """Fill `out` at `rows`. Give NONE, or a row near which the probabilities are not numbers."""
    read, describe, add_readings, score = steps[0], steps[1], steps[2], steps[3]
    size = cards = moves = 0
    for k, row in enumerate(rows):
        own_cards, own_moves = count_rows(observations, masks, rows[k : k + 1])
        if own_moves > 1:
            queue[size] = row
            size, cards, moves = size + 1, cards + own_cards, moves + own_moves
        else:
            out[row] = first_allowed(masks[row])
        if size and (k + 1 == len(rows) or size == POSITIONS or cards > _CARDS or moves > _MOVES):
            some = queue[:size]
            if read:
                readings[:size] = 0
                call(read, (observations, history, some))
            call(describe, (observations, masks, some))
            if read:
                call(add_readings, (observations, some))
            if not call(score, (size,)):
                return row
            for place in range(size):
                out[some[place]] = best[place]
            size = cards = moves = 0
    return NONE
