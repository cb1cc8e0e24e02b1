"""How long a user waits for a program, or for training. Each gives seconds for each repeat."""

import os
import sys
from subprocess import run
from tempfile import TemporaryDirectory
from time import perf_counter

FIRST_STEP = """
import gymnasium, rummy_env
env = gymnasium.make("rummy_env/RummyPool-v0")
env.reset(seed=0)
env.step(0)
"""


def program(arguments: list[str], repeats: int, cold: bool = False) -> list[float]:
    """Python with these arguments, after a run that fills the compile cache.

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


def pass_expert(repeats: int) -> list[float]:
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
