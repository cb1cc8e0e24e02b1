"""A network of your own, with memory: train it by self-play, export it and score the file.

It reads the planes and the latest events, and a GRU carries what each seat has seen from one of
its moves to the next. `rummy_training.advantages` does the bookkeeping by seat, for any table.
"""

import argparse

import numpy as np
import torch
from torch import nn

import rummy_env
import rummy_training

STEPS = 2_000_000
GAMES, ROLLOUT, PARTS, EVENTS, WIDTH = 512, 32, 8, 4, 128


class Recurrent(nn.Module):
    """An action's logit is its own plus its kind's, so that what is learned is shared."""

    encoding, reads_events = "planes", EVENTS  # as `export` and `score` need to know

    def __init__(self, rules):
        super().__init__()
        spec = rummy_env.spec(rules)
        high = torch.tensor(spec.bounds()[1], dtype=torch.float32)
        self.scale = nn.Buffer((4 / high).clamp(max=1))
        self.planes = nn.Linear(spec.observation_size, WIDTH)
        # An event is its kind, its seat, three cards and a depth; each column is -1 or more.
        self.events, self.offsets = nn.Embedding(6 * 128, 8), nn.Buffer(torch.arange(6) * 128 + 1)
        self.memory = nn.GRUCell(WIDTH + 8 * EVENTS, WIDTH)
        self.kinds = nn.Buffer(torch.tensor(spec.action_kinds, dtype=torch.long))
        self.of_kind, self.value = nn.Linear(WIDTH, len(spec.kinds)), nn.Linear(WIDTH, 1)
        self.of_action = nn.Linear(WIDTH, spec.num_actions)
        nn.init.zeros_(self.of_action.weight)

    def forward(self, observations, masks, history, state=None):
        """Logits, the mover's value, and last the next state."""
        planes = self.planes(observations * self.scale).relu()
        events = self.events(history.long() + self.offsets).sum(2).flatten(1) / 4
        state = self.memory(torch.cat([planes, events], 1), state)
        context = planes + state
        logits = self.of_action(context) + self.of_kind(context)[:, self.kinds]
        return logits.masked_fill(~masks, -1e8), self.value(context)[:, 0], state


@torch.no_grad()
def play(network, batch, states):
    """A rollout, as columns of (steps, games). `states` has a memory for each seat of each game."""
    steps, games = [], torch.arange(GAMES)
    for _ in range(ROLLOUT):
        seen = [torch.tensor(each) for each in (batch.observations, batch.masks, batch.history())]
        movers = torch.tensor(batch.to_play)
        before = states[games, movers]
        logits, values, states[games, movers] = network(*seen, before)
        policy = torch.distributions.Categorical(logits=logits, validate_args=False)
        drawn = torch.rand(GAMES, 1) * 0.9999 + 1e-6  # many times faster than `policy.sample`
        actions = torch.searchsorted(policy.probs.cumsum(1), drawn)[:, 0]
        rewards, done = map(torch.tensor, batch.step(actions.numpy()))
        states[done] = 0
        steps.append(
            (*seen, before, actions, policy.log_prob(actions), rewards, values, movers, done)
        )
    return [torch.stack(column) for column in zip(*steps, strict=True)]


def loss_on(
    network, observations, masks, history, states, actions, old, advantages, returns, valid
):
    """PPO's loss. Each move starts from its stored state, so gradients reach back one step."""
    logits, values, _ = network(*(each[valid] for each in (observations, masks, history, states)))
    policy = torch.distributions.Categorical(logits=logits, validate_args=False)
    ratio, gain = (policy.log_prob(actions[valid]) - old[valid]).exp(), advantages[valid]
    gain = (gain - gain.mean()) / gain.std()
    surrogate = torch.minimum(ratio * gain, ratio.clamp(0.8, 1.2) * gain)
    return ((values - returns[valid]).square() - surrogate - 0.01 * policy.entropy()).mean()


def train(seed=0, steps=STEPS, players=2):
    torch.manual_seed(seed)
    rules = rummy_env.Rules(players=players)
    batch = rummy_env.Batch(rules, GAMES, seed, dense=True, skip_forced=True, history=EVENTS)
    network, states = Recurrent(rules), torch.zeros(GAMES, players, WIDTH)
    optimiser = torch.optim.Adam(network.parameters())
    for step in range(0, steps, GAMES * ROLLOUT):
        optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / steps)
        *moves, rewards, values, movers, ends = play(network, batch, states)
        targets = map(torch.tensor, rummy_training.advantages(rewards, values, movers, ends, 0.8))
        columns = *moves, *targets
        for part in np.split(np.arange(GAMES), PARTS):
            optimiser.zero_grad()
            loss_on(network, *(column[:, part] for column in columns)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimiser.step()
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--deals", type=int, help="against each opponent")
    parser.add_argument("--out", default="recurrent.onnx")
    args = parser.parse_args()
    file = rummy_training.export(train(args.seed, args.steps), args.out)
    print(rummy_training.score(file, deals=args.deals, inputs="planes", budget=args.steps))
