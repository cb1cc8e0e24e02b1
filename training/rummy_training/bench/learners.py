"""How fast the two trainers make decisions, and how soon they pass the baselines."""

import time
from collections.abc import Iterator

from rummy_training.arena.evaluation import evaluate
from rummy_training.learn.config import Config
from rummy_training.learn.train import Learner
from rummy_training.runs.config import load_config
from rummy_training.runs.process import torch_threads, tune_allocator
from rummy_training.runs.trainer import Trainer
from rummy_training.sb3.config import read_config
from rummy_training.sb3.train import Sb3Trainer


def measure(seconds: float) -> dict[str, float]:
    """Train on one thread, after a warm-up, and time the parts."""
    tune_allocator()
    with torch_threads(1):
        learner, sb3 = _trainers()
        sb3.iterate()
        learner.iterate()
        parts = learner.collector.watch.seconds
        parts.clear()
        speed, spent = _speed(learner, seconds)
        shares = {f"{work}_share": part / spent for work, part in parts.items()}
        return {"self_play": speed, **shares, "maskable_ppo": _speed(sb3, seconds)[0]}


def seconds_to_pass() -> Iterator[tuple[str, str, float | None]]:
    """Each trainer, each baseline, and the training time to a margin above zero."""
    tune_allocator()
    with torch_threads(1):
        for name, trainer in zip(("self_play", "maskable_ppo"), _trainers(), strict=True):
            waiting, tally = ["greedy", "expert"], trainer.tally
            while waiting and trainer.progress < 1:
                tally.seconds += _speed(trainer, max(1, tally.seconds / 5))[1]
                while waiting and evaluate(trainer.agent(), waiting[0], seed=1)[0].margin > 0:
                    yield name, waiting.pop(0), tally.seconds
            yield from ((name, baseline, None) for baseline in waiting)


def _trainers() -> tuple[Learner, Sb3Trainer]:
    """SB3 plays greedy, since a pool's networks would take much of the time that is measured."""
    return Learner(load_config(Config, "selfplay")), Sb3Trainer(read_config("sb3-menu", {}))


def _speed(trainer: Trainer, seconds: float) -> tuple[float, float]:
    steps, start = trainer.tally.steps, time.perf_counter()
    while (spent := time.perf_counter() - start) < seconds:
        trainer.iterate()
    return (trainer.tally.steps - steps) / spent, spent
