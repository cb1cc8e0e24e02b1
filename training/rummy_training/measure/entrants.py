"""Who plays, and under which rules."""

import copy
import hashlib
import os
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rummy_env import Rules, as_agent
from rummy_env._support.checks import switch
from rummy_env._support.files import expand_path
from rummy_env.agents import POOLS, Driver
from rummy_env.agents.identity import identity_of, parts_of
from rummy_env.agents.models.onnx import is_onnx
from rummy_env.agents.networks.shipped import untrained_options
from rummy_env.agents.registry import is_built_in
from rummy_env.text import TextAgent
from rummy_training import checkpoint, loading

AgentOrName = Any
"""A name or a path for `load_agent`, or anything that `rummy_env.as_agent` takes."""

# Loading swaps the warning filters and torch's generator, which all threads share.
_LOADING = threading.RLock()


class Entrant:
    """An agent, as it is sent to wherever its games are played.

    Attributes:
        given_name: Its path or name, or an object's `name` or class.
        name: That, with a number if it must be told from others.
        version: A built-in agent's full name, or the hashes of its files.
        identity: All that decides its play, if that is known.
        source: The caller's object, or a `Snapshot` from which any process can make the agent.
        parts: The built-in agents that it is, or is made of.
        encoding: What it reads, if it says: a model's encoding, or "text".
        is_compiled: Whether it plays in our kernels, which let other threads run.
        may_remember: Whether it may carry what it saw in one game into another.
        mismatch: The rules that it trained on, where they differ from those to be played.
    """

    def __init__(self, agent: AgentOrName, rules: Rules, sample: bool) -> None:
        if isinstance(agent, Mapping | list | tuple):
            agent = loading.load_mixture(agent, rules)
        self.is_named = isinstance(agent, str | os.PathLike)
        if self.is_named:
            given = agent if isinstance(agent, str) else expand_path(agent)
            driver = Driver(loading.load_agent(given, rules, sample=sample), rules)
            self.source: Any = loading.Snapshot.of(name_of(agent))
            prefix, files = self.source.prefix, self.source.files
            name = driver.name if loading.is_language_model(prefix) else os.fspath(agent)
            if files:  # they may have been replaced since they were loaded
                driver = self._loaded(rules, 0, sample)
            hashes = [f"sha256:{hashlib.sha256(content).hexdigest()[:16]}" for _, content in files]
            self.version = "+".join(hashes) or str(getattr(driver.agent, "name", name))
            guide = loading.split_search(prefix)[1]
            is_ours = files or is_built_in(guide) or loading.is_language_model(guide)
            # A stranger's graph could look across the rows of a batch.
            self.may_remember = not is_ours or any(is_onnx(suffix) for suffix, _ in files)
        else:
            if sample and not loading.is_script(str(getattr(agent, "name", ""))):
                agent = as_agent(agent, sample=True)
            driver = Driver(agent, rules)
            name, self.version, self.source = driver.name, driver.name, driver.agent
            self.may_remember = not driver.is_thread_safe
        loaded, self.name, self.given_name = driver.agent, name, name
        self.identity, self.parts = identity_of(loaded), parts_of(loaded)
        encoding = str(getattr(loaded, "encoding", ""))
        self.encoding = "text" if isinstance(loaded, TextAgent) else encoding
        self.batched, self.sampled = driver.batched, getattr(loaded, "sample", False) is True
        self.is_built_in = self.is_named and is_built_in(self.source.prefix)
        self.is_compiled = driver.is_thread_safe or (self.batched and is_built_in(self.version))
        self.mismatch = _mismatch(agent, self.parts, rules)

    def driver(self, rules: Rules, seed: int, is_copied: bool = False) -> Driver:
        """A named agent is made anew, with this seed. An object plays itself, or a copy."""
        if self.is_named:
            return self._loaded(rules, seed % 2**31, self.sampled)
        if not is_copied:
            return Driver(self.source, rules)
        try:
            with _LOADING, warnings.catch_warnings(action="ignore"):
                return Driver(copy.deepcopy(self.source), rules)
        except Exception as error:
            raise TypeError(
                f"an executor plays copies of {self.name}, which cannot be copied ({error}); "
                "name a module:factory that makes it"
            ) from error

    def _loaded(self, rules: Rules, seed: int, sample: bool) -> Driver:
        """It gave its warnings when it was first loaded."""
        with _LOADING, warnings.catch_warnings(action="ignore"), self.source.name() as name:
            return Driver(loading.load_agent(name, rules, seed, sample=sample), rules)


def enter(
    agents: Sequence[AgentOrName],
    rules: Rules,
    sample: bool = False,
    others: Sequence[AgentOrName] = (),
) -> list[Entrant]:
    """Load `agents`, which may sample their moves, and then `others`, which do not.

    Those that share a name are numbered: objects of one class, or a network and its sampled self.
    """
    entrants = [Entrant(agent, rules, switch("sample", sample)) for agent in agents]
    if sample and not any(each.sampled for each in entrants):
        raise ValueError(f"{entrants[0].name} is scripted, and has no probabilities to sample")
    entrants += [Entrant(agent, rules, sample=False) for agent in others]
    names = Counter(each.name for each in entrants)
    for place, each in enumerate(entrants, start=1):
        if names[each.name] > 1 and (each.sampled or not each.is_named):
            each.name += f" #{place}"
    return entrants


def choose_rules(
    rules: Rules | str | None, agents: Iterable[AgentOrName], /, **changes: Any
) -> Rules:
    """The rules given, or else those of the first checkpoint among `agents`, with any changes.

    A command gives a function of the agents instead, which applies its own changes.
    """
    if callable(rules):
        return rules(agents)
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


def check_can_price(rules: Rules, opponents: Sequence[Entrant], mixed: bool) -> None:
    if rules.is_match:
        raise ValueError(
            "moves are priced in single rounds, not in a match; adjust for luck instead"
        )
    if mixed:
        raise ValueError("moves are priced against one opponent in every other seat, not mixed")
    for each in opponents:
        if not (each.is_built_in and each.batched):
            raise ValueError(
                f"moves cannot be priced against {each.name}: the opponent plays the rollouts, so "
                "give a built-in agent by name, and no search"
            )


def members_of(agent: AgentOrName) -> Sequence[AgentOrName]:
    """The members of a pool, or else the agent alone."""
    return [*dict.fromkeys(POOLS.get(agent, [agent]))] if isinstance(agent, str) else [agent]


def name_of(agent: str | os.PathLike[str]) -> str:
    """A path is never a built-in name, even a folder called "expert"."""
    return agent if isinstance(agent, str) else os.path.abspath(expand_path(agent))


def _header(agent: AgentOrName) -> dict[str, Any] | None:
    """None for an agent that is no checkpoint of ours. Loading it will say what is wrong."""
    try:
        paths = loading.files_of(name_of(agent))[1] if isinstance(agent, str | os.PathLike) else []
        return checkpoint.read_header(paths[0]) if paths else None
    except (OSError, ValueError):
        return None


def _mismatch(agent: AgentOrName, parts: tuple[str, ...], rules: Rules) -> dict[str, Any]:
    if header := _header(agent):
        return checkpoint.rules_mismatch(header, rules)
    usual = Rules(players=min(rules.players, 4))
    return {name: getattr(usual, name) for part in parts for name in untrained_options(part, rules)}
