"""Collect `expert`'s games from the one-seat environment as a Minari dataset.

Needs `pip install "minari[create,hdf5]"`. The dataset stays on this machine, in ~/.minari or in
the folder that MINARI_DATASETS_PATH names.
"""

import argparse

import gymnasium
import minari
import numpy as np

import rummy_env
from rummy_env.encoding import find_encoding


def collect(name, episodes, seed=0):
    env = minari.DataCollector(
        gymnasium.make("rummy_env:rummy_env/RummyMenu-v0"), record_infos=True
    )
    seat = env.unwrapped
    expert = rummy_env.agents.scripted_agent("expert", seat.rules)
    # The expert names a move of the game. This copy of the menu finds the slot that makes it.
    menu = find_encoding("menu")(seat.rules)
    for episode in range(episodes):
        env.reset(seed=(seed << 32) + episode)  # so that no two seeds share a deal
        terminated = False
        while not terminated:
            view = seat.game.view(seat.seat)
            menu.observations(view.observation[None], view.action_mask[None])
            slots = menu.actions_for([view.action_id(expert.act(view))])
            menu.decode(slots)  # turns the page when the environment does
            _, _, terminated, _, _ = env.step(slots[0])
    dataset = env.create_dataset(
        name, algorithm_name="expert-v1", description="One round of Rummy against greedy-v1"
    )
    env.close()
    return dataset


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="rummy/expert-v0")
    parser.add_argument("--episodes", type=int, default=500)
    args = parser.parse_args()
    collect(args.name, args.episodes)

    dataset = minari.load_dataset(args.name)
    margin = 100 * np.mean([episode.rewards.sum() for episode in dataset])
    print(f"{dataset.total_episodes} episodes, {dataset.total_steps} steps, margin {margin:+.1f}")
