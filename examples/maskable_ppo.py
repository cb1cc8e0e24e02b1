"""Train sb3-contrib's MaskablePPO in your own script, and then measure it."""

import argparse

from sb3_contrib import MaskablePPO

import rummy_env
import rummy_training

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=500_000)
parser.add_argument("--deals", type=int, default=1000)
args = parser.parse_args()

env = rummy_env.sb3_vec_env(num_envs=128, opponent="random", dense=True)
model = MaskablePPO(
    "MlpPolicy",
    env,
    n_steps=32,
    batch_size=256,
    n_epochs=1,
    learning_rate=1e-3,
    gae_lambda=0.7,
    seed=0,
)
model.learn(args.steps)
model.save("maskable_ppo.zip")

# The same as `rummy eval sb3:maskable_ppo.zip --against random`.
result = rummy_training.evaluate("sb3:maskable_ppo.zip", against="random", deals=args.deals)[0]
low, high = result.margin_ci
print(f"{result.margin:+.1f} points a round against random ({low:+.1f} to {high:+.1f})")
