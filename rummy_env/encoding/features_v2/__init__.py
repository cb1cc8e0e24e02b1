"""The features of version 1 with learned beliefs in place of its guesses, and the match's state.

Trained weights depend on every number here, so a change needs a new version beside this one.
"""

from typing import Any

import numpy as np

from rummy_env.cards import FACES
from rummy_env.encoding import features_v1 as v1
from rummy_env.encoding.features_v1 import MOVE, Positions
from rummy_env.encoding.features_v1.names import listing
from rummy_env.encoding.features_v2.rows import HAND, fill_additions
from rummy_env.encoding.features_v2.standings import fill_bonuses
from rummy_env.engine.state import CARDS, SEATS, Array
from rummy_env.rules import Rules

__all__ = ["CARD", "MOVE", "READING", "TABLE", "VERSION", "describe", "match_bonus"]

VERSION = 2
READING = HAND + 1, FACES  # the shape of what the belief network says about the rival

CARD = v1.CARD + listing(
    ("rival_pair", 0, 3, "The hidden pairs of the rival's that meld with it, up to 1, times 3"),
    ("rival_plays", 0, 2, "The chance that the rival could play it, times 2"),
    ("rival_plays_with_pile", 0, 2, "The same, with the help of the pile's cards"),
    ("rival_neighbours", 0, 4, "Cards that go with it and that the rival should hide, over 2"),
    ("free_outs", 0, 4, "Its `outs`, less those that the rival should hide"),
    ("rival_keys", 0, 7, "Cards that meld with it and a pile card, and that the rival should hide"),
)
TABLE = v1.TABLE + listing(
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


def describe(observations: Any, masks: Any, readings: Any, chosen: Any = None) -> Positions:
    """As in version 1. `readings` are from `Beliefs.readings`, one for each row described."""
    observations, masks, chosen = v1._checked_rows(observations, masks, chosen)
    readings = np.array(readings, np.float32, order="C")
    if readings.shape != (wanted := (len(chosen), *READING)):
        raise ValueError(f"readings must have shape {wanted}, not {readings.shape}")
    return v1._positions(_rows(observations, masks, chosen, readings))


def _rows(observations: Array, masks: Array, chosen: Array, readings: Array) -> Any:
    rows = v1._rows(observations, masks, chosen, False, readings, (len(TABLE), len(CARD)))
    scratch = np.zeros(CARDS + 1, np.int64), np.zeros((2, SEATS))
    fill_additions(observations, chosen, readings, rows[0], rows[1], *scratch)
    return rows


def match_bonus(rules: Rules, before: Any, after: Any, over: Any) -> Array:
    """What to add to each seat's margin reward for a round, so that it pays to win the match.

    `before` and `after` are the totals, (N, players), and `over` says which matches have ended.
    """
    before, after = (np.array(totals, np.float64, order="C") for totals in (before, after))
    over = np.array(over, np.bool_)
    if not before.shape == after.shape == (*over.shape, rules.players) or over.ndim != 1:
        raise ValueError(f"the totals must have shape (N, {rules.players}), and over shape (N,)")
    out = np.zeros(before.shape, np.float32)
    if rules.target:
        fill_bonuses(before, after, over, rules.target, out)
    return out
