"""A run from start to finish, for any trainer: iterate, log, evaluate, save."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from rummy_training.arena.evaluation import evaluate
from rummy_training.loading import load_agent
from rummy_training.runs import state
from rummy_training.runs.config import write_config
from rummy_training.runs.curve import draw_curve
from rummy_training.runs.folder import Out, locked, new_run, saved_config
from rummy_training.runs.log import RunLog
from rummy_training.runs.process import stop_requests, tuned_process
from rummy_training.runs.trainer import Trainer

SAVE_SECONDS = 15
LOG_SECONDS = 2
EVALUATION_SHARE = 0.1
# The deals that choose the best checkpoint. Report on others.
VALIDATION_SEED = 2**40


class DivergedError(FloatingPointError, ValueError):
    """Training gave numbers that are not finite."""


def run(
    trainer: Trainer, out: Out, resume: bool = False, overwrite: bool = False, quiet: bool = False
) -> Path:
    """Train until the budget is spent, and return the run's folder."""
    config = trainer.config
    with tuned_process(config.threads), ExitStack() as stack:
        # All that can be refused comes before the folder is touched.
        baselines = [load_agent(name, config.rules, VALIDATION_SEED) for name in config.baselines]
        folder = _open(trainer, out, resume, overwrite, stack)
        try:
            if trainer.ranks.rank:
                _loop(trainer, lambda row, stopping: None)
                return folder
            log = stack.enter_context(RunLog(folder, trainer.tally.steps if resume else None))
            monitor = _Monitor(trainer, folder, log, baselines, stack.enter_context(_bar(quiet)))
            _loop(trainer, monitor.after_iteration)
            monitor.finish()
        except FloatingPointError as error:
            raise DivergedError(
                f"training stopped: {error}. The last good checkpoint is intact; "
                "go on with --resume and lower learning rates"
            ) from None
    return folder


def _open(trainer: Trainer, out: Out, resume: bool, overwrite: bool, stack: ExitStack) -> Path:
    """Make the run's folder, or restore the trainer from it. It is locked until `stack` closes."""
    config, kind, from_first = trainer.config, trainer.kind, trainer.ranks.from_first
    if not resume:
        trainer.start()
        return from_first(lambda: stack.enter_context(new_run(out, config, kind, overwrite)))
    if overwrite:
        raise ValueError("pass either --resume or --overwrite, not both")
    folder = from_first(lambda: saved_config(out, kind).parent)
    from_first(lambda: stack.enter_context(locked(folder)))
    if saved := from_first(lambda: state.read_state(folder, config)):
        state.restore(trainer, *saved)
    else:
        trainer.start()
    from_first(lambda: write_config(folder, config))
    return folder


def _loop(trainer: Trainer, after_iteration: Callable[[dict[str, float], bool], None]) -> None:
    """Every rank runs this. They share one clock, so they all stop together."""
    tally, ended = trainer.tally, None
    with stop_requests() as asked_to_stop:
        while trainer.progress < 1:
            began = time.monotonic()
            row = trainer.iterate()
            before, ended = ended, time.monotonic()
            spent = ended - ((before or ended) if trainer.evaluations_count else began)
            spent, stopping = trainer.ranks.mean(spent, asked_to_stop())
            tally.seconds += spent
            after_iteration(row, stopping > 0)
            if stopping and trainer.progress < 1:
                raise KeyboardInterrupt


class _Monitor:
    """Rank 0's extra duties: the log, the evaluations and the checkpoints."""

    def __init__(
        self, trainer: Trainer, folder: Path, log: RunLog, baselines: list[Any], bar: Progress
    ) -> None:
        self._trainer, self._folder, self._log, self._baselines = trainer, folder, log, baselines
        self._bar, self._task = bar, bar.add_task("starting", total=1)
        self._logged = trainer.tally.steps, trainer.tally.seconds
        self._passed = trainer.evaluations_due()
        self._standing, self._evaluating = "", 0.0
        self._save()

    def after_iteration(self, row: dict[str, float], stopping: bool) -> None:
        trainer, tally = self._trainer, self._trainer.tally
        finished = trainer.progress >= 1
        due = trainer.evaluations_due() > self._passed
        self._passed = trainer.evaluations_due()
        if trainer.evaluations_count and not trainer.config.steps:
            # On a slow or busy machine, evaluations would otherwise eat a budget of minutes.
            due &= self._evaluating <= EVALUATION_SHARE * tally.seconds
        due |= finished
        if due or stopping or time.monotonic() - self._saved_at >= SAVE_SECONDS:
            self._save()
        steps, seconds = tally.steps - self._logged[0], tally.seconds - self._logged[1]
        if not seconds:  # the first iteration, if the clock leaves it out
            self._logged = tally.steps, tally.seconds
        if due or seconds >= LOG_SECONDS:
            speed = steps / seconds if seconds else 0.0
            self._record({"decisions_per_second": speed} | row, due)
            self._logged = tally.steps, tally.seconds
            self._bar.update(self._task, description=f"{speed:,.0f} decisions/s {self._standing}")
        self._bar.update(self._task, completed=trainer.progress)

    def finish(self) -> None:
        """Evaluate the last weights, if the run was killed before it could."""
        tally = self._trainer.tally
        if self._trainer.evaluation_deals and tally.evaluated < tally.steps:
            self._record({}, evaluating=True)

    def _record(self, row: dict[str, float], evaluating: bool) -> None:
        tally = self._trainer.tally
        results = self._evaluate() if evaluating and self._trainer.evaluation_deals else {}
        self._log.write(tally.steps, {"seconds": tally.seconds} | row | results)
        if results:
            draw_curve(self._log.rows, self._folder / "curve.png")

    def _evaluate(self) -> dict[str, float]:
        trainer, config, tally = self._trainer, self._trainer.config, self._trainer.tally
        agent, deals = trainer.agent(), trainer.evaluation_deals
        row, standing, began = {}, [], time.monotonic()
        for name, baseline in zip(config.baselines, self._baselines, strict=True):
            result = evaluate(agent, baseline, config.rules, deals, VALIDATION_SEED)[0]
            label = Path(name).name.replace(",", " ")
            row[f"margin/{label}"] = result.margin
            row[f"interval/{label}"] = (result.margin_ci[1] - result.margin_ci[0]) / 2
            row[f"win_rate/{label}"] = result.win_rate
            standing.append(f"{label} {result.margin:+.1f}")
        self._evaluating += time.monotonic() - began
        # The last baseline decides: put the strongest there.
        score = result.win_rate if config.reward == "win" else result.margin
        (self._folder / "checkpoints").mkdir(exist_ok=True)
        state.save_agent(trainer, self._folder / f"checkpoints/step-{tally.steps:010}.safetensors")
        if tally.best_score is None or score >= tally.best_score:
            state.save_agent(trainer, self._folder / state.BEST)
            tally.best_score = score
        tally.evaluated = tally.steps
        self._save()
        self._standing = "  ".join(standing)
        self._bar.console.out(
            f"{tally.seconds:6.0f} s {tally.steps:13,} decisions   margin: {self._standing}",
            highlight=False,
        )
        return row

    def _save(self) -> None:
        state.save_state(self._trainer, self._folder)
        self._saved_at = time.monotonic()


def _bar(quiet: bool) -> Progress:
    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn()
    standing = TextColumn("{task.description}", markup=False)
    return Progress(*columns, standing, console=Console(stderr=True, quiet=quiet), transient=True)
