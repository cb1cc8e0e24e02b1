"""Released path: see `rummy_training.models.network`."""

from rummy_training.models.network import Network, Shape

__all__ = ["Network", "Shape"]
