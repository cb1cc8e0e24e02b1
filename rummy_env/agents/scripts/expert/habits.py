"""The family `habits-v1`: players made from a seed, as changes to `expert`'s weights."""

import random
from typing import Any

import numpy as np

_NEVER = 1000.0
HABITS: dict[str, dict[str, dict[str, Any]]] = {
    "pickups": {
        "sound": {},
        "none": {"draw": _NEVER},
        "top card only": {"per_card": -_NEVER},
        "every one": {"per_card": 30, "draw": 0},
    },
    "melds": {
        "sound": {},
        "at once": {"meld_now": 30, "layoff_now": 30},
        "late": {"meld_now": -30, "layoff_now": -30},
    },
    "going out": {
        "sound": {},
        "early": {"size": list(range(0, -27, -3)), "size_late": 0, "joker": 12, "out": 200},
    },
    "discards": {"sound": {}, "careless": {"threat": 0}},
}
"""For each part of play, the ways of playing it. A player has one of each."""
_JITTER = 0.15


def habits_of(seed: int) -> dict[str, str]:
    """The player's way in each part of play."""
    chance = random.Random(seed)  # Python promises the same numbers from `random` in every release
    return {part: [*ways][int(chance.random() * len(ways))] for part, ways in HABITS.items()}


def with_habits(weights: dict[str, Any], seed: int) -> dict[str, Any]:
    """Each weight is also scaled a little, so that no two players are the same."""
    chance = random.Random(f"weights {seed}")
    for part, way in habits_of(seed).items():
        weights = weights | HABITS[part][way]
    scales = {name: 1 + _JITTER * (2 * chance.random() - 1) for name in sorted(weights)}
    return {name: np.multiply(weights[name], scale) for name, scale in scales.items()}
