"""Which fields of the observation an agent's moves depend on.

    python scripts/field_use.py champion

Each field in turn is taken from another game, in positions from the agent's own play.
"""

import argparse

import numpy as np

from rummy_env import Batch, Rules, spec
from rummy_training import load_agent

POSITIONS = 4096
# The legal moves are spelt in these, so another game's would describe no position at all.
TIED_TO_THE_MASK = ("hand", "pile", "pile_size")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agent", help="a batched agent that does not sample")
    rules = Rules()
    agent = load_agent(parser.parse_args().agent, rules)
    batch = Batch(rules, POSITIONS, seed=500, skip_forced=True)
    for _ in range(150):
        batch.step(agent.act_batch(batch.observations, batch.masks))
    usual = agent.act_batch(batch.observations, batch.masks)
    for name, field in spec(rules).observation.items():
        if name not in TIED_TO_THE_MASK:
            swapped = batch.observations.copy()
            swapped[:, field.slice] = np.roll(swapped[:, field.slice], 1, axis=0)
            print(f"{name:20} {(agent.act_batch(swapped, batch.masks) != usual).mean():6.1%}")


if __name__ == "__main__":
    main()
