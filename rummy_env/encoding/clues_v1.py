"""Released path: see `rummy_env.features.clues_v1`."""

from rummy_env.features.clues_v1 import (
    CARD,
    EVENTS,
    OF_CARD,
    OF_HAND,
    SEAT,
    Examples,
    describe_examples,
)

__all__ = ["CARD", "EVENTS", "Examples", "OF_CARD", "OF_HAND", "SEAT", "describe_examples"]
