"""How fast the two trainers make decisions, and how soon they pass the baselines."""

import time
from typing import Any

from rummy_training.arena.evaluation import evaluate
from rummy_training.learn.config import Config
from rummy_training.learn.train import Learner
from rummy_training.runs.config import changed, load_config
from rummy_training.runs.process import torch_threads, tune_allocator
from rummy_training.runs.trainer import Trainer
from rummy_training.sb3.config import read_config
from rummy_training.sb3.train import Sb3Trainer

BASELINES = "greedy", "expert"


def measure(seconds: float) -> dict[str, float]:
    """Train on one thread, after a warm-up, and time the parts."""
    tune_allocator()
    with torch_threads(1):
        learner, sb3 = Learner(load_config(Config, "selfplay")), Sb3Trainer(read_config(None, {}))
        sb3.iterate()
        learner.iterate()
        parts = [collector.watch.seconds for collector in learner.collectors]
        for each in parts:
            each.clear()
        speed, spent = _speed(learner, seconds)
        shares = {f"{work}_share": sum(each[work] for each in parts) / spent for work in parts[0]}
        shares["learning_share"] = 1 - sum(shares.values())
        return {"self_play": speed, **shares, "maskable_ppo": _speed(sb3, seconds)[0]}


def seconds_to_pass(name: str, seed: int) -> dict[str, float]:
    """A trainer as it comes: its time to a margin above zero, against each baseline it passes."""
    tune_allocator()
    config: Any = load_config(Config, "selfplay") if name == "self_play" else read_config(None, {})
    kind: Any = Learner if name == "self_play" else Sb3Trainer
    with torch_threads(config.threads):
        _speed(kind(config), 0.001)  # another one, to load the kernels
        trainer, waiting, passed = kind(changed(config, seed=seed)), list(BASELINES), {}
        while waiting and trainer.progress < 1:
            trainer.tally.seconds += _speed(trainer, max(0.5, trainer.tally.seconds / 10))[1]
            while waiting and evaluate(trainer.agent(), waiting[0], seed=1)[0].margin > 0:
                passed[waiting.pop(0)] = trainer.tally.seconds
    return passed


def _speed(trainer: Trainer, seconds: float) -> tuple[float, float]:
    steps, start = trainer.tally.steps, time.perf_counter()
    while (spent := time.perf_counter() - start) < seconds:
        trainer.iterate()
    return (trainer.tally.steps - steps) / spent, spent
