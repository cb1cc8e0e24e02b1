"""A released path. The code is in `models`."""

from rummy_training.models.network_agent import CHAMPION, NetworkAgent, load_network_agent

__all__ = ["CHAMPION", "NetworkAgent", "load_network_agent"]
