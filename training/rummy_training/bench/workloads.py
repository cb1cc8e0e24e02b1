"""Each way into the game as a piece of work to time, written as a user would write it."""

from __future__ import annotations

import random
import tracemalloc
from collections.abc import Callable
from typing import Any, cast

import numpy as np

import rummy_env
from rummy_env import Batch, Game, Rules
from rummy_env.agents import BatchAgent, Driver, scripted_agent
from rummy_training.bench.timing import Work

GAMES = 1024
# Games that start together would all be timed in their opening, where the table is empty.
_MIXING_STEPS = 150
_CALLS = 200


def _mixed_batch(rules: Rules, games: int, threads: int = 1, history: int = 0) -> Batch:
    """A batch whose games are spread over every stage of a round."""
    batch = Batch(rules, num_games=games, seed=0, threads=threads, history=history)
    for _ in range(_MIXING_STEPS):
        batch.step(batch.sample_actions())
    return batch


def _agent(name: str, rules: Rules) -> BatchAgent:
    return cast(BatchAgent, scripted_agent(name, rules, 0))


def _steps(games: int) -> range:
    return range(max(1, min(_CALLS, 20_000 // games)))


def batch_random(rules: Rules, games: int = GAMES, threads: int = 1) -> Work:
    batch, steps = _mixed_batch(rules, games, threads), _steps(games)

    def work() -> int:
        for _ in steps:
            batch.step(batch.sample_actions())
        return games * len(steps)

    return work


def batch_scripted(rules: Rules, name: str) -> Work:
    batch, steps = Batch(rules, num_games=GAMES, seed=0), _steps(GAMES)
    agent = _agent(name, rules)

    def work() -> int:
        for _ in steps:
            batch.step(agent.act_batch(batch.observations, batch.masks))
        return GAMES * len(steps)

    for _ in range(_MIXING_STEPS // len(steps)):
        work()
    return work


def zero_fill(rules: Rules) -> Work:
    """The limit: only clearing the bytes that a step hands back."""
    batch = Batch(rules, num_games=GAMES, seed=0)
    observations, masks = batch.observations.copy(), batch.masks.copy()

    def work() -> int:
        for _ in range(_CALLS):
            observations.fill(0)
            masks.fill(0)
        return GAMES * _CALLS

    return work


def _uniform(encoding: str) -> Callable[[Any, Any], Any]:
    """A uniform legal action for each observation and mask."""
    if encoding == "planes":
        return _agent("random", Rules()).act_batch
    dice = np.random.default_rng(0)
    return lambda _, masks: dice.integers(masks.sum(1).clip(1))  # the distinct slots come first


def sb3_vec_env(opponent: str, games: int = GAMES, encoding: str = "planes") -> Work:
    env: Any = rummy_env.sb3_vec_env(num_envs=games, opponent=opponent, encoding=encoding)
    env.seed(0)
    choose, observations = _uniform(encoding), env.reset()

    def work() -> int:
        nonlocal observations
        for _ in range(20):
            masks = np.asarray(env.env_method("action_masks"))
            observations = env.step(choose(observations, masks))[0]
        return games * 20

    return work


def gymnasium_vector(
    opponent: str, encoding: str = "planes", threads: int = 1, mode: str = "SameStep"
) -> Work:
    import gymnasium

    keywords: Any = {"autoreset_mode": mode, "encoding": encoding, "threads": threads}
    env = gymnasium.make_vec("rummy_env/Rummy-v0", GAMES, opponent=opponent, **keywords)
    choose, (observations, infos) = _uniform(encoding), env.reset(seed=0)

    def work() -> int:
        nonlocal observations, infos
        moves = 0
        for _ in range(5):
            observations, _rewards, ended, _cut, infos = env.step(
                choose(observations, infos["action_mask"])
            )
            # Under next-step autoreset, the step after an episode's last is no move.
            moves += GAMES - int(np.count_nonzero(ended)) * (mode == "NextStep")
        return moves

    for _ in range(_MIXING_STEPS // 10):
        work()
    return work


def gymnasium_single(opponent: str, encoding: str = "planes") -> Work:
    import gymnasium

    env = gymnasium.make("rummy_env/Rummy-v0", opponent=opponent, encoding=encoding)
    env.reset(seed=0)
    action_masks, choose = env.get_wrapper_attr("action_masks"), random.Random(0).choice

    def work() -> int:
        for _ in range(_CALLS):
            if env.step(choose(action_masks().nonzero()[0]))[2]:
                env.reset()
        return _CALLS

    return work


def aec_loop(env: Any) -> Work:
    """PettingZoo's usual loop, an episode a call. Finished seats' steps are not counted."""
    env.reset(seed=0)
    choose = random.Random(0).choice

    def work() -> int:
        decisions = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(choose(observation["action_mask"].view(bool).nonzero()[0]))
                decisions += 1
        env.reset()
        return decisions

    return work


def game_moves() -> Work:
    """`Game` with `Move` objects, as a script or a search in Python uses it; no observation."""
    generator = random.Random(0)

    def work() -> int:
        game, decisions = Game(Rules(), seed=generator.getrandbits(32)), 0
        while not game.is_over:
            game.play(generator.choice(game.legal_moves()))
            decisions += 1
        return decisions

    return work


def champion_single() -> Work:
    """`champion` against itself through `act`, one game at a time. Forced moves count."""
    agent, generator = scripted_agent("champion", Rules()), random.Random(0)

    def work() -> int:
        game, decisions = Game(Rules(), seed=generator.getrandbits(32)), 0
        while not game.is_over:
            game.play(agent.act(game.view(game.to_play)))
            decisions += 1
        return decisions

    return work


def play_out() -> Work:
    batch = Batch(Rules(), num_games=GAMES, seed=0)
    return lambda: int(batch.play_out()[1].sum())


def batch_champion_v2() -> Work:
    driver = Driver(scripted_agent("champion-v2", Rules()), Rules())
    batch, games = Batch(num_games=GAMES, history=driver.history), np.arange(GAMES)

    def work() -> int:
        batch.step(driver.actions(batch, games))
        return GAMES

    for _ in range(_MIXING_STEPS):
        work()
    return work


def batch_reading(what: str) -> Work:
    """A step, and then the last 32 events or the hidden state."""
    batch = _mixed_batch(Rules(), GAMES, history=32 * (what == "history"))

    def work() -> int:
        for _ in range(20):
            batch.step(batch.sample_actions())
            batch.history() if what == "history" else batch.states
        return GAMES * 20

    return work


def game_copy() -> Work:
    game, choose = Game(Rules(), seed=0), random.Random(0).choice
    while len(game.moves) < 20 and not game.is_over:
        game.play(choose(game.legal_moves()))

    def work() -> int:
        for _ in range(_CALLS):
            game.copy()
        return _CALLS

    return work


def batch_bytes(rules: Rules) -> float:
    """All that a stepping batch holds for each game: its state and every buffer."""

    def play(games: int) -> Batch:
        batch = Batch(rules, num_games=games, seed=0)
        batch.step(batch.sample_actions())
        return batch

    play(1)  # loads the kernels, which are no game's memory
    tracemalloc.start()
    try:
        batch = play(10_000)
        return tracemalloc.get_traced_memory()[0] / len(batch.to_play)
    finally:
        tracemalloc.stop()
