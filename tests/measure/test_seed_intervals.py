"""Intervals over seeds and deals, against known answers and simulated methods."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from rummy_training.measure.statistics.intervals import Sample, estimate

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "compare_error_rate.py"))


def interval(*methods, among=1, is_rate=False):
    """For one array of (seeds, deals), or for the first minus the second."""
    return estimate(*(Sample(each[..., None], is_rate) for each in methods), among=among).interval


def method(generator, seeds, deals, spread, shared=20.0):
    """Runs whose true margin is 0, with about the noise of real ones."""
    return (
        generator.normal(0, spread, (seeds, 1))
        + generator.normal(0, shared, deals)
        + generator.normal(0, 32, (seeds, deals))
    )


def test_with_no_luck_in_the_deals_it_is_welchs_interval():
    first, second = np.array([3.0, 5, 10]), np.array([1.0, 2, 2, 4])
    rows = [np.repeat(means[:, None], 50, axis=1) for means in (first, second)]
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert interval(*rows) == pytest.approx(welch.confidence_interval())
    wider = welch.confidence_interval(1 - 0.05 / 3)
    assert interval(*rows, among=3) == pytest.approx(wider)


def test_luck_that_the_runs_share_counts_for_a_margin_and_cancels_in_a_difference():
    luck = np.tile([-30.0, 30.0], 200)
    runs = luck + np.array([[-0.01], [0], [0.01]])
    assert interval(runs) == pytest.approx((-2.95, 2.95), abs=0.01)
    assert interval(runs + 1, runs) == pytest.approx((1, 1), abs=0.03)


@pytest.mark.parametrize("spread", [0, 1.4, 10])
def test_a_methods_interval_covers_its_true_margin(spread):
    generator = np.random.default_rng(0)
    found = [interval(method(generator, 3, 200, spread)) for _ in range(600)]
    assert np.mean([low <= 0 <= high for low, high in found]) > 0.93


def test_a_difference_from_one_fixed_agent_covers_the_other_methods_seeds():
    generator = np.random.default_rng(0)
    pairs = [(method(generator, 3, 200, 10), method(generator, 1, 200, 0)) for _ in range(400)]
    for order in (1, -1):
        found = [interval(*pair[::order]) for pair in pairs]
        assert np.mean([low <= 0 <= high for low, high in found]) > 0.93


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_equal_methods_are_seldom_called_different_and_unequal_ones_usually(seeds):
    real = method(np.random.default_rng(1), 6, 3000, spread=0)
    called = SCRIPT["called_different"]
    assert called(real, seeds, (1.4, 1.4), trials=600) <= 0.07
    assert called(real, seeds, (1.4, 1.4), trials=50, gap=8) > 0.8
    assert called(real, seeds, (5, 5), trials=50, interval=SCRIPT["over_deals_alone"]) > 0.3


def test_the_simulation_recovers_a_known_spread():
    runs = method(np.random.default_rng(2), 400, 500, spread=1.4)
    assert SCRIPT["spread_of"](runs) == pytest.approx(1.4, abs=0.2)


def test_a_clean_sweep_keeps_an_interval_within_bounds():
    low, high = interval(np.ones((3, 20)), is_rate=True)
    assert 0.8 < low < 0.95 and high == 1
    wild = np.repeat([[0.0], [1.0]], 20, axis=1)
    assert interval(wild, 1 - wild, is_rate=True) == (-1, 1)
