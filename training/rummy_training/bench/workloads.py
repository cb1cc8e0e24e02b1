"""What is timed, written as a user would write it: endless random play, programs and training."""

import os
import random
import sys
from collections.abc import Iterator
from subprocess import run
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np

import rummy_env
from rummy_env import Batch, Game
from rummy_env.text import extract_move, prompt

# Plays a step each time it is asked, and yields how many moves that made.
Work = Iterator[int]

POOL = "rummy_env/RummyPool-v0"
FIRST_STEP = f"""
import gymnasium, rummy_env
env = gymnasium.make("{POOL}")
env.reset(seed=0)
env.step(0)
"""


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


def open_spiel(name: str) -> Work:
    """An OpenSpiel game with an observation and a mask for each move, by its fastest route."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    import rummy_env.openspiel  # noqa: F401  # registers python_rummy

    game = pyspiel.load_game(name)
    # Writes into one NumPy buffer, where state.observation_tensor() would build a Python list.
    observe = make_observation(game).set_from
    mask = np.zeros(game.num_distinct_actions(), np.int8)
    choose, terminal = random.Random(0).choice, int(pyspiel.PlayerId.TERMINAL)
    while True:
        state = game.new_initial_state()
        while (player := state.current_player()) != terminal:
            legal = state.legal_actions()
            if player >= 0:  # chance is played, but not counted
                observe(state, player)
                mask.fill(0)
                for action in legal:
                    mask[action] = 1
                yield 1
            state.apply_action(choose(legal))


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


def program(arguments: list[str], repeats: int, cold: bool = False) -> list[float]:
    """Seconds for Python with these arguments, after a run that fills the compile cache.

    If `cold`, nothing is compiled yet. That is slow, so it runs once.
    """
    seconds = []
    for _ in range(1 if cold else 1 + repeats):
        with TemporaryDirectory() as folder:
            env = os.environ | ({"NUMBA_CACHE_DIR": folder} if cold else {})
            start = perf_counter()
            done = run([sys.executable, *arguments], cwd=folder, env=env, capture_output=True)
            seconds.append(perf_counter() - start)
        if done.returncode:
            raise OSError(f"a timed program failed: {done.stderr.decode(errors='replace')[-500:]}")
    return seconds[-repeats:]


def training(repeats: int) -> list[float]:
    """Seconds until `rummy train` has a margin above zero, with a seed for each repeat."""
    from rummy_training.learn.config import Config
    from rummy_training.learn.train import Learner
    from rummy_training.measure.views.evaluation import evaluate
    from rummy_training.runs.process import torch_threads, tune_allocator

    def seconds_to_pass(learner: Learner) -> float:
        tally = learner.tally
        while learner.progress < 1:
            next_check = tally.seconds + max(0.5, tally.seconds / 10)
            while tally.seconds < next_check:
                start = perf_counter()
                learner.iterate()
                tally.seconds += perf_counter() - start
            if evaluate(learner.agent(), "expert", seed=1)[0].margin > 0:
                return tally.seconds
        raise TimeoutError("it did not pass within its budget")

    tune_allocator()
    with torch_threads(Config().threads):
        Learner(Config()).iterate()  # loads the kernels
        return [seconds_to_pass(Learner(Config(seed=seed + 1))) for seed in range(repeats)]
