"""An agent's chance: one random stream for each slot."""

from typing import Self

import numpy as np

from rummy_env._compiler.compiled import inline, kernel
from rummy_env.engine.rng import mix
from rummy_env.engine.state import NONE, Array

_MOST_SLOTS = 1 << 27
# Keeps an agent's streams apart from the deals of a game that has the same seed.
_STREAM = -101


@inline
def next_random(slot: int, keys: Array, drawn: Array, seed: int) -> int:
    key = mix(mix(seed, _STREAM), slot) if keys[slot] == NONE else mix(keys[slot], _STREAM)
    drawn[slot] += 1
    return mix(key, drawn[slot] - 1)


@kernel
def _fractions(slots: Array, keys: Array, drawn: Array, seed: int, out: Array) -> None:
    for i in range(len(slots)):
        out[i] = (next_random(slots[i], keys, drawn, seed) >> 10) * 2.0**-53


class Streams:
    """What a slot draws does not depend on what else is in the batch."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._keys = np.zeros(0, np.int64)
        self._drawn = np.zeros(0, np.int64)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _keys=self._keys.copy(), _drawn=self._drawn.copy())
        return twin

    def reseed(self, slots: Array, seeds: Array) -> None:
        """Restart these slots' streams, each from its seed alone."""
        seeds, _ = _whole_numbers(seeds, "seeds", 2**63)
        slots = self._with_room(slots, len(seeds))
        self._keys[slots] = seeds
        self._drawn[slots] = 0

    def fractions(self, slots: Array) -> Array:
        """Each slot's next number, from 0 up to 1."""
        slots, out = self._with_room(slots, len(slots)), np.empty(len(slots))
        _fractions(slots, self._keys, self._drawn, self._seed, out)
        return out

    def _with_room(self, slots: Array, rows: int) -> Array:
        slots, end = _whole_numbers(slots, "slots", _MOST_SLOTS)
        if len(slots) != rows:
            raise ValueError(f"got {len(slots)} slots for {rows} rows")
        if (missing := end - len(self._keys)) > 0:
            self._keys = np.pad(self._keys, (0, missing), constant_values=NONE)
            self._drawn = np.pad(self._drawn, (0, missing))
        return slots


def _whole_numbers(values: Array, what: str, limit: int) -> tuple[Array, int]:
    """The values as int64, and one more than the greatest."""
    numbers = np.asarray(values)
    if numbers.ndim != 1:
        raise ValueError(f"{what} must have shape (N,), not {numbers.shape}")
    if len(numbers) and numbers.dtype.kind not in "iu":
        raise TypeError(f"{what} must be whole numbers, not {numbers.dtype}")
    unsigned = numbers.astype(np.uint64)  # in which a negative number is a huge one
    end = unsigned.item(unsigned.argmax()) + 1 if len(numbers) else 0
    if end > limit:
        raise ValueError(f"{what} must be from 0 to {limit - 1}")
    return unsigned.view(np.int64), end
