"""Self-play for two players directly on `Batch`, with the PPO of cleanrl_ppo.py.

The margin is zero-sum, so one trajectory serves both seats: values and rewards are kept from
seat 0's side, and seat 1's advantage is minus seat 0's.
"""

import argparse

import torch
from cleanrl_ppo import PPO, gae

import rummy_env
import rummy_training
from rummy_env.encoding import NO_MOVE, find_encoding

STEPS = 1_000_000
GAMES, ROLLOUT = 256, 32


def train(seed=0, steps=STEPS):
    torch.manual_seed(seed)
    ppo = PPO()
    batch = rummy_env.Batch(num_games=GAMES, seed=seed, dense=True, skip_forced=True)
    menus = find_encoding("menu")(batch.rules, GAMES)

    def observe():
        seen = torch.from_numpy(menus.observations(batch.observations, batch.masks))
        return seen, torch.tensor(1 - 2 * batch.to_play)

    seen, side = observe()
    for step in range(0, steps, GAMES * ROLLOUT):
        rollout = []
        for _ in range(ROLLOUT):
            action, log_prob, value = ppo.sample(seen)
            moves = menus.decode(action.numpy())
            reward, done = batch.step(moves, where=moves != NO_MOVE)  # the rest turned a page
            outcome = torch.tensor(reward[:, 0]), torch.tensor(done)
            rollout.append((seen, action, log_prob, side, side * value, *outcome))
            seen, side = observe()
        *decisions, sides, values, rewards, dones = map(torch.stack, zip(*rollout, strict=True))
        advantages = gae(values, rewards, dones, next_value=side * ppo.sample(seen)[2])
        columns = *decisions, sides * advantages, sides * (advantages + values)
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
