"""Who plays, under which rules, and the seeds that make a run repeat."""

from __future__ import annotations

import copy
import hashlib
import os
import tempfile
import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from rummy_env import Rules
from rummy_env.agents import Driver
from rummy_env.files import expand_path
from rummy_training import checkpoint
from rummy_training.loading import load_agent, weights_of

AgentOrName = Any
"""A name or a path for `load_agent`, or anything that `rummy_env.as_agent` takes."""

# Loading swaps the warning filters and torch's generator, which all threads share.
_LOADING = threading.RLock()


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


def _weights(agent: AgentOrName) -> tuple[str, Path] | None:
    if isinstance(agent, os.PathLike):  # never a built-in name, even a folder called "expert"
        return weights_of(os.path.abspath(expand_path(agent)))
    return weights_of(agent) if isinstance(agent, str) else None


def _header(agent: AgentOrName) -> dict[str, Any] | None:
    """None for an agent that is no checkpoint of ours. Loading it will say what is wrong."""
    try:
        weights = _weights(agent)
        return checkpoint.read_header(weights[1]) if weights else None
    except (OSError, ValueError):
        return None


def _mismatch(agent: AgentOrName, version: str, rules: Rules) -> dict[str, Any]:
    if header := _header(agent):
        return checkpoint.rules_mismatch(header, rules)
    if version.endswith("champion-v1"):
        trained = Rules(players=min(rules.players, 4), target=rules.target)
        return checkpoint.differing_rules(trained, rules)
    return {}


@dataclass(frozen=True, eq=False)
class Entrant:
    """An agent, as it is sent to wherever its games are played.

    Attributes:
        source: The caller's object, or a name from which any process can make the agent.
        mismatch: The rules that it trained on, where they differ from those to be played.
        weights: The file that follows `source` in the name, as its suffix and content. A run that
            is still training replaces its files, and another machine may not have them.
        is_copied: Whether each block plays a copy of the object.
    """

    name: str
    version: str
    batched: bool
    source: Any
    mismatch: dict[str, Any]
    weights: tuple[str, bytes] | None = field(default=None, repr=False)
    is_copied: bool = False

    # Where weights lie while they are loaded; None is the system's folder for temporary files.
    scratch: ClassVar[str | None] = None

    @classmethod
    def of(cls, agent: AgentOrName, rules: Rules) -> Entrant:
        """Loads a named agent once, so that a bad name fails before anything is played."""
        if not isinstance(agent, str | os.PathLike):
            driver = Driver(agent, rules)
            mismatch = _mismatch(agent, driver.name, rules)
            return cls(driver.name, driver.name, driver.batched, driver.agent, mismatch)
        name = os.fspath(agent)
        loaded = load_agent(agent if isinstance(agent, str) else expand_path(agent), rules)
        source, version, weights = name, str(getattr(loaded, "name", name)), None
        if found := _weights(agent):
            source, weights = found[0], (found[1].suffix, found[1].read_bytes())
            version = f"sha256:{hashlib.sha256(weights[1]).hexdigest()[:16]}"
        mismatch = _mismatch(agent, version, rules)
        return cls(name, version, Driver(loaded, rules).batched, source, mismatch, weights)

    @property
    def is_named(self) -> bool:
        return isinstance(self.source, str)

    @property
    def needs_whole_blocks(self) -> bool:
        """A user's factory gets one seed for a block, so each game may depend on the others."""
        return self.is_named and ":" in self.source and self.weights is None

    def for_executor(self) -> Entrant:
        """Blocks in different threads use the same slots, so they cannot share one memory."""
        return replace(self, is_copied=self.batched and not self.is_named)

    def driver(self, rules: Rules, seed: int) -> Driver:
        if not self.is_named and not self.is_copied:
            return Driver(self.source, rules)
        with _LOADING, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # `of` has given them already
            return Driver(self._load(rules, seed % 2**31) if self.is_named else self._copy(), rules)

    def _load(self, rules: Rules, seed: int) -> Any:
        if self.weights is None:
            return load_agent(self.source, rules, seed)
        with tempfile.TemporaryDirectory(prefix="rummy-agent-", dir=Entrant.scratch) as folder:
            path = Path(folder, f"weights{self.weights[0]}")
            path.write_bytes(self.weights[1])
            return load_agent(f"{self.source}{path}", rules, seed)

    def _copy(self) -> Any:
        try:
            return copy.deepcopy(self.source)
        except Exception as error:
            raise TypeError(
                f"an executor plays copies of {self.name}, which cannot be copied ({error}); "
                "name a module:factory that makes it"
            ) from error
