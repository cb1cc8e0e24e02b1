"""Who plays, and the seeds that make a run repeat."""

from __future__ import annotations

import hashlib
import os
import warnings
from dataclasses import dataclass

from rummy_env import Rules
from rummy_env.agents import Agent
from rummy_training.loading import load_agent

AgentOrName = Agent | str | os.PathLike[str]


def derived_seed(*parts: object) -> int:
    """A seed for one purpose. Hashing keeps nearby seeds, and training, on other deals."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 2


def deal_seed(seed: int, deal: int) -> int:
    return derived_seed("deal", seed, deal)


@dataclass(frozen=True)
class Entrant:
    """An agent's name, from which any process can make it anew, or else the caller's object."""

    name: str
    version: str
    batched: bool
    given: Agent | None = None

    @classmethod
    def of(cls, agent: AgentOrName, rules: Rules) -> Entrant:
        """Loads a named agent once, so that a bad name fails before anything is played."""
        if isinstance(agent, str | os.PathLike):
            name = os.fspath(agent)
            loaded = load_agent(agent, rules)
            return cls(name, _version(name, loaded), hasattr(loaded, "act_batch"))
        if isinstance(agent, type) or not callable(getattr(agent, "act", None)):
            raise TypeError(f"an agent is a name or an object with act(view), not {agent!r}")
        name = str(getattr(agent, "name", type(agent).__name__))
        return cls(name, name, hasattr(agent, "act_batch"), agent)

    def agent(self, rules: Rules, seed: int) -> Agent:
        if self.given is not None:
            return self.given
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # `of` has given them already
            return load_agent(self.name, rules, seed % 2**31)


def _version(name: str, agent: Agent) -> str:
    """What tells this agent from a later one of the same name: training overwrites files."""
    path = getattr(agent, "path", None) or name.removeprefix("sb3:")
    if isinstance(path, str | os.PathLike) and os.path.isfile(path):
        with open(path, "rb") as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
    return str(getattr(agent, "name", name))
