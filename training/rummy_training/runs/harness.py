"""A run from start to finish, for any trainer: iterate, log, evaluate, save."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rummy_training.outputs import claim
from rummy_training.runs import state
from rummy_training.runs.agents import NamedAgents
from rummy_training.runs.folder import Out, new_run, run_to_resume
from rummy_training.runs.monitor import Monitor, Watch
from rummy_training.runs.process import RNG_LOCK, out_of_memory, stop_requests, torch_threads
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
        with RNG_LOCK:
            trainer = kind(config, ranks)
            from_first = trainer.ranks.from_first
            agents: list[NamedAgents] = []  # on rank 0 alone
            from_first(lambda: agents.append(NamedAgents(config)))
            if resume:
                folder = from_first(lambda: run_to_resume(out, kind.kind))
                from_first(lambda: stack.enter_context(claim(folder, folder=True)))
                from_first(lambda: state.check_identities(folder, agents[0].identities))
                _resume(trainer, folder)
            else:
                trainer.start()
                new = new_run(out, config, kind.kind, overwrite)
                folder = from_first(lambda: stack.enter_context(new))
        asked_to_stop = stack.enter_context(stop_requests())
        try:
            monitor = Monitor(trainer, agents[0], folder, watch, stack) if agents else None
            _loop(trainer, monitor, lambda: asked_to_stop() or watch.is_cancelled())
        except FloatingPointError as error:
            raise DivergedError(
                f"training stopped: {error}. The last good checkpoint is intact; "
                "go on with --resume and lower learning rates"
            ) from None
    return folder


def check(kind: type[Trainer], config: Any) -> None:
    """Refuse now whatever a new run would refuse before it touched its folder."""
    with RNG_LOCK, out_of_memory(config, *kind.sizes):
        kind(config).start()
        NamedAgents(config)


def _resume(trainer: Trainer, folder: Path) -> None:
    config, from_first = trainer.config, trainer.ranks.from_first
    if saved := from_first(lambda: state.read_state(folder, config)):
        state.restore(trainer, *saved)
        trainer.config = from_first(lambda: state.raise_budget(folder, config, trainer.tally))
    else:
        trainer.start()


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
