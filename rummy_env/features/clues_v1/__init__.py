"""The inputs of the belief network: what a view and the order of events say about another hand.

Trained weights depend on every number here, so a change needs a new version beside this one.
"""

# ruff: noqa: F401 (the learner's imports, which are not public)
from rummy_env.features.clues_v1.examples import EVENTS, Examples, describe_examples
from rummy_env.features.clues_v1.names import CARD, OF_CARD, OF_HAND, SEAT
