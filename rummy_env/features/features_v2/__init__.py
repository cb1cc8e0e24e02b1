"""The features of version 1 with learned beliefs in place of its guesses, and the match's state.

Trained weights depend on every number here, so a change needs a new version beside this one.
"""

# ruff: noqa: F401 (the learner's imports, which are not public)
from rummy_env.features.clues_v1 import EVENTS
from rummy_env.features.features_v1.names import MOVE
from rummy_env.features.features_v2.describing import CARD, READING, TABLE, VERSION, describe
from rummy_env.features.features_v2.standings import match_bonus

__all__ = ["describe", "match_bonus"]
