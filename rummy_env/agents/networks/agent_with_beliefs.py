"""Moved to `agent`."""

from rummy_env.agents.networks.agent import CompiledReadingNetwork as CompiledReadingNetwork
