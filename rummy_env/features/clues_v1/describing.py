"""The calls that check their arrays, make room for the rows and run the kernels."""

from typing import Any, NamedTuple

import numpy as np

from rummy_env._support.checks import MAX_SEED, whole
from rummy_env.cards import FACES
from rummy_env.engine.state import Array
from rummy_env.features.clues_v1.examples import fill_examples
from rummy_env.features.clues_v1.names import CARD, OF_CARD, OF_HAND, SEAT
from rummy_env.features.features_v1.describing import checked_house, checked_planes
from rummy_env.observation import history_v0
from rummy_env.rules import Rules

EVENTS = 128
"""How many of the latest events are read. Few rounds have more."""


class Examples(NamedTuple):
    """Clues to one other seat's hand in each of N positions, and the truth."""

    boards: Array  # (N, CARD) of int64, whose bit c says whether the clue holds for card c
    seats: Array  # (N, SEAT)
    live: Array  # (N, 53): 1 for the cards that get a prediction
    copies: Array  # (N, 53): the unseen copies of each card
    of_cards: Array  # (N, 53, OF_CARD), in which `held` counts copies
    of_hands: Array  # (N, OF_HAND)


def describe_examples(
    states: Any, history: Any, chosen: Any, seed: int, *, rules: Rules | None = None
) -> Examples:
    """An example from each of `Batch.states` at `chosen`. `seed` picks the seats and guesses."""
    states, chosen = checked_planes(states, chosen, state=True)
    history, size = history_v0.checked_history(history, len(states), EVENTS), len(chosen)
    shapes = (len(SEAT),), (FACES,), (FACES,), (FACES, len(OF_CARD)), (len(OF_HAND),)
    rows = (np.empty((size, *shape), np.float32) for shape in shapes)
    out: Any = Examples(np.empty((size, len(CARD)), np.int64), *rows)
    fill_examples(
        states, history, chosen, whole("seed", seed, 0, MAX_SEED), checked_house(rules), *out
    )
    return out
