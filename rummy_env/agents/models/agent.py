"""A model, on any encoding, as an agent."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from rummy_env._support.checks import checked_rows
from rummy_env.agents.base import ArrayAgent, check_house_rules, check_turn
from rummy_env.agents.identity import Identified, digest, identity_of, parts_of, with_seed
from rummy_env.agents.models.contract import Adapter, ProbabilityAdapter
from rummy_env.agents.models.memory import Memory
from rummy_env.agents.models.outputs import choose, no_probabilities
from rummy_env.agents.models.wrappers import Wrappers
from rummy_env.agents.streams import Streams
from rummy_env.encoding import NO_MOVE, find_encoding
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array
from rummy_env.game.chains import backwards
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.observation.history_v0 import checked_history
from rummy_env.observation.planes_v0.layout import observation_size
from rummy_env.rules import Rules

PLANES = "planes-v0"
TABLES = {observation_size(players): Rules(players=players) for players in range(2, 9)}
"""The rules for each number of players, by the size of their planes."""


def has_moved(view: View) -> bool:
    """Whether this seat has made a move in this episode."""
    return any(move and seat == view.seat for seat, move, _ in backwards(view._log))


class ViewAgent(Identified):
    """A function of a `View`."""

    sample, parts = False, ()

    def __init__(self, act: Callable[[View], Any], name: str) -> None:
        self.act, self.name = act, name

    def _own_identity(self) -> str | None:
        return identity_of(self.act)


class ModelAgent(Identified):
    """Shows a model its encoding, turning a menu's pages until it chooses a move.

    `copy.copy` gives an agent with the same model, and its own memory and random streams.
    """

    # Whether a hash of the weights is no identity, because unseen code made the model.
    needs_stated_identity = False

    def __init__(
        self, adapter: Adapter, encoding: str, reads_events: int, wrappers: Wrappers
    ) -> None:
        self.name, self.encoding, self.reads_events = adapter.name, encoding, reads_events
        self.parts = parts_of(adapter.model)
        self._adapter, self._wrappers = adapter, wrappers
        self._encoder = None if encoding == PLANES else find_encoding(encoding)
        self._takes = adapter.takes - {"history"} | ({"history"} if reads_events else set())
        self._memory = Memory() if "state" in self._takes else None
        self._streams: Streams | None = None
        self._seed = 0
        self._offer_methods()

    def __repr__(self) -> str:
        return f"<{self.name} on {self.encoding}>"

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._adapter = self._adapter.with_own_memory()
        twin._memory, twin._streams = copy.copy(self._memory), copy.copy(self._streams)
        twin._offer_methods()
        return twin

    @property
    def model(self) -> Any:
        """The function, module, policy or object that is asked."""
        return self._adapter.model

    @property
    def sample(self) -> bool:
        """Whether it draws its moves from the model's probabilities."""
        return self._streams is not None

    def start_sampling(self, seed: int) -> Self:
        """Draw each move from now on, and return this agent."""
        if not self._adapter.can_sample:
            raise no_probabilities(self.name, "it chooses actions")
        self._streams, self._seed = Streams(seed), seed
        self._identity = self._sampled(self._identity)
        self._offer_methods()
        return self

    def check_rules(self, rules: Rules) -> None:
        """Refuse rules whose observations the model cannot read."""
        self._check_players(rules.players)
        if isinstance(self.model, ArrayAgent):
            check_house_rules(self.model._rules, rules)

    def act(self, view: View) -> Move:
        """Return a legal move for the seat whose view this is."""
        check_turn(view, getattr(view, "rules", None) or Rules())
        (action,) = self.act_batch(
            view.observation[None],
            view.action_mask[None],
            slots=np.array([view.seat]),
            first=np.array([not has_moved(view)]),
            history=view.recent_events(self.reads_events)[None] if self.reads_events else None,
            rules=view.rules,
        )
        return view.move(action)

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
        size, given = self._adapter.input_size, observation_size(players)
        is_fixed = self.encoding == PLANES and self._wrappers.transform is None and size in TABLES
        if is_fixed and size != given:
            raise ValueError(
                f"{self.name} takes {size} inputs, but with {players} players there are {given}"
            )

    def _choose(self, observations: Array, inputs: dict[str, Array]) -> Array:
        """The model's choice for each row, among its encoding's actions."""
        slots, masks, memory = inputs["slots"], inputs["masks"], self._memory
        chosen = np.empty(len(slots), np.int64)
        for rows, size, has_state in self._batches(slots, inputs["first"]):
            filled = rows if size == len(rows) else rows[np.arange(size) % len(rows)]
            given = {name: inputs[name][filled] for name in self._takes if name != "state"}
            if memory is not None:
                given["state"] = memory.state(slots[filled]) if has_state else None
            seen = self._wrappers(observations[filled], self._adapter.dtype)
            output, state = self._adapter(seen, given, self.sample)
            fractions = None if self._streams is None else self._streams.fractions(slots[rows])
            chosen[rows] = choose(output, masks[rows], size, fractions, self.name)
            if memory is not None:
                memory.keep(slots[rows], state, size, self.name)
        return chosen

    def _batches(self, slots: Array, first: Array) -> Iterator[tuple[Any, int, bool]]:
        """The rows of each call, the size that repeats fill it to, and whether it has a state.

        Seats that start an episode go in calls of their own, since their state is None.
        """
        memory, groups = self._memory, [(np.arange(len(slots)), False)]
        if memory is not None:
            going_on = memory.has(slots) & np.logical_not(first)
            groups = [((~going_on).nonzero()[0], False), (going_on.nonzero()[0], True)]
        for rows, has_state in groups:
            while len(rows):
                wanted = len(rows) if memory is None else memory.rows_wanted(len(rows))
                size = self._adapter.batch_size(wanted)
                yield rows[:size], size, has_state
                rows = rows[size:]

    def _offer_methods(self) -> None:
        """The optional methods exist only where they mean something, since callers look."""
        if self.sample or hasattr(self.model, "reseed"):
            self.reseed = self._reseed
        if self.encoding == PLANES and not self._wrappers.are_given:
            for method in ("evaluate_batch", "preferences"):
                if hasattr(self.model, method):
                    setattr(self, method, getattr(self.model, method))

    def _reseed(self, slots: Array, seeds: Array) -> None:
        for each in (self._streams, self.model):
            if each is not None and hasattr(each, "reseed"):
                each.reseed(slots, seeds)

    def _own_identity(self) -> str | None:
        if isinstance(self._adapter, ProbabilityAdapter):
            return self._sampled(identity_of(self.model))
        makeup = self._adapter.makeup()
        if makeup is None or (self.needs_stated_identity and not self._adapter.stated_identity()):
            return None
        found = digest((makeup, self._wrappers.makeup(), self.encoding, self.reads_events))
        return self._sampled(found) if self.sample else found

    def _sampled(self, identity: str | None) -> str | None:
        return identity and with_seed(f"{identity}, sampled", self._seed)
