"""The one 95% interval, over seeds and deals.

Seeds and deals are crossed random effects. The seeds' means vary with the luck of training and with
each seed's own luck on these deals: Welch's interval covers both. The luck that the seeds share on
these deals does not show in their spread, so it is estimated over deals and added in quadrature.
A lone seed shows nothing of training, and adds only its luck on the deals.

Textbook intervals shrink to a point when every deal ends alike, which few deals or a lopsided
pairing make likely. So those over deals also weigh a little of what the sample has not shown.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

from rummy_training.measure.wording import Interval

TAIL = 0.025
# Deals imagined won, and as many lost. A half is Jeffreys' prior.
IMAGINED_DEALS = 0.5


class Sample(NamedTuple):
    """`games` is (seeds, deals, games a deal): margins, or for a rate shares of a win.

    `luck` is what to take off each seed's mean on each deal.
    """

    games: np.ndarray
    is_rate: bool = False
    luck: np.ndarray | float = 0.0

    @property
    def by_deal(self) -> np.ndarray:
        """(seeds, deals)."""
        return self.games.mean(axis=2) - self.luck


class Estimate(NamedTuple):
    value: float
    interval: Interval


def estimate(sample: Sample, minus: Sample | None = None, *, among: int = 1) -> Estimate:
    """The true mean, or its difference from that of another agent on the same deals.

    `among` such intervals over seeds hold together, by Bonferroni's bound.
    """
    groups, games = [sample.by_deal], sample.games.mean(axis=0)
    square = np.mean(games**2)
    if minus is not None:
        others = minus.games.mean(axis=0)
        groups, games = [*groups, 0 - minus.by_deal], games - others
        square += np.mean(others**2)
    deals = np.sum([group.mean(axis=0) for group in groups], axis=0)
    if not sample.is_rate:
        # Nearly equal agents tie on most deals, and the few that differ may be missing from the
        # sample: allow for up to one more of those, with the usual size of one game's result.
        low, high = _student(deals, unseen=np.mean(games.mean(axis=1) == 0) * square)
    elif minus is None:
        low, high = _jeffreys(deals)
    else:  # rescaled so that 0 and 1 are the deals that one agent won and the other lost
        low, high = (2 * end - 1 for end in _jeffreys((deals + 1) / 2))
    mean = float(deals.mean())
    if any(len(group) > 1 for group in groups):
        half_width = _half_width_over_seeds(groups, deals, 1 - TAIL / among)
        low, high = min(low, mean - half_width), max(high, mean + half_width)
    if sample.is_rate:
        low, high = max(low, 0 if minus is None else -1), min(high, 1)
    return Estimate(mean, (float(low), float(high)))


def lowest_interval(samples: Sequence[Sample]) -> Interval:
    """For the lowest of several true means.

    The lowest result is partly bad luck, so the upper ends are widened to hold together.
    """
    lows, highs = [], [1.0 if samples[0].is_rate else np.inf]
    for sample in samples:
        mean, (low, high) = estimate(sample)
        seeds, deals, _ = sample.games.shape
        freedom = (seeds if seeds > 1 else deals) - 1
        wider = stdtrit(freedom, 1 - TAIL / len(samples)) / stdtrit(freedom, 1 - TAIL)
        lows.append(low)
        highs.append(mean + wider * (high - mean))
    return min(lows), float(min(highs))


def residual_variance(results: np.ndarray) -> float:
    """The variance of one seed on one deal, less the seed's effect and the deal's."""
    seeds, deals = results.shape
    residuals = results - results.mean(axis=1, keepdims=True)
    residuals -= residuals.mean(axis=0)
    return float(np.sum(residuals**2)) / ((seeds - 1) * (deals - 1))


def _half_width_over_seeds(groups: list[np.ndarray], deals: np.ndarray, level: float) -> float:
    groups = [group for group in groups if len(group) > 1]
    seeds = np.array([len(group) for group in groups])
    by_seed = np.array([group.mean(axis=1).var(ddof=1) for group in groups]) / seeds
    shared = deals.var(ddof=1) - sum(residual_variance(group) / len(group) for group in groups)
    square = stdtrit(len(deals) - 1, level) ** 2 * max(shared, 0.0) / len(deals)
    if by_seed.any():
        freedom = by_seed.sum() ** 2 / np.sum(by_seed**2 / (seeds - 1))
        square += stdtrit(freedom, level) ** 2 * by_seed.sum()
    return float(np.sqrt(square))


def _student(deals: np.ndarray, unseen: float) -> Interval:
    """Student's interval, widened for skew and by `unseen` in the sum of squares."""
    n, mean = len(deals), float(deals.mean())
    variance = (np.sum((deals - mean) ** 2) + unseen) / (n - 1)
    if variance == 0:
        return mean, mean
    quantile, error = stdtrit(n - 1, 1 - TAIL), (variance / n) ** 0.5
    # The first Cornish-Fisher term, applied to the long tail's side alone.
    skew = np.mean((deals - mean) ** 3) / variance**1.5
    shift = np.clip(skew * (2 * quantile**2 + 1) / (6 * n**0.5), -quantile, quantile)
    return mean - (quantile - min(shift, 0)) * error, mean + (quantile + max(shift, 0)) * error


def _jeffreys(deals: np.ndarray) -> Interval:
    """Jeffreys' interval, extended to deals that are partly won.

    It is the beta distribution with the mean and variance of a Bayesian bootstrap over the real
    deals and the imagined ones.
    """
    weight, won = len(deals) + 2 * IMAGINED_DEALS, deals.sum()
    mean = (won + IMAGINED_DEALS) / weight
    variance = ((np.square(deals).sum() + IMAGINED_DEALS) / weight - mean**2) / (weight + 1)
    size = mean * (1 - mean) / variance - 1
    low, high = betaincinv(mean * size, (1 - mean) * size, [TAIL, 1 - TAIL])
    # It covers too seldom at the edges unless a lone win, or loss, is taken to bound nothing.
    low, high = 0.0 if won <= 1 else low, 1.0 if won >= len(deals) - 1 else high
    return min(low, deals.mean()), max(high, deals.mean())
