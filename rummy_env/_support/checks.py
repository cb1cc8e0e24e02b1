"""Checks on what callers pass in, before any of it reaches a compiled kernel."""

import numbers
import os
import reprlib
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SEED = 2**63 - 1
"""The largest seed of a `Game` or a `Batch`."""


def whole(name: str, value: Any, low: int, high: int) -> int:
    """Return a Python or NumPy integer in a range as a plain int."""
    if type(value) is not int:
        if getattr(value, "shape", None) == ():
            value = value.item()
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise TypeError(f"{name} must be a whole number, not {reprlib.repr(value)}")
    number = int(value)
    if not low <= number <= high:
        shown = number if number.bit_length() < 128 else "a number so large"
        raise ValueError(f"{name} must be from {low} to {high}, not {shown}")
    return number


def listed(name: str, values: Any, most: int) -> list[Any]:
    """Return the items of a list, tuple or the like that has no more than `most`."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, not {reprlib.repr(values)}")
    items = list(islice(values, most + 1))
    if len(items) > most:
        raise ValueError(f"{name} has too many entries: the most is {most}")
    return items


def integers(name: str, values: Any, size: int) -> NDArray[Any]:
    """One for each game, as a private int64 copy, so that none can change after its check."""
    array = np.asarray(values)
    if array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be integers of at most 64 bits, not {array.dtype}")
    if array.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), not {array.shape}")
    return array.astype(np.int64, order="C")


def each(name: str, values: Any, size: int, most: int) -> NDArray[Any]:
    """One number from 0 to `most` for each game, given one for all or one each."""
    if np.ndim(values) == 0:
        return np.full(size, whole(name, values, 0, most), np.int64)
    array = integers(name, values, size)
    if array.min() < 0 or array.max() > most:
        bad = np.flatnonzero((array < 0) | (array > most))[0]
        raise ValueError(f"{name}[{bad}] must be from 0 to {most}, not {np.asarray(values)[bad]}")
    return array


def booleans(where: Any, size: int, name: str = "where") -> NDArray[Any]:
    array = np.array(where, order="C")
    if array.dtype != np.bool_:
        raise TypeError(f"{name} must be booleans, one for each game, not {array.dtype}")
    if array.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), not {array.shape}")
    return array


def checked_rows(values: Any, width: int | None, what: str) -> NDArray[np.int8]:
    """`values` as read-only, contiguous int8 rows: one array type, so one compilation."""
    rows = np.asarray(values)
    if rows.ndim != 2 or width not in (None, rows.shape[1]):
        raise ValueError(f"{what} must have shape (N, {width or 'size'}) here, not {rows.shape}")
    if rows.dtype == np.bool_:
        rows = rows.view(np.int8)
    elif rows.dtype != np.int8:
        if rows.dtype.kind not in "iuf":
            raise TypeError(f"{what} must be numbers, not {rows.dtype}")
        with np.errstate(invalid="ignore"):
            given, rows = rows, rows.astype(np.int8)
        if not np.array_equal(given, rows):
            raise ValueError(f"{what} must be whole numbers from -128 to 127, as the game gives")
    return read_only(np.ascontiguousarray(rows))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view


def switch(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {reprlib.repr(value)}")
    return bool(value)


def fresh_seed() -> int:
    """A seed from the system, small enough for any JSON reader to keep exactly."""
    return int.from_bytes(os.urandom(6))
