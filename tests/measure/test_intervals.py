"""Coverage on made-up results whose truth is known. scripts/interval_coverage.py uses real ones."""

from itertools import combinations

import numpy as np
import pytest

from rummy_training.measure.statistics import ratings
from rummy_training.measure.statistics.intervals import Sample, estimate

TRIALS = 600


def margin_interval(games):
    return estimate(Sample(games[None])).interval


def rate_interval(wins):
    return estimate(Sample(wins[None], is_rate=True)).interval


def coverage(interval, samples, truth):
    low, high = np.array([interval(sample) for sample in samples]).T
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("deals", [5, 20, 200])
def test_margins_are_covered(deals):
    rng = np.random.default_rng(deals)
    shape = (TRIALS, deals, 2)
    even = rng.normal(20, 60, shape)
    assert 0.93 < coverage(margin_interval, even, 20) < 0.98
    skewed = rng.gamma(2, 50, shape)
    assert 0.92 < coverage(margin_interval, skewed, 100) < 0.98
    mostly_tied = np.where(rng.random((TRIALS, deals, 1)) < 0.05, even, even[..., :1] * [1, -1])
    assert coverage(margin_interval, mostly_tied, 1) > 0.93


@pytest.mark.parametrize("deals", [5, 20, 200])
@pytest.mark.parametrize("rate", [0.01, 0.25, 0.5, 0.9, 0.99])
def test_win_rates_are_covered(deals, rate):
    wins = np.random.default_rng(deals).random((TRIALS, deals, 2)) < rate
    covered = coverage(rate_interval, wins.astype(float), rate)
    assert covered > 0.93
    assert covered < 0.98 or deals * min(rate, 1 - rate) < 10


def test_a_clean_sweep_leaves_room_for_doubt():
    low, high = rate_interval(np.ones((10, 2)))
    assert 0.7 < low < 0.9
    assert high == 1


def test_ratings_are_on_the_elo_scale():
    ahead = np.tile([1.0] * 10 + [0.0], 200)  # odds of ten to one are 400 points
    values, bounds = ratings.fit_ratings({(0, 1): ahead}, 2, seed=0)
    assert values == pytest.approx([1200, 800], abs=1)
    assert (bounds[:, 0] < values).all() and (values < bounds[:, 1]).all()


def test_an_unbeaten_agent_has_a_finite_rating_and_a_wide_interval():
    sweeps = {pair: np.ones(10) for pair in [(0, 1), (0, 2), (1, 2)]}
    values, bounds = ratings.fit_ratings(sweeps, 3, seed=0)
    assert values[0] > values[1] > values[2]
    assert np.isfinite(bounds).all()
    assert np.ptp(bounds[0]) > 300


@pytest.mark.slow
def test_ratings_are_covered(monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 80)
    rng = np.random.default_rng(0)
    truth = np.array([1200, 1000, 800])
    covered = []
    for trial in range(40):
        ahead = {
            (i, j): rng.binomial(2, 1 / (1 + 10 ** ((truth[j] - truth[i]) / 400)), 30) / 2
            for i, j in [(0, 1), (0, 2), (1, 2)]
        }
        low, high = ratings.fit_ratings(ahead, 3, trial)[1].T
        covered += list((low <= truth) & (truth <= high))
    assert 0.88 < np.mean(covered) < 1


def test_a_large_fields_ratings_are_covered_on_few_deals():
    """A plain bootstrap covers about 80% of these."""
    rng, truth, covered = np.random.default_rng(0), np.linspace(1150, 850, 7), []
    for trial in range(20):
        ahead = {
            (i, j): rng.binomial(2, 1 / (1 + 10 ** ((truth[j] - truth[i]) / 400)), 4) / 2
            for i, j in combinations(range(7), 2)
        }
        low, high = ratings.fit_ratings(ahead, 7, trial, resamples=50)[1].T
        covered += list((low <= truth) & (truth <= high))
    assert 0.92 < np.mean(covered) < 1
