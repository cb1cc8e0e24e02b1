"""The actions and the layout of observations, by name."""

import functools
import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rummy_env._support.checks import read_only
from rummy_env._support.pickles import by_arguments
from rummy_env.cards import FACES
from rummy_env.encoding import find_encoding
from rummy_env.engine import actions
from rummy_env.observation.entry import Entry, offsets
from rummy_env.observation.planes_v0 import layout
from rummy_env.rules import Rules, checked_rules


@dataclass(frozen=True)
class Field:
    """One named part of an observation: `observation[field.slice].reshape(field.shape)`."""

    slice: slice
    shape: tuple[int, ...]
    low: float
    high: float
    meaning: str

    @property
    def range(self) -> tuple[float, float]:
        """The least and greatest value of an entry."""
        return self.low, self.high


@dataclass(frozen=True, eq=False)
class Spec:
    """What observations and actions mean at a table of `players`.

    Attributes:
        observation: Fields by name. `seat0.known` and the like count clockwise from the observer.
        state: The mover's observation, then the hidden cards.
        kinds: The names that `action_kinds` numbers.
        action_cards: For each action, the cards it plays or the deepest card it takes; -1 pads.
    """

    version: str
    players: int
    observation: Mapping[str, Field]
    observation_size: int
    state: Mapping[str, Field]
    state_size: int
    num_actions: int
    kinds: tuple[str, ...]
    action_kinds: NDArray[np.int8]
    action_cards: NDArray[np.int8]
    encoding: str = "planes"
    dtype: Any = np.int8

    @property
    def table_size(self) -> int:
        """The inputs before a menu's slots; for the planes, all of them."""
        first = self.observation.get("slot0.next_page")
        return self.observation_size if first is None else int(first.slice.start)

    @property
    def slot_size(self) -> int:
        """The inputs of each of a menu's `num_actions` slots; 0 for the planes."""
        return (self.observation_size - self.table_size) // self.num_actions

    def bounds(self, state: bool = False) -> tuple[NDArray[Any], NDArray[Any]]:
        """The least and greatest value of each entry of the observation, or of the state."""
        fields = (self.state if state else self.observation).values()
        ranges = np.array([field.range for field in fields], np.int8 if state else self.dtype)
        low, high = np.repeat(ranges, [math.prod(field.shape) for field in fields], 0).T
        return low.copy(), high.copy()


by_arguments(Field, "rummy_env.encoding.specs:Field", astuple)
by_arguments(
    Spec, "rummy_env:spec", lambda s: [Rules(players=s.players), f"{s.encoding}-{s.version}"]
)


def spec(rules: Rules | None = None, encoding: str = "planes") -> Spec:
    """The layout and actions of an encoding. Of the rules, only the number of players matters."""
    players = (Rules() if rules is None else checked_rules(rules)).players
    found = find_encoding(encoding)
    return _spec(players, found.name, found.version)


def _fields(entries: tuple[Entry, ...]) -> Mapping[str, Field]:
    fields = {}
    for entry, at in zip(entries, offsets(entries).values(), strict=True):
        shape = (entry.size // FACES, FACES) if entry.name == "hands" else (entry.size,)
        where = slice(at, at + entry.size)
        fields[entry.name] = Field(where, shape, entry.low, entry.high, entry.meaning)
    return MappingProxyType(fields)


@functools.cache
def _spec(players: int, name: str = "planes", version: str = "v0") -> Spec:
    encoding = find_encoding(f"{name}-{version}")
    seen = encoding.entries(players)
    return Spec(
        version=encoding.version,
        encoding=encoding.name,
        dtype=encoding.dtype,
        players=players,
        observation=_fields(seen),
        observation_size=sum(entry.size for entry in seen),
        state=_fields(layout.entries(players) + layout.hidden_entries(players)),
        state_size=layout.state_size(players),
        num_actions=encoding.num_actions,
        kinds=actions.KINDS,
        action_kinds=read_only(actions.KIND.copy()),
        action_cards=read_only(actions.ACTION_CARDS.copy()),
    )
