"""Agents that work on arrays. Every array is checked here before a kernel reads it."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from rummy_env._support.checks import checked_rows
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.house import house_of
from rummy_env.engine.state import NONE, Array
from rummy_env.errors import IllegalMoveError
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.observation.history_v0 import checked_history
from rummy_env.observation.planes_v0.layout import observation_size
from rummy_env.rules import Rules


class BadAnswer(IllegalMoveError):
    """Who answered, and what was wrong with the answer."""

    def __str__(self) -> str:
        return " ".join(self.args)


def in_brief(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def check_house_rules(made_for: Rules, played: Rules) -> None:
    """The planes do not show house rules, so an agent would count the points of its own."""
    if house_of(made_for) != house_of(played):
        names = dict(made_for.house_rules.items() ^ played.house_rules.items())
        own, others = ({n: getattr(each, n) for n in sorted(names)} for each in (made_for, played))
        raise ValueError(
            f"this agent was made for {in_brief(own)}, not {in_brief(others)}: make it again with "
            "the rules that are played"
        )


def check_turn(view: View, rules: Rules) -> None:
    """Refuse a view in which an agent made for `rules` has nothing to decide."""
    if not hasattr(view, "seat"):
        raise TypeError(f"an agent needs a View, from game.view(seat), not {type(view).__name__}")
    if view.rules.players != rules.players:
        raise ValueError(
            f"this agent was made for {rules.players} players, not {view.rules.players}"
        )
    if view.rules is not rules:
        check_house_rules(rules, view.rules)
    if view.seat != view.to_play or view.is_over:
        raise ValueError(f"seat {view.seat} has no move: it is not its turn, or the game is over")


def is_stateless(agent: object) -> bool:
    """Whether it is of one of our classes that keep no memory, so that any thread may ask it.

    Those have `_choose_in(observations, masks, rows, out, history)`, which fills `out` at `rows`
    from read-only int8 arrays that are checked, or the engine's own.
    """
    # A subclass may play in any way, and so may an agent that was given another `act_batch`.
    return "_stateless" in vars(type(agent)) and "act_batch" not in vars(agent)


class ArrayAgent(ABC):
    """An agent whose kernel gets observations and masks and nothing else of the game."""

    name: str
    reads_events = 0

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._width = observation_size(rules.players)

    def __repr__(self) -> str:
        return f"<{self.name}>"

    @property
    def _house(self) -> int:
        return house_of(self._rules)

    def act(self, view: View) -> Move:
        """Return a legal move for the seat whose view this is."""
        observations, masks, history = self._seen_in(view)
        events = {"history": history} if self.reads_events else {}
        actions = self.act_batch(observations, masks, slots=np.array([view.seat]), **events)
        return view.move(int(actions[0]))

    def act_batch(
        self, observations: Array, masks: Array, *, slots: Array | None = None, first: Any = None
    ) -> Array:
        """Return a legal action id for each row."""
        return self._actions(observations, masks, slots, None)

    def _actions(self, observations: Array, masks: Array, slots: Any, history: Any) -> Array:
        observations, masks = self._checked(observations, masks)
        actions, events = np.empty(len(masks), np.int64), self._events(history, len(masks))
        self._check_movable(self._choose(observations, masks, slots, actions, *events))
        return actions

    def _seen_in(self, view: View) -> tuple[Array, Array, Any]:
        """The observation, the mask and any history, each as one row."""
        check_turn(view, self._rules)
        history = view.recent_events(self.reads_events)[None] if self.reads_events else None
        return view.observation[None], view.action_mask[None], history

    def _events(self, history: Array | None, rows: int) -> tuple[Array, ...]:
        """The checked history, or nothing for an agent that reads none."""
        if not self.reads_events:
            return ()
        if history is None:
            raise ValueError(
                f"{self.name} reads the order of events: make a Batch(history={self.reads_events}) "
                "and pass history=batch.history()"
            )
        return (checked_history(history, rows, self.reads_events),)

    @staticmethod
    def _check_movable(stuck: int) -> None:
        if stuck != NONE:
            raise ValueError(f"mask {stuck} allows no action: that seat is not to move")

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
    """Plays the likeliest move of a model. Subclass it, with a `name`, and give `policy`.

    If `reads_events` is set, `policy` gets that many of the latest events as a third argument.
    """

    @abstractmethod
    def policy(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """As `evaluate_batch`, for up to 1,024 checked rows that each have a legal action."""

    def act_batch(
        self,
        observations: Array,
        masks: Array,
        *,
        slots: Array | None = None,
        first: Array | None = None,
        history: Array | None = None,
    ) -> Array:
        """Return a legal action id for each row."""
        return self._actions(observations, masks, slots, history)

    def evaluate_batch(
        self, observations: Array, masks: Array, history: Array | None = None
    ) -> tuple[Array, Array]:
        """Each row's probabilities over all actions, and the reward that its mover expects."""
        observations, masks = self._checked(observations, masks)
        events, movable = self._events(history, len(masks)), masks.any(1)
        self._check_movable(NONE if movable.all() else int(movable.argmin()))
        chances, values = np.empty(masks.shape, np.float32), np.empty(len(masks), np.float32)
        # Larger batches fall out of the cache and run slower.
        for rows in (slice(start, start + 1024) for start in range(0, len(masks), 1024)):
            seen = observations[rows], masks[rows] != 0, *(each[rows] for each in events)
            chances[rows], values[rows] = self.policy(*seen)
        return chances, values

    def preferences(self, view: View) -> dict[Move, float]:
        """The probability of each legal move."""
        (row,), _ = self.evaluate_batch(*self._seen_in(view))
        return {move: float(row[view.action_id(move)]) for move in view.legal_moves()}

    def _choose(
        self, observations: Array, masks: Array, slots: Any, out: Array, *events: Array
    ) -> int:
        out[:] = self.evaluate_batch(observations, masks, *events)[0].argmax(1)
        return NONE
