"""MenuPolicy and SelfPlay, as a user's own SB3 script meets them."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

import rummy_env
from rummy_training import evaluate, load_agent
from rummy_training.models.muon import Muon
from rummy_training.sb3 import CardsPolicy, MenuPolicy, SelfPlay

QUICK = {"n_steps": 8, "batch_size": 256, "n_epochs": 1, "learning_rate": 3e-3, "seed": 0}


def played(encoding, steps=12):
    env = rummy_env.sb3_vec_env(64, encoding=encoding)
    env.seed(0)
    env.reset()
    for _ in range(steps):
        seen = env.step(np.ones(64, int))[0]
    return env, torch.tensor(seen), env.action_masks()


@pytest.mark.parametrize("encoding", ["menu", "full_menu"])
def test_the_menu_policy_scores_each_distinct_slot_once_with_shared_weights(encoding):
    env, seen, masks = played(encoding)
    policy = MenuPolicy(env.observation_space, env.action_space, lambda _: 0.0)
    policy.mlp_extractor.logit.weight.data *= 100
    rows = []
    policy.mlp_extractor.slot.register_forward_hook(lambda _, given, __: rows.append(len(given[0])))
    chances = policy.get_distribution(seen).distribution.probs
    assert rows == [masks.sum()] and masks.mean() < 0.9
    assert np.array_equal(chances > 0, masks)

    spec, both = rummy_env.spec(None, encoding), masks[:, 1]
    swapped = seen.clone()
    slots = swapped[:, spec.table_size :].unflatten(1, (spec.num_actions, -1))
    slots[:, [0, 1]] = slots[:, [1, 0]]
    after = policy.get_distribution(swapped).distribution.probs
    torch.testing.assert_close(after[both][:, [1, 0]], chances[both][:, :2])
    assert not torch.allclose(after[both], chances[both])


def test_the_menu_policy_refuses_what_it_cannot_read():
    with pytest.raises(ValueError, match="encoding='full_menu'"):
        PPO(MenuPolicy, rummy_env.sb3_vec_env(2))
    normalised = VecNormalize(rummy_env.sb3_vec_env(32, encoding="menu"))
    with pytest.raises(ValueError, match="do not normalise"):
        PPO(MenuPolicy, normalised, **QUICK).learn(1)


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_a_menu_policys_zip_plays_and_trains_on(tmp_path, algorithm):
    env, seen, _ = played("menu")
    model = algorithm(MenuPolicy, env, policy_kwargs={"net_arch": [16]}, **QUICK).learn(1)
    model.save(tmp_path / "model.zip")
    agents = model, load_agent(f"sb3:{tmp_path / 'model.zip'}")
    first, second = (evaluate(agent, "greedy", deals=4)[0].margins for agent in agents)
    assert first.tolist() == second.tolist()
    loaded = algorithm.load(tmp_path / "model.zip", env=env)
    assert loaded.policy.predict_values(seen).equal(model.policy.predict_values(seen))
    assert not loaded.learn(1).policy.predict_values(seen).equal(model.policy.predict_values(seen))


@pytest.mark.slow
def test_plain_ppo_with_the_menu_policy_learns_to_beat_greedy_by_self_play():
    env = rummy_env.sb3_vec_env(256, opponent="random", encoding="full_menu", dense=True)
    model = PPO(MenuPolicy, env, gamma=1.0, gae_lambda=0.7, **QUICK | {"n_steps": 4})
    assert evaluate(model, "greedy", deals=10)[0].margin_ci[1] < 0
    callback = SelfPlay(every=4096, snapshots=3)
    model.learn(20_480, callback=callback)
    assert len(callback.pool) == 3
    assert evaluate(model, "greedy", deals=200)[0].margin_ci[0] > 0


def test_snapshots_are_frozen_and_take_the_other_seats(monkeypatch):
    env = rummy_env.sb3_vec_env(16, max_turns=4)
    model, callback = MaskablePPO(CardsPolicy, env, **QUICK | {"batch_size": 128}), SelfPlay(128, 9)
    model.learn(128, callback=callback)
    asked, newest = [], callback.pool[-1]
    batch = rummy_env.Batch(num_games=256)
    batch.step(batch.sample_actions())
    choices = newest.act_batch(batch.observations, batch.masks)
    act = newest.act_batch
    monkeypatch.setattr(newest, "act_batch", lambda *a, **k: asked.append(1) or act(*a, **k))
    model.learn(256, callback=callback, reset_num_timesteps=False)
    assert asked and len(callback.pool) == 3
    assert np.array_equal(act(batch.observations, batch.masks), choices)
    assert not np.array_equal(callback.pool[-1].act_batch(batch.observations, batch.masks), choices)


def test_self_play_suits_a_lone_environment_and_dqn():
    env, callback = gymnasium.make("rummy_env/RummyMenu-v0", max_turns=4), SelfPlay(8, 2, "greedy")
    DQN("MlpPolicy", env, buffer_size=64, learning_starts=4, seed=0).learn(32, callback=callback)
    assert len(callback.pool) == 2
    with pytest.raises(TypeError, match="set_opponent"):
        DQN("MlpPolicy", "CartPole-v1", buffer_size=8).learn(1, callback=SelfPlay())


def test_a2c_trains_the_menu_policy_with_muon_only_if_told_not_to_use_rmsprop():
    env = rummy_env.sb3_vec_env(4, encoding="menu")
    assert type(A2C(MenuPolicy, env).policy.optimizer) is torch.optim.RMSprop
    policy = A2C(MenuPolicy, env, use_rms_prop=False).learn(20).policy
    assert type(policy.optimizer) is Muon
    assert policy.optimizer.state[policy.mlp_extractor.slot.weight]["momentum"].any()


def moves_of(agent):
    batch = rummy_env.Batch(None, 128, range(128))
    batch.step(batch.masks.argmax(1))
    return agent.act_batch(batch.observations, batch.masks).tolist()


def check_snapshots_keep_their_statistics(inner):
    env, callback = VecNormalize(inner), SelfPlay(16)
    model = PPO("MlpPolicy", env, n_steps=8, batch_size=16, learning_rate=0.0, seed=0)
    model.learn(16, callback=callback)
    then = moves_of(rummy_env.as_agent(model))
    model.learn(32, callback=callback, reset_num_timesteps=False)
    env.close()
    sent = pickle.loads(pickle.dumps(copy.deepcopy(callback.pool[0])))
    assert len(callback.pool) == 3
    assert moves_of(callback.pool[0]) == moves_of(sent) == then != moves_of(callback.pool[-1])


def test_snapshots_keep_their_statistics():
    check_snapshots_keep_their_statistics(rummy_env.sb3_vec_env(2, encoding="menu", max_turns=2))


@pytest.mark.slow
def test_snapshots_reach_other_processes():
    def make():
        return gymnasium.make("rummy_env:rummy_env/RummyMenu-v0", max_turns=2)

    env = SubprocVecEnv([make] * 2, "spawn")
    try:
        with pytest.raises(TypeError, match="opponents that pickle"):
            PPO("MlpPolicy", env).learn(1, callback=SelfPlay(transform=lambda seen: seen))
        check_snapshots_keep_their_statistics(env)
    finally:
        env.close()


def test_self_play_suits_ars():
    env, callback = gymnasium.make("rummy_env/RummyMenu-v0", max_turns=2), SelfPlay(4)
    model = ARS("LinearPolicy", env, n_delta=2, zero_policy=False, seed=0)
    first = moves_of(rummy_env.as_agent(model))
    model.learn(1, callback=callback)
    assert moves_of(callback.pool[0]) == first != moves_of(rummy_env.as_agent(model))


def test_self_play_takes_a_transform():
    env = gymnasium.wrappers.NormalizeObservation(gymnasium.make("rummy_env/RummyMenu-v0"))
    model = PPO("MlpPolicy", env, n_steps=16, batch_size=16, learning_rate=0.0, seed=0)
    model.learn(16, callback=(callback := SelfPlay(16, transform=env.observation)))
    then = moves_of(rummy_env.as_agent(model, normalize=env))
    model.learn(64)
    assert moves_of(callback.pool[0]) == then != moves_of(rummy_env.as_agent(model, normalize=env))


def test_self_play_refuses_before_the_first_step():
    env = rummy_env.sb3_vec_env(2, encoding="menu")
    for games, callback, message in [
        (VecFrameStack(env, 2), SelfPlay(), "Stacked frames need a memory"),
        (env, SelfPlay(others="gredy"), "unknown opponent"),
    ]:
        model = PPO("MlpPolicy", games, n_steps=32)
        with pytest.raises(ValueError, match=message):
            model.learn(64, callback=callback)
        assert model.num_timesteps == 0


def test_a_dead_units_momentum_never_becomes_subnormal():
    weight = torch.nn.Parameter(torch.ones(16, 4))
    optimiser = Muon([weight])
    for step in range(900):
        weight.grad = torch.ones(16, 4)
        weight.grad[0] = step == 0
        optimiser.step()
    momentum = optimiser.state[weight]["momentum"]
    assert not momentum[0].any() and momentum[1:].all()
