"""Released path: see `rummy_env.features.features_v1`."""

from rummy_env.features.features_v1 import (
    CARD,
    DRAWER,
    DRAWN,
    HIDDEN,
    MOVE,
    OPTIONS,
    TABLE,
    VERSION,
    Draws,
    Positions,
    describe,
    describe_draws,
    describe_hidden,
)

__all__ = [
    "CARD",
    "DRAWER",
    "DRAWN",
    "Draws",
    "HIDDEN",
    "MOVE",
    "OPTIONS",
    "Positions",
    "TABLE",
    "VERSION",
    "describe",
    "describe_draws",
    "describe_hidden",
]
