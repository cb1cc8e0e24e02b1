"""Each way into the game as a piece of work to time, written as a user would write it."""

import random
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

import rummy_env
from rummy_env import Batch, Game
from rummy_env.text import extract_move, prompt

# Does a few milliseconds of work and returns how many moves it made.
Work = Callable[[], int]

POOL = "rummy_env/RummyPool-v0"
_STEPS = 10


def _random_slots(random: np.random.Generator, masks: np.ndarray) -> np.ndarray:
    return random.integers(masks.sum(1).clip(1))  # a menu's distinct slots come first


def vector_env(games: int, **keywords: Any) -> Work:
    env, random = gymnasium.make_vec(POOL, games, **keywords), np.random.default_rng(0)
    infos = env.reset(seed=0)[1]

    def work() -> int:
        nonlocal infos
        moves = 0
        for _ in range(_STEPS):
            _, _, ended, _, infos = env.step(_random_slots(random, infos["action_mask"]))
            moves += games - int(np.count_nonzero(ended))  # their next step only deals
        return moves

    return work


def sb3_vec_env(games: int) -> Work:
    env: Any = rummy_env.sb3_vec_env(games, opponent="training-v1", encoding="menu", dense=True)
    random = np.random.default_rng(0)
    env.seed(0)
    env.reset()

    def work() -> int:
        for _ in range(_STEPS):
            env.step(_random_slots(random, np.asarray(env.env_method("action_masks"))))
        return games * _STEPS

    return work


def single_env() -> Work:
    env, choose = gymnasium.make(POOL), random.Random(0).choice
    action_masks = env.get_wrapper_attr("action_masks")
    env.reset(seed=0)

    def work() -> int:
        moves = 1
        while not env.step(choose(action_masks().nonzero()[0]))[2]:
            moves += 1
        env.reset()
        return moves

    return work


def aec_env() -> Work:
    env, choose = rummy_env.env(encoding="menu"), random.Random(0).choice
    env.reset(seed=0)

    def work() -> int:
        moves = 0
        for _ in env.agent_iter():
            seen, _, over, _, _ = env.last()
            env.step(None if over else choose(seen["action_mask"].view(bool).nonzero()[0]))
            moves += not over
        env.reset()
        return moves

    return work


def parallel_env() -> Work:
    env: Any = rummy_env.parallel_env(encoding="menu")
    choose = random.Random(0).choice
    env.reset(seed=0)

    def work() -> int:
        (seen, infos), moves = env.reset(), 0
        while env.agents:
            mover = next(agent for agent in env.agents if infos[agent]["to_play"])
            action = choose(seen[mover]["action_mask"].view(bool).nonzero()[0])
            seen, _, _, _, infos = env.step(dict.fromkeys(env.agents, action))
            moves += 1
        return moves

    return work


def text_moves() -> Work:
    generator = random.Random(0)

    def work() -> int:
        game = Game(seed=generator.getrandbits(32))
        while not game.is_over:
            view = game.view(game.to_play)
            prompt(view)
            game.play(extract_move(view, f"Move: {generator.choice(view.legal_moves())}"))
        return len(game.moves)

    return work


def batch(games: int) -> Work:
    table = Batch(num_games=games, seed=0)

    def work() -> int:
        for _ in range(_STEPS):
            table.step(table.sample_actions())
        return games * _STEPS

    return work
