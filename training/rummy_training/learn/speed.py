"""How fast the two trainers make decisions, for `rummy bench`."""

import tempfile
import time

from rummy_training import runs
from rummy_training.learn.config import Config
from rummy_training.learn.learner import Learner
from rummy_training.learn.process import tuned_process
from rummy_training.learn.ranks import Ranks


def measure(seconds: float) -> dict[str, float]:
    """Train with the default settings on one thread, after a warm-up, and time the parts."""
    with tuned_process(threads=1):
        learner = Learner(Config(), Ranks())
        learner.iterate()
        learner.watch.seconds.clear()
        steps, start = learner.tally.steps, time.perf_counter()
        while (spent := time.perf_counter() - start) < seconds:
            learner.iterate()
    shares = {f"{work}_share": part / spent for work, part in learner.watch.seconds.items()}
    speed = (learner.tally.steps - steps) / spent
    return {"self_play": speed, **shares, "maskable_ppo": _maskable_ppo(seconds)}


def _maskable_ppo(seconds: float) -> float:
    from rummy_training.sb3.config import Config
    from rummy_training.sb3.train import train

    config = runs.load_config(Config, "sb3", minutes=seconds / 60, eval_every=0, threads=1)
    with tempfile.TemporaryDirectory() as folder:
        rows = runs.read_log(train(config, folder))
    # The first update is the warm-up, unless it is the only one.
    first, last = rows[0] if rows[1:] else {"steps": 0, "seconds": 0}, rows[-1]
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])
