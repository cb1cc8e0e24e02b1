"""The boundary of the compiled agents: every array is checked here before a kernel reads it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from rummy_env.encoding.planes_v0.layout import observation_size
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import NONE, Array

if TYPE_CHECKING:
    from rummy_env.moves import Move
    from rummy_env.rules import Rules
    from rummy_env.view import View


def checked_rows(values: Array, width: int, what: str) -> Array:
    """`values` as read-only, contiguous int8 rows: one array type, so one compilation."""
    rows = np.asarray(values)
    if rows.ndim != 2 or rows.shape[1] != width:
        raise ValueError(f"{what} must have shape (N, {width}) at this table, not {rows.shape}")
    if rows.dtype == np.bool_:
        rows = rows.view(np.int8)
    elif rows.dtype != np.int8:
        if rows.dtype.kind not in "iuf":
            raise TypeError(f"{what} must be numbers, not {rows.dtype}")
        with np.errstate(invalid="ignore"):
            given, rows = rows, rows.astype(np.int8)
        if not np.array_equal(given, rows):
            raise ValueError(f"{what} must be whole numbers from -128 to 127, as the game gives")
    rows = np.ascontiguousarray(rows).view()
    rows.setflags(write=False)
    return rows


def check_turn(view: View, rules: Rules) -> None:
    """Refuse a view in which an agent made for `rules` has nothing to decide."""
    if not hasattr(view, "action_mask"):
        raise TypeError(f"an agent needs a View, from game.view(seat), not {type(view).__name__}")
    if view.rules.players != rules.players:
        raise ValueError(
            f"this agent was made for {rules.players} players, not {view.rules.players}"
        )
    if not view.action_mask.any():
        raise ValueError(f"seat {view.seat} has no move: it is not its turn, or the game is over")


class CompiledAgent(ABC):
    """An agent whose kernel gets observations and masks and nothing else of the game."""

    name: str

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._width = observation_size(rules.players)

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def act(self, view: View) -> Move:
        check_turn(view, self._rules)
        slots = np.array([view.seat])
        actions = self.act_batch(view.observation[None], view.action_mask[None], slots=slots)
        return view.move(int(actions[0]))

    def act_batch(
        self,
        observations: Array,
        masks: Array,
        *,
        slots: Array | None = None,
        first: Array | None = None,
    ) -> Array:
        observations = checked_rows(observations, self._width, "observations")
        masks = checked_rows(masks, ACTIONS, "masks")
        if len(observations) != len(masks):
            raise ValueError(f"got {len(observations)} observations but {len(masks)} masks")
        actions = np.empty(len(masks), np.int64)
        stuck = self._choose(observations, masks, slots, actions)
        if stuck != NONE:
            raise ValueError(f"mask {stuck} allows no action: that seat is not to move")
        return actions

    @abstractmethod
    def _choose(self, observations: Array, masks: Array, slots: Array | None, out: Array) -> int:
        """Fill `out`, and return NONE or else the first row with no legal action."""
