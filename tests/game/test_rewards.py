"""Rewards at the edges: a tie, and a forfeit."""

import gymnasium
import numpy as np
import pytest

from rummy_env import Batch, Rules, spec
from rummy_env.agents import scripted_agent

TABLES = [Rules(players=n) for n in range(2, 9)] + [Rules.load("partners")]


@pytest.mark.parametrize("reward", ["margin", "score", "win"])
@pytest.mark.parametrize("rules", TABLES, ids=lambda rules: f"{rules.players}-{rules.teams}")
def test_a_tied_round_pays_exactly_nothing(rules, reward):
    # In one turn with three cards each, even eight players often tie.
    batch = Batch(
        rules.replace(hand_size=3, max_turns=1, jokers=0, ace_points=5), 4096, reward=reward
    )
    ties = 0
    for _ in range(60):
        rewards, done = batch.step(batch.sample_actions())
        scores = batch.final_scores[done]
        tied = (scores == scores[:, :1]).all(1)
        due = scores[tied] / 100 if reward == "score" else 0
        assert (rewards[done][tied] == np.float32(due)).all()
        ties += tied.sum()
    assert ties > 10


@pytest.mark.parametrize("dense", [False, True])
def test_a_tied_round_of_a_match_pays_a_learner_exactly_nothing(dense):
    rules = Rules(hand_size=3, max_turns=2, jokers=0, target=500)
    envs = gymnasium.make_vec(
        "rummy_env/Rummy-v0", 256, rules=rules, opponent="random", dense=dense
    )
    _, info = envs.reset(seed=0)
    for _ in range(40):
        _, rewards, _, _, info = envs.step(info["action_mask"].argmax(1))
        assert not rewards[abs(rewards) < 0.01].any()
    assert (np.array(info["scores"]) < 0).any(), "no round has ended"


def returns_of_the_worst_play(rules, opponent, reward):
    """Seat 0 takes the deepest pickup, melds only what it owes, and discards its cheapest card."""
    batch = Batch(rules, 16, reward=reward, autoreset=False)
    other, planes = scripted_agent(opponent, rules), spec(rules)
    liking = {"take": 3, "discard": 2}
    order = np.array([liking.get(planes.kinds[kind], 1) for kind in planes.action_kinds], float)
    order[:53] -= np.arange(53) / 100
    takes, returns = planes.action_kinds == planes.kinds.index("take"), np.zeros(len(batch))
    while len(rows := np.flatnonzero(~batch.is_over)):
        ratings = np.tile(order, (len(batch), 1))
        ratings[:, takes] += batch.observations[:, planes.observation["pile"].slice]
        actions = (ratings * batch.masks).argmax(1)
        if len(rows := rows[batch.to_play[rows] != 0]):
            actions[rows] = other.act_batch(batch.observations[rows], batch.masks[rows])
        returns += batch.step(actions, where=~batch.is_over)[0][:, 0]
    return returns


@pytest.mark.parametrize("reward", ["margin", "score"])
@pytest.mark.parametrize("opponent", ["random", "greedy"])
@pytest.mark.parametrize("preset", ["round", "pagat", "match300", "partners"])
def test_a_forfeit_pays_less_than_the_worst_play(preset, opponent, reward):
    rules = Rules.load(preset, max_rounds=10, max_turns=60)
    batch = Batch(rules, 1, reward=reward, on_illegal="forfeit")
    forfeit = batch.step(batch.masks.argmin(1))[0][0, 0]
    assert forfeit < returns_of_the_worst_play(rules, opponent, reward).min()


@pytest.mark.parametrize("target", [None, 100])
@pytest.mark.parametrize("rules", TABLES, ids=lambda rules: f"{rules.players}-{rules.teams}")
def test_under_win_a_forfeit_pays_what_the_worst_game_does(rules, target):
    rules = rules.replace(target=target, max_rounds=3, max_turns=20)
    batch = Batch(rules, 256, reward="win", on_illegal="forfeit")
    forfeits, played = [], []
    for _ in range(10):  # so some give up while they lead
        for _ in range(40):
            played.append(batch.step(batch.sample_actions())[0].min())
        seats = batch.to_play[:32].copy()
        rewards, _ = batch.step(batch.masks.argmin(1), where=np.arange(256) < 32)
        forfeits += rewards[np.arange(32), seats].tolist()
    loss = -1 if rules.teams else -1 / (rules.players - 1)
    assert [min(forfeits), max(forfeits), min(played)] == pytest.approx([loss] * 3)


def test_a_forfeit_in_a_match_is_rewarded_as_if_every_round_were_lost():
    batch = Batch(Rules.load("match300"), 1, on_illegal="forfeit")
    rewards, _ = batch.step(batch.masks.argmin(1))
    assert batch.final_scores.tolist() == [[-410 - 300, 0]]
    assert rewards[0].tolist() == pytest.approx([-413, 413])
