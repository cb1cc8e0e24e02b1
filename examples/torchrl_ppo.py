"""PPO in TorchRL, with its stock MLP and no mask. Needs `pip install torchrl`."""

import argparse

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torch.distributions import Categorical
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import rummy_env
import rummy_training

STEPS = 500_000
GAMES, ROLLOUT = 128, 32


def train(seed=0, steps=STEPS):
    torch.manual_seed(seed)
    # Given a vector environment, TorchRL steps all its games in one call.
    games = gymnasium.make_vec("rummy_env/RummyPool-v0", GAMES, autoreset_mode="SameStep")
    env = GymWrapper(games, categorical_action_encoding=True)
    env.set_seed(seed * GAMES)

    spec = rummy_env.spec(encoding="menu")
    network = MLP(spec.observation_size, spec.num_actions, num_cells=[64, 64])
    actor = ProbabilisticActor(
        TensorDictModule(network, ["observation"], ["logits"]),
        in_keys=["logits"],
        distribution_class=Categorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(spec.observation_size, 1, num_cells=[64, 64]), ["observation"])
    advantage = GAE(gamma=0.99, lmbda=0.8, value_network=critic, average_gae=True)
    objective = ClipPPOLoss(actor, critic)
    optimiser = torch.optim.Adam(objective.parameters(), lr=3e-3)

    updates = -(-steps // (GAMES * ROLLOUT))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, updates)
    collector = Collector(
        env,
        actor,
        frames_per_batch=GAMES * ROLLOUT,
        total_frames=updates * GAMES * ROLLOUT,
        auto_register_policy_transforms=False,
    )
    for rollout in collector:
        with torch.no_grad():
            frames = advantage(rollout).reshape(-1)
        for _ in range(3):
            for rows in torch.randperm(len(frames)).split(512):
                losses = objective(frames[rows])
                optimiser.zero_grad()
                sum(
                    losses[f"loss_{part}"] for part in ("objective", "critic", "entropy")
                ).backward()
                torch.nn.utils.clip_grad_norm_(objective.parameters(), 0.5)
                optimiser.step()
        schedule.step()
    collector.shutdown()
    return rummy_env.as_agent(network, encoding="menu")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--deals", type=int, help="against each opponent")
    args = parser.parse_args()
    agent = train(args.seed, args.steps)
    print(rummy_training.score(agent, deals=args.deals, inputs="menu", budget=args.steps))
