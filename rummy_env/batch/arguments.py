"""Checks on arguments that have an entry for each of `size` games."""

import numpy as np
from numpy.typing import ArrayLike

from rummy_env._support.checks import whole
from rummy_env.engine.state import Array


def integers(name: str, values: ArrayLike, size: int) -> Array:
    """A private int64 copy, so that nothing can change between the check and its use."""
    array = np.asarray(values)
    if array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers of at most 64 bits, not {array.dtype}")
    if array.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), not {array.shape}")
    return array.astype(np.int64, order="C")


def each(name: str, values: ArrayLike, size: int, most: int) -> Array:
    """One number from 0 to `most` for each game, given one for all or one each."""
    if np.ndim(values) == 0:
        return np.full(size, whole(name, values, 0, most), np.int64)
    array = integers(name, values, size)
    if array.min() < 0 or array.max() > most:
        bad = np.flatnonzero((array < 0) | (array > most))[0]
        raise ValueError(f"{name}[{bad}] must be from 0 to {most}, not {np.asarray(values)[bad]}")
    return array


def booleans(where: ArrayLike, size: int) -> Array:
    array = np.array(where, order="C")
    if array.dtype != np.bool_:
        raise TypeError(f"where must be booleans, one for each game, not {array.dtype}")
    if array.shape != (size,):
        raise ValueError(f"where must have shape ({size},), not {array.shape}")
    return array
