"""The agent protocols, the driver that asks agents for moves, and the built-in agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rummy_env.agents.base import PolicyValueAgent
from rummy_env.agents.driver import Driver
from rummy_env.agents.driver import Fault as Fault
from rummy_env.agents.identity import digest
from rummy_env.agents.mixture import Mixture as Mixture
from rummy_env.agents.pools import POOLS
from rummy_env.agents.pools import shares as shares
from rummy_env.agents.protocol import (
    Agent,
    BatchAgent,
    HistoryAgent,
    PreferenceAgent,
    SeededAgent,
    ValueAgent,
)
from rummy_env.agents.registry import SCRIPTED as SCRIPTED
from rummy_env.agents.registry import is_built_in as is_built_in
from rummy_env.agents.registry import is_scripted as is_scripted
from rummy_env.agents.registry import scripted_agent

if TYPE_CHECKING:
    from rummy_env.agents.networks.agent import CompiledNetwork as CompiledNetwork
    from rummy_env.agents.networks.agent_with_beliefs import (
        CompiledReadingNetwork as CompiledReadingNetwork,
    )
    from rummy_env.agents.networks.beliefs import Beliefs as Beliefs
    from rummy_env.agents.pricing import Pricer

__all__ = [
    "POOLS", "Agent", "BatchAgent", "Driver", "HistoryAgent", "PolicyValueAgent", "PreferenceAgent",
    "Pricer", "SeededAgent", "ValueAgent", "digest", "scripted_agent",
]  # fmt: skip

# Imported on first use, so that the networks' kernels are set up only for those who use them.
_HOMES = {
    "CHAMPION": "networks.shipped",
    "CompiledNetwork": "networks.agent",
    "Beliefs": "networks.beliefs",
    "CHAMPION_V2": "networks.shipped",
    "CompiledReadingNetwork": "networks.agent_with_beliefs",
    "Pricer": "pricing",
    "gains_on_guide": "pricing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
