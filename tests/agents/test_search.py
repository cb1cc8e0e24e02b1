import itertools

import numpy as np
import pytest
from bot_games import TABLES, move, position, views

from rummy_env import Game, Rules
from rummy_env.agents import scripted_agent
from rummy_env.agents.search.guided import _sample_games
from rummy_env.agents.search.plain import copies_of
from rummy_env.agents.search.racing import race


class Guide:
    """Greedy with probabilities and values: `doubt` is the weight of each other legal move."""

    def __init__(self, rules, doubt=0.5, value=0.0):
        self.act_batch = scripted_agent("greedy", rules).act_batch
        self.doubt, self.value, self.rows = doubt, value, 0

    def evaluate_batch(self, observations, masks):
        self.rows += len(masks)
        weights = masks * self.doubt
        weights[np.arange(len(masks)), self.act_batch(observations, masks)] = 1
        return weights / weights.sum(1, keepdims=True), np.full(len(masks), self.value)


def searcher(kind, rules, budget=40, seed=0):
    guide = {"plain": None, "played": scripted_agent("greedy", rules), "valued": Guide(rules)}[kind]
    return scripted_agent(f"search@{budget}", rules, seed, guide=guide)


KINDS = ["plain", "played", "valued"]


@pytest.mark.parametrize("rules", TABLES)
@pytest.mark.parametrize("kind", KINDS)
def test_search_is_legal_blind_and_repeats(kind, rules):
    agent = searcher(kind, rules)
    for _, view in itertools.islice(views(rules, 5, 7), 6):
        ratings = agent.preferences(view)
        assert set(ratings) == set(view.legal_moves())
        assert agent.act(view) == max(ratings, key=ratings.get)
        lookalike = view.sample_game(9).view(view.seat)
        assert searcher(kind, rules).preferences(lookalike) == ratings


def test_another_seed_draws_other_samples():
    view = position("KH QS 3C 8H 5D", phase="play")
    one, other = (searcher("plain", Rules(), seed=seed).preferences(view) for seed in (0, 1))
    assert one != other


@pytest.mark.parametrize("rules", TABLES)
def test_samples_fit_the_view_and_hold_every_card(rules):
    def cards(game):
        return sorted(itertools.chain(*game.hands, game.stock))

    for game, view in views(rules, 6, 5):
        states = copies_of(view, 3)
        _sample_games(states, 1, 0, 3)
        for k in range(3):
            sampled = Game._from_state(rules, states[k : k + 1].copy())
            assert np.array_equal(sampled.view(view.seat).observation, view.observation)
            assert cards(sampled) == cards(game)
            assert tuple(map(len, sampled.hands)) == game.hand_sizes


def test_samples_avoid_cards_that_go_with_a_players_discards():
    def kings(**seen):
        states = copies_of(position("2H 5S 9C", 7, pile="KD", **seen), 500)
        _sample_games(states, 1, 0, 500)
        return np.bitwise_count(states["hand"][:, 1] >> 48).mean()

    assert kings(discarded=["", "KD"]) < 0.8 * kings()


def _race(truth, budget, seed):
    """Race moves whose gains are `truth` under luck of 60 points; give the choice and the cost."""
    random, spent = np.random.default_rng(seed), np.zeros(len(truth), int)

    def play_out(actions, first, samples):
        spent[actions] += samples
        return np.array(truth)[actions, None] + random.normal(0, 60, (len(actions), samples))

    expected = np.array([0.0] + [-3.0] * (len(truth) - 1))
    gains = race(np.arange(len(truth)), expected, np.full(len(truth), 5.0), budget, play_out)
    return gains.argmax(), spent


@pytest.mark.parametrize("budget", [1, 3, 50, 1000])
def test_the_budget_is_never_passed(budget):
    assert _race([0, 0, 0], budget, 0)[1].sum() <= budget


def test_a_small_sample_seldom_changes_the_move_and_a_large_one_finds_the_best():
    assert np.mean([_race([0, -3, -3], 24, seed)[0] == 0 for seed in range(200)]) > 0.9
    assert np.mean([_race([0, -3, 15], 3000, seed)[0] == 2 for seed in range(200)]) > 0.8


def test_rollouts_go_to_the_close_moves():
    spent = sum(_race([0, 1, -40], 2000, seed)[1] for seed in range(50))
    assert spent[1] > 5 * spent[2]


@pytest.mark.parametrize("kind", ["played", "valued"])
def test_search_leaves_a_guides_blunder(kind):
    view = position("KH QS QD JS", "KC KD AH", phase="play", known=["", "KC KD AH"])
    assert move("greedy", view) == "discard KH"  # with which the other player goes out
    assert str(searcher(kind, Rules(), 2000).act(view)) != "discard KH"


def test_a_sure_guide_is_not_searched():
    view, guide = position("KH QS 3C 8H 5D", phase="play"), Guide(Rules(), doubt=0.001)
    assert str(scripted_agent("search", Rules(), guide=guide).act(view)) == move("greedy", view)
    assert guide.rows == 1


def test_the_guides_values_count():
    view = position("TH 2S", melds=["7H 8H 9H"], phase="play")
    for value, goes_out in ((0.0, True), (5.0, False)):
        agent = scripted_agent("search", Rules(), guide=Guide(Rules(), value=value))
        assert (str(agent.act(view)) == "layoff TH high") == goes_out


def test_a_faulty_guide_is_named():
    class Illegal:
        def act_batch(self, observations, masks, slots, first):
            return np.full(len(masks), 5000)

    view = position("KH QS 3C 8H 5D", phase="play")
    with pytest.raises(TypeError, match="no act_batch"):
        scripted_agent("search", Rules(), guide=scripted_agent("search", Rules()))
    with pytest.raises(ValueError, match="legal action"):
        scripted_agent("search", Rules(), guide=Illegal()).act(view)
    with pytest.raises(ValueError, match="NaN"):
        scripted_agent("search", Rules(), guide=Guide(Rules(), value=np.nan)).act(view)
