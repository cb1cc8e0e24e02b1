"""Who plays, and the seeds that make a run repeat."""

from __future__ import annotations

import hashlib
import os
import tempfile
import warnings
import weakref
from dataclasses import dataclass
from pathlib import Path

from rummy_env import Rules
from rummy_env.agents import Agent, Driver
from rummy_training.loading import load_agent, weights_of

AgentOrName = Agent | str | os.PathLike[str]


def derived_seed(*parts: object) -> int:
    """A seed for one purpose. Hashing keeps nearby seeds, and training, on other deals."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 2


def deal_seed(seed: int, deal: int) -> int:
    return derived_seed("deal", seed, deal)


@dataclass(frozen=True)
class Entrant:
    """An agent's `source`: a name from which any process can make it, or the caller's object."""

    name: str
    version: str
    batched: bool
    source: Agent | str

    @classmethod
    def of(cls, agent: AgentOrName, rules: Rules) -> Entrant:
        """Loads a named agent once, so that a bad name fails before anything is played."""
        if not isinstance(agent, str | os.PathLike):
            driver = Driver(agent, rules)
            return cls(driver.name, driver.name, driver.batched, agent)
        name = os.fspath(agent)
        loaded = load_agent(agent, rules)
        batched = Driver(loaded, rules).batched
        # A path is never a built-in name, even that of a run folder called "expert".
        weights = weights_of(name if isinstance(agent, str) else os.path.abspath(name))
        if weights is None:
            return cls(name, str(getattr(loaded, "name", name)), batched, name)
        # A run that is still training replaces its files, so every block loads a private copy.
        prefix, path = weights
        content = path.read_bytes()
        handle, copy = tempfile.mkstemp(prefix="rummy-agent-", suffix=path.suffix)
        version = f"sha256:{hashlib.sha256(content).hexdigest()[:16]}"
        entrant = cls(name, version, batched, prefix + copy)
        weakref.finalize(entrant, Path(copy).unlink, missing_ok=True)
        with open(handle, "wb") as file:
            file.write(content)
        return entrant

    @property
    def is_portable(self) -> bool:
        return isinstance(self.source, str)

    def driver(self, rules: Rules, seed: int) -> Driver:
        if not isinstance(self.source, str):
            return Driver(self.source, rules)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # `of` has given them already
            return Driver(load_agent(self.source, rules, seed % 2**31), rules)
