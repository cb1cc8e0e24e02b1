"""Behaviour cloning: write a dataset of `expert`'s games, and fit a network to its choices."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

import rummy_env
import rummy_training

GAMES = 3000
EPOCHS, MINIBATCH = 6, 256


def read_choices(folder):
    """The decisions that had more than one legal move. NumPy is all that a shard needs."""
    columns = []
    for path in sorted(Path(folder).glob("shard-*.npz")):
        with np.load(path) as shard:
            unforced = shard["masks"].sum(axis=1) > 1
            columns.append([shard[name][unforced] for name in ("observations", "masks", "actions")])
    return [torch.from_numpy(np.concatenate(column)) for column in zip(*columns, strict=True)]


def train(seed=0, games=GAMES):
    with tempfile.TemporaryDirectory() as folder:
        rummy_training.write_dataset("expert", folder, games=games, encoding="menu", seed=seed)
        observations, masks, actions = read_choices(folder)

    torch.manual_seed(seed)
    network = nn.Sequential(
        nn.Linear(observations.shape[1], 128),
        nn.ReLU(),
        nn.Linear(128, 128),
        nn.ReLU(),
        nn.Linear(128, masks.shape[1]),
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, EPOCHS)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(actions)).split(MINIBATCH):
            logits = network(observations[rows]).masked_fill(~masks[rows], -torch.inf)
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, actions[rows].long()).backward()
            optimiser.step()
        schedule.step()
    return rummy_env.as_agent(network, encoding="menu")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--games", type=int, default=GAMES)
    parser.add_argument("--deals", type=int, help="against each opponent")
    args = parser.parse_args()
    agent = train(args.seed, args.games)
    print(rummy_training.score(agent, deals=args.deals, inputs="menu"))
