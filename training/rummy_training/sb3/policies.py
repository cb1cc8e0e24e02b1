"""A path that SB3 zips name. The code is in `models`."""

from rummy_training.models.sb3_policies import CardsPolicy, Scaled

__all__ = ["CardsPolicy", "Scaled"]
