"""Play a billion decisions over random rule options, checking invariants and memory.

At every step each mover must have a move, and each finished episode's rewards must agree with its
scores. Every 32nd step the games are inspected in full, and some of them through a menu. The first
part runs in a child process with Numba's bounds checking on. A failure names the seed that repeats
it with `--first`.
"""

import argparse
import math
import os
import random
import subprocess
import sys
import time

import numpy as np

import rummy_env
from rummy_env import Batch
from rummy_env.agents import scripted_agent
from rummy_env.cards import FACES, JOKER
from rummy_env.encoding import NO_MOVE, find_encoding
from rummy_env.engine.actions import DISCARD, KIND, TAKE
from rummy_env.random_rules import random_rules

INSPECT_EVERY = 32
MENU_GAMES = 100
MOST_GROWTH_MB = 16
# Taking much and melding little makes the huge hands that other play never reaches.
HOARDING = np.select([KIND == TAKE, KIND == DISCARD], [2, 1], 0)


def inspect(batch: Batch) -> None:
    rules, games = batch.rules, len(batch)
    spec, states = rummy_env.spec(rules), batch.states
    seen = batch.observations
    assert np.array_equal(seen, states[:, : seen.shape[1]]), "an observation is stale"
    least, most = spec.bounds(state=True)
    lows, highs = states.min(axis=0), states.max(axis=0)
    assert (least <= lows).all() and (highs <= most).all(), "an entry is out of its range"

    def read(name: str) -> np.ndarray:
        return states[:, spec.state[name].slice]

    hands = read("hands").reshape(games, rules.players, FACES)
    pile = (read("pile") > 0).astype(np.int8)
    places = read("stock") + (FACES + 1) * np.arange(games)[:, None]
    cards = np.bincount(places.ravel(), minlength=games * (FACES + 1)).reshape(games, -1)[:, 1:]
    cards += hands.sum(axis=1, dtype=np.int8) + read("table")
    cards += pile[:, :FACES] + pile[:, FACES : 2 * FACES]
    cards[:, JOKER] += pile[:, 2 * FACES :].sum(axis=1)
    deck = rules.packs * np.array([1] * JOKER + [rules.jokers])
    assert (cards == deck).all(), "cards are not conserved"
    assert (read("owed") <= hands[:, 0]).all(), "an owed card is not in the mover's hand"

    legal = batch.legal_actions
    rows, columns = (legal >= 0).nonzero()
    masked_in = batch.masks[rows, legal[rows, columns]].all()
    assert masked_in and np.count_nonzero(batch.masks) == len(rows), "a mask is stale"


def inspect_menus(batch: Batch, encoding: str, games: int) -> None:
    """Turn every page of the first games' menus: they must offer each legal move just once."""
    planes, masks = batch.observations[:games], batch.masks[:games]
    games, spec = len(planes), rummy_env.spec(batch.rules, encoding)
    encoder, (least, most) = find_encoding(encoding)(batch.rules, games), spec.bounds()
    offered, turning = np.zeros(masks.shape, np.int64), np.ones(games, np.bool_)
    while len(rows := turning.nonzero()[0]):
        seen = encoder.observations(planes[rows], masks[rows], rows)
        assert (least <= seen).all() and (seen <= most).all(), "a menu's input is out of its range"
        actions, distinct = encoder._actions[rows], encoder.masks(masks)[rows]
        assert (actions[:, :-1] != NO_MOVE).all(), "a slot is empty"
        assert (masks[rows[:, None], actions] | (actions == NO_MOVE)).all(), "a slot is illegal"
        np.add.at(offered, (rows[:, None], actions), distinct & (actions != NO_MOVE))
        turning &= encoder.decode(np.full(games, spec.num_actions - 1), turning) == NO_MOVE
    assert np.array_equal(offered, masks), "a menu's pages are not the legal moves"


def check_returns(returns: np.ndarray, scores: np.ndarray, reward: str, teams: bool) -> None:
    if teams:
        for by_seat in returns, scores:
            assert (by_seat[:, 2:] == by_seat[:, :-2]).all(), "partners are not paid alike"
        returns, scores = returns[:, :2], scores[:, :2]
    due = scores / 100
    if reward == "win":
        winners = scores == scores.max(axis=1, keepdims=True)
        due = winners / winners.sum(axis=1, keepdims=True)
    if reward != "score":
        due = due - (due.sum(axis=1, keepdims=True) - due) / (due.shape[1] - 1)
    assert np.abs(returns - due).max() < 1e-3, "rewards disagree with the scores"


def soak_one(seed: int, games: int, steps: int) -> int:
    """Play one rule set, and return how many episodes ended."""
    rng = random.Random(seed)
    rules, reward = random_rules(rng), rng.choice(["margin", "score", "win"])
    dense, record = reward != "win" and rng.random() < 0.5, rng.random() < 0.1
    style = rng.choices(["random", "greedy", "hoarding"], [6, 1, 1])[0]
    options = {"reward": reward, "dense": dense, "skip_forced": rng.random() < 0.25}
    batch = Batch(rules, games, seed, record=record, history=rng.choice([0, 0, 5]), **options)
    greedy = scripted_agent("greedy", rules, seed)
    returns, episodes = np.zeros((games, rules.players)), 0
    for step in range(steps):
        actions = batch.sample_actions()
        assert actions.min() >= 0, "a mover has no move"
        if style == "greedy":
            actions = greedy.act_batch(batch.observations, batch.masks)
        elif style == "hoarding":
            for others in batch.sample_actions(), batch.sample_actions():
                actions = np.where(HOARDING[others] > HOARDING[actions], others, actions)
        rewards, done = batch.step(actions)
        returns += rewards
        if len(ended := done.nonzero()[0]):
            check_returns(returns[ended], batch.final_scores[ended], reward, rules.teams)
            returns[ended] = 0
            episodes += len(ended)
        if step % INSPECT_EVERY == INSPECT_EVERY - 1:
            inspect(batch)
            inspect_menus(batch, ("menu", "full_menu")[step // INSPECT_EVERY % 2], MENU_GAMES)
    for index in range(4 * record):
        game = batch.game(index)
        replayed = game.view(game.to_play).observation
        assert np.array_equal(replayed, batch.observations[index]), "a log replays differently"
    return episodes


def peak_megabytes() -> float:
    if sys.platform == "win32":  # which has no `resource`, so growth goes unchecked
        return math.nan
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def soak(seeds: range, games: int, steps: int) -> None:
    start, episodes, early = time.process_time(), 0, 0.0
    for done, seed in enumerate(seeds):
        try:
            episodes += soak_one(seed, games, steps)
        except Exception as error:
            error.add_note(f"Repeat it with --first {seed}: {random_rules(random.Random(seed))}")
            raise
        if done <= len(seeds) // 10:
            early = peak_megabytes()
        if done % 100 == 99:
            print(f"  {done + 1} rule sets, {peak_megabytes():.0f} MB", flush=True)
    checked = " with bounds checking" if os.environ.get("NUMBA_BOUNDSCHECK") else ""
    print(
        f"{len(seeds) * games * steps:,} decisions{checked}, {len(seeds):,} rule sets, "
        f"{episodes:,} episodes, {time.process_time() - start:.0f} CPU seconds: nothing broken. "
        f"Peak memory {early:.0f} MB after a tenth, {peak_megabytes():.0f} MB at the end."
    )
    # In a short run the first tenth may not have loaded every kernel or met the widest table.
    if len(seeds) >= 500 and peak_megabytes() > early + MOST_GROWTH_MB:
        sys.exit("Memory grew.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1000, help="rule sets, a million moves each")
    parser.add_argument("--checked", type=int, default=50, help="of them, with bounds checking")
    parser.add_argument("--first", type=int, default=0, help="the first rule set's seed")
    options = parser.parse_args()
    checked = min(options.checked, options.sets)
    if checked:
        # Numba reads the variable when it is imported.
        part = ["--first", str(options.first), "--sets", str(checked), "--checked", "0"]
        variables = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
        if status := subprocess.call([sys.executable, __file__, *part], env=variables):
            sys.exit(status)
    if seeds := range(options.first + checked, options.first + options.sets):
        soak(seeds, games=1000, steps=1000)


if __name__ == "__main__":
    main()
