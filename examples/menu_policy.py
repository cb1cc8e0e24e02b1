"""Stable-Baselines3's plain PPO with MenuPolicy, whose weights all slots of the full menu share."""

import argparse
import time

import torch
from stable_baselines3 import PPO

import rummy_env
import rummy_training
from rummy_training.sb3 import MenuPolicy

GAMES, ROLLOUT = 256, 12


def train(seed=0, minutes=3.0):
    torch.distributions.Distribution.set_default_validate_args(False)  # the checks are slow
    env = rummy_env.sb3_vec_env(GAMES, opponent="training-v1", encoding="full_menu", dense=True)
    model = PPO(
        MenuPolicy,
        env,
        n_steps=ROLLOUT,
        batch_size=768,
        n_epochs=1,
        gamma=1.0,
        gae_lambda=0.75,
        vf_coef=2.0,
        max_grad_norm=1.0,
        seed=seed,
    )
    env.seed(seed << 24)  # SB3 gives game i the seed + i, so nearby seeds would share their deals
    started = time.monotonic()
    while (left := 1 - (time.monotonic() - started) / (60 * minutes)) > 0:
        # The learning rate and the entropy bonus fall as the time runs out.
        model.lr_schedule, model.ent_coef = lambda _, left=left: 3e-3 * left, 0.01 + 0.05 * left
        model.learn(GAMES * ROLLOUT, reset_num_timesteps=False)
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--minutes", type=float, default=3.0)
    parser.add_argument("--deals", type=int, help="against each opponent")
    args = parser.parse_args()
    model = train(args.seed, args.minutes)
    budget = model.num_timesteps
    print(rummy_training.score(model, deals=args.deals, inputs="full_menu", budget=budget))
