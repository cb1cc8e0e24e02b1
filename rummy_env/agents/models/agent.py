"""A model's scores, on any encoding, as an agent."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from rummy_env._support.checks import checked_rows
from rummy_env.agents.base import check_turn
from rummy_env.agents.models.answers import best, checked, drawn
from rummy_env.agents.models.fitting import check_table, fit, try_model
from rummy_env.agents.models.identity import UNKNOWN, Identified, stated
from rummy_env.agents.models.inputs import Inputs
from rummy_env.agents.models.scorer import Question, Scorer
from rummy_env.agents.models.trial import TABLES
from rummy_env.agents.streams import Streams
from rummy_env.encoding import NO_MOVE, find_encoding
from rummy_env.encoding.specs import spec
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array
from rummy_env.game.chains import backwards
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.observation.history_v0 import checked_history
from rummy_env.observation.planes_v0.layout import observation_size
from rummy_env.rules import Rules

_BY_SIZE = {observation_size(rules.players): rules for rules in TABLES}


class ViewAgent(Identified):
    """A function of a `View`. It is never tried, since a call may cost money."""

    sample = False

    def __init__(self, act: Callable[[View], Any], name: str) -> None:
        self.act, self.name = act, name

    def _makeup(self) -> Any:
        return stated(self.act) or UNKNOWN


class ModelAgent(Identified):
    """Shows a model its encoding, turning a menu's pages until it chooses a move.

    `copy.copy` gives an agent with the same model, and its own memory and random streams.
    """

    def __init__(
        self,
        scorer: Scorer,
        name: str,
        encoding: str | None,
        inputs: Inputs,
        sample: bool,
        seed: int,
    ) -> None:
        self.name, self.reads_events = name, scorer.reads_events
        self._scorer, self._inputs = scorer, inputs
        self._streams, self._seed = Streams(seed) if sample else None, seed
        self._given_identity: str | None = None  # of the agent that this one samples from
        layout, self._trial = fit(scorer, name, encoding, inputs, sample)
        self.encoding, self._tables = f"{layout.encoding}-{layout.version}", {layout.players}
        scorer.check_inputs(layout, inputs)
        self._offer_methods()

    def __repr__(self) -> str:
        return f"<{self.name} on {self.encoding}>"

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        own = {"_scorer": copy.copy(self._scorer), "_streams": copy.copy(self._streams)}
        vars(twin).update(vars(self) | own)
        twin._offer_methods()
        return twin

    @property
    def sample(self) -> bool:
        """Whether it draws its moves from the model's probabilities."""
        return self._streams is not None

    def sampling(self, seed: int) -> Self:
        """A copy that draws its moves."""
        twin = copy.copy(self)
        twin._streams, twin._seed = Streams(seed), seed
        twin._identity, twin._given_identity = None, self._identity or self._given_identity
        layout = spec(Rules(players=min(self._tables)), self.encoding)
        twin._trial = try_model(self._scorer, self.name, layout, self._inputs, True)
        twin._offer_methods()
        return twin

    def check_rules(self, rules: Rules) -> None:
        """Refuse a number of players whose observations the model cannot read."""
        if rules.players not in self._tables:
            if self.encoding == "planes-v0":  # the others are the same at any table
                check_table(self._scorer, self.name, spec(rules), self._inputs)
            self._tables.add(rules.players)

    def act(self, view: View) -> Move:
        check_turn(view, getattr(view, "rules", None) or Rules())
        moved = any(move and seat == view.seat for seat, move, _ in backwards(view._log))
        seen = view.observation[None], view.action_mask[None] != 0
        history = view.recent_events(self.reads_events)[None] if self.reads_events else None
        slots, first = np.array([view.seat]), np.array([not moved])
        actions = self.act_batch(*seen, slots=slots, first=first, history=history, rules=view.rules)
        return view.move(actions[0])

    def act_batch(
        self,
        observations: Array,
        masks: Array,
        *,
        slots: Array | None = None,
        first: Array | None = None,
        history: Array | None = None,
        rules: Rules | None = None,
    ) -> Array:
        """A menu counts by the house rules, so under any of those give the `rules`."""
        planes = checked_rows(observations, None, "observations")
        masks = checked_rows(masks, ACTIONS, "masks") != 0
        table = _BY_SIZE.get(planes.shape[1])
        if table is None or len(planes) != len(masks):
            raise ValueError(f"{planes.shape} and {masks.shape} are not the shapes of the planes")
        if not (movable := masks.any(1)).all():
            raise ValueError(f"mask {movable.argmin()} allows no action: that seat is not to move")
        self.check_rules(table)
        rows, out = np.arange(len(masks)), np.full(len(masks), NO_MOVE)
        slots = rows if slots is None else np.asarray(slots)
        first = np.zeros(len(rows), np.bool_) if first is None else np.asarray(first)
        events = self._events(history, len(rows))
        encoder = find_encoding(self.encoding)(rules or table, len(rows))
        while len(rows):
            seen = encoder.observations(planes[rows], masks[rows], rows)
            allowed, read = encoder.masks(masks)[rows], None if events is None else events[rows]
            chosen = np.zeros(len(out), np.int64)
            chosen[rows] = self._choose(seen, allowed, slots[rows], first[rows], read)
            out[rows] = encoder.decode(chosen, out == NO_MOVE)[rows]
            # Only a menu gives no move for an action in its range.
            rows = rows[(out[rows] == NO_MOVE) & (chosen[rows] >= 0)]
            first = np.zeros_like(first)
        return out

    def _choose(self, seen: Array, masks: Array, slots: Array, first: Array, events: Any) -> Array:
        seen = self._scorer.prepared(seen, self._inputs)
        answer = self._scorer(
            Question(seen, masks.copy(), slots.copy(), first, events, self.sample)
        )
        answer = checked(answer, masks, self.name, self.encoding)
        if self._streams is None:
            return best(answer, masks)
        fractions = self._streams.fractions(slots)
        return drawn(answer, masks, self.name, self._trial.gave_probabilities, fractions)

    def _events(self, history: Array | None, rows: int) -> Array | None:
        if not self.reads_events:
            return None
        if history is None:
            raise ValueError(f"{self.name} needs history=, of {self.reads_events} events")
        return checked_history(history, rows, self.reads_events)

    def _offer_methods(self) -> None:
        """The optional methods are there only if they mean something, since callers look."""
        model = self._scorer.model
        if self.sample or hasattr(model, "reseed"):
            self.reseed = self._reseed
        if self.encoding == "planes-v0" and self._inputs.is_raw:
            for method in ("evaluate_batch", "preferences"):
                if hasattr(model, method):
                    setattr(self, method, getattr(model, method))

    def _reseed(self, slots: Array, seeds: Array) -> None:
        for each in (self._streams, self._scorer.model):
            if each is not None and hasattr(each, "reseed"):
                each.reseed(slots, seeds)

    def _makeup(self) -> Any:
        play = self.encoding, self._seed if self.sample else None
        if self._given_identity:
            return self._given_identity, play
        is_stated = self._scorer.stated_identity() is not None
        if self._trial.used_generators and not is_stated:
            return UNKNOWN
        return self._scorer.makeup(), self._inputs.makeup(is_stated), play
