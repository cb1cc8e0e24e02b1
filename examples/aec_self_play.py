"""Self-play through PettingZoo's AEC loop, with the PPO of cleanrl_ppo.py.

Each seat keeps its own trajectory. What `env.last()` pays a seat is all that it earned since its
previous action, so it belongs to that action, whoever has moved in between.
"""

import argparse

import numpy as np
import torch
from cleanrl_ppo import PPO, gae
from torch.nn.utils.rnn import pad_sequence

import rummy_env
import rummy_training

STEPS = 500_000
GAMES = 128


def episode(env, trajectories):
    """One game. It yields each observation and is sent the action, so that games can be batched."""
    env.reset()
    seats = {agent: ([], [], []) for agent in env.agents}
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        observations, actions, rewards = seats[agent]
        if actions:
            rewards.append(reward)
        if terminated or truncated:
            env.step(None)
        else:
            observations.append(observation["observation"])
            actions.append((yield observations[-1]))
            env.step(actions[-1])
    trajectories += [trajectory for trajectory in seats.values() if trajectory[0]]


def collect(envs, ppo):
    """Play an episode in every environment, with one call of the network for each step of all."""
    trajectories = []
    games = [episode(env, trajectories) for env in envs]
    waiting = {game: next(game) for game in games}
    while waiting:
        actions, _, _ = ppo.sample(torch.from_numpy(np.stack(list(waiting.values()))))
        for game, action in zip(list(waiting), actions.tolist(), strict=True):
            try:
                waiting[game] = game.send(action)
            except StopIteration:
                del waiting[game]
    return trajectories


def train(seed=0, steps=STEPS):
    torch.manual_seed(seed)
    ppo = PPO()
    envs = [rummy_env.env(encoding="menu", dense=True) for _ in range(GAMES)]
    for number, env in enumerate(envs):
        env.reset(seed=seed * GAMES + number)
    step = 0
    while step < steps:
        trajectories = collect(envs, ppo)
        # A column for each trajectory, with zeros after its end.
        observations, actions, rewards = (
            pad_sequence([torch.from_numpy(np.array(each)) for each in part])
            for part in zip(*trajectories, strict=True)
        )
        lengths = torch.tensor([len(each[0]) for each in trajectories])
        left = lengths - torch.arange(len(actions))[:, None]
        with torch.no_grad():
            policy, values = ppo(observations)
        advantages = gae(values, rewards.float(), dones=left == 1, next_value=0)
        columns = observations, actions, policy.log_prob(actions), advantages, advantages + values
        ppo.update(*(column[left > 0] for column in columns), progress=step / steps)
        step += int(lengths.sum())
    return rummy_env.as_agent(ppo.actor, encoding="menu")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--deals", type=int, help="against each opponent")
    args = parser.parse_args()
    agent = train(args.seed, args.steps)
    print(rummy_training.score(agent, deals=args.deals, inputs="menu", budget=args.steps))
