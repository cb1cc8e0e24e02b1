"""Released path: see `rummy_env.features.features_v2`."""

from rummy_env.features.features_v2 import (
    CARD,
    MOVE,
    READING,
    TABLE,
    VERSION,
    describe,
    match_bonus,
)

__all__ = ["CARD", "MOVE", "READING", "TABLE", "VERSION", "describe", "match_bonus"]
