"""PPO in RLlib, with its stock module and no mask. Needs `pip install "ray[rllib]"`.

The runner and the learner are built by hand in this process, so Ray is never started.
`ppo_config().build_algo()`, which would start it, has not been run.
"""

import argparse

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import DEFAULT_MODULE_ID, Columns
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

import rummy_env
import rummy_training

STEPS = 200_000
GAMES = 64


def ppo_config(seed=0, steps=STEPS):
    return (
        PPOConfig()
        # The prefix imports the package, and so registers the name, in any process.
        .environment("rummy_env:rummy_env/RummyPool-v0")
        .env_runners(num_env_runners=0, num_envs_per_env_runner=GAMES)
        .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[64, 64], vf_share_layers=False))
        .training(
            lr=[[0, 3e-3], [steps, 0.0]],
            lambda_=0.8,
            train_batch_size_per_learner=4096,
            minibatch_size=512,
            num_epochs=4,
            use_kl_loss=False,
            clip_param=0.2,
            grad_clip=0.5,
        )
        # Game i gets the seed + i, so nearby seeds would share their deals.
        .debugging(seed=seed * GAMES)
    )


def train(seed=0, steps=STEPS):
    config = ppo_config(seed, steps)
    runner = SingleAgentEnvRunner(config=config)
    learner = config.build_learner(spaces=runner.get_spaces())
    module = learner.module[DEFAULT_MODULE_ID]
    for step in range(0, steps, config.total_train_batch_size):
        runner.module.set_state(module.get_state(inference_only=True))
        learner.update(
            episodes=runner.sample(num_timesteps=config.total_train_batch_size),
            timesteps={"num_env_steps_sampled_lifetime": step},
            num_epochs=config.num_epochs,
            minibatch_size=config.minibatch_size,
            shuffle_batch_per_epoch=True,
        )
        runner.get_metrics()  # frees the finished episodes
    runner.stop()

    def logits(observations):
        outputs = module.forward_inference({Columns.OBS: torch.as_tensor(observations)})
        return outputs[Columns.ACTION_DIST_INPUTS].detach().numpy()

    return rummy_env.as_agent(logits, encoding="menu")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--deals", type=int, help="against each opponent")
    args = parser.parse_args()
    agent = train(args.seed, args.steps)
    print(rummy_training.score(agent, deals=args.deals, inputs="menu", budget=args.steps))
