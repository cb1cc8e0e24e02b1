"""What a round is worth to someone who wants to win the match.

The chance of winning is estimated as a softmax of the totals, which sharpens as the target nears.
A round's worth is mostly the change in that chance, scaled so that in a level match a point of
margin is worth about a point. The rest is its margin, which guides play once a match is decided.
"""

import math
from typing import Any

import numpy as np

from rummy_env._compiler.compiled import helper, kernel
from rummy_env.engine.state import Array
from rummy_env.rules import Rules

_FOR_THE_MATCH = 0.8
# In a round between strong players the leader gains about this much, and the lead moves by this.
_PACE, _SWING = 50, 80
_SURE = 50.0  # a slope at which one point decides


@helper
def slope(top: float, target: int) -> float:
    """The log odds that a point of lead is worth, while the best total is `top`."""
    return 1.7 / (_SWING * math.sqrt(1 + max(target - top, 0) / _PACE))


@helper
def top_of(totals: Array, players: int) -> float:
    top = -math.inf
    for seat in range(players):
        top = max(top, totals[seat])
    return top


@helper
def win_chance(totals: Array, players: int, seat: int, slope: float) -> float:
    top, weights = top_of(totals, players), 0.0
    for other in range(players):
        weights += math.exp(slope * (totals[other] - top))
    return math.exp(slope * (totals[seat] - top)) / weights


@helper
def bonus(before: Array, after: Array, players: int, seat: int, target: int, wins: float) -> float:
    """The points by which a round's worth exceeds its margin, if it leaves the chance `wins`."""
    start, gained = slope(top_of(before, players), target), 0.0
    for other in range(players):
        gained += after[other] - before[other]
    margin = ((after[seat] - before[seat]) * players - gained) / (players - 1)
    change = wins - win_chance(before, players, seat, start)
    return _FOR_THE_MATCH * (change * players * players / (players - 1) / start - margin)


@kernel
def _fill_bonuses(before: Array, after: Array, over: Array, target: int, out: Array) -> None:
    players = out.shape[1]
    for i in range(len(out)):
        later = _SURE if over[i] else slope(top_of(after[i], players), target)
        for seat in range(players):
            wins = win_chance(after[i], players, seat, later)
            out[i, seat] = bonus(before[i], after[i], players, seat, target, wins) / 100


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
        _fill_bonuses(before, after, over, rules.target, out)
    return np.tile(out, rules.players // sides)
