"""Stable-Baselines3: our VecEnv against its DummyVecEnv, and its own tools on both."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

import rummy_env
from env_players import pick_each, quick_win_deck

ID = "rummy_env/Rummy-v0"


@pytest.mark.filterwarnings("error")
def test_check_env():
    with pytest.warns(UserWarning, match="forfeited"):
        check_env(gymnasium.make(ID))


@pytest.mark.parametrize(
    "keywords", [{"seat": 0}, {"seat": 0, "opponent": "random", "target": 99, "max_rounds": 2}]
)
def test_it_goes_as_a_dummy_vec_env_does(keywords):
    ours = rummy_env.sb3_vec_env(4, max_turns=9, **keywords)
    theirs = DummyVecEnv([lambda: Monitor(gymnasium.make(ID, max_turns=9, **keywords))] * 4)
    for env in (ours, theirs):
        assert env.seed(8) == [8, 9, 10, 11]
        env.set_options([{}, {"decks": [quick_win_deck(0)]}, {}, {}])
    assert np.array_equal(ours.reset(), theirs.reset())
    rng, episodes = np.random.default_rng(0), 0
    for _ in range(80):
        masks = get_action_masks(ours)
        assert np.array_equal(masks, get_action_masks(theirs))
        actions = pick_each(masks, rng)
        *mine, infos = ours.step(actions)
        *other, their_infos = theirs.step(actions)
        for a, b in zip(mine, other, strict=True):
            assert a.dtype == b.dtype and np.allclose(a, b)
        for done, info, their_info in zip(mine[2], infos, their_infos, strict=True):
            assert bool(info) == done
            if done:
                episode, their_episode = info.pop("episode"), their_info["episode"]
                assert episode["l"] == their_episode["l"]
                assert episode["r"] == pytest.approx(their_episode["r"], abs=1e-5)
                np.testing.assert_equal(info, {key: their_info[key] for key in info})
                assert "terminal_observation" in info
                episodes += 1
    assert episodes >= 4
    assert np.array_equal(ours.reset(), theirs.reset())


@pytest.mark.filterwarnings("error")
def test_maskable_ppo_trains_and_evaluates_through_the_usual_wrappers():
    env = VecNormalize(VecMonitor(rummy_env.sb3_vec_env(8, on_illegal="raise", max_turns=6)))
    model = MaskablePPO("MlpPolicy", env, n_steps=16, batch_size=64, n_epochs=1, seed=0).learn(128)
    assert model.ep_info_buffer
    returns, _ = evaluate_policy(model, env, n_eval_episodes=8, return_episode_rewards=True)
    assert len(returns) == 8


def test_sb3s_statistics_count_the_episodes_that_ended_before_the_learners_first_move():
    keywords = {"players": 4, "max_turns": 2, "encoding": "menu"}  # two seats never move
    ours = rummy_env.sb3_vec_env(1, **keywords)
    model = PPO("MlpPolicy", ours, n_steps=64, n_epochs=1, seed=3, stats_window_size=999).learn(64)
    counted = [episode["r"] for episode in model.ep_info_buffer if episode["l"] == 0]
    env = gymnasium.make(ID, **keywords)
    infos = [env.reset(seed=3)[1], *(env.reset()[1] for _ in range(7))]
    count = sum(info["skipped"] for info in infos)
    assert len(counted) >= count > 3
    assert sum(counted[:count]) == pytest.approx(sum(i["skipped_reward"] for i in infos), abs=1e-5)


def test_the_rollout_buffer_holds_each_observation_beside_its_own_mask():
    model = MaskablePPO("MlpPolicy", rummy_env.sb3_vec_env(4), n_steps=16, n_epochs=1, seed=0)
    buffer = model.learn(64).rollout_buffer
    spec = rummy_env.spec()
    phases = buffer.observations[:, spec.observation["phase"].slice][:, 0]
    may_draw = buffer.action_masks[:, rummy_env.Game().action_id("draw")]
    assert np.array_equal(phases == 0, may_draw == 1)


def test_a_recurrent_opponent_has_a_memory_for_each_game():
    menu, sizes = "rummy_env/RummyMenu-v0", {"lstm_hidden_size": 8, "net_arch": []}
    model = RecurrentPPO("MlpLstmPolicy", gymnasium.make(menu), policy_kwargs=sizes, seed=0)
    for weights in model.policy.parameters():
        weights.data.normal_()  # so that its memory decides many moves
    agent = rummy_env.as_agent(model)
    plain = make_vec_env(lambda: gymnasium.make(ID, opponent=agent), 3)
    ours = rummy_env.sb3_vec_env(3, opponent=agent)
    for env in (plain, ours):
        env.seed(0)
        env.reset()
    for _ in range(20):
        actions = ours.action_masks().argmax(1)
        assert np.array_equal(plain.step(actions)[0], ours.step(actions)[0])


def test_set_attr_and_large_seeds_act_as_in_plain_environments():
    ours = rummy_env.sb3_vec_env(3)
    theirs = DummyVecEnv([lambda: gymnasium.make("rummy_env/Rummy-v0")] * 3)
    for env in (ours, theirs):
        env.set_attr("opponent", "expert")
        env.set_attr("seat", 1)
        env.seed(2**64 - 2)
    assert np.array_equal(ours.reset(), theirs.reset())
    assert ours.get_attr("seat") == theirs.get_attr("seat") == [1] * 3
    while not (ended := [i for i in ours.step(ours.action_masks().argmax(1))[-1] if i]):
        pass
    assert ended[0]["opponent"] == "expert"


def test_attributes_and_methods():
    env = rummy_env.sb3_vec_env(3, render_mode="rgb_array")
    env.reset()
    assert env.has_attr("action_masks") and not env.has_attr("nonsense")
    assert env.get_attr("render_mode", [0, 2]) == ["rgb_array"] * 2
    assert np.array_equal(env.env_method("action_masks", indices=1), env.action_masks()[1:2])
    assert env.render().ndim == 3
    env.env_method("set_opponent", "random")
    with pytest.raises(ValueError, match="all games share"):
        env.env_method("set_opponent", "random", indices=[0])
    with pytest.raises(AttributeError, match="no effect"):
        env.set_attr("rules", "match300")
    with pytest.raises(AttributeError, match="no method"):
        env.env_method("nonsense")
    with pytest.raises(ValueError, match="an index"):
        env.get_attr("rules", 3)
