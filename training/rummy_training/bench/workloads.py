"""Each way into the game as endless random play to time, written as a user would write it."""

import random
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

import rummy_env
from rummy_env import Batch, Game
from rummy_env.text import extract_move, prompt

# Plays a step each time it is asked, and yields how many moves that made.
Work = Iterator[int]

POOL = "rummy_env/RummyPool-v0"


def _random_slots(random: np.random.Generator, masks: np.ndarray) -> np.ndarray:
    return random.integers(masks.sum(1).clip(1))  # a menu's distinct slots come first


def vector_env(games: int, **keywords: Any) -> Work:
    env, random = gymnasium.make_vec(POOL, games, **keywords), np.random.default_rng(0)
    infos = env.reset(seed=0)[1]
    while True:
        _, _, ended, _, infos = env.step(_random_slots(random, infos["action_mask"]))
        yield games - int(np.count_nonzero(ended))  # their next step only deals


def sb3_vec_env(games: int = 16) -> Work:
    env: Any = rummy_env.sb3_vec_env(games, opponent="training-v1", encoding="menu", dense=True)
    random = np.random.default_rng(0)
    env.seed(0)
    env.reset()
    while True:
        env.step(_random_slots(random, np.asarray(env.env_method("action_masks"))))
        yield games


def single_env() -> Work:
    env, choose = gymnasium.make(POOL), random.Random(0).choice
    action_masks = env.get_wrapper_attr("action_masks")
    env.reset(seed=0)
    while True:
        if env.step(choose(action_masks().nonzero()[0]))[2]:
            env.reset()
        yield 1


def aec_env() -> Work:
    env, choose = rummy_env.env(encoding="menu"), random.Random(0).choice
    env.reset(seed=0)
    while True:
        for _ in env.agent_iter():
            seen, _, over, _, _ = env.last()
            env.step(None if over else choose(seen["action_mask"].view(bool).nonzero()[0]))
            yield not over
        env.reset()


def parallel_env() -> Work:
    env: Any = rummy_env.parallel_env(encoding="menu")
    (seen, infos), choose = env.reset(seed=0), random.Random(0).choice
    while True:
        mover = next(agent for agent in env.agents if infos[agent]["to_play"])
        action = choose(seen[mover]["action_mask"].view(bool).nonzero()[0])
        seen, _, _, _, infos = env.step(dict.fromkeys(env.agents, action))
        if not env.agents:
            seen, infos = env.reset()
        yield 1


def text_moves() -> Work:
    generator = random.Random(0)
    while True:
        game = Game(seed=generator.getrandbits(32))
        while not game.is_over:
            view = game.view(game.to_play)
            prompt(view)
            game.play(extract_move(view, f"Move: {generator.choice(view.legal_moves())}"))
            yield 1


def batch(games: int) -> Work:
    table = Batch(num_games=games, seed=0)
    while True:
        table.step(table.sample_actions())
        yield games
