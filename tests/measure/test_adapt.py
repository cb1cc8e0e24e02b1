"""Opponents with habits, the series against them, and the task `adapt`."""

import base64
import re

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rummy_env import Batch, Game, Rules
from rummy_env.agents import POOLS, Driver, scripted_agent
from rummy_env.agents.scripts.expert.habits import HABITS, habits_of
from rummy_env.features import features_v4
from rummy_training import Card, evaluate, reference_cards, score, train, verify
from rummy_training.measure.tasks.catalogue import ADAPT

SERIES = Rules(rounds=10)
HELD_OUT = [each.name for each in ADAPT.contests]


def with_habit(part, way):
    """The first player that is sound but for this."""
    wanted = dict.fromkeys(HABITS, "sound") | {part: way}
    return next(f"habits-{seed}-v1" for seed in range(10_000) if habits_of(seed) == wanted)


def style(name):
    return evaluate(name, "expert-v2", deals=150)[0].style


def test_each_habit_shows_in_public_play():
    sound = style(with_habit("pickups", "sound"))
    assert style(with_habit("pickups", "none")).pickup_rate < 0.01
    assert style(with_habit("pickups", "top card only")).pickup_depth == 1
    assert style(with_habit("pickups", "every one")).pickup_rate > 1.3 * sound.pickup_rate
    assert (
        style(with_habit("melds", "late")).caught
        > 1.3 * style(with_habit("melds", "at once")).caught
    )
    assert style(with_habit("going out", "early")).caught < 0.8 * sound.caught
    fed = (
        evaluate("expert-v2", with_habit("discards", way), deals=150)[0].style
        for way in ("careless", "sound")
    )
    assert next(fed).pickup_rate > 1.1 * next(fed).pickup_rate


def test_the_test_opponents_are_twelve_that_no_training_pool_holds():
    assert len(set(HELD_OUT)) == 12 and not {*HELD_OUT} & {
        *POOLS["habits-v1"],
        *POOLS["training-v1"],
    }
    in_family = [habits_of(int(name.split("-")[1])) for name in HELD_OUT[:6]]
    assert all({each[part] for each in in_family} == set(ways) for part, ways in HABITS.items())


def test_training_against_one_is_flagged(tmp_path):
    tiny = {"steps": 50, "games": 16, "evaluation_deals": 2, "evaluations": 1, "quiet": True}
    run = train(tmp_path, opponents=["skimmer-v1"], rounds=10, **tiny)
    assert "trained against skimmer-v1" in score(run, "adapt", deals=2).flags[0]


def test_an_episode_is_ten_rounds_against_one_opponent_with_one_history():
    env, met = gymnasium.make("rummy_env/RummyAdapt-v0", history=1024), set()
    check_env(env, skip_render_check=True)
    for seed in range(4):
        names, total, done = {env.reset(seed=seed)[1]["opponent"]}, 0, False
        while not done:
            _, reward, done, _, info = env.step(0)
            names, total = names | {info["opponent"]}, total + reward
        assert len(names) == 1 and len(env.game.round_scores) == 10
        assert (env.history()[:, 0] == 8).sum() == 10  # deals
        assert 100 * total == pytest.approx(
            2 * info["scores"][env.seat] - sum(info["scores"]), abs=0.01
        )
        met |= names
    assert len(met) > 1 and met <= set(POOLS["habits-v1"])


def test_a_vector_environment_plays_the_same_series():
    one, many = (
        gymnasium.make("rummy_env/RummyAdapt-v0"),
        gymnasium.make_vec("rummy_env/RummyAdapt-v0", 3),
    )
    seen, rows, done = one.reset(seed=5)[0], many.reset(seed=5)[0], False
    while not done:
        assert np.array_equal(seen, rows[0])
        (seen, _, done, _, _), rows = one.step(0), many.step(np.zeros(3, int))[0]


def test_a_state_lasts_through_the_series():
    starts = []

    def counting(observations, state=None):
        starts.append(state is None)
        return np.zeros(len(observations), int), np.zeros(len(observations))

    counting.encoding = "menu"
    evaluate(counting, "greedy", Rules(rounds=3), deals=2)
    assert 2 <= sum(starts) <= 4 and len(starts) > 40  # four games, of three rounds each


def test_the_counts_are_those_of_the_rivals_moves():
    game, players = Game(SERIES, 3), [scripted_agent(n, SERIES) for n in ("greedy", "expert")]
    moves = []
    while game.round_number < 4 or game.to_play:
        move = players[game.to_play].act(game.view(game.to_play))
        moves += [str(move)] * (game.to_play == 1 and game.round_number < 4)
        game.play(move)
    view, beliefs = game.view(0), scripted_agent("champion-v2", SERIES).beliefs
    seen = view.observation[None], view.action_mask[None], view.recent_events(1024)[None]
    row = beliefs.rows(features_v4, *seen, None, SERIES)[0][0]
    found = dict(zip((entry.name for entry in features_v4.TABLE), row, strict=True))
    turns, melds = (sum(move.startswith(kind) for move in moves) for kind in ("discard", "meld"))
    went_out = sum(not game.round_end(k).hands[1] for k in (1, 2, 3))
    assert found["earlier.turns"] == pytest.approx(turns / (turns + 12))
    assert found["earlier.melds"] == pytest.approx(8 * (melds - 0.25 * turns) / (turns + 6))
    assert found["earlier.goes_out"] == pytest.approx(3 * (went_out - 0.45 * 3) / 5)


def test_adaptive_net_moves_alike_in_a_batch_and_in_an_environment():
    agent, batch = (
        scripted_agent("adaptive-net-v1", SERIES),
        Batch(SERIES, 2, history=1024, record=True),
    )
    for _ in range(150):
        actions = Driver(agent, SERIES).actions(batch, [0, 1])
        assert batch.view(0).action_id(agent.act(batch.view(0))) == actions[0]
        batch.step(actions)
    env = gymnasium.make("rummy_env/RummyAdapt-v0", opponent="adaptive-net-v1", seat=0)
    env.reset(seed=1)
    for _ in range(80):
        env.step(0)
    game = env.game.rewind()
    for move in env.game.moves:
        assert game.to_play == 0 or agent.act(game.view(1)) == move
        game.play(move)


def test_the_card_has_each_rounds_margin_which_resumes_and_verifies(tmp_path, played, rummy):
    card = score("greedy", "adapt", deals=2, resume=tmp_path / "kept")
    assert len(card.by_round) == 10 and np.mean(card.by_round) == pytest.approx(
        card.score, abs=0.05
    )
    assert card.adaptation == pytest.approx(np.mean(card.by_round[5:]) - card.by_round[0])
    played.clear()
    assert score("greedy", "adapt", deals=2, resume=tmp_path / "kept").by_round == card.by_round
    assert not played and Card.from_json(card.to_json()).by_round == card.by_round
    assert verify(card, "greedy", seed=1).holds
    (tmp_path / "card.json").write_text(card.to_json())
    assert "The margin in each round" in rummy("score card.json --report report")[1]
    assert "Round of the series" in figure_in(tmp_path / "report" / "index.html")


def figure_in(page):
    encoded = re.search(r"base64,([^\"]+)", page.read_text(encoding="utf-8"))[1]
    return base64.b64decode(encoded).decode()


def test_adaptive_net_gains_on_the_champion_and_learns_within_a_series():
    cards = reference_cards("adapt")
    adaptive, champion = cards["adaptive-net-v1"], cards["champion-v2"]
    assert (
        adaptive.minus(champion)[0] > 4
        and adaptive.adaptation > 2
        and adaptive.adaptation_ci[0] > 0
    )
    assert np.mean([champion.opponents[n] - adaptive.opponents[n] for n in HELD_OUT[-3:]]) < 5
    played = evaluate("adaptive-net-v1", "habits-1003-v1", SERIES, 16, compare="champion-v2")
    assert played.differences[0].margin_ci[0] > 0
