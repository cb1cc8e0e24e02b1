"""The agent protocols, the driver that asks agents for moves, and the scripted baselines."""

from rummy_env.agents.base import PolicyValueAgent
from rummy_env.agents.driver import Driver, Fault
from rummy_env.agents.network import CHAMPION, CompiledNetwork, is_champions_game
from rummy_env.agents.protocol import Agent, BatchAgent, PreferenceAgent, SeededAgent, ValueAgent
from rummy_env.agents.registry import SCRIPTED, is_scripted, scripted_agent

__all__ = [
    "CHAMPION", "SCRIPTED", "Agent", "BatchAgent", "CompiledNetwork", "Driver", "Fault",
    "PolicyValueAgent", "PreferenceAgent", "SeededAgent", "ValueAgent", "is_champions_game",
    "is_scripted", "scripted_agent",
]  # fmt: skip
