"""Seeds of any size, keywords that come back from JSON, and attributes that are set later."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import rummy_env
from rummy_env import Game, Rules

ID = "rummy_env/Rummy-v0"
LARGE = 2**63 - 2, 2**64 - 1, 10**5000


def first_deal(env, seed):
    env.reset(seed=seed)
    return env.game.rewind().hands


def test_lone_environments_take_a_seed_of_any_size():
    envs = rummy_env.env(), rummy_env.parallel_env(), gymnasium.make(ID)
    seeds = 0, 2**63 - 1, 2**63, np.uint64(2**64 - 1), 2**64, 10**5000
    deals = [[first_deal(env, seed) for seed in seeds] for env in envs]
    assert deals[0] == deals[1] == deals[2] and len(set(deals[0])) == len(seeds)
    assert deals[0][1] == Game(Rules(), 2**63 - 1).hands
    assert envs[2].np_random_seed == 10**5000
    envs[0].reset(seed=2**64)
    assert envs[0].game.seed == 3634414817787795959  # so that it never changes


@pytest.mark.parametrize("seed", [*LARGE, [2**70, 3, 2**63]], ids=range(4))
def test_the_vector_environment_takes_them_as_plain_ones_do(seed):
    ours, theirs = (gymnasium.make_vec(ID, 3, mode) for mode in (None, "sync"))
    assert np.array_equal(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0])


def test_an_environment_is_made_again_from_its_json():
    rules = Rules(players=3, packs=2, target=200, final_discard=False)
    keywords = {"rules": rules, "hand_size": 5, "opponent": {"random": 2, "expert": 1}, "seat": 2}
    env = gymnasium.make("rummy_env/RummyMenu-v0", dtype="float64", history=4, **keywords)
    again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert again.unwrapped.rules == rules.replace(hand_size=5)
    np.testing.assert_equal(again.reset(seed=1), env.reset(seed=1))
    envs = gymnasium.make_vec(ID, 2, opponent=("random", "expert"), rules=rules)
    again = gymnasium.make_vec(EnvSpec.from_json(envs.spec.to_json()))
    np.testing.assert_equal(again.reset(seed=1), envs.reset(seed=1))


@pytest.mark.parametrize("mode", [None, "sync"])
def test_set_attr_takes_effect_or_refuses(mode):
    envs = gymnasium.make_vec(ID, 6, mode, players=3, max_episode_steps=50)
    envs.set_attr("opponent", "expert")
    envs.set_attr("seat", [2] * 6)
    _, infos = envs.reset(seed=0)
    names = infos["opponent"] if mode else np.take(envs.opponent_names, infos["opponent"])
    assert set(names) == set(envs.get_attr("opponent")) == {"expert"}
    assert set(infos["seat"]) == set(envs.get_attr("seat")) == {2}
    envs.set_attr("seat", None)
    assert len(set(envs.reset(seed=0)[1]["seat"])) > 1
    for name, value in {"rules": Rules(), "players": 2, "reward": "win", "dense": True}.items():
        with pytest.raises(AttributeError, match=name):
            envs.set_attr(name, value)
    assert envs.get_attr("players") == (3,) * 6
    with pytest.raises(ValueError, match="seat must be from 0 to 2"):
        envs.set_attr("seat", 3)


def test_our_vector_environment_refuses_an_opponent_for_each_game():
    with pytest.raises(ValueError, match="set_opponent"):
        gymnasium.make_vec(ID, 2).set_attr("opponent", ["greedy", "expert"])


def test_attributes_take_effect_or_refuse():
    agent = rummy_env.agents.scripted_agent("random", Rules())
    for env in (gymnasium.make(ID).unwrapped, gymnasium.make_vec(ID, 1).unwrapped):
        env.opponent = agent
        assert env.opponent is agent
        met = env.reset(seed=0)[1]["opponent"]
        assert (met if isinstance(met, str) else env.opponent_names[met[0]]) == "random-v1"
    parallel = rummy_env.parallel_env()
    parallel.render_mode = "ansi"
    parallel.reset(seed=0)
    assert parallel.render() == str(parallel.game.view(0))
    for each in (env, parallel, rummy_env.env()):
        with pytest.raises(AttributeError, match="rules is fixed"):
            each.rules = Rules(players=3)


def test_a_partner_can_be_read_but_not_replaced():
    env = gymnasium.make(ID, rules="partners", partner="expert").unwrapped
    assert env.partner.name == "expert-v1" and gymnasium.make(ID).unwrapped.partner is None
    with pytest.raises(AttributeError, match="partner is fixed"):
        env.partner = "greedy"


def test_a_refused_dtype_names_the_encoding():
    with pytest.raises(ValueError, match="a float type on the menu"):
        gymnasium.make(ID, encoding="menu", dtype="int8")
