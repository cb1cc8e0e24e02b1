"""95% intervals. Every function takes a (deals, games a deal) array: the deal is the sample.

Textbook intervals shrink to a point when every deal ends alike, which few deals or a lopsided
pairing make likely. So each of these also weighs a little of what the sample has not shown.
"""

from __future__ import annotations

import numpy as np
from scipy.special import betaincinv, stdtrit

from rummy_training.reports.wording import Interval

TAIL = 0.025
# Deals imagined won, and as many lost. A half is Jeffreys' prior.
IMAGINED_DEALS = 0.5


def mean_interval(
    games: np.ndarray, luck: np.ndarray | float = 0.0, size: float | None = None
) -> Interval:
    """Student's interval for the mean, widened for skew and for deals that cancel exactly.

    `luck` is taken off each deal. `size` is the usual size of one game's result; by default it is
    measured on `games`.
    """
    deals = games.mean(axis=1) - luck
    n, mean = len(deals), float(deals.mean())
    if size is None:
        size = float(np.sqrt(np.mean(np.square(games))))
    squares = float(np.sum((deals - mean) ** 2))
    # Nearly equal agents tie on most deals, and the few that differ may be missing from the
    # sample: allow for up to one more of those.
    unseen = float(np.mean(games.mean(axis=1) == 0)) * size**2
    variance = (squares + unseen) / (n - 1)
    if variance == 0:
        return mean, mean
    quantile, error = float(stdtrit(n - 1, 1 - TAIL)), (variance / n) ** 0.5
    # The first Cornish-Fisher term, applied to the long tail's side alone.
    skew = float(np.mean((deals - mean) ** 3)) / variance**1.5
    shift = skew * (2 * quantile**2 + 1) / (6 * n**0.5)
    shift = float(np.clip(shift, -quantile, quantile))
    return mean - (quantile - min(shift, 0)) * error, mean + (quantile + max(shift, 0)) * error


def rate_interval(wins: np.ndarray) -> Interval:
    """Jeffreys' interval, extended to deals that are partly won.

    It is the beta distribution with the mean and variance of a Bayesian bootstrap over the real
    deals and the imagined ones.
    """
    deals = wins.mean(axis=1)
    weight = len(deals) + 2 * IMAGINED_DEALS
    mean = (deals.sum() + IMAGINED_DEALS) / weight
    variance = ((np.square(deals).sum() + IMAGINED_DEALS) / weight - mean**2) / (weight + 1)
    size = mean * (1 - mean) / variance - 1
    low, high = betaincinv(mean * size, (1 - mean) * size, [TAIL, 1 - TAIL])
    # It covers too seldom at the edges unless a lone win, or loss, is taken to bound nothing.
    if deals.sum() <= 1:
        low = 0.0
    if deals.sum() >= len(deals) - 1:
        high = 1.0
    seen = float(deals.mean())
    return min(float(low), seen), max(float(high), seen)


def margin_difference_interval(
    first: np.ndarray, second: np.ndarray, luck: np.ndarray | float = 0.0
) -> Interval:
    """For the margins of two agents on the same deals."""
    size = float(np.sqrt(np.mean(np.square(first)) + np.mean(np.square(second))))
    return mean_interval(first - second, luck, size)


def rate_difference_interval(first: np.ndarray, second: np.ndarray) -> Interval:
    """For the wins of two agents on the same deals."""
    # Rescaled so that 0 and 1 are the deals that one agent won and the other lost.
    low, high = rate_interval((first - second + 1) / 2)
    return 2 * low - 1, 2 * high - 1
