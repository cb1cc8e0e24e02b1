"""Masked PPO in RLlib, from one seat. Needs `pip install "ray[rllib]"`.

The wrapper and the masking module are tested. `main`, which starts Ray, has never been run.
"""

import gymnasium
import numpy as np
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule


class MaskedRummy(gymnasium.ObservationWrapper):
    """RLlib's masking module wants `observations` and `action_mask`, both as float32."""

    def __init__(self, config=None):
        # The prefix imports the package, and so registers the name, in each of Ray's workers.
        super().__init__(gymnasium.make("rummy_env:rummy_env/Rummy-v0", **(config or {})))
        self.scale = self.env.observation_space.high.astype(np.float32)
        self.observation_space = gymnasium.spaces.Dict(
            observations=gymnasium.spaces.Box(-1, 1, self.scale.shape),
            action_mask=gymnasium.spaces.Box(0, 1, (self.env.action_space.n,)),
        )

    def observation(self, observation):
        mask = self.unwrapped.action_masks().astype(np.float32)
        return {"observations": observation / self.scale, "action_mask": mask}


def ppo_config():
    return (
        PPOConfig()
        .environment(MaskedRummy, env_config={"opponent": "greedy"})
        .training(gamma=1.0)
        .rl_module(rl_module_spec=RLModuleSpec(module_class=ActionMaskingTorchRLModule))
    )


def main():
    algorithm = ppo_config().build_algo()
    for _ in range(3):
        print(algorithm.train()["env_runners"]["episode_return_mean"])


if __name__ == "__main__":
    main()
