"""Agents that work on arrays. Every array is checked here before a kernel reads it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from rummy_env.checks import checked_rows
from rummy_env.encoding.planes_v0.layout import observation_size
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import NONE, Array
from rummy_env.errors import IllegalMoveError

if TYPE_CHECKING:
    from rummy_env.moves import Move
    from rummy_env.rules import Rules
    from rummy_env.view import View


class BadAnswer(IllegalMoveError):
    """Who answered, and what was wrong with the answer."""

    def __str__(self) -> str:
        return " ".join(self.args)


def check_turn(view: View, rules: Rules) -> None:
    """Refuse a view in which an agent made for `rules` has nothing to decide."""
    if not hasattr(view, "seat"):
        raise TypeError(f"an agent needs a View, from game.view(seat), not {type(view).__name__}")
    if view.rules.players != rules.players:
        raise ValueError(
            f"this agent was made for {rules.players} players, not {view.rules.players}"
        )
    if view.seat != view.to_play or view.is_over:
        raise ValueError(f"seat {view.seat} has no move: it is not its turn, or the game is over")


class ArrayAgent(ABC):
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
        observations, masks = self._checked(observations, masks)
        actions = np.empty(len(masks), np.int64)
        stuck = self._choose(observations, masks, slots, actions)
        if stuck != NONE:
            raise ValueError(f"mask {stuck} allows no action: that seat is not to move")
        return actions

    def _checked(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        observations = checked_rows(observations, self._width, "observations")
        masks = checked_rows(masks, ACTIONS, "masks")
        if len(observations) != len(masks):
            raise ValueError(f"got {len(observations)} observations but {len(masks)} masks")
        return observations, masks

    @abstractmethod
    def _choose(self, observations: Array, masks: Array, slots: Array | None, out: Array) -> int:
        """Fill `out`, and return NONE or else the first row with no legal action."""


class PolicyValueAgent(ArrayAgent):
    """Plays the likeliest move of a model. Subclass it, with a `name`, and give `policy`."""

    @abstractmethod
    def policy(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """As `evaluate_batch`, for up to 1,024 checked rows that each have a legal action."""

    def evaluate_batch(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Each row's probabilities over all actions, and the reward that its mover expects."""
        observations, masks = self._checked(observations, masks)
        if not (movable := masks.any(1)).all():
            raise ValueError(f"mask {movable.argmin()} allows no action: that seat is not to move")
        chances, values = np.empty(masks.shape, np.float32), np.empty(len(masks), np.float32)
        # Larger batches fall out of the cache and run slower.
        for rows in (slice(start, start + 1024) for start in range(0, len(masks), 1024)):
            chances[rows], values[rows] = self.policy(observations[rows], masks[rows] != 0)
        return chances, values

    def preferences(self, view: View) -> dict[Move, float]:
        """The probability of each legal move."""
        check_turn(view, self._rules)
        (row,), _ = self.evaluate_batch(view.observation[None], view.action_mask[None])
        return {move: float(row[view.action_id(move)]) for move in view.legal_moves()}

    def _choose(self, observations: Array, masks: Array, slots: Array | None, out: Array) -> int:
        out[:] = self.evaluate_batch(observations, masks)[0].argmax(1)
        return NONE
