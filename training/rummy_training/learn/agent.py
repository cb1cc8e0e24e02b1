"""Released path: see `rummy_training.models.network_agent`."""

from rummy_env.agents import CHAMPION
from rummy_training.loading import load_network_agent
from rummy_training.models.selfplay_agent import NetworkAgent

__all__ = ["CHAMPION", "NetworkAgent", "load_network_agent"]
