"""sb3-contrib's RecurrentPPO on series of ten rounds, scored on the task `adapt`.

Its LSTM keeps its state through a series, so it can learn whom it faces.
"""

import argparse

from sb3_contrib import RecurrentPPO

import rummy_env
import rummy_training

STEPS = 1_000_000


def train(seed=0, steps=STEPS):
    # These keywords make RummyAdapt-v0.
    env = rummy_env.sb3_vec_env(256, opponent="habits-v1", rounds=10, encoding="menu", dense=True)
    model = RecurrentPPO(
        "MlpLstmPolicy",
        env,
        learning_rate=lambda remaining: 3e-3 * max(remaining, 0),
        n_steps=16,
        batch_size=512,
        n_epochs=1,
        gamma=0.99,
        gae_lambda=0.8,
        policy_kwargs={"lstm_hidden_size": 64, "net_arch": [64]},
        seed=seed,
    )
    return model.learn(steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--deals", type=int, help="series against each opponent")
    args = parser.parse_args()
    model = train(args.seed, args.steps)
    card = rummy_training.score(model, "adapt", deals=args.deals, budget=args.steps)
    print(card, [round(margin, 1) for margin in card.by_round], sep="\n")
