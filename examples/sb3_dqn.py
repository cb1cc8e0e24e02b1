"""Stable-Baselines3's DQN with its stock network and no mask, on many games at once."""

import argparse

from stable_baselines3 import DQN

import rummy_env
import rummy_training

STEPS = 1_000_000
GAMES = 128


def train(seed=0, steps=STEPS):
    env = rummy_env.sb3_vec_env(GAMES, opponent="training-v1", encoding="menu", dense=True)
    model = DQN(
        "MlpPolicy",
        env,
        learning_rate=lambda remaining: 2e-3 * remaining,
        buffer_size=500_000,
        batch_size=256,
        gamma=0.97,
        train_freq=1,
        target_update_interval=10_000,
        seed=seed,
    )
    env.seed(seed * GAMES)  # SB3 gives game i the seed + i, so nearby seeds would share deals
    return model.learn(steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--deals", type=int, help="against each opponent")
    args = parser.parse_args()
    model = train(args.seed, args.steps)
    print(rummy_training.score(model, deals=args.deals, inputs="menu", budget=args.steps))
