import json

import numpy as np
import pytest

import arena_agents
from rummy_env import Batch, Rules, spec
from rummy_training import evaluate, tournament
from rummy_training.measure import luck
from rummy_training.measure.luck import LEAST_FOR_LUCK, corrections
from rummy_training.measure.statistics import ratings
from rummy_training.measure.statistics.intervals import Sample, estimate

SHARES = np.array([1, -1])


@pytest.mark.parametrize("rules", [Rules(), Rules(players=6), Rules.load("pagat")])
def test_luck_averages_zero_over_the_cards_that_could_be_drawn(rules):
    fields = spec(rules).state
    batch = Batch(rules, 8, seed=1)
    for _ in range(30):
        batch.step(batch.sample_actions())
    drawing = batch.states[batch.states[:, fields["phase"].slice.start] == 0]
    assert len(drawing)
    for state in drawing[:2]:
        start, size = fields["stock"].slice.start, int(state[fields["stock_size"].slice.start])
        orders = np.tile(state, (size, 1))
        for shift in range(size):
            orders[shift, start : start + size] = np.roll(state[start : start + size], shift)
        values = luck.luck_of(orders, rules)
        assert np.abs(values.mean(axis=0)).max() < 1e-9
        assert values[:, 0].std() > 0.5


def made_up(rng, deals, worth):
    terms = rng.normal(size=(deals, 2, 3)) * [25, 6, 3]
    return 10 + worth * terms[:, :, 0] @ SHARES + rng.normal(0, 30, deals), terms


def test_a_deal_has_no_say_in_its_own_coefficients():
    margins, terms = made_up(np.random.default_rng(0), 100, 1)
    before = corrections(margins, terms, SHARES)
    margins[7] += 1000
    after = corrections(margins, terms, SHARES)
    assert after[7] == before[7] and after[8] != before[8]


@pytest.mark.parametrize(("worth", "most"), [(1, 0.55), (0, 1.05)])
def test_the_adjustment_covers_and_costs_little_where_luck_explains_nothing(worth, most):
    rng, found = np.random.default_rng(1), []
    for _ in range(400):
        margins, terms = made_up(rng, 60, worth)
        taken = corrections(margins, terms, SHARES)
        low, high = estimate(Sample(margins[None, :, None], luck=taken)).interval
        found.append((margins.var(), (margins - taken).var(), low <= 10 <= high))
    raw, adjusted, covered = np.mean(found, axis=0)
    assert adjusted / raw < most and 0.92 < covered < 0.98


def test_fewer_deals_are_needed_and_the_raw_margin_is_kept():
    (plain,) = evaluate("expert", "greedy", deals=500, seed=4)
    results = evaluate("expert", "greedy", deals=500, seed=4, adjust_luck=True)
    (adjusted,) = results
    assert (adjusted.raw_margin, adjusted.raw_margin_ci) == (plain.margin, plain.margin_ci)
    assert adjusted.raw_margins.tolist() == plain.margins.tolist() == plain.raw_margins.tolist()
    assert adjusted.margin == pytest.approx(adjusted.margins.mean())
    assert (np.ptp(plain.margin_ci) / np.ptp(adjusted.margin_ci)) ** 2 > 2
    taken = adjusted.raw_margins - adjusted.margins
    assert abs(taken.mean()) < 3 * taken.std() / len(taken) ** 0.5
    assert adjusted.win_rate_ci == plain.win_rate_ci
    assert json.loads(results.to_json())["adjust_luck"] is True
    assert f"{plain.margin:+.1f} with the luck left in" in str(results)


@pytest.mark.parametrize(
    ("agent", "against", "rules"),
    [("greedy", "random", Rules()), ("random", "random", Rules(players=3, max_turns=20))],
)
def test_weak_players_lose_nothing_by_it(agent, against, rules):
    (result,) = evaluate(agent, against, rules, deals=100, adjust_luck=True)
    assert result.margins.var() < 1.05 * result.raw_margins.var()


def test_too_few_deals_and_tied_ones_are_left_alone():
    (few,) = results = evaluate("expert", "greedy", deals=LEAST_FOR_LUCK - 1, adjust_luck=True)
    assert "too few deals" in str(results)
    assert (few.margin, few.margin_ci) == (few.raw_margin, few.raw_margin_ci)
    (tied,) = evaluate("greedy", "greedy", deals=40, adjust_luck=True)
    assert not tied.margins.any() and tied.margin_ci == tied.raw_margin_ci


def test_it_needs_nothing_from_the_agent():
    slow = evaluate(arena_agents.Greedy(Rules(), 0), "expert", deals=32, adjust_luck=True)[0]
    fast = evaluate("greedy", "expert", deals=32, adjust_luck=True)[0]
    assert slow.margins.tolist() == fast.margins.tolist() != fast.raw_margins.tolist()


def test_differences_and_tournaments_are_adjusted_too(monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 2)
    both = evaluate("expert", "greedy", deals=100, compare="greedy", adjust_luck=True)
    (difference,) = both.differences
    assert difference.margin == pytest.approx(both[0].margin - both.compared[0].margin)
    assert np.ptp(difference.margin_ci) < 0.85 * np.ptp(difference.raw_margin_ci)
    first, second = tournament(["expert", "greedy"], deals=100, adjust_luck=True).pairings
    assert (first.margin, first.raw_margin) == (both[0].margin, both[0].raw_margin)
    assert (second.margin, second.raw_margin) == (-first.margin, -first.raw_margin)
