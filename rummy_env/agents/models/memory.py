"""A recurrent model's state, for each seat of each game."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from rummy_env.agents.base import BadAnswer
from rummy_env.agents.models.outputs import to_numpy
from rummy_env.engine.state import Array

# A state's rows lie along its first axis or, as in torch's recurrent layers, its second. The
# first batch has a size that no other axis is likely to have, which shows where they are.
_FIRST_ROWS = 37


class Memory:
    """Splits a batch's state into rows, keeps them by slot, and joins them for a later batch."""

    def __init__(self) -> None:
        self._rows: dict[int, tuple[Array, ...]] = {}
        self._axes: list[int] | None = None  # of the rows, in each array
        self._template: Any = None  # the state's nesting, around an empty array of each type

    def __copy__(self) -> Self:
        twin = type(self)()
        vars(twin).update(vars(self), _rows=dict(self._rows))
        return twin

    def rows_wanted(self, rows: int) -> int:
        return _FIRST_ROWS if self._axes is None else rows

    def has(self, slots: Array) -> Array:
        return np.array([slot in self._rows for slot in slots.tolist()], np.bool_)

    def state(self, slots: Array) -> Any:
        """The state of these slots, in the form and type in which the model returned it."""
        columns = zip(*(self._rows[slot] for slot in slots.tolist()), strict=True)
        arrays = map(np.stack, columns, self._axes or ())
        return map_arrays(lambda empty: _like(empty, next(arrays)), self._template)

    def keep(self, slots: Array, state: Any, size: int, name: str) -> None:
        """Keep the first rows of a state of `size` rows, one for each slot."""
        arrays: list[Array] = []
        map_arrays(lambda each: arrays.append(to_numpy(each).copy()), state)
        if self._axes is None:
            self._axes = [_row_axis(each.shape, size, name) for each in arrays]
            self._template = map_arrays(_empty, state)
        rows = [each.swapaxes(0, axis) for each, axis in zip(arrays, self._axes, strict=True)]
        for row, slot in enumerate(slots.tolist()):
            self._rows[slot] = tuple(each[row] for each in rows)


def map_arrays(function: Callable[[Any], Any], state: Any) -> Any:
    """The same nest of tuples, lists and dicts, with the function's result for each array."""
    if isinstance(state, dict):
        return {key: map_arrays(function, each) for key, each in state.items()}
    if isinstance(state, tuple | list):
        mapped = [map_arrays(function, each) for each in state]
        return getattr(type(state), "_make", type(state))(mapped)  # a named tuple has `_make`
    return None if state is None else function(state)


def _row_axis(shape: tuple[int, ...], size: int, name: str) -> int:
    axes = [axis for axis, length in enumerate(shape[:2]) if length == size]
    if not axes or (len(axes) > 1 and len(shape) > 2 and size > 1):
        raise BadAnswer(
            name,
            f"returned a state of shape {shape} for {size} observations. A state is arrays, in any "
            "tuples, lists or dicts, with a row for each observation on the first or second axis",
        )
    return axes[0]


def _empty(array: Any) -> Any:
    return array.new_empty(0) if hasattr(array, "new_empty") else np.empty(0)


def _like(empty: Any, array: Array) -> Any:
    return empty.new_tensor(array) if hasattr(empty, "new_tensor") else array
