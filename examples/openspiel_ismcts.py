"""OpenSpiel's Information Set MCTS, unmodified, measured against our scripted agents.

Needs the `openspiel` extra.
"""

import argparse

import numpy as np
from open_spiel.python.algorithms import ismcts, mcts

from rummy_env.openspiel import OpenSpielAgent, load_game
from rummy_training import evaluate


def make(rules, seed, simulations=40):
    """Also a factory for the command line: `rummy eval openspiel_ismcts:make`."""
    # Dense rewards pay points as they are melded, so a short rollout already says something.
    game = load_game(rules, dense=True)
    rng = np.random.RandomState(seed)
    rollouts = mcts.RandomRolloutEvaluator(random_state=rng, max_length=6)
    bot = ismcts.ISMCTSBot(game, rollouts, uct_c=0.2, max_simulations=simulations, random_state=rng)
    # Left alone, it would draw the hidden cards from an unseeded generator.
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.uniform))
    return OpenSpielAgent(game, bot, seed, name="is-mcts")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=40)
    parser.add_argument("--deals", type=int, default=12)
    parser.add_argument("--seed", type=int, default=900)
    parser.add_argument("--against", nargs="+", default=["random", "greedy"])
    options = parser.parse_args()
    agent = make("round", options.seed, options.simulations)
    for result in evaluate(agent, options.against, deals=options.deals, seed=options.seed):
        low, high = result.margin_ci
        print(f"against {result.opponent}: {result.margin:+.1f} ({low:+.1f} to {high:+.1f})")


if __name__ == "__main__":
    main()
