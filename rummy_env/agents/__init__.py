"""The agent protocols, the driver that asks agents for moves, and the built-in agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rummy_env.agents.base import PolicyValueAgent
from rummy_env.agents.driver import Driver
from rummy_env.agents.identity import digest
from rummy_env.agents.pools import POOLS
from rummy_env.agents.protocol import (
    Agent,
    BatchAgent,
    HistoryAgent,
    PreferenceAgent,
    SeededAgent,
    ValueAgent,
)
from rummy_env.agents.registry import scripted_agent

if TYPE_CHECKING:
    from rummy_env.agents.networks.agent import CompiledNetwork as CompiledNetwork
    from rummy_env.agents.networks.beliefs import Beliefs as Beliefs
    from rummy_env.agents.pricing import Pricer

__all__ = [
    "POOLS", "Agent", "BatchAgent", "Driver", "HistoryAgent", "PolicyValueAgent", "PreferenceAgent",
    "Pricer", "SeededAgent", "ValueAgent", "digest", "scripted_agent",
]  # fmt: skip

# Imported on first use, so that the networks' kernels are set up only for those who use them.
_HOMES = {
    "CompiledNetwork": "networks.agent",
    "Beliefs": "networks.beliefs",
    "CompiledReadingNetwork": "networks.agent",
    "Pricer": "pricing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
