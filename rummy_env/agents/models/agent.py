"""A model, on any encoding, as an agent."""

import bisect
import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from rummy_env._support.checks import checked_rows
from rummy_env.agents.base import ArrayAgent, BadAnswer, check_house_rules, check_turn
from rummy_env.agents.identity import Identified, digest, identity_of, parts_of, with_seed
from rummy_env.agents.models.contract import Adapter, ProbabilityAdapter, choose, to_numpy
from rummy_env.agents.models.wrappers import Wrappers
from rummy_env.agents.streams import Streams
from rummy_env.encoding import NO_MOVE, find_encoding
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array
from rummy_env.game.log import backwards
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.observation.history_v0 import checked_history
from rummy_env.observation.planes_v0.layout import observation_size
from rummy_env.rules import Rules

PLANES = "planes-v0"
TABLES = {observation_size(players): Rules(players=players) for players in range(2, 9)}
"""The rules for each number of players, by the size of their planes."""


def check_agent(agent: Any, rules: Rules) -> None:
    """Refuse one of our agents that cannot play these rules, or was made for other house rules."""
    if isinstance(agent, ToldAgent):
        agent.check_rules(rules)
    elif isinstance(agent, ArrayAgent):
        check_house_rules(getattr(agent, "_rules", rules), rules)


def no_probabilities(name: str) -> ValueError:
    return ValueError(
        f"{name} has no probabilities to sample from. That takes a stochastic policy, "
        "evaluate_batch, or logits or a distribution on a named encoding"
    )


class ViewAgent(Identified):
    """A function of a `View`."""

    sample, parts = False, ()

    def __init__(self, act: Callable[[View], Any], name: str) -> None:
        self.act, self.name = act, name

    def _own_identity(self) -> str | None:
        return identity_of(self.act)


class ToldAgent(Identified):
    """Its `act_batch` is told the rules, since the planes do not show house rules."""

    reads_events: int
    act_batch: Callable[..., Array]

    def check_rules(self, rules: Rules) -> None:
        """Refuse rules that it cannot play."""
        raise NotImplementedError

    def act(self, view: View) -> Move:
        """Return a legal move for the seat whose view this is."""
        check_turn(view, getattr(view, "rules", None) or Rules())
        self.check_rules(view.rules)
        has_moved = any(move and seat == view.seat for seat, move, _ in backwards(view._log))
        (action,) = self.act_batch(
            view.observation[None],
            view.action_mask[None],
            slots=np.array([view.seat]),
            first=np.array([not has_moved]),
            history=view.recent_events(self.reads_events)[None] if self.reads_events else None,
            rules=view.rules,
        )
        return view.move(action)


class ModelAgent(ToldAgent):
    """Shows a model its encoding, turning a menu's pages until it chooses a move.

    `copy.copy` gives an agent with the same model, and its own memory and random streams.
    """

    # Whether a hash of the weights is no identity, because unseen code made the model.
    needs_stated_identity = False
    sample = False

    def __init__(
        self, adapter: Adapter, encoding: str, reads_events: int, wrappers: Wrappers
    ) -> None:
        self.name, self.encoding, self.reads_events = adapter.name, encoding, reads_events
        self.parts = parts_of(adapter.model)
        self.adapter, self.wrappers = adapter, wrappers
        self._encoder = None if encoding == PLANES else find_encoding(encoding)
        self._takes = adapter.takes - ({"state"} if reads_events else {"state", "history"})
        self._states: dict[int, tuple[Array, ...]] = {}  # by slot, a row of each array
        self._state_is_tuple, self._streams = False, Streams(0)
        self._offer_methods()

    def __repr__(self) -> str:
        return f"<{self.name} on {self.encoding}>"

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        own = {name: copy.copy(vars(self)[name]) for name in ("adapter", "_states", "_streams")}
        vars(twin).update(vars(self) | own)
        twin._offer_methods()
        return twin

    @property
    def model(self) -> Any:
        """The function, module, policy or object that is asked."""
        return self.adapter.model

    def start_sampling(self, seed: int) -> Self:
        """Draw each move from the model's probabilities from now on, and return this agent."""
        if not self.adapter.can_sample:
            raise no_probabilities(self.name)
        self.sample, self._streams = True, Streams(seed)
        self._identity = self._sampled(self._identity)
        self._offer_methods()
        return self

    def check_rules(self, rules: Rules) -> None:
        self._check_players(rules.players)
        check_agent(self.model, rules)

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
        """An action id for each row of planes. A menu counts by any house rules in `rules`."""
        planes = checked_rows(observations, None, "observations")
        masks = checked_rows(masks, ACTIONS, "masks").astype(np.bool_)
        table, rows = TABLES.get(planes.shape[1]), np.arange(len(masks))
        if table is None or len(planes) != len(masks):
            raise ValueError(f"{planes.shape} and {masks.shape} are not the shapes of the planes")
        if not (movable := masks.any(1)).all():
            raise ValueError(f"mask {movable.argmin()} allows no action: that seat is not to move")
        if self.reads_events and history is None:
            raise ValueError(f"{self.name} needs history=, of {self.reads_events} events")
        inputs = {
            "slots": rows if slots is None else np.asarray(slots),
            "first": np.zeros(len(rows), np.bool_) if first is None else np.asarray(first),
        }
        if self.reads_events:
            inputs["history"] = checked_history(history, len(rows), self.reads_events)
        if self._encoder is None:
            self._check_players(table.players)
            return self._choose(planes, inputs | {"masks": masks})

        menu = self._encoder(rules or table, len(rows))
        seen = menu.observations(planes, masks)
        chosen = self._choose(seen, inputs | {"masks": menu.masks(masks)})
        actions = menu.decode(chosen)
        while len(rows := (actions == NO_MOVE).nonzero()[0]):  # these have turned a page
            seen = menu.observations(planes[rows], masks[rows], rows)
            inputs |= {"masks": menu.masks(masks), "first": np.zeros(len(masks), np.bool_)}
            chosen[rows] = self._choose(seen, {name: each[rows] for name, each in inputs.items()})
            actions[rows] = menu.decode(chosen, actions == NO_MOVE)[rows]
        return actions

    def _check_players(self, players: int) -> None:
        size, given = self.adapter.input_size, observation_size(players)
        is_fixed = self.encoding == PLANES and self.wrappers.transform is None and size in TABLES
        if is_fixed and size != given:
            raise ValueError(
                f"{self.name} takes {size} inputs, but with {players} players there are {given}"
            )

    def _choose(self, observations: Array, inputs: dict[str, Array]) -> Array:
        """The model's choice for each row, among its encoding's actions."""
        adapter, slots = self.adapter, inputs["slots"]
        chosen, is_recurrent = np.empty(len(slots), np.int64), "state" in adapter.takes
        calls = [(np.arange(len(slots)), False)]
        if is_recurrent:  # seats that start an episode have no state, so they get their own call
            is_known = [slot in self._states for slot in slots.tolist()]
            going_on = np.logical_and(is_known, np.logical_not(inputs["first"]))
            calls = [(np.flatnonzero(going_on == each), each) for each in (False, True)]
        for waiting, has_state in calls:
            for start in range(0, len(waiting), most := adapter.sizes[-1]):
                rows = waiting[start : start + most]
                size = adapter.sizes[bisect.bisect_left(adapter.sizes, len(rows))]
                filled = rows if size == len(rows) else np.resize(rows, size)
                given: dict[str, Any] = {name: inputs[name][filled] for name in self._takes}
                if is_recurrent:
                    given["state"] = self._state_of(slots[filled]) if has_state else None
                seen = self.wrappers(observations[filled], adapter.dtype)
                output, state = adapter(seen, given, self.sample)
                fractions = self._streams.fractions(slots[rows]) if self.sample else None
                chosen[rows] = choose(output, inputs["masks"][rows], size, fractions, self.name)
                if is_recurrent:
                    self._keep(state, slots[rows], size)
        return chosen

    def _state_of(self, slots: Array) -> Any:
        """The state of these slots, in the form in which the model returned it."""
        columns = zip(*(self._states[slot] for slot in slots.tolist()), strict=True)
        arrays = tuple(_rows_first(np.stack(each)).copy() for each in columns)
        return arrays if self._state_is_tuple else next(iter(arrays), None)

    def _keep(self, state: Any, slots: Array, size: int) -> None:
        """Keep the first rows of a state of `size` rows, one for each slot."""
        self._state_is_tuple = isinstance(state, tuple)
        parts = state if self._state_is_tuple else [] if state is None else [state]
        arrays = [_rows_first(to_numpy(each)).copy() for each in parts]
        if isinstance(state, list) or any(each.shape[:1] != (size,) for each in arrays):
            raise BadAnswer(
                self.name,
                "must return as its state an array, or a tuple of them, with a row for each "
                "observation: on the first axis, or the second of three, as torch's LSTM has them",
            )
        for row, slot in enumerate(slots.tolist()):
            self._states[slot] = tuple(each[row] for each in arrays)

    def _offer_methods(self) -> None:
        """The optional methods exist only where they mean something, since callers look."""
        if self.sample or hasattr(self.model, "reseed"):
            self.reseed = self._reseed
        if self.encoding == PLANES and not self.wrappers.are_given:
            for method in ("evaluate_batch", "preferences"):
                if hasattr(self.model, method):
                    setattr(self, method, getattr(self.model, method))

    def _reseed(self, slots: Array, seeds: Array) -> None:
        self._streams.reseed(slots, seeds)
        if hasattr(self.model, "reseed"):
            self.model.reseed(slots, seeds)

    def _own_identity(self) -> str | None:
        stated, has_weights = self.adapter.stated_identity(), self.adapter.has_weights
        if isinstance(self.adapter, ProbabilityAdapter):
            return self._sampled(stated)
        if not stated and (self.needs_stated_identity or not has_weights):
            return None
        model = (stated, self.model) if has_weights else stated
        found = digest((model, self.wrappers.makeup(), self.encoding, self.reads_events))
        return self._sampled(found) if self.sample else found

    def _sampled(self, identity: str | None) -> str | None:
        return identity and with_seed(f"{identity}, sampled", self._streams._seed)


def _rows_first(array: Array) -> Array:
    """An array of three axes has its layers first. Doing this twice puts them back."""
    return array.swapaxes(0, 1) if array.ndim == 3 else array
