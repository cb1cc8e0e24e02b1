"""The agent protocols, the driver that asks agents for moves, and the scripted baselines."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rummy_env.agents.base import PolicyValueAgent
from rummy_env.agents.driver import Driver, Fault
from rummy_env.agents.protocol import Agent, BatchAgent, PreferenceAgent, SeededAgent, ValueAgent
from rummy_env.agents.registry import SCRIPTED, is_scripted, scripted_agent

if TYPE_CHECKING:
    from rummy_env.agents.network import CHAMPION, CompiledNetwork, is_champions_game

__all__ = [
    "CHAMPION", "SCRIPTED", "Agent", "BatchAgent", "CompiledNetwork", "Driver", "Fault",
    "PolicyValueAgent", "PreferenceAgent", "SeededAgent", "ValueAgent", "is_champions_game",
    "is_scripted", "scripted_agent",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """The network's names, whose kernels are set up only for those who use them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.network"), name)
