"""PPO in one file, in the manner of CleanRL: a Gymnasium vector environment and no mask."""

import argparse

import gymnasium
import torch
from torch import nn
from torch.distributions import Categorical

import rummy_env
import rummy_training

STEPS = 1_000_000
GAMES, ROLLOUT = 256, 32
EPOCHS, MINIBATCH = 3, 512
LEARNING_RATE, GAMMA, GAE_LAMBDA, CLIP, ENTROPY = 3e-3, 0.99, 0.8, 0.2, 0.01


def mlp(inputs, outputs, last_gain):
    layers = [nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()]
    layers.append(nn.Linear(64, outputs))
    for layer, gain in zip(layers[::2], [2**0.5, 2**0.5, last_gain], strict=True):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(*layers)


class PPO(nn.Module):
    def __init__(self):
        super().__init__()
        spec = rummy_env.spec(encoding="menu")
        self.actor = mlp(spec.observation_size, spec.num_actions, last_gain=0.01)
        self.critic = mlp(spec.observation_size, 1, last_gain=1.0)
        self.optimiser = torch.optim.Adam(self.parameters(), eps=1e-5, fused=True)

    def forward(self, observations):
        policy = Categorical(logits=self.actor(observations), validate_args=False)
        return policy, self.critic(observations).squeeze(-1)

    @torch.no_grad()
    def sample(self, observations):
        """Actions, their log-probabilities, and values."""
        policy, values = self(observations)
        actions = policy.sample()
        return actions, policy.log_prob(actions), values

    def update(self, observations, actions, log_probs, advantages, returns, progress):
        """Learn from one rollout. The learning rate falls as `progress` goes from 0 to 1."""
        self.optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - progress)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(actions)).split(MINIBATCH):
                policy, values = self(observations[rows])
                ratio = (policy.log_prob(actions[rows]) - log_probs[rows]).exp()
                clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
                policy_loss = -torch.min(ratio * advantages[rows], clipped * advantages[rows])
                value_loss = 0.5 * (values - returns[rows]) ** 2
                self.optimiser.zero_grad()
                (policy_loss + value_loss - ENTROPY * policy.entropy()).mean().backward()
                nn.utils.clip_grad_norm_(self.parameters(), 0.5)
                self.optimiser.step()


def gae(values, rewards, dones, next_value):
    """Generalised advantage estimates. Time is the first axis."""
    advantages, running = torch.zeros_like(values), 0
    for t in reversed(range(len(values))):
        running = rewards[t] - values[t] + ~dones[t] * GAMMA * (next_value + GAE_LAMBDA * running)
        advantages[t], next_value = running, values[t]
    return advantages


def train(seed=0, steps=STEPS):
    torch.manual_seed(seed)
    ppo = PPO()
    # SameStep, because Gymnasium's default spends a step on each reset, which GAE would count.
    envs = gymnasium.make_vec("rummy_env/RummyPool-v0", num_envs=GAMES, autoreset_mode="SameStep")
    seen = torch.tensor(envs.reset(seed=seed * GAMES)[0])
    for step in range(0, steps, GAMES * ROLLOUT):
        rollout = []
        for _ in range(ROLLOUT):
            action, log_prob, value = ppo.sample(seen)
            after, reward, done, _, _ = envs.step(action.numpy())
            outcome = torch.tensor(reward, dtype=torch.float32), torch.tensor(done)
            rollout.append((seen, action, log_prob, value, *outcome))
            seen = torch.tensor(after)
        *decisions, values, rewards, dones = map(torch.stack, zip(*rollout, strict=True))
        advantages = gae(values, rewards, dones, next_value=ppo.sample(seen)[2])
        columns = *decisions, advantages, advantages + values
        ppo.update(*(column.flatten(0, 1) for column in columns), progress=step / steps)
    return rummy_env.as_agent(ppo.actor, encoding="menu")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--deals", type=int, help="against each opponent")
    args = parser.parse_args()
    agent = train(args.seed, args.steps)
    print(rummy_training.score(agent, deals=args.deals, inputs="menu", budget=args.steps))
