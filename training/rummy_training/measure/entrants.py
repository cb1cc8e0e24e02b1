"""Who plays, and under which rules."""

from __future__ import annotations

import copy
import hashlib
import os
import re
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rummy_env import Rules, as_agent
from rummy_env._support.checks import switch
from rummy_env._support.files import expand_path
from rummy_env.agents import POOLS, Driver, is_built_in
from rummy_env.agents.identity import identity_of, parts_of
from rummy_env.text import TextAgent
from rummy_training import checkpoint
from rummy_training.loading import (
    Snapshot,
    files_of,
    is_language_model,
    is_script,
    load_agent,
    load_mixture,
    split_search,
)

AgentOrName = Any
"""A name or a path for `load_agent`, or anything that `rummy_env.as_agent` takes."""

# Loading swaps the warning filters and torch's generator, which all threads share.
_LOADING = threading.RLock()
# Our networks, and the pools and searches that hold them. None has trained with a house rule.
_SHIPPED = re.compile(rf"(champion-v2|-net-v1|{'|'.join(POOLS)})$")


@dataclass(frozen=True, eq=False)
class Entrant:
    """An agent, as it is sent to wherever its games are played.

    Attributes:
        given_name: Its path or name, or an object's `name` or class.
        version: A built-in agent's full name, or the hashes of its files.
        identity: All that decides its play, if that is known.
        source: The caller's object, or a `Snapshot` from which any process can make the agent.
        parts: The built-in agents that it is, or is made of.
        encoding: What it reads, if it says: a model's encoding, or "text".
        is_compiled: Whether it plays in our kernels, which let other threads run.
        may_remember: Whether it may carry what it saw in one game into another.
        mismatch: The rules that it trained on, where they differ from those to be played.
        number: Tells it from others of the same name.
        is_copied: Whether each block plays a copy of the object.
    """

    given_name: str
    version: str
    identity: str | None
    source: Any
    parts: tuple[str, ...]
    encoding: str
    batched: bool
    sampled: bool
    is_compiled: bool
    may_remember: bool
    mismatch: dict[str, Any]
    number: int | None = None
    is_copied: bool = False

    @property
    def name(self) -> str:
        return self.given_name if self.number is None else f"{self.given_name} #{self.number}"

    @property
    def is_named(self) -> bool:
        return isinstance(self.source, Snapshot)

    @property
    def is_built_in(self) -> bool:
        return self.is_named and is_built_in(self.source.prefix)

    def driver(self, rules: Rules, seed: int) -> Driver:
        """A named agent is made anew, with this seed."""
        if not self.is_named and not self.is_copied:
            return Driver(self.source, rules)
        with _LOADING, warnings.catch_warnings(action="ignore"):  # it warned when it was entered
            if self.is_named:
                with self.source.name() as name:
                    return Driver(load_agent(name, rules, seed % 2**31, sample=self.sampled), rules)
            try:
                return Driver(copy.deepcopy(self.source), rules)
            except Exception as error:
                raise TypeError(
                    f"an executor plays copies of {self.name}, which cannot be copied ({error}); "
                    "name a module:factory that makes it"
                ) from error


def enter(
    agents: Sequence[AgentOrName],
    rules: Rules,
    sample: bool = False,
    others: Sequence[AgentOrName] = (),
) -> list[Entrant]:
    """Load `agents`, which may sample their moves, and then `others`, which do not.

    Those that share a name are numbered: objects of one class, or a network and its sampled self.
    """
    entrants = [_entrant(agent, rules, switch("sample", sample)) for agent in agents]
    if sample and not any(each.sampled for each in entrants):
        raise ValueError(f"{entrants[0].name} is scripted, and has no probabilities to sample")
    entrants += [_entrant(agent, rules, sample=False) for agent in others]
    names = Counter(each.name for each in entrants)
    return [
        replace(each, number=place)
        if names[each.name] > 1 and (each.sampled or not each.is_named)
        else each
        for place, each in enumerate(entrants, start=1)
    ]


def choose_rules(
    rules: Rules | str | None, agents: Iterable[AgentOrName], /, **changes: Any
) -> Rules:
    """The rules given, or else those of the first checkpoint among `agents`, with any changes."""
    if rules is None:
        header = next(filter(None, map(_header, agents)), None)
        rules = checkpoint.trained_rules(header, changes.get("players")) if header else "round"
    return Rules.load(rules, **changes)


def check_seats(rules: Rules, mixed: bool, opponents: int, partner: object = None) -> None:
    if switch("mixed", mixed) and rules.teams:
        raise ValueError("a mixed table cannot have teams; in evaluate, name a partner instead")
    if partner is not None and not rules.teams:
        raise ValueError("a partner needs rules with teams=True, such as the preset partners")
    if mixed and opponents != rules.players - 1:
        raise ValueError(
            f"a mixed table has one opponent in each other seat, but the rules are for "
            f"{rules.players} players; with these opponents there must be {opponents + 1}"
        )


def members_of(agent: AgentOrName) -> Sequence[AgentOrName]:
    """The members of a pool, or else the agent alone."""
    return POOLS.get(agent, [agent]) if isinstance(agent, str) else [agent]


def name_of(agent: str | os.PathLike[str]) -> str:
    """A path is never a built-in name, even a folder called "expert"."""
    return agent if isinstance(agent, str) else os.path.abspath(expand_path(agent))


def _entrant(agent: AgentOrName, rules: Rules, sample: bool) -> Entrant:
    if isinstance(agent, Mapping | list | tuple):
        agent = load_mixture(agent, rules)
    source: Any
    if isinstance(agent, str | os.PathLike):
        given = agent if isinstance(agent, str) else expand_path(agent)
        driver = Driver(load_agent(given, rules, sample=sample), rules)
        source = Snapshot.of(name_of(agent))
        name = driver.name if is_language_model(source.prefix) else os.fspath(agent)
        hashes = (hashlib.sha256(content).hexdigest()[:16] for _, content in source.files)
        version = "+".join(f"sha256:{each}" for each in hashes)
        if version:  # the files may have been replaced since they were loaded
            with _LOADING, warnings.catch_warnings(action="ignore"), source.name() as held:
                driver = Driver(load_agent(held, rules, sample=sample), rules)
        version = version or str(getattr(driver.agent, "name", name))
        guide = split_search(source.prefix)[1]
        may_remember = not (source.files or is_built_in(guide) or is_language_model(guide))
    else:
        if sample and not is_script(str(getattr(agent, "name", ""))):
            agent = as_agent(agent, sample=True)
        driver = Driver(agent, rules)
        name, version, source = driver.name, driver.name, driver.agent
        may_remember = not driver.is_thread_safe
    loaded = driver.agent
    return Entrant(
        name,
        version,
        identity_of(loaded),
        source,
        parts_of(loaded),
        "text" if isinstance(loaded, TextAgent) else str(getattr(loaded, "encoding", "")),
        driver.batched,
        getattr(loaded, "sample", False) is True,
        driver.is_thread_safe or (driver.batched and is_built_in(version)),
        may_remember,
        _mismatch(agent, version, rules),
    )


def _header(agent: AgentOrName) -> dict[str, Any] | None:
    """None for an agent that is no checkpoint of ours. Loading it will say what is wrong."""
    try:
        paths = files_of(name_of(agent))[1] if isinstance(agent, str | os.PathLike) else []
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
