"""TorchRL, Tianshou and RLlib, for `make test-libraries`. Nothing here starts Ray."""

import os
import runpy
from pathlib import Path

import numpy as np
import torch

import rummy_env

# Ray would otherwise start itself on the first call that needs it.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_torchrl_trains():
    names = runpy.run_path(str(EXAMPLES / "torchrl_ppo.py"))
    assert names["update"] == 3
    assert names["frames"]["next", "done"].any()
    gradients = [weights.grad for weights in names["actor"].parameters()]
    assert all(gradient.isfinite().all() and gradient.any() for gradient in gradients)


def test_torchrl_plays_every_seat():
    from torchrl.envs import PettingZooWrapper

    env = rummy_env.env(players=3, max_turns=9)
    wrapped = PettingZooWrapper(env, use_mask=True, categorical_actions=True, seed=0)
    frames = wrapped.rollout(200)
    assert frames["next", "done"][-1].all()
    assert env.game.is_over


def test_tianshou_trains():
    names = runpy.run_path(str(EXAMPLES / "tianshou_dqn.py"))
    assert names["result"].update_step == 3
    assert names["result"].train_episode > 0
    gradients = [weights.grad for weights in names["policy"].model.parameters()]
    assert all(gradient.isfinite().all() and gradient.any() for gradient in gradients)


def test_tianshou_plays_every_seat():
    from tianshou.env import PettingZooEnv

    env = PettingZooEnv(rummy_env.env(max_turns=9))
    seen, terminated = env.reset(seed=0)[0], False
    while not terminated:
        seen, rewards, terminated, _, _ = env.step(seen["mask"].index(True))
    first, second = env.env.game.scores
    assert np.allclose(rewards, [(first - second) / 100, (second - first) / 100])


def test_rllibs_masking_module_plays_a_legal_round():
    import ray

    recipe = runpy.run_path(str(EXAMPLES / "rllib_recipe.py"))
    env = recipe["MaskedRummy"]({"on_illegal": "raise"})
    module = recipe["ppo_config"]().get_rl_module_spec(env=env).build()
    seen, terminated = env.reset(seed=0)[0], False
    while not terminated:
        assert env.observation_space.contains(seen)
        batch = {"obs": {key: torch.tensor(value)[None] for key, value in seen.items()}}
        logits = module.forward_exploration(batch)["action_dist_inputs"]
        seen, _, terminated, _, _ = env.step(int(logits.argmax()))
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
