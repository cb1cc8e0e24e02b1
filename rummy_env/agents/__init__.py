"""The agent protocols, the driver that asks agents for moves, and the built-in agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rummy_env.agents.base import PolicyValueAgent
from rummy_env.agents.driver import Driver, Fault
from rummy_env.agents.protocol import (
    Agent,
    BatchAgent,
    HistoryAgent,
    PreferenceAgent,
    SeededAgent,
    ValueAgent,
)
from rummy_env.agents.registry import SCRIPTED, is_scripted, scripted_agent

if TYPE_CHECKING:
    from rummy_env.agents.network import CHAMPION, CompiledNetwork, is_champions_game
    from rummy_env.agents.network.beliefs import Beliefs
    from rummy_env.agents.network.reader import CHAMPION_V2, CompiledReadingNetwork

__all__ = [
    "CHAMPION", "CHAMPION_V2", "SCRIPTED", "Agent", "BatchAgent", "Beliefs", "CompiledNetwork",
    "CompiledReadingNetwork", "Driver", "Fault", "HistoryAgent", "PolicyValueAgent",
    "PreferenceAgent", "SeededAgent", "ValueAgent", "is_champions_game", "is_scripted",
    "scripted_agent",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """The networks' names, whose kernels are set up only for those who use them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    network = import_module(f"{__name__}.network")
    return getattr(network, name, None) or getattr(
        import_module(f"{__name__}.network.reader"), name
    )
