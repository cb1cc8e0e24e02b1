"""The inputs of the belief network: what a view and the order of events say about another hand.

Trained weights depend on every number here, so a change needs a new version beside this one.
"""

from rummy_env.features.clues_v1.describing import EVENTS, Examples, describe_examples
from rummy_env.features.clues_v1.names import CARD, OF_CARD, OF_HAND, SEAT

__all__ = ["CARD", "EVENTS", "Examples", "OF_CARD", "OF_HAND", "SEAT", "describe_examples"]
