"""Released path: see `rummy_training.models.sb3_policies`."""

from rummy_training.models.sb3_policies import CardsPolicy, Scaled

__all__ = ["CardsPolicy", "Scaled"]
