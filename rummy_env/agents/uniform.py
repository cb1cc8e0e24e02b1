"""`random`: every legal move is equally likely."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rummy_env.agents.base import ArrayAgent
from rummy_env.encoding.planes_v0.read import STRIDE, allowed, first_allowed
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.compiled import helper, kernel
from rummy_env.engine.intrinsics import count, lowest
from rummy_env.engine.rng import below, mix
from rummy_env.engine.state import NONE, Array

if TYPE_CHECKING:
    from rummy_env.rules import Rules

_MOST_SLOTS = 1 << 27
# Keeps an agent's streams apart from the deals of a game that has the same seed.
_STREAM = -101


@helper
def _pick(mask: Array, random: int) -> int:
    total = 0
    for at in range(0, ACTIONS, STRIDE):
        total += count(allowed(mask, at, STRIDE))
    skip = below(random, total)
    for at in range(0, ACTIONS, STRIDE):
        moves = allowed(mask, at, STRIDE)
        if skip < count(moves):
            for _ in range(skip):
                moves &= moves - 1
            return at + lowest(moves)
        skip -= count(moves)
    return NONE


@kernel
def _random_moves(
    masks: Array, slots: Array, keys: Array, drawn: Array, seed: int, out: Array
) -> int:
    for i in range(len(masks)):
        if first_allowed(masks[i]) == NONE:
            return i
    for i in range(len(masks)):
        slot = slots[i]
        key = mix(mix(seed, _STREAM), slot) if keys[slot] == NONE else mix(keys[slot], _STREAM)
        out[i] = _pick(masks[i], mix(key, drawn[slot]))
        drawn[slot] += 1
    return NONE


def _whole_numbers(values: Array, what: str, limit: int) -> Array:
    numbers = np.asarray(values)
    if numbers.ndim != 1:
        raise ValueError(f"{what} must have shape (N,), not {numbers.shape}")
    if len(numbers):
        if numbers.dtype.kind not in "iu":
            raise TypeError(f"{what} must be whole numbers, not {numbers.dtype}")
        if numbers.min() < 0 or int(numbers.max()) >= limit:
            raise ValueError(f"{what} must be from 0 to {limit - 1}")
    return numbers.astype(np.int64)


class Random(ArrayAgent):
    """Each slot has its own stream, so its moves do not depend on what else is in the batch."""

    name = "random-v1"

    def __init__(self, rules: Rules, seed: int) -> None:
        super().__init__(rules)
        self._seed = seed
        self._keys = np.zeros(0, np.int64)
        self._drawn = np.zeros(0, np.int64)

    def reseed(self, slots: Array, seeds: Array) -> None:
        """Restart these slots' streams, each from its seed alone."""
        seeds = _whole_numbers(seeds, "seeds", 2**63)
        slots = self._with_room(slots, len(seeds))
        self._keys[slots] = seeds
        self._drawn[slots] = 0

    def _with_room(self, slots: Array, rows: int) -> Array:
        slots = _whole_numbers(slots, "slots", _MOST_SLOTS)
        if len(slots) != rows:
            raise ValueError(f"got {len(slots)} slots for {rows} rows")
        missing = slots.max(initial=-1) + 1 - len(self._keys)
        if missing > 0:
            self._keys = np.pad(self._keys, (0, missing), constant_values=NONE)
            self._drawn = np.pad(self._drawn, (0, missing))
        return slots

    def _choose(self, observations: Array, masks: Array, slots: Array | None, out: Array) -> int:
        slots = self._with_room(np.arange(len(masks)) if slots is None else slots, len(masks))
        return _random_moves(masks, slots, self._keys, self._drawn, self._seed, out)
