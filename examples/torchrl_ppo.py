"""A few updates of masked PPO in TorchRL, from one seat. Needs `pip install torchrl`."""

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import rummy_env


class WithMask(gymnasium.ObservationWrapper):
    """Puts the mask beside the observation, and makes that small floats."""

    def __init__(self, env):
        super().__init__(env)
        self.scale = env.observation_space.high.astype("float32")
        self.observation_space = gymnasium.spaces.Dict(
            observation=gymnasium.spaces.Box(-1, 1, self.scale.shape),
            mask=gymnasium.spaces.Box(0, 1, (env.action_space.n,), bool),
        )

    def observation(self, observation):
        return {"observation": observation / self.scale, "mask": self.unwrapped.action_masks()}


def network(outputs):
    inputs = rummy_env.spec().observation_size
    return nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, outputs))


torch.manual_seed(0)
one_seat = gymnasium.make("rummy_env/Rummy-v0", opponent="greedy", on_illegal="raise")
env = GymWrapper(WithMask(one_seat), categorical_action_encoding=True)
env.set_seed(0)

actor = ProbabilisticActor(
    TensorDictModule(network(rummy_env.spec().num_actions), ["observation"], ["logits"]),
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(network(1), in_keys=["observation"])
advantage = GAE(gamma=1.0, lmbda=0.9, value_network=critic)
objective = ClipPPOLoss(actor, critic)
optimiser = torch.optim.Adam(objective.parameters(), lr=1e-3)

collector = Collector(env, actor, frames_per_batch=256, total_frames=768)
for update, frames in enumerate(collector, 1):
    with torch.no_grad():
        advantage(frames)
    losses = objective(frames)
    loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    print(f"update {update}: loss {loss.item():.3f}, {frames['next', 'done'].sum()} rounds ended")
collector.shutdown()
