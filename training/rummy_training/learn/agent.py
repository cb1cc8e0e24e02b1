"""Released path: see `rummy_training.models.network_agent`."""

from rummy_training.models.network_agent import CHAMPION, NetworkAgent, load_network_agent

__all__ = ["CHAMPION", "NetworkAgent", "load_network_agent"]
