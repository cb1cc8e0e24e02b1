"""Self-play PPO in one file, directly on Batch, in the manner of CleanRL.

It is written to be read and changed; `rummy train` learns far faster.
"""

import argparse

import numpy as np
import torch
from torch import nn

import rummy_env
from rummy_env import Batch, Rules


class Policy(nn.Module):
    def __init__(self, spec, width=128):
        super().__init__()
        self.scale = torch.tensor(np.minimum(1, 4 / spec.bounds()[1]), dtype=torch.float32)
        self.body = nn.Sequential(
            nn.Linear(spec.observation_size, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        self.logits = nn.Linear(width, spec.num_actions)
        self.value = nn.Linear(width, 1)

    def forward(self, observations, masks):
        hidden = self.body(observations * self.scale)
        logits = self.logits(hidden).masked_fill(~masks, -1e8)
        choice = torch.distributions.Categorical(logits=logits, validate_args=False)
        return choice, self.value(hidden).squeeze(1)


@torch.no_grad()
def collect(batch, policy, steps):
    """Play `steps` moves in every game. Values and rewards are all from seat 0's side."""
    rows = []
    for step in range(steps + 1):
        # torch.tensor copies. The batch reuses its arrays, so a view would change under us.
        observations, masks = torch.tensor(batch.observations), torch.tensor(batch.masks)
        side = torch.tensor(1.0 - 2 * batch.to_play, dtype=torch.float32)
        choice, value = policy(observations, masks)
        if step == steps:
            return [torch.stack(column) for column in zip(*rows, strict=True)], side * value
        actions = choice.sample()
        rewards, done = batch.step(actions.numpy())
        outcome = torch.tensor(rewards[:, 0]), torch.tensor(done)
        rows.append(
            (observations, masks, actions, choice.log_prob(actions), side, side * value, *outcome)
        )


def advantages_for_seat_0(values, rewards, done, next_value, lam=0.9):
    """With two players the margin is zero-sum, so seat 1's advantage is minus this one."""
    advantages, running = torch.zeros_like(values), 0
    for t in reversed(range(len(values))):
        running = rewards[t] - values[t] + ~done[t] * (next_value + lam * running)
        advantages[t], next_value = running, values[t]
    return advantages


def update(policy, optimiser, columns):
    columns = [column.flatten(0, 1) for column in columns]
    for rows in torch.randperm(len(columns[0])).split(512):
        observations, masks, actions, before, advantages, returns = (c[rows] for c in columns)
        choice, value = policy(observations, masks)
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        ratio = (choice.log_prob(actions) - before).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
        loss = (0.5 * (value - returns) ** 2 - gain - 0.02 * choice.entropy()).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(policy.parameters(), 0.5)
        optimiser.step()


@torch.no_grad()
def margin_against_random(policy, games=512):
    batch = Batch(Rules(), games, seed=12345, autoreset=False)
    seats = np.arange(games) % 2
    while not batch.is_over.all():
        choice, _ = policy(torch.tensor(batch.observations), torch.tensor(batch.masks))
        actions = np.where(batch.to_play == seats, choice.sample().numpy(), batch.sample_actions())
        batch.step(actions, where=~batch.is_over)
    return np.mean((batch.scores[:, 0] - batch.scores[:, 1]) * (1 - 2 * seats))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=100)
    parser.add_argument("--games", type=int, default=256)
    args = parser.parse_args()

    torch.manual_seed(0)
    batch = Batch(Rules(), args.games, seed=0, dense=True, skip_forced=True)
    policy = Policy(rummy_env.spec(batch.rules))
    optimiser = torch.optim.Adam(policy.parameters(), lr=2e-3)
    for number in range(1, args.updates + 1):
        (*seen, side, values, rewards, done), next_value = collect(batch, policy, steps=32)
        advantages = advantages_for_seat_0(values, rewards, done, next_value)
        update(policy, optimiser, [*seen, side * advantages, side * (advantages + values)])
        if number % 20 == 0 or number == args.updates:
            margin = margin_against_random(policy, args.games)
            print(f"update {number}: {margin:+.1f} points a round against random")


if __name__ == "__main__":
    main()
