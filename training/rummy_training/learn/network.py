"""A path that SB3 zips name. The code is in `models`."""

from rummy_training.models.network import Network, Shape

__all__ = ["Network", "Shape"]
