"""The agent protocols, the driver that asks agents for moves, and the scripted baselines."""

from rummy_env.agents.base import PolicyValueAgent
from rummy_env.agents.driver import Driver, Fault
from rummy_env.agents.protocol import Agent, BatchAgent, PreferenceAgent, SeededAgent, ValueAgent
from rummy_env.agents.registry import SCRIPTED, is_scripted, scripted_agent

__all__ = [
    "SCRIPTED", "Agent", "BatchAgent", "Driver", "Fault", "PolicyValueAgent", "PreferenceAgent",
    "SeededAgent", "ValueAgent", "is_scripted", "scripted_agent",
]  # fmt: skip
