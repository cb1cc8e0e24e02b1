"""A few updates of masked DQN in Tianshou, from one seat. Needs `pip install tianshou`.

One seat, because Tianshou's PettingZoo wrapper pays a round's reward only on the row of the last
mover, so the loser would seldom see its loss.
"""

import gymnasium
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import rummy_env


class WithMask(gymnasium.ObservationWrapper):
    """Tianshou's DQN looks for the keys `obs` and `mask`."""

    def __init__(self, env):
        super().__init__(env)
        self.scale = env.observation_space.high.astype("float32")
        self.observation_space = gymnasium.spaces.Dict(
            obs=gymnasium.spaces.Box(-1, 1, self.scale.shape),
            mask=gymnasium.spaces.Box(0, 1, (env.action_space.n,), bool),
        )

    def observation(self, observation):
        return {"obs": observation / self.scale, "mask": self.unwrapped.action_masks()}


def make_env():
    return WithMask(gymnasium.make("rummy_env/Rummy-v0", opponent="greedy", on_illegal="raise"))


torch.manual_seed(0)
spec = rummy_env.spec()
envs = DummyVectorEnv([make_env] * 4)
envs.seed(0)
policy = DiscreteQLearningPolicy(
    model=Net(state_shape=spec.observation_size, action_shape=spec.num_actions, hidden_sizes=[64]),
    action_space=envs.action_space[0],
    eps_training=0.2,
)
dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=1.0, target_update_freq=10)
collector = Collector(dqn, envs, VectorReplayBuffer(4096, len(envs)), exploration_noise=True)
result = dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=768,
        collection_step_num_env_steps=256,
        update_step_num_gradient_steps_per_sample=0.02,
        show_progress=False,
        verbose=False,
    )
)
print(f"{result.update_step} updates, {result.train_episode} rounds ended")
