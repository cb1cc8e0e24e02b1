"""Tune the weights of `expert` with an evolution strategy, from a card player's first guesses.

    python scripts/tune_expert.py weights.json

Each step tries mirrored pairs of nudged weights on the same deals, against `greedy` and against
the current weights. Tuning deals have seeds from 2**62 up, which no reported figure uses. The
shipped `expert-v1.json` is frozen: better weights would be a new version.
"""

import time
from pathlib import Path

import cyclopts
import numba
import numpy as np

from rummy_env import Rules
from rummy_env.agents.scripts.expert.ratings import expert_move
from rummy_env.agents.scripts.expert.weights import WEIGHTS, from_table, to_json
from rummy_env.agents.scripts.greedy import greedy_move
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.deal import start
from rummy_env.engine.legal import WORDS, count_legal, find_legal, nth_legal, write_mask
from rummy_env.engine.play import play
from rummy_env.engine.state import NO_DECKS, OVER, RESULT, mover, new_states
from rummy_env.observation.planes_v0.layout import observation_size
from rummy_env.observation.planes_v0.write import observe

FIRST_SEED = 2**62
# Players, whether the others are `greedy`, and deals for each trial; each deal from every seat.
TABLES = ((2, True, 32), (2, False, 32), (4, False, 4))
STATES = {players: new_states(Rules(players=players)) for players, _, _ in TABLES}
PAIRS = 24

# Each weight's first guess, and the size of a nudge.
GUESSES = {
    "horizon": ([0.5, 0.6, 0.6, 0.7, 0.8, 0.9, 1.0, 1.0], 0.15),
    "deadwood": ([0.6, 0.4, 0.4, 0.3, 0.2, 0.1, 0.0, 0.0], 0.12),
    "joker": ([5, 10, 10, 15, 20, 25, 28, 28], 4),
    "urgency": ([0.5, 0.3, 0.3, 0.2, 0.1, 0.05, 0.02, 0.02], 0.06),
    "threat": ([0.7, 0.8, 0.9, 1, 1, 1, 1, 1], 0.2),
    "draw": ([4] * 8, 1.5),
    "size": ([2, 2, 5, 7, 9, 11, 13, 15, 17], 2),
    "size_late": ([0] * 9, 4),
    "size_outs": ([0.5] * 9, 0.5),
    "outs": (0.3, 0.06),
    "held_outs": (0.1, 0.06),
    "pile_outs": (0.15, 0.05),
    "deep_outs": (0.1, 0.05),
    "near": (0.01, 0.01),
    "bridge": (0.2, 0.1),
    "reach": (6, 2),
    "reach_depth": (0.5, 0.4),
    "joker_reach": (0.3, 0.3),
    "joker_near": (0.05, 0.08),
    "breadth": (0.0, 0.04),
    "crowd": (0.1, 0.1),
    "gift": (5, 2),
    "gift_points": (0.7, 0.2),
    "gift_depth": (1, 0.5),
    "single": (2, 0.5),
    "single_depth": (0.5, 0.4),
    "pair": (10, 5),
    "pair_points": (2, 0.8),
    "pair_set": (1, 0.3),
    "shunned": (1, 1),
    "sought": (1, 1.5),
    "pile_points": (0.05, 0.08),
    "crowd_threat": (0.5, 0.2),
    "meld_now": (1, 1.5),
    "layoff_now": (1, 1),
    "opens_unseen": (0.5, 0.4),
    "opens_seen": (0.5, 0.25),
    "draw_fit": (0.2, 0.25),
    "out": (10, 4),
    "out_caught": (5, 1.5),
    "stay": (1, 0.5),
}


@numba.njit
def _play_round(game, seat, mine, theirs, greedy, legal, observation, mask, ratings, result):
    while game.phase != OVER:
        find_legal(game, legal)
        action = nth_legal(legal, 0)
        if count_legal(legal) > 1:
            write_mask(legal, mask, -1)
            observe(game, mover(game), observation)
            if game.to_play != seat and greedy:
                action = greedy_move(observation, mask, game.house)
            else:
                weights = mine if game.to_play == seat else theirs
                action = expert_move(
                    observation, mask, weights, ratings, np.bool_(False), game.house
                )
        play(game, action, result)
    total = game.totals[seat]
    return total - (game.totals.sum() - total) / (game.players - 1)


@numba.njit
def _margin(state, mine, theirs, greedy, seed, deals, width, decks, result):
    game, total = state[0], 0.0
    legal, ratings = np.zeros(WORDS, np.int64), np.zeros(ACTIONS)
    observation, mask = np.zeros(width, np.int8), np.zeros(ACTIONS, np.int8)
    for deal in range(deals):
        for seat in range(game.players):
            start(game, seed + deal, decks)
            total += _play_round(
                game, seat, mine[0], theirs[0], greedy, legal, observation, mask, ratings, result[0]
            )
    return total / (deals * game.players)


def margins(mine: np.ndarray, theirs: np.ndarray, seed: int) -> np.ndarray:
    """Points a round at each of TABLES."""
    both, result = (mine.view(WEIGHTS), theirs.view(WEIGHTS)), np.zeros(1, RESULT)
    return np.array(
        [
            _margin(STATES[n], *both, greedy, seed, deals, observation_size(n), NO_DECKS, result)
            for n, greedy, deals in TABLES
        ]
    )


def smooth_noise(random: np.random.Generator) -> np.ndarray:
    """Unit noise for every weight. Neighbours in a table move together, and so share evidence."""
    table = {}
    for name, (guess, _) in GUESSES.items():
        if isinstance(guess, list):
            noise = random.standard_normal(len(guess) + 2)
            table[name] = np.convolve(noise, [1, 2, 1], "valid") / 6**0.5
        else:
            table[name] = random.standard_normal()
    return from_table(table).view(np.float64)


def tune(out: Path, *, steps: int = 640, seed: int = 0) -> None:
    """Write tuned weights to OUT."""
    weights = from_table({name: guess for name, (guess, _) in GUESSES.items()}).view(np.float64)
    nudge = from_table({name: size for name, (_, size) in GUESSES.items()}).view(np.float64)
    games = np.array([players * deals for players, _, deals in TABLES])
    random = np.random.default_rng(seed)
    seen = []
    for step in range(steps):
        slope = np.zeros_like(weights)
        for _ in range(PAIRS):
            noise = smooth_noise(random)
            deals = FIRST_SEED + int(random.integers(2**61))
            up, down = (margins(weights + s * nudge * noise, weights, deals) for s in (1, -1))
            slope += noise * np.average(up - down, weights=games) / (2 * PAIRS)
            seen.append((up + down) / 2)
        weights += 0.2 * (1 - step / steps) * nudge * slope
        if step % 20 == 19:
            trials = np.round(np.mean(seen[-20 * PAIRS :], axis=0), 1)
            print(f"step {step + 1}, {time.process_time():.0f} s: nudged weights score {trials}")
    out.write_text(to_json(weights.view(WEIGHTS)))


if __name__ == "__main__":
    cyclopts.run(tune)
