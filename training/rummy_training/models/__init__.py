"""Networks and policies, and the agents that play them."""

from rummy_training.models.network import Network, Shape
from rummy_training.models.reading_network import ReadingNetwork

__all__ = ["Network", "ReadingNetwork", "Shape"]
