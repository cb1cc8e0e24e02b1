"""TorchRL, Tianshou, RLlib, Minari and Rejax, for `make test-libraries`. Ray never starts."""

import os

import gymnasium
import numpy as np
import pytest
import torch

import rummy_env
import rummy_training
from example_runs import margin_after, run_example

# Ray would otherwise start itself on the first call that needs it.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"


@pytest.mark.parametrize(
    ("name", "steps"), [("torchrl_ppo", 40_000), ("tianshou_dqn", 60_000), ("rllib_ppo", 50_000)]
)
def test_the_example_passes_greedy(name, steps, monkeypatch):
    import ray

    assert margin_after(name, f"--steps {steps}", monkeypatch) > 0
    assert not ray.is_initialized()


@pytest.mark.parametrize("name", ["rummy_env/Rummy-v0", "rummy_env/RummyMenu-v0"])
def test_torchrl_makes_the_environment_by_name(name):
    from tensordict.nn import TensorDictModule
    from torchrl.envs import GymEnv

    env, plain = GymEnv(name, categorical_action_encoding=True), gymnasium.make(name)

    def first_legal(observation):
        return torch.tensor(env.unwrapped.action_masks().argmax())

    env.set_seed(3)
    frames = env.rollout(2000, TensorDictModule(first_legal, ["observation"], ["action"]))
    assert frames["next", "terminated"][-1]
    plain.reset(seed=env.unwrapped.game.seed)
    for frame in frames:
        observation, reward, _, _, info = plain.step(frame["action"].item())
        assert np.array_equal(frame["next", "observation"], observation)
        assert frame["next", "reward"].item() == pytest.approx(reward)
    assert not info["forfeited"]


@pytest.mark.parametrize("encoding", ["planes", "menu"])
def test_torchrl_plays_the_parallel_environment(encoding):
    from tensordict.nn import TensorDictModule
    from torchrl.envs import PettingZooWrapper
    from torchrl.modules import MaskedCategorical

    def choose(mask):
        if encoding == "menu":
            return torch.randint(mask.shape[-1], mask.shape[:-1])
        mask = mask | ~mask.any(-1, keepdim=True)
        return MaskedCategorical(logits=torch.zeros(mask.shape), mask=mask).sample()

    torch.manual_seed(0)
    policy = TensorDictModule(choose, [("player", "action_mask")], [("player", "action")])
    env = rummy_env.parallel_env(encoding=encoding, players=3, max_turns=9)
    frames = PettingZooWrapper(env, categorical_actions=True, seed=0).rollout(500, policy)
    assert frames["next", "done"][-1].all()
    scores = np.array(env.game.scores)
    paid = frames["next", "player", "reward"].sum(dim=0).flatten()
    assert np.allclose(paid, (scores - (scores.sum() - scores) / 2) / 100, atol=1e-5)


def test_torchrl_plays_every_seat():
    from torchrl.envs import PettingZooWrapper

    env = rummy_env.env(players=3, max_turns=9)
    wrapped = PettingZooWrapper(env, use_mask=True, categorical_actions=True, seed=0)
    frames = wrapped.rollout(200)
    assert frames["next", "done"][-1].all()
    assert env.game.is_over


def test_tianshou_plays_every_seat():
    from tianshou.env import PettingZooEnv

    env = PettingZooEnv(rummy_env.env(max_turns=9))
    seen, terminated = env.reset(seed=0)[0], False
    while not terminated:
        seen, rewards, terminated, _, _ = env.step(seen["mask"].index(True))
    first, second = env.env.game.scores
    assert np.allclose(rewards, [(first - second) / 100, (second - first) / 100])


def test_rllibs_masking_module_plays_a_legal_round_on_the_planes():
    import ray
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule

    env = gymnasium.make("rummy_env/Rummy-v0", dtype="float32", on_illegal="raise")
    masks = gymnasium.spaces.Box(0, 1, (env.action_space.n,))
    space = gymnasium.spaces.Dict(observations=env.observation_space, action_mask=masks)
    config = PPOConfig().environment(observation_space=space, action_space=env.action_space)
    config.rl_module(rl_module_spec=RLModuleSpec(module_class=ActionMaskingTorchRLModule))
    module = config.get_rl_module_spec(
        spaces={
            "__env_single__": (space, env.action_space),
            "default_policy": (space, env.action_space),
        }
    ).build()
    (observation, info), terminated = env.reset(seed=0), False
    while not terminated:
        seen = {"observations": observation, "action_mask": info["action_mask"].astype("float32")}
        assert space.contains(seen)
        batch = {"obs": {key: torch.tensor(value)[None] for key, value in seen.items()}}
        logits = module.forward_exploration(batch)["action_dist_inputs"]
        observation, _, terminated, _, info = env.step(int(logits.argmax()))
    assert not ray.is_initialized()


def test_rllibs_wrapper_plays_every_seat():
    import ray
    from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv

    env = PettingZooEnv(rummy_env.env(players=3, max_turns=9))
    seen, ended = env.reset(seed=0)[0], {"__all__": False}
    while not ended["__all__"]:
        actions = {agent: view["action_mask"].argmax() for agent, view in seen.items()}
        seen, rewards, ended, _, _ = env.step(actions)
    assert len(rewards) == 3
    assert abs(sum(rewards.values())) < 1e-5
    assert not ray.is_initialized()


def test_minari_holds_games_that_replay(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = run_example("minari_dataset", "--episodes 100", monkeypatch)["dataset"]
    assert "100 episodes" in capsys.readouterr().out
    env = dataset.recover_environment()
    for seed, episode in enumerate(dataset):
        env.reset(seed=seed)
        steps = [env.step(action) for action in episode.actions]
        assert np.array_equal([step[0] for step in steps], episode.observations[1:])
        assert [step[1] for step in steps] == episode.rewards.tolist()
        assert episode.terminations[-1]
    assert np.mean([episode.rewards.sum() for episode in dataset]) > 0.1  # expert gets 0.28


def test_rejax_trains_each_seed_past_greedy(monkeypatch):
    agents = run_example("rejax_ppo", "--steps 60000 --deals 2", monkeypatch)["agents"]
    margins = [rummy_training.evaluate(agent, "greedy", deals=500)[0].margin for agent in agents]
    assert len(set(margins)) == 4 and min(margins) > 0


def test_gymnaxs_own_wrapper_adds_up_an_episode():
    import jax
    from gymnax.wrappers import LogWrapper

    from rummy_env.jax import make

    env, params = make(encoding="menu", dense=True, seat=0)
    logged, key = LogWrapper(env), jax.random.key(0)
    (observation, state), ended = logged.reset(key, params), False
    assert env.observation_space(params).contains(observation)
    while not ended:
        _, state, _, ended, _, info = logged.step(key, state, 0, params)
    margin = float(info["scores"][0] - info["scores"][1]) / 100
    assert float(info["returned_episode_returns"]) == pytest.approx(margin, abs=1e-5)
