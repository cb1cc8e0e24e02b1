"""Who plays, under which rules, and the seeds that make a run repeat."""

from __future__ import annotations

import copy
import hashlib
import os
import re
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from rummy_env import Rules, as_agent
from rummy_env._support.checks import switch
from rummy_env._support.files import expand_path
from rummy_env.agents import POOLS, Driver
from rummy_training import checkpoint
from rummy_training.arena.identity import identity_of, identity_of_name, is_sampled, sha256
from rummy_training.loading import (
    Snapshot,
    files_of,
    is_language_model,
    is_script,
    load_agent,
    load_mixture,
)

AgentOrName = Any
"""A name or a path for `load_agent`, or anything that `rummy_env.as_agent` takes."""

# Loading swaps the warning filters and torch's generator, which all threads share.
_LOADING = threading.RLock()
# Our networks, and the pools and searches that hold them. None has trained with a house rule.
_SHIPPED = re.compile(rf"(champion-v2|-net-v1|{'|'.join(POOLS)})$")


def derived_seed(*parts: object) -> int:
    """A seed for one purpose. Hashing keeps nearby seeds, and training, on other deals."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 2


def deal_seed(seed: int, deal: int) -> int:
    return derived_seed("deal", seed, deal)


def choose_rules(
    rules: Rules | str | None, agents: Iterable[AgentOrName], /, **changes: Any
) -> Rules:
    """The rules given, or else those of the first checkpoint among `agents`, with any changes."""
    if rules is None:
        header = next(filter(None, map(_header, agents)), None)
        rules = checkpoint.trained_rules(header, changes.get("players")) if header else "round"
    return Rules.load(rules, **changes)


def check_teams(rules: Rules, mixed: bool, partner: AgentOrName | None = None) -> None:
    if mixed and rules.teams:
        raise ValueError("a mixed table cannot have teams; in evaluate, name a partner instead")
    if partner is not None and not rules.teams:
        raise ValueError("a partner needs rules with teams=True, such as the preset partners")


def members_of(agent: AgentOrName) -> Sequence[AgentOrName]:
    """The members of a pool, or else the agent alone."""
    return POOLS.get(agent, [agent]) if isinstance(agent, str) else [agent]


def _as_text(name: str | os.PathLike[str]) -> str:
    """A path is never a built-in name, even a folder called "expert"."""
    return name if isinstance(name, str) else os.path.abspath(expand_path(name))


def _header(agent: AgentOrName) -> dict[str, Any] | None:
    """None for an agent that is no checkpoint of ours. Loading it will say what is wrong."""
    try:
        paths = files_of(_as_text(agent))[1] if isinstance(agent, str | os.PathLike) else []
        return checkpoint.read_header(paths[0]) if paths else None
    except (OSError, ValueError):
        return None


def _mismatch(agent: AgentOrName, version: str, rules: Rules) -> dict[str, Any]:
    if header := _header(agent):
        return checkpoint.rules_mismatch(header, rules)
    if version.endswith("champion-v1"):
        trained = Rules(players=min(rules.players, 4), target=rules.target)
        return checkpoint.differing_rules(trained, rules)
    if _SHIPPED.search(version):
        return {name: getattr(Rules(), name) for name in rules.house_rules}
    return {}


@dataclass(frozen=True, eq=False)
class Entrant:
    """An agent, as it is sent to wherever its games are played.

    Attributes:
        given_name: Its path or name, or an object's `name` or class.
        version: A built-in agent's full name, or the hashes of the files.
        identity: All that decides its play, if that is known.
        source: The caller's object, or a `Snapshot` from which any process can make the agent.
        mismatch: The rules that it trained on, where they differ from those to be played.
        number: Tells it from others of the same name.
        is_copied: Whether each block plays a copy of the object.
    """

    given_name: str
    version: str
    identity: str | None
    batched: bool
    sampled: bool
    source: Any
    mismatch: dict[str, Any]
    number: int | None = None
    is_copied: bool = False

    # Where weights lie while they are loaded; None is the system's folder for temporary files.
    scratch: ClassVar[str | None] = None

    @classmethod
    def of(cls, agent: AgentOrName, rules: Rules, sample: bool = False) -> Entrant:
        """Loads a named agent at once, so that a bad name fails before anything is played."""
        if isinstance(agent, Entrant):
            return agent
        if isinstance(agent, Mapping | list | tuple):
            agent = load_mixture(agent, rules)
        if not isinstance(agent, str | os.PathLike):
            if sample and not is_script(str(getattr(agent, "name", ""))):
                agent = as_agent(agent, sample=True)
            driver = Driver(agent, rules)
            name = version = driver.name
            source = loaded = driver.agent
            identity = identity_of(loaded)
        else:
            name = os.fspath(agent)
            given = agent if isinstance(agent, str) else expand_path(agent)
            loaded = load_agent(given, rules, sample=sample)
            driver, source = Driver(loaded, rules), Snapshot.of(_as_text(agent))
            name = driver.name if is_language_model(source.prefix) else name
            hashes = "+".join(sha256(content) for _, content in source.files)
            version = hashes or str(getattr(loaded, "name", name))
            with _quietly(), source.name() as held:
                if source.files:  # which may have been replaced since they were loaded
                    loaded = load_agent(held, rules, sample=sample)
                identity = identity_of_name(held, loaded, rules)
        mismatch = _mismatch(agent, version, rules)
        return cls(name, version, identity, driver.batched, is_sampled(loaded), source, mismatch)

    @property
    def name(self) -> str:
        return self.given_name if self.number is None else f"{self.given_name} #{self.number}"

    @property
    def is_named(self) -> bool:
        return isinstance(self.source, Snapshot)

    @property
    def needs_whole_blocks(self) -> bool:
        """A user's factory gets one seed for a block, so each game may depend on the others."""
        is_made = self.is_named and ":" in self.source.prefix and not self.source.files
        return is_made and not is_language_model(self.source.prefix)

    def restart_seed(self, seed: int) -> int | None:
        """Where an object's chance restarts in a block, so that no block depends on another."""
        if self.is_named:
            return None
        if self.identity is not None and not self.sampled:  # objects with other seeds still differ
            return derived_seed(seed, self.identity)
        return seed if self.sampled or self.is_copied else None

    def for_executor(self) -> Entrant:
        """Blocks in different threads use the same slots, so they cannot share one memory."""
        return replace(self, is_copied=self.batched and not self.is_named)

    def driver(self, rules: Rules, seed: int) -> Driver:
        if not self.is_named and not self.is_copied:
            return Driver(self.source, rules)
        with _quietly():
            if not self.is_named:
                return Driver(self._copy(), rules)
            with self.source.name(Entrant.scratch) as name:
                return Driver(load_agent(name, rules, seed % 2**31, sample=self.sampled), rules)

    def _copy(self) -> Any:
        try:
            return copy.deepcopy(self.source)
        except Exception as error:
            raise TypeError(
                f"an executor plays copies of {self.name}, which cannot be copied ({error}); "
                "name a module:factory that makes it"
            ) from error


def enter(agents: Sequence[AgentOrName], rules: Rules, sample: bool = False) -> list[Entrant]:
    entrants = [Entrant.of(agent, rules, switch("sample", sample)) for agent in agents]
    if sample and not any(each.sampled for each in entrants):
        raise ValueError(f"{entrants[0].name} is scripted, and has no probabilities to sample")
    return entrants


def told_apart(entrants: Sequence[Entrant]) -> list[Entrant]:
    """Number those that share a name: objects of one class, or a network and its sampled self."""
    names = Counter(each.name for each in entrants)
    return [
        replace(each, number=place)
        if names[each.name] > 1 and (each.sampled or not each.is_named)
        else each
        for place, each in enumerate(entrants, start=1)
    ]


@contextmanager
def _quietly() -> Iterator[None]:
    """For loading an agent again: its warnings have been given already."""
    with _LOADING, warnings.catch_warnings(action="ignore"):
        yield
