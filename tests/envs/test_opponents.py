"""Mixtures of opponents: who is drawn, how often, and what the info says."""

import copy
from collections import Counter

import gymnasium
import numpy as np
import pytest

from rummy_env import Rules
from rummy_env.agents import CompiledNetwork, pools, scripted_agent
from rummy_env.agents.pools import shares

ID = "rummy_env/Rummy-v0"


class Last:
    name = "the last move"

    def act(self, view):
        return view.legal_moves()[-1]


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(pools, "POOLS", {"pair": ("random", "expert-v1")})


def met(opponent, games=2000):
    envs = gymnasium.make_vec(ID, games, opponent=opponent)
    return [envs.opponent_names[place] for place in envs.reset(seed=0)[1]["opponent"]]


def test_shares_expand_pools_and_sum_to_one(pool):
    agent = Last()
    assert shares("greedy") == [("greedy", 1)]
    assert shares("pair") == [("random", 0.5), ("expert-v1", 0.5)]
    assert shares([agent, "pair"]) == [(agent, 0.5), ("random", 0.25), ("expert-v1", 0.25)]
    weights = {"pair": np.float32(6), agent: 2, "search": 0}
    assert [share for _, share in shares(weights)] == pytest.approx([0.375, 0.375, 0.25, 0])
    assert shares({"a": 9e307, "b": 9e307, "c": 0})[0] == ("a", 0.5)


def test_opponents_are_drawn_by_weight(pool):
    counts = Counter(met({"greedy": 1, "pair": 3, "search": 0}))
    assert counts == pytest.approx({"greedy": 500, "random": 750, "expert-v1": 750}, abs=60)


def test_equal_weights_draw_as_a_list_does():
    names = ["greedy", "random", "expert"]
    assert met(dict.fromkeys(names, 0.1), 100) == met(names, 100)


def test_a_network_whose_sums_overflow_stops_the_step():
    weights = {
        name: array * 1e30 for name, array in scripted_agent("champion", Rules())._weights.items()
    }
    network = CompiledNetwork(weights, Rules(), "huge")
    for make in (gymnasium.make, gymnasium.make_vec):
        env = make(ID, opponent=network, seat=1).unwrapped
        with pytest.raises(FloatingPointError, match="probabilities of huge"):
            env.reset(seed=0)
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.action_masks()


def test_the_info_names_who_really_plays():
    env = gymnasium.make(ID, opponent={"greedy-v1": 1, Last(): 2})
    agents = {"greedy-v1": scripted_agent("greedy", Rules()), "the last move": Last()}
    seen = set()
    for seed in range(8):
        (_, info), over = env.reset(seed=seed), False
        while not over:
            _, _, over, _, info = env.step(info["action_mask"].argmax())
        seen.add(info["opponent"])
        game = env.game.rewind()
        for move in env.game.moves:
            if game.to_play != info["seat"]:
                assert move == agents[info["opponent"]].act(game.view(game.to_play))
            game.play(move)
    assert seen == set(agents)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_mixture_plays_alike_in_both_vector_environments(mode):
    keywords = {"opponent": {"greedy": 1, "random": 2, "expert": 2}, "max_turns": 6, "players": 3}
    ours = gymnasium.make_vec(ID, 6, autoreset_mode=mode, **keywords)
    theirs = gymnasium.make_vec(ID, 6, "sync", {"autoreset_mode": mode}, **keywords)
    results = ours.reset(seed=3), theirs.reset(seed=3)
    for _ in range(30):
        np.testing.assert_equal(results[0][0], results[1][0])
        infos = [result[-1] for result in results]
        for one, other in (infos, [info.get("final_info", info) for info in infos]):
            assert all(each.dtype.kind in "bif" for key, each in one.items() if "final" not in key)
            names, there = np.take(ours.opponent_names, one["opponent"]), one["_opponent"]
            assert names[there].tolist() == other["opponent"][there].tolist()
        actions = infos[0]["action_mask"].argmax(1)
        results = ours.step(actions), theirs.step(actions)


@pytest.mark.parametrize(
    ("opponent", "message"),
    [
        ({}, "empty"),
        ({"greedy": 0}, "above 0"),
        ({"greedy": -1, "expert": 2}, "'greedy' must be finite and at least 0"),
        ({"greedy": float("nan")}, "finite"),
        ({"greedy": float("inf")}, "finite"),
        ({"greedy": "3"}, "must be a number"),
        ({"layer.weight": np.zeros(3)}, "state_dict"),
        ({"gredy": 0, "expert": 1}, "did you mean 'greedy'"),
    ],
)
def test_bad_weights_are_refused(opponent, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gymnasium.make(ID, opponent=opponent)


class Counting:
    """One memory for all games, so its moves depend on the order in which it is asked."""

    asked = 0

    def act(self, view):
        self.asked += 1
        return view.legal_moves()[self.asked % len(view.legal_moves())]


@pytest.mark.parametrize("seed", [0, 100, 200])
def test_the_order_in_which_an_agent_is_asked_follows_from_the_seed(seed):
    agent = Counting()
    envs = gymnasium.make_vec(ID, 16, opponent=agent, rules="match300")

    def played():
        agent.asked = 0
        masks = [envs.reset(seed=seed)[1]["action_mask"]]
        for _ in range(150):
            masks.append(envs.step(masks[-1].argmax(1))[4]["action_mask"])
        return masks

    assert np.array_equal(played(), played())  # the logs grow only the first time


def test_an_environment_whose_game_was_played_on_is_not_copied():
    env = gymnasium.make(ID).unwrapped
    env.reset(seed=0)
    env.game.play("draw")
    with pytest.raises(gymnasium.error.ResetNeeded, match="played on"):
        copy.deepcopy(env)
