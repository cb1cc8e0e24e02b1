"""A self-play run from start to finish: iterate, evaluate, save."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from rummy_training import checkpoint, runs
from rummy_training.arena.evaluation import evaluate
from rummy_training.learn.config import Config
from rummy_training.learn.curve import draw_curve
from rummy_training.learn.learner import Learner
from rummy_training.learn.process import stop_requests, tuned_process
from rummy_training.learn.ranks import Ranks
from rummy_training.learn.starting import RESUME, open_run, starting_weights
from rummy_training.loading import load_agent
from rummy_training.models.network_agent import NetworkAgent, header_for

__all__ = ["train"]

SAVE_SECONDS = 15
LOG_SECONDS = 2
EVALUATION_SHARE = 0.1
# The deals that choose the best checkpoint. Report on others.
VALIDATION_SEED = 2**40


def train(
    config: Config,
    out: str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    ranks: Ranks | None = None,
) -> Path:
    """Train until the budget is spent, and return the run's folder."""
    ranks = ranks or Ranks()
    ranks.use_device(config.device)
    with tuned_process(config.threads):
        # All that can be refused comes before the folder is touched.
        start = None if resume else ranks.from_first(lambda: starting_weights(config))
        baselines = [load_agent(name, config.rules, VALIDATION_SEED) for name in config.baselines]
        learner = Learner(config, ranks, start)
        with open_run(learner, out, resume, overwrite) as folder:
            if ranks.rank:
                run(learner, lambda terms, stopping: None)
                return folder
            logged = learner.tally.steps if resume else None
            with runs.RunLog(folder, logged) as log, _progress_bar(quiet) as bar:
                keeper = _Keeper(learner, folder, log, baselines, bar)
                run(learner, keeper.after_iteration)
                keeper.finish()
    return folder


def run(learner: Learner, after_iteration: Callable[[dict[str, float], bool], None]) -> None:
    """The loop that every rank runs. They share one clock, so they all stop together."""
    tally, ranks = learner.tally, learner.ranks
    origin = None
    with stop_requests() as asked_to_stop:
        while learner.progress < 1:
            terms = learner.iterate()
            # The first iteration may have had to compile, which is no part of the budget.
            origin = origin or time.monotonic() - tally.seconds
            shared = torch.tensor([time.monotonic() - origin, asked_to_stop()], device=ranks.device)
            tally.seconds, stopping = ranks.average(shared).tolist()
            after_iteration(terms, stopping > 0)
            if stopping and learner.progress < 1:
                raise KeyboardInterrupt


class _Keeper:
    """Rank 0's extra duties: the log, the evaluations and the checkpoints."""

    def __init__(
        self, learner: Learner, folder: Path, log: runs.RunLog, baselines: list[Any], bar: Progress
    ) -> None:
        self._learner, self._folder, self._log, self._baselines = learner, folder, log, baselines
        self._bar, self._task = bar, bar.add_task("starting", total=1)
        self._logged: tuple[int, float] | None = None
        self._progress = learner.progress
        self._standing, self._evaluating = "", 0.0
        self._save()

    def after_iteration(self, terms: dict[str, float], stopping: bool) -> None:
        learner, tally = self._learner, self._learner.tally
        marks = learner.config.evaluations
        due = int(learner.progress * marks) > int(self._progress * marks)
        self._progress = learner.progress
        if learner.progress < 1 and not learner.config.steps:
            # On a slow or busy machine, evaluations would otherwise eat a budget of minutes.
            due &= self._evaluating <= EVALUATION_SHARE * tally.seconds
        if due or stopping or time.monotonic() - self._saved_at >= SAVE_SECONDS:
            self._save()
        if self._logged is None:
            self._logged = tally.steps, tally.seconds
        speed = (tally.steps - self._logged[0]) / max(tally.seconds - self._logged[1], 1e-9)
        if due or tally.seconds - self._logged[1] >= LOG_SECONDS:
            row = {"seconds": tally.seconds, "decisions_per_second": speed} | terms
            self._log.write(tally.steps, row | (self._evaluate() if due else {}))
            self._logged = tally.steps, tally.seconds
            self._bar.update(self._task, description=f"{speed:,.0f} decisions/s {self._standing}")
        if due:
            draw_curve(self._log.rows, self._folder / "curve.png")
        self._bar.update(self._task, completed=learner.progress)

    def finish(self) -> None:
        """Evaluate the last weights, if the run was killed before it could."""
        tally = self._learner.tally
        if tally.evaluated < tally.steps:
            self._log.write(tally.steps, {"seconds": tally.seconds} | self._evaluate())
            draw_curve(self._log.rows, self._folder / "curve.png")

    def _evaluate(self) -> dict[str, float]:
        learner, config, tally = self._learner, self._learner.config, self._learner.tally
        agent = NetworkAgent(learner.average, config.rules)
        row, standing, began = {}, [], time.monotonic()
        for name, baseline in zip(config.baselines, self._baselines, strict=True):
            result = evaluate(
                agent, baseline, config.rules, config.evaluation_deals, VALIDATION_SEED
            )[0]
            label = Path(name).name.replace(",", " ")
            row[f"margin/{label}"] = result.margin
            row[f"interval/{label}"] = (result.margin_ci[1] - result.margin_ci[0]) / 2
            row[f"win_rate/{label}"] = result.win_rate
            standing.append(f"{label} {result.margin:+.1f}")
        self._evaluating += time.monotonic() - began
        # The last baseline decides: put the strongest there.
        score = result.win_rate if config.reward == "win" else result.margin
        (self._folder / "checkpoints").mkdir(exist_ok=True)
        self._save_player(f"checkpoints/step-{tally.steps:010}.safetensors")
        if tally.best_score is None or score >= tally.best_score:
            self._save_player("best.safetensors")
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
        tally, tensors = self._learner.saved()
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise FloatingPointError("the weights are no longer numbers")
        self._write(RESUME, tensors, kind="resume", tally=tally)
        self._save_player("latest.safetensors")
        self._saved_at = time.monotonic()

    def _save_player(self, name: str) -> None:
        average = self._learner.average
        self._write(name, average.state_dict(), **header_for(average))

    def _write(self, name: str, tensors: dict[str, torch.Tensor], **header: Any) -> None:
        config, tally = self._learner.config, self._learner.tally
        checkpoint.save(
            self._folder / name,
            tensors,
            rules=config.rules,
            players={config.rules.players, *config.tables},
            steps=tally.steps,
            seconds=tally.seconds,
            **header,
        )


def _progress_bar(quiet: bool) -> Progress:
    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn()
    standing = TextColumn("{task.description}", markup=False)
    return Progress(*columns, standing, console=Console(stderr=True, quiet=quiet), transient=True)
