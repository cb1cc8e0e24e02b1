"""Stable-Baselines3's PPO with every default, and no mask."""

import argparse

from stable_baselines3 import PPO

import rummy_training

STEPS = 1_000_000


def train(seed=0, steps=STEPS):
    return PPO("MlpPolicy", "rummy_env:rummy_env/RummyPool-v0", seed=seed).learn(steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--deals", type=int, help="against each opponent")
    args = parser.parse_args()
    model = train(args.seed, args.steps)
    print(rummy_training.score(model, deals=args.deals, inputs="menu", budget=args.steps))
