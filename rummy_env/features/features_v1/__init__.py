"""Named features of a position, its cards and its legal moves, made from the planes.

Trained weights depend on every number here, so a change needs a new version beside this one.
"""

# ruff: noqa: F401 (the learner's imports, which are not public)
from rummy_env.features.features_v1.describing import (
    VERSION,
    Draws,
    Positions,
    describe,
    describe_draws,
    describe_hidden,
)
from rummy_env.features.features_v1.names import CARD, DRAWER, DRAWN, HIDDEN, MOVE, OPTIONS, TABLE

__all__ = ["CARD", "MOVE", "TABLE", "describe"]
