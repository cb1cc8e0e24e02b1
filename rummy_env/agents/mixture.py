"""A pool, or any agents with weights, as one agent."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from rummy_env.agents.identity import digest, identity_of, parts_of
from rummy_env.agents.models import as_agent
from rummy_env.agents.models.agent import ToldAgent, check_agent
from rummy_env.agents.streams import Streams
from rummy_env.engine.state import NONE, Array
from rummy_env.rules import Rules


class Mixture(Streams, ToldAgent):
    """For each seat that it fills, one member is drawn to play the whole episode.

    `members` are batched agents, each with its share, as `shares` gives them.
    """

    def __init__(self, members: Sequence[tuple[Any, float]], name: str, seed: int = 0) -> None:
        Streams.__init__(self, seed)
        self.name = name
        self._members = [as_agent(agent) for agent, _ in members]
        self._shares = [share for _, share in members]
        for agent in self._members:
            if not callable(getattr(agent, "act_batch", None)):
                own = getattr(agent, "name", type(agent).__name__)
                raise TypeError(f"{own} has no act_batch, so it must be an opponent of its own")
        self.reads_events = max(getattr(agent, "reads_events", 0) for agent in self._members)
        self.parts = tuple(dict.fromkeys(p for agent in self._members for p in parts_of(agent)))
        self._playing = np.zeros(0, np.int64)  # each slot's member

    def __copy__(self) -> Self:
        twin = super().__copy__()
        twin._playing = self._playing.copy()
        return twin

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def check_rules(self, rules: Rules) -> None:
        for member in self._members:
            check_agent(member, rules)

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
        """Return a legal action id for each row."""
        slots = np.arange(len(masks)) if slots is None else np.asarray(slots)
        first = np.zeros(len(slots), np.bool_) if first is None else np.asarray(first)
        if (missing := slots.max(initial=0) + 1 - len(self._playing)) > 0:
            self._playing = np.pad(self._playing, (0, missing), constant_values=NONE)
        if len(new := slots[first | (self._playing[slots] == NONE)]):
            edges = np.cumsum(self._shares)[:-1]
            self._playing[new] = np.searchsorted(edges, self.fractions(new), "right")
        playing, actions = self._playing[slots], np.zeros(len(slots), np.int64)
        for place in sorted(set(playing.tolist())):
            agent, rows = self._members[place], (playing == place).nonzero()[0]
            more: dict[str, Any] = {"slots": slots[rows], "first": first[rows]}
            if rules and isinstance(agent, ToldAgent):
                more["rules"] = rules
            if history is not None and (events := getattr(agent, "reads_events", 0)):
                more["history"] = history[rows, -events:]
            actions[rows] = agent.act_batch(observations[rows], masks[rows], **more)
        return actions

    def reseed(self, slots: Array, seeds: Array) -> None:
        Streams.reseed(self, slots, seeds)
        for agent in self._members:
            if hasattr(agent, "reseed"):  # other numbers than those which chose it
                agent.reseed(slots, np.asarray(seeds) ^ 1)

    def _own_identity(self) -> str | None:
        members = [*map(identity_of, self._members)]
        return digest((members, self._shares, self._seed)) if all(members) else None
