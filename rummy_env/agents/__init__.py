"""The agent protocols, the driver that asks agents for moves, and the built-in agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rummy_env.agents.base import PolicyValueAgent
from rummy_env.agents.driver import Driver, Fault
from rummy_env.agents.mixture import Mixture
from rummy_env.agents.models.identity import digest
from rummy_env.agents.pools import POOLS, shares
from rummy_env.agents.protocol import (
    Agent,
    BatchAgent,
    HistoryAgent,
    PreferenceAgent,
    SeededAgent,
    ValueAgent,
)
from rummy_env.agents.registry import SCRIPTED, is_built_in, is_scripted, scripted_agent

if TYPE_CHECKING:
    from rummy_env.agents.networks.agent import CompiledNetwork
    from rummy_env.agents.networks.agent_with_beliefs import CompiledReadingNetwork
    from rummy_env.agents.networks.beliefs import Beliefs
    from rummy_env.agents.networks.shipped import CHAMPION, CHAMPION_V2, is_champions_game
    from rummy_env.agents.pricing import Price, Pricer, gains_on_guide

__all__ = [
    "CHAMPION", "CHAMPION_V2", "POOLS", "SCRIPTED", "Agent", "BatchAgent", "Beliefs",
    "CompiledNetwork", "CompiledReadingNetwork", "Driver", "Fault", "HistoryAgent", "Mixture",
    "PolicyValueAgent", "PreferenceAgent", "Price", "Pricer", "SeededAgent", "ValueAgent", "digest",
    "gains_on_guide", "is_built_in", "is_champions_game", "is_scripted", "scripted_agent", "shares",
]  # fmt: skip

# Imported on first use, so that the networks' kernels are set up only for those who use them.
_HOMES = {
    "CHAMPION": "networks.shipped",
    "CompiledNetwork": "networks.agent",
    "is_champions_game": "networks.shipped",
    "Beliefs": "networks.beliefs",
    "CHAMPION_V2": "networks.shipped",
    "CompiledReadingNetwork": "networks.agent_with_beliefs",
    "Price": "pricing",
    "Pricer": "pricing",
    "gains_on_guide": "pricing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
