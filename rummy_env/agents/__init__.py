"""The agent protocol, and the scripted players that serve as baselines."""

from rummy_env.agents.protocol import Agent, BatchAgent
from rummy_env.agents.registry import SCRIPTED, is_scripted, scripted_agent

__all__ = ["SCRIPTED", "Agent", "BatchAgent", "is_scripted", "scripted_agent"]
