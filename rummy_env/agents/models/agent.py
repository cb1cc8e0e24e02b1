"""A model's scores, on any encoding, as an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rummy_env._history import backwards
from rummy_env.agents.base import BadAnswer, check_turn
from rummy_env.checks import checked_rows
from rummy_env.encoding import ENCODINGS, NO_MOVE, find_encoding
from rummy_env.encoding.planes_v0.layout import observation_size
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array
from rummy_env.moves import Move
from rummy_env.rules import Rules
from rummy_env.specs import Spec, spec
from rummy_env.view import View

Scores = Callable[[Array, Array, Array, Array], Any]
"""From observations, masks, slots and first flags to a score for each action, or to actions."""

_TABLES = [Rules(players=players) for players in range(2, 9)]
_BY_SIZE = {observation_size(rules.players): rules for rules in _TABLES}


class ModelAgent:
    """Shows a model its encoding, turning a menu's pages until it chooses a move."""

    def __init__(
        self,
        scores: Scores,
        name: str,
        encoding: str | None,
        inputs: int | None = None,
        actions: int | None = None,
    ) -> None:
        self.name, self._scores, self._inputs = name, scores, inputs
        if encoding is not None:
            find_encoding(encoding)
        names = list(ENCODINGS) if encoding is None else [encoding]
        fitting = [
            f"{each.encoding}-{each.version}"
            for each in (spec(rules, name) for name in names for rules in _TABLES)
            if inputs in (None, each.observation_size) and actions in (None, each.num_actions)
        ]
        if not fitting:
            sizes = "; ".join(_described(spec(None, name)) for name in names)
            given = f"{inputs} inputs" + (f" and {actions} actions" if actions else "")
            raise ValueError(
                f"{name} has {given}, but for two players {sizes}. If it was trained behind a "
                "wrapper, give as_agent a function that does the same, and name the encoding"
            )
        self.encoding = fitting[0]

    def __repr__(self) -> str:
        return f"<{self.name} on {self.encoding}>"

    def check_rules(self, rules: Rules) -> None:
        """Refuse a number of players whose observations the model cannot read."""
        if self._inputs not in (None, (wanted := spec(rules, self.encoding)).observation_size):
            raise ValueError(
                f"{self.name} takes observations of shape ({self._inputs},), "
                f"but with {rules.players} players {_described(wanted)}"
            )

    def act(self, view: View) -> Move:
        check_turn(view, getattr(view, "rules", None) or Rules())
        moved = any(move and seat == view.seat for seat, move, _ in backwards(view._log))
        seen = view.observation[None], view.action_mask[None] != 0
        slots, first = np.array([view.seat]), np.array([not moved])
        return view.move(self.act_batch(*seen, slots=slots, first=first)[0])

    def act_batch(
        self,
        observations: Array,
        masks: Array,
        *,
        slots: Array | None = None,
        first: Array | None = None,
    ) -> Array:
        planes = checked_rows(observations, None, "observations")
        masks = checked_rows(masks, ACTIONS, "masks") != 0
        rules = _BY_SIZE.get(planes.shape[1])
        if rules is None or len(planes) != len(masks):
            raise ValueError(f"{planes.shape} and {masks.shape} are not the shapes of the planes")
        if not (movable := masks.any(1)).all():
            raise ValueError(f"mask {movable.argmin()} allows no action: that seat is not to move")
        self.check_rules(rules)
        rows, out = np.arange(len(masks)), np.full(len(masks), NO_MOVE)
        slots = rows if slots is None else np.asarray(slots)
        first = np.zeros(len(rows), np.bool_) if first is None else np.asarray(first)
        encoder = find_encoding(self.encoding)(rules, len(rows))
        while len(rows):
            seen = encoder.observations(planes[rows], masks[rows], rows)
            chosen = np.zeros(len(out), np.int64)
            chosen[rows] = self._choose(seen, encoder.masks(masks)[rows], slots[rows], first[rows])
            out[rows] = encoder.decode(chosen, out == NO_MOVE)[rows]
            # Only a menu gives no move for an action in its range.
            rows = rows[(out[rows] == NO_MOVE) & (chosen[rows] >= 0)]
            first = np.zeros_like(first)
        return out

    def _choose(self, seen: Array, masks: Array, slots: Array, first: Array) -> Array:
        answer = np.asarray(self._scores(seen, masks.copy(), slots, first))
        if answer.shape == masks.shape[:1] and answer.dtype.kind in "iu":
            return answer
        if answer.shape != masks.shape or answer.dtype.kind not in "biuf":
            raise BadAnswer(
                self.name,
                f"returned {answer.dtype} of shape {answer.shape}, not {len(masks)} whole action "
                f"ids or scores of shape {masks.shape} for {self.encoding}",
            )
        if np.isnan(answer[masks]).any():
            raise BadAnswer(self.name, "gave scores that are not numbers")
        return np.where(masks, np.maximum(answer, -1e300, dtype=float), -np.inf).argmax(1)


def _described(each: Spec) -> str:
    return f"{each.encoding!r} has {each.observation_size} inputs and {each.num_actions} actions"
