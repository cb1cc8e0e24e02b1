"""The agent protocol, and the scripted players that serve as baselines."""

from rummy_env.agents.names import SCRIPTED, is_scripted, scripted_agent
from rummy_env.agents.protocol import Agent, BatchAgent

__all__ = ["SCRIPTED", "Agent", "BatchAgent", "is_scripted", "scripted_agent"]
