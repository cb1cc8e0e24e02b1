"""Networks and policies, and the agents that play them."""

from rummy_training.models.network import Network, Shape

__all__ = ["Network", "Shape"]
