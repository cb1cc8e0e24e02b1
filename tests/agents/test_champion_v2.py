"""champion-v2 and search-v2, and how an agent that reads events gets them wherever it plays."""

from itertools import islice
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from bot_games import TABLES, views

import rummy_env
from env_players import quick_win_deck
from rummy_env import Batch, Game, Rules
from rummy_env.agents import Driver, scripted_agent
from rummy_env.features import features_v2
from rummy_env.features.features_v2 import match_bonus
from rummy_training import evaluate, load_agent

pytestmark = pytest.mark.filterwarnings("ignore:champion-v1 has not trained")

# The first moves of seed 7 in a match for three, played by champion-v2 in every seat.
OPENING = """\
draw, discard 6D, draw, discard 2S, draw, discard 8S, draw, discard 3C, draw, discard 8C, draw,
discard 7H, draw, discard AH, draw, discard 7D, take 2, meld QH KH AH, discard QS, draw, discard
6H, draw, discard TH, draw, discard 3H, draw, meld JD QD KD, meld 5D 5H 5S, discard 7C, take 8,
layoff AD high, meld JS QS X=KS, layoff JH low, meld 5C X=6C 7C, layoff TH low, meld 3C 3D 3H,
layoff 8C high, discard 7H"""


def test_its_play_is_frozen():
    rules = Rules(players=3, target=300)
    game, champion = Game(rules, seed=7), scripted_agent("champion-v2", rules)
    for expected in OPENING.replace("\n", " ").split(", "):
        assert str(champion.act(game.view(game.to_play))) == expected
        game.play(expected)


@pytest.mark.parametrize("rules", [*TABLES, Rules.load("pagat")])
def test_it_moves_alike_alone_and_in_a_batch_and_its_inputs_stay_in_range(rules):
    champion = scripted_agent("champion-v2", rules)
    batch, driver = Batch(rules, 12, 1, record=True, history=200), Driver(champion, rules)
    for step in range(60):
        actions, view = driver.actions(batch, range(12)), batch.view(step % 12)
        assert view.action_id(champion.act(view)) == actions[step % 12]
        seen = batch.observations, batch.masks
        readings = champion.beliefs.readings(batch.observations, batch.history())
        rows = features_v2.describe(*seen, readings)
        for values, entries in ((rows.tables, features_v2.TABLE), (rows.cards, features_v2.CARD)):
            low, high = np.array([(entry.low, entry.high) for entry in entries]).T
            assert (values >= low - 1e-5).all() and (values <= high + 1e-5).all()
        batch.step(actions)


def test_it_asks_for_the_events_that_it_needs():
    champion, batch = scripted_agent("champion-v2", Rules()), Batch(Rules(), 4)
    with pytest.raises(ValueError, match=r"Batch\(history=128\)"):
        champion.act_batch(batch.observations, batch.masks)
    with pytest.raises(ValueError, match=r"Batch\(history=128\)"):
        Driver(champion, Rules()).actions(batch, [0])
    wrapped = SimpleNamespace(act_batch=champion.act_batch, reads_events=128)
    with pytest.raises(ValueError, match=r"Batch\(history=128\)"):
        Driver(wrapped, Rules()).actions(batch, [0])


@pytest.mark.parametrize("options", [None, {"decks": [quick_win_deck(1)]}])
def test_it_is_the_same_opponent_in_one_environment_and_in_many(options):
    settings = {"opponent": "champion-v2", "seat": 1, "history": 3}
    one = gymnasium.make("rummy_env/Rummy-v0", **settings)
    many = gymnasium.make_vec("rummy_env/Rummy-v0", 2, **settings)
    greedy = scripted_agent("greedy", Rules())
    for seed in range(1 if options else 6):
        seen, _ = one.reset(seed=seed, options=options)
        rows, done = many.reset(seed=seed, options=options)[0], False
        while not done:
            assert np.array_equal(seen, rows[0])
            assert np.array_equal(one.history(), many.history()[0])
            masks = many.action_masks()
            actions = np.where(
                masks.any(1), greedy.act_batch(rows, masks | ~masks.any(1)[:, None]), 0
            )
            seen, _, done, _, _ = one.step(actions[0])
            rows = many.step(actions)[0]


def test_an_opponent_that_joins_later_leaves_the_learners_events_alone():
    env, twin = (rummy_env.sb3_vec_env(4, opponent="greedy", history=3) for _ in range(2))
    env.seed(1), twin.seed(1)
    env.reset(), twin.reset()
    for step in range(4):
        if step == 2:
            env.set_opponent("champion-v2")
        actions = env.action_masks().argmax(1)
        env.step(actions), twin.step(actions)
        assert np.array_equal(env.history(), twin.history())


@pytest.mark.parametrize(
    ("rules", "against", "deals"),
    [(Rules(), "expert", 400), (Rules.load("pagat", target=None), "champion-v1", 250)],
)
def test_it_is_strong(rules, against, deals):
    assert evaluate("champion-v2", against, rules, deals, seed=9)[0].margin_ci[0] > 0


@pytest.mark.slow
def test_it_goes_out_into_a_lost_match_less_often_when_it_sees_the_totals():
    rules, games = Rules(target=150), np.arange(500)
    champion, fields = scripted_agent("champion-v2", rules), rummy_env.spec(rules).observation
    batch = Batch(rules, len(games), games // 2, autoreset=False, skip_forced=True, history=128)
    seeing, actions = games % 2, np.zeros_like(games)
    while (playing := ~batch.is_over).any():
        seen = batch.observations.copy()
        for name in ("target", "rounds_left", "seat0.total", "seat1.total"):
            seen[batch.to_play != seeing, fields[name].slice] = 0
        history = batch.history()[playing]
        actions[playing] = champion.act_batch(seen[playing], batch.masks[playing], history=history)
        batch.step(actions, playing)
    won, went_out = batch.winners[games, seeing], batch.round_results["went_out"]
    assert ((went_out == seeing) & ~won).sum() < 0.75 * ((went_out == 1 - seeing) & won).sum()


def test_a_match_pays_for_winning_it():
    rules = Rules(target=500)
    before, after = [[490, 400], [0, 0], [490, 400]], [[500, 505], [30, 10], [500, 495]]
    lost, early, won = match_bonus(rules, before, after, [True, False, True])
    margins = np.diff(np.subtract(before, after))[:, 0] / 100
    assert margins[0] + lost[0] < -1 and margins[2] + won[0] > 0  # both were bad rounds
    assert abs(early[0]) < 0.02
    np.testing.assert_allclose([lost.sum(), early.sum(), won.sum()], 0, atol=1e-6)
    assert not match_bonus(Rules(), before, after, [True] * 3).any()
    with pytest.raises(ValueError, match="shape"):
        match_bonus(Rules(players=3), before, after, [True] * 3)


@pytest.mark.parametrize(
    "name", ["search-v2@60", "search-v2@60:champion-v2", "search@60:champion-v2"]
)
def test_search_sees_only_the_view(name):
    for rules in TABLES[:2]:
        search = load_agent(name, rules)
        for _, view in islice(views(rules, 1, 7), 3):
            twin = view.sample_game(2, history=True).view(view.seat)
            ratings = search.preferences(view)
            assert ratings == search.preferences(twin) and set(ratings) == set(view.legal_moves())


def test_search_finds_what_the_match_needs():
    """Going out gains the same margin either way, but from 420 to 495 it would lose the match."""
    position = {
        "hands": ["5H 9C", "2C"],
        "melds": ["6H 7H 8H"],
        "points": [15, 15],
        "phase": "play",
    }
    rules, worths = Rules(target=500), []
    search = scripted_agent("search-v2", rules)
    for totals in ([0, 0], [420, 495]):
        view = Game.from_position(rules, totals=totals, **position).view(0)
        out = np.array([view.action_id("layoff 5H low")])
        worths.append(search._margins(view, 0, out, 0, 16).mean())
    assert 5 < worths[0] < 25 and worths[1] < 0


def test_search_v2_needs_a_guide_with_beliefs():
    with pytest.raises(TypeError, match="champion-v1 cannot guide search-v2"):
        load_agent("search-v2:champion")
    with pytest.raises(ValueError, match="the latest is champion-v3"):
        scripted_agent("champion-v4", Rules())
