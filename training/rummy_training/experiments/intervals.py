"""95% intervals for a method's true result, from arrays of (runs, deals) on the same deals.

Runs and deals are crossed random effects. The runs' means vary with the luck of training and with
each run's own luck on these deals: Welch's interval covers both. The luck that the runs share on
these deals does not show in their spread, so it is estimated over deals and added in quadrature.
With a single run nothing is known of training, and the interval covers the deals alone.
"""

from __future__ import annotations

import numpy as np
from scipy.special import stdtrit

from rummy_training.arena import intervals
from rummy_training.arena.intervals import TAIL
from rummy_training.reports.wording import Interval


def method_interval(margins: np.ndarray) -> Interval:
    return _widened(intervals.mean_interval(_by_deal(margins)), [margins])


def method_rate_interval(wins: np.ndarray) -> Interval:
    low, high = _widened(intervals.rate_interval(_by_deal(wins)), [wins])
    return max(low, 0.0), min(high, 1.0)


def difference_interval(first: np.ndarray, second: np.ndarray, among: int = 1) -> Interval:
    """For `first` minus `second`. `among` such intervals hold together, by Bonferroni's bound."""
    over_deals = intervals.margin_difference_interval(_by_deal(first), _by_deal(second))
    return _widened(over_deals, [first, -second], among)


def rate_difference_interval(first: np.ndarray, second: np.ndarray, among: int = 1) -> Interval:
    over_deals = intervals.rate_difference_interval(_by_deal(first), _by_deal(second))
    low, high = _widened(over_deals, [first, -second], among)
    return max(low, -1.0), min(high, 1.0)


def _by_deal(results: np.ndarray) -> np.ndarray:
    return results.mean(axis=0)[:, None]


def _widened(over_deals: Interval, groups: list[np.ndarray], among: int = 1) -> Interval:
    """The interval for the sum of the groups' means: never narrower than for these very runs."""
    runs, deals = np.array([len(group) for group in groups]), groups[0].shape[1]
    if runs.min() < 2:
        return over_deals
    level = 1 - TAIL / among
    by_run = np.array([group.mean(axis=1).var(ddof=1) for group in groups]) / runs
    square = 0.0
    if by_run.any():
        freedom = by_run.sum() ** 2 / np.sum(by_run**2 / (runs - 1))
        square = stdtrit(freedom, level) ** 2 * by_run.sum()
    by_deal = np.sum([group.mean(axis=0) for group in groups], axis=0)
    shared = by_deal.var(ddof=1) - sum(residual_variance(group) / len(group) for group in groups)
    square += stdtrit(deals - 1, level) ** 2 * max(shared, 0.0) / deals
    mean, reach = float(by_deal.mean()), float(np.sqrt(square))
    return min(over_deals[0], mean - reach), max(over_deals[1], mean + reach)


def residual_variance(results: np.ndarray) -> float:
    """The variance of one run on one deal, less the run's effect and the deal's."""
    runs, deals = results.shape
    residuals = results - results.mean(axis=1, keepdims=True)
    residuals -= residuals.mean(axis=0)
    return float(np.sum(residuals**2)) / ((runs - 1) * (deals - 1))
