"""`CompiledNetwork` reads the other hands if its weights do."""

from rummy_env.agents.networks.agent import CompiledNetwork

CompiledReadingNetwork = CompiledNetwork
