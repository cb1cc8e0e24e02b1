"""How long a user waits for a program, or for training. Each gives seconds for each repeat."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory
from time import perf_counter

_FIRST_STEP = """
import gymnasium, rummy_env
env = gymnasium.make("rummy_env/RummyPool-v0")
env.reset(seed=0)
env.step(0)
"""


def first_step(repeats: int) -> list[float]:
    return _warm(["-c", _FIRST_STEP], repeats)


def command(words: str, repeats: int) -> list[float]:
    return _warm(["-m", "rummy_training", *words.split()], repeats)


def cold_command(words: str, _repeats: int) -> list[float]:
    """With nothing compiled yet. That is slow, so it runs once."""
    with TemporaryDirectory() as cache:
        return [_run_python(["-m", "rummy_training", *words.split()], NUMBA_CACHE_DIR=cache)]


def _warm(arguments: list[str], repeats: int) -> list[float]:
    """A first run fills the compile cache, and is not counted."""
    return [_run_python(arguments) for _ in range(repeats + 1)][1:]


def _run_python(arguments: list[str], **variables: str) -> float:
    with TemporaryDirectory() as folder:
        start, env = perf_counter(), os.environ | variables
        run = subprocess.run([sys.executable, *arguments], cwd=folder, env=env, capture_output=True)
        seconds = perf_counter() - start
    if run.returncode:
        raise OSError(f"a timed program failed: {run.stderr.decode(errors='replace')[-500:]}")
    return seconds


def passing_expert(repeats: int) -> list[float]:
    """`rummy train` as it comes, with a seed for each repeat, until its margin is above zero."""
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
