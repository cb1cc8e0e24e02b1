"""A run from start to finish, for any trainer: iterate, log, evaluate, save."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch.utils.tensorboard  # noqa: F401  # if it is missing, fail before a run is replaced

from rummy_training.outputs import claim
from rummy_training.runs import state
from rummy_training.runs.config import write_config
from rummy_training.runs.folder import Out, new_run, saved_config
from rummy_training.runs.log import RunLog
from rummy_training.runs.monitor import Monitor, Watch, load_baselines, progress_bar
from rummy_training.runs.process import GENERATORS, out_of_memory, stop_requests, torch_threads
from rummy_training.runs.trainer import OneProcess, Trainer


class DivergedError(FloatingPointError, ValueError):
    """Training gave numbers that are not finite."""


def run(
    kind: type[Trainer],
    config: Any,
    out: Out,
    resume: bool,
    overwrite: bool,
    watch: Watch,
    ranks: OneProcess | None = None,
) -> Path:
    """Train until the budget is spent or the callback stops it, and return the run's folder."""
    with torch_threads(config.threads), out_of_memory(config, *kind.sizes), ExitStack() as stack:
        # All that can be refused comes before the folder is touched.
        with GENERATORS:
            trainer = kind(config, ranks)
            ranks = trainer.ranks
            baselines: dict[str, Any] = {}
            ranks.from_first(lambda: baselines.update(load_baselines(config)))
            folder = _open(trainer, out, resume, overwrite, stack)
        asked_to_stop = stack.enter_context(stop_requests())
        try:
            monitor = None
            if ranks.rank == 0:
                log = stack.enter_context(RunLog(folder, trainer.tally.steps if resume else None))
                bar = stack.enter_context(progress_bar(watch))
                monitor = Monitor(trainer, folder, log, baselines, bar, watch)
            _loop(trainer, monitor, lambda: asked_to_stop() or watch.is_cancelled())
        except FloatingPointError as error:
            raise DivergedError(
                f"training stopped: {error}. The last good checkpoint is intact; "
                "go on with --resume and lower learning rates"
            ) from None
    return folder


def check(kind: type[Trainer], config: Any) -> None:
    """Refuse now whatever a new run would refuse before it touched its folder."""
    with GENERATORS, out_of_memory(config, *kind.sizes):
        kind(config).start()
        load_baselines(config)


def _open(trainer: Trainer, out: Out, resume: bool, overwrite: bool, stack: ExitStack) -> Path:
    """Make the run's folder, or restore the trainer from it. It is claimed until `stack` closes."""
    config, kind, from_first = trainer.config, trainer.kind, trainer.ranks.from_first
    if not resume:
        trainer.start()
        return from_first(lambda: stack.enter_context(new_run(out, config, kind, overwrite)))
    if overwrite:
        raise ValueError("pass either --resume or --overwrite, not both")
    folder = from_first(lambda: saved_config(out, kind).parent)
    from_first(lambda: stack.enter_context(claim(folder, folder=True)))
    if saved := from_first(lambda: state.read_state(folder, config)):
        state.restore(trainer, *saved)
        trainer.config = from_first(lambda: state.with_true_budget(folder, config, trainer.tally))
    else:
        trainer.start()
    from_first(lambda: write_config(folder, trainer.config))
    return folder


def _loop(trainer: Trainer, monitor: Monitor | None, asked_to_stop: Callable[[], bool]) -> None:
    """Every rank runs this. They share one clock, so they all stop together."""
    tally, mean, ended = trainer.tally, trainer.ranks.mean, None
    while trainer.progress < 1 and not mean(bool(monitor and monitor.stopped))[0]:
        began = time.monotonic()
        row = trainer.iterate()
        before, ended = ended, time.monotonic()
        spent = ended - ((before or ended) if trainer.evaluations_count else began)
        spent, stopping = mean(spent, asked_to_stop())
        tally.seconds += spent
        if monitor:
            monitor.after_iteration(row, stopping > 0)
        if stopping and trainer.progress < 1:
            raise KeyboardInterrupt
    if monitor:
        monitor.finish()
