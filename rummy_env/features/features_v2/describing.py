"""The calls that check their arrays, make room for the rows and run the kernels."""

from typing import Any

import numpy as np

from rummy_env.cards import FACES
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import Positions
from rummy_env.features.features_v1 import describing as v1
from rummy_env.features.features_v2.names import CARD, TABLE
from rummy_env.features.features_v2.rows import HAND, fill_additions
from rummy_env.features.features_v2.standings import fill_bonuses
from rummy_env.rules import Rules

VERSION = 2
"""The version of these features, which checkpoints store."""
READING = HAND + 1, FACES
"""The shape of what the belief network says about the rival."""


def describe(
    observations: Any, masks: Any, readings: Any, chosen: Any = None, *, rules: Rules | None = None
) -> Positions:
    """As in version 1. `readings` are from `Beliefs.readings`, one for each row described."""
    observations, masks, chosen = v1.checked_with_masks(observations, masks, chosen)
    readings = np.array(readings, np.float32, order="C")
    if readings.shape != (wanted := (len(chosen), *READING)):
        raise ValueError(f"readings must have shape {wanted}, not {readings.shape}")
    return v1.as_positions(
        rows_with_readings(observations, masks, chosen, v1.checked_house(rules), readings)
    )


def rows_with_readings(
    observations: Array, masks: Array, chosen: Array, house_bits: int, readings: Array
) -> Any:
    rows = v1.rows_of(observations, masks, chosen, house_bits, readings, (len(TABLE), len(CARD)))
    fill_additions(observations, chosen, readings, rows[0], rows[1], house_bits)
    return rows


def match_bonus(rules: Rules, before: Any, after: Any, over: Any) -> Array:
    """What to add to each seat's margin reward for a round, so that it pays to win the match.

    `before` and `after` are the totals, (N, players), and `over` says which matches have ended.
    """
    before, after = (np.array(totals, np.float64, order="C") for totals in (before, after))
    over = np.array(over, np.bool_)
    if not before.shape == after.shape == (*over.shape, rules.players) or over.ndim != 1:
        raise ValueError(f"the totals must have shape (N, {rules.players}), and over shape (N,)")
    sides = 2 if rules.teams else rules.players  # the first two seats stand for the teams
    out = np.zeros((len(over), sides), np.float32)
    if rules.target:
        fill_bonuses(before, after, over, rules.target, out)
    return np.tile(out, rules.players // sides)
