"""The features that version 2 adds, and the calls that check their arrays and describe them."""

from typing import Any

import numpy as np

from rummy_env.cards import FACES
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import Positions, names
from rummy_env.features.features_v1 import describing as v1
from rummy_env.features.features_v2.rows import HAND, fill_additions
from rummy_env.rules import Rules

VERSION = 2
"""The version of these features, which checkpoints store."""
READING = HAND + 1, FACES
"""The shape of what the belief network says about the rival."""
CARD = names.CARD + names.listing(
    ("rival_pair", 0, 3, "The hidden pairs of the rival's that meld with it, up to 1, times 3"),
    ("rival_plays", 0, 2, "The chance that the rival could play it, times 2"),
    ("rival_plays_with_pile", 0, 2, "The same, with the help of the pile's cards"),
    ("rival_neighbours", 0, 4, "Cards that go with it and that the rival should hide, over 2"),
    ("free_outs", 0, 4, "Its `outs`, less those that the rival should hide"),
    ("rival_keys", 0, 7, "Cards that meld with it and a pile card, and that the rival should hide"),
)
"""The columns of a card's row: version 1's, and what the rival could do with the card."""
TABLE = names.TABLE + names.listing(
    ("read.deadwood", 0, 22, "The rival's expected points of deadwood, over 40"),
    ("read.meldable", 0, 22, "The points that it is expected to hold back, over 40"),
    ("read.can_go_out", 0, 1, "The chance that at most one of its cards is deadwood"),
    ("read.nearly_out", 0, 1, "The chance that at most two are"),
    ("deal_size", -1, 1, "Cards dealt to each player, over 7, less 1"),
    ("last_draws", 0, 1, "1 over one more than the stock's cards for each player"),
    ("second_end_near", 0, 1, "1 over the cards of the seat after the rival; 0 for two players"),
    ("out.bonus", -3, 3, "The `match_bonus` for going out now, times 2. This and the rest are 0 "
        "in a single round"),
    ("out.ends", 0, 1, "The chance that this would end the match"),
    ("caught.bonus", -3, 3, "The bonus if the rival went out now"),
    ("caught.ends", 0, 1, "The chance that this would end the match"),
    ("melded.bonus", -3, 3, "The bonus if it did after all that fits was put down"),
    ("melded.ends", 0, 1, "The chance that this would end the match"),
    ("match", 0, 1, "The game is a match"),
    ("win_chance", -1, 2, "The chance of winning it at the deal, less an equal share, times 2"),
)  # fmt: skip
"""The columns of a position's row: version 1's, the rival's whole hand, and the match."""


def describe(
    observations: Any, masks: Any, readings: Any, chosen: Any = None, *, rules: Rules | None = None
) -> Positions:
    """As in version 1. `readings` are from `Beliefs.readings`, one for each row described."""
    observations, masks, chosen = v1.checked_with_masks(observations, masks, chosen)
    readings = np.array(readings, np.float32, order="C")
    if readings.shape != (wanted := (len(chosen), *READING)):
        raise ValueError(f"readings must have shape {wanted}, not {readings.shape}")
    rows = rows_with_readings(observations, masks, chosen, v1.checked_house(rules), readings)
    return v1.as_positions(rows)


def rows_with_readings(
    observations: Array,
    masks: Array,
    chosen: Array,
    house_bits: int,
    readings: Array,
    widths: tuple[int, ...] = (len(TABLE), len(CARD), len(names.MOVE)),
) -> Any:
    """Wider rows leave room for the columns of a later version."""
    rows = v1.rows_of(observations, masks, chosen, house_bits, readings, widths)
    fill_additions(observations, chosen, readings, rows[0], rows[1], house_bits)
    return rows
