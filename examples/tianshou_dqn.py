"""DQN in Tianshou, with its stock network and no mask. Needs `pip install tianshou`."""

import argparse

import gymnasium
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import rummy_env
import rummy_training

STEPS = 150_000
GAMES, ROLLOUT, STEPS_AN_UPDATE = 64, 512, 32


def train(seed=0, steps=STEPS):
    torch.manual_seed(seed)
    np.random.seed(seed)  # Tianshou explores with NumPy's global generator
    envs = DummyVectorEnv([lambda: gymnasium.make("rummy_env/RummyPool-v0")] * GAMES)
    envs.seed(seed * GAMES)

    spec = rummy_env.spec(encoding="menu")
    network = Net(
        state_shape=spec.observation_size, action_shape=spec.num_actions, hidden_sizes=[64, 64]
    )
    policy = DiscreteQLearningPolicy(
        model=network, action_space=envs.action_space[0], eps_training=0.1
    )
    # The schedule moves at each update, and the last rollout may pass `steps`.
    falling = LRSchedulerFactoryLinear(1, steps + ROLLOUT, STEPS_AN_UPDATE)
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=2e-3).with_lr_scheduler_factory(falling),
        gamma=0.9,  # melds are paid at once, so a short horizon loses little and cuts the noise
        target_update_freq=100,
    )
    buffer = VectorReplayBuffer(50_000, GAMES)
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(dqn, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=ROLLOUT,
            update_step_num_gradient_steps_per_sample=1 / STEPS_AN_UPDATE,
            batch_size=256,
            show_progress=False,
            verbose=False,
        )
    )
    return rummy_env.as_agent(network.model, encoding="menu")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--deals", type=int, help="against each opponent")
    args = parser.parse_args()
    agent = train(args.seed, args.steps)
    print(rummy_training.score(agent, deals=args.deals, inputs="menu", budget=args.steps))
