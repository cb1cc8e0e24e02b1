"""A run from start to finish, for any trainer: iterate, log, evaluate, save."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rummy_training.outputs import claim
from rummy_training.runs import state
from rummy_training.runs.folder import Out, new_folder, run_to_resume, start_runs
from rummy_training.runs.monitor import Monitor, Watch, load_agents
from rummy_training.runs.process import RNG_LOCK, out_of_memory, stop_requests, torch_threads
from rummy_training.runs.trainer import OneProcess, Trainer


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
    agents: dict[str, Any] = {}

    def open_folder() -> tuple[Path, state.Saved | None]:
        """On rank 0 alone. All that can be refused comes before the folder is touched."""
        agents.update(load_agents(config))
        path = run_to_resume(out, kind.kind) if resume else out or new_folder(kind.kind)
        folder = stack.enter_context(claim(path, folder=True))
        if not resume:
            start_runs(folder, {folder: config}, kind.kind, overwrite)
        return folder, state.read_state(folder, config, agents)

    with torch_threads(config.threads), out_of_memory(config, *kind.sizes), ExitStack() as stack:
        with RNG_LOCK:
            trainer = kind(config, ranks)
            if not resume:
                trainer.start()
            folder, saved = trainer.ranks.from_first(open_folder)
            if saved:
                state.restore(trainer, *saved)
            elif resume:
                trainer.start()
        asked_to_stop = stack.enter_context(stop_requests())
        try:
            monitor = Monitor(trainer, agents, folder, watch, stack) if agents else None
            _loop(trainer, monitor, lambda: asked_to_stop() or watch.is_cancelled())
        except FloatingPointError as error:
            raise FloatingPointError(
                f"training stopped: {error}. The last good checkpoint is intact; "
                "go on with --resume and lower learning rates"
            ) from None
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
