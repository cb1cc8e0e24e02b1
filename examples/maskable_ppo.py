"""sb3-contrib's MaskablePPO. On a menu the mask hides the slots that repeat a move."""

import argparse

from sb3_contrib import MaskablePPO

import rummy_env
import rummy_training

STEPS = 500_000
GAMES = 128


def train(seed=0, steps=STEPS):
    env = rummy_env.sb3_vec_env(GAMES, opponent="training-v1", encoding="menu", dense=True)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        learning_rate=lambda remaining: 3e-3 * remaining,
        n_steps=32,
        batch_size=512,
        n_epochs=3,
        gae_lambda=0.8,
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
