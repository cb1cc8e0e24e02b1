"""gymnax's own wrappers. `make test-libraries` runs these in an environment that has gymnax."""

import jax
import numpy as np
import pytest
from gymnax.experimental import RolloutWrapper
from gymnax.wrappers.gym import GymnaxToVectorGymWrapper

from rummy_env.jax import make


def test_the_vector_wrapper_and_the_environment_inside_it_both_work():
    env, params = make(encoding="menu")
    vector = GymnaxToVectorGymWrapper(env, 4)
    observations, _ = vector.reset(seed=1)
    assert vector.step(np.zeros(4, np.int32))[0].shape == observations.shape
    observation, state = env.reset(jax.random.key(0), params)
    assert env.step(jax.random.key(1), state, 0, params)[0].shape == observation.shape
    assert observations.shape == (4, *observation.shape)


def test_a_rollout_of_the_default_length_holds_a_whole_episode():
    with pytest.warns(UserWarning, match="forfeited"):
        rollout = RolloutWrapper(env=make()[0]).single_rollout(jax.random.key(0), None)
        *_, done, total = jax.block_until_ready(rollout)
    assert len(done) < 400 and done.any() and total < -4


def test_a_rollout_on_the_menu_returns_its_first_episodes_reward():
    rollouts = RolloutWrapper(env=make(encoding="menu", max_turns=10)[0])
    _, _, rewards, _, done, total = rollouts.single_rollout(jax.random.key(0), None)
    assert done.any() and total.item() == pytest.approx(rewards[: done.argmax() + 1].sum().item())
