"""What happens between a run's iterations: the log, evaluations, checkpoints and progress."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from rummy_training.arena.evaluation import evaluate
from rummy_training.loading import load_agent
from rummy_training.runs import state
from rummy_training.runs.curve import draw_curve
from rummy_training.runs.folder import read_facts, write_facts
from rummy_training.runs.log import RunLog
from rummy_training.runs.process import GENERATORS
from rummy_training.runs.trainer import Trainer

SAVE_SECONDS = 15
LOG_SECONDS = 2
EVALUATION_SHARE = 0.1
# The deals that choose the best checkpoint. Report on others.
VALIDATION_SEED = 2**40

Callback = Callable[[dict[str, float]], object]


@dataclass(frozen=True)
class Watch:
    """Who hears of a run's progress, and who may stop it."""

    quiet: bool = False
    callback: Callback | None = None
    label: str = ""  # starts each printed line, for a run that shares the terminal and has no bar
    is_cancelled: Callable[[], bool] = bool


def load_baselines(config: Any) -> dict[str, Any]:
    """Each baseline under its label in the log: a file's name alone, unless others share that."""
    *others, chooser = config.baselines
    in_order = [*(name for name in others if name != chooser), chooser]
    short = {name: Path(name).name.replace(",", " ") for name in in_order}
    uses = Counter(short.values())
    names = {label if label and uses[label] == 1 else name: name for name, label in short.items()}
    return {label: load_agent(names[label], config.rules, VALIDATION_SEED) for label in names}


def progress_bar(watch: Watch) -> Progress:
    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn()
    standing = TextColumn("{task.description}", markup=False)
    console, hidden = Console(stderr=True, quiet=watch.quiet), watch.quiet or bool(watch.label)
    return Progress(*columns, standing, console=console, transient=True, disable=hidden)


def _measure(config: Any) -> str:
    return "win_rate" if config.reward == "win" else "margin"


def _conditions(trainer: Trainer) -> dict[str, Any]:
    """Whom a run has met: a result against these agents is no independent test of it."""
    selection = {
        "opponent": trainer.config.baselines[-1],
        "measure": _measure(trainer.config),
        "deals": trainer.evaluation_deals,
        "seed": VALIDATION_SEED,
        "prefer_later": trainer.prefers_later,
    }
    return {
        "trained_against": trainer.opponents(),
        "best_selected_by": selection if trainer.evaluation_deals else None,
    }


class Monitor:
    """Rank 0's extra duties. `stopped` says that the callback wants no more training."""

    def __init__(
        self,
        trainer: Trainer,
        folder: Path,
        log: RunLog,
        baselines: dict[str, Any],
        bar: Progress,
        watch: Watch,
    ) -> None:
        self._trainer, self._folder, self._log, self._baselines = trainer, folder, log, baselines
        self._bar, self._task, self._watch = bar, bar.add_task("starting", total=1), watch
        self._logged = trainer.tally.steps, trainer.tally.seconds
        self._passed = trainer.evaluations_due()
        self._standing, self._evaluating, self.stopped = "", 0.0, False
        self._facts = read_facts(folder) | _conditions(trainer)
        self._save()
        if trainer.evaluation_deals and not trainer.tally.steps and not log.rows:
            self._record({}, evaluating=True)
            self._evaluating = 0.0  # the clock has not started

    def after_iteration(self, row: dict[str, float], stopping: bool) -> None:
        trainer, tally = self._trainer, self._trainer.tally
        due = trainer.evaluations_due() > self._passed
        self._passed = trainer.evaluations_due()
        if trainer.evaluations_count and not trainer.config.steps:
            # On a slow or busy machine, evaluations would otherwise eat a budget of minutes.
            due &= self._evaluating <= EVALUATION_SHARE * tally.seconds
        due |= trainer.progress >= 1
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
        rows = (row for row in self._log.rows if row["steps"] == self._trainer.tally.steps)
        is_logged = any(name.startswith("margin/") for row in rows for name in row)
        if self._trainer.evaluation_deals and not is_logged:
            self._record({}, evaluating=True)

    def _record(self, row: dict[str, float], evaluating: bool) -> None:
        trainer, tally = self._trainer, self._trainer.tally
        results = {}
        if evaluating and trainer.evaluation_deals:
            with GENERATORS:
                results = self._evaluate()
        self._log.write(tally.steps, {"seconds": tally.seconds} | row | results)
        if not results:
            return
        if tally.steps:
            with suppress(PermissionError):  # a viewer holds it; the next evaluation tries again
                draw_curve(self._log.rows, self._folder / "curve.png")
        if self._watch.callback:
            answer = self._watch.callback(self._log.rows[-1] | {"seed": trainer.config.seed})
            self.stopped = answer is not None and not answer

    def _evaluate(self) -> dict[str, float]:
        trainer, config, tally = self._trainer, self._trainer.config, self._trainer.tally
        agent, deals = trainer.agent(), trainer.evaluation_deals
        row, standing, began = {}, [], time.monotonic()
        for label, baseline in self._baselines.items():
            result = evaluate(agent, baseline, config.rules, deals, VALIDATION_SEED)[0]
            row[f"margin/{label}"] = result.margin
            row[f"interval/{label}"] = (result.margin_ci[1] - result.margin_ci[0]) / 2
            row[f"win_rate/{label}"] = result.win_rate
            standing.append(f"{label} {result.margin:+.1f}")
        self._evaluating += time.monotonic() - began
        # The starting weights are no candidate, or a run that stops early would be known by them.
        if tally.steps:
            # The last baseline decides: put the strongest there.
            if _measure(config) == "win_rate":
                self._keep(result.win_rate, result.win_rate_ci[1])
            else:
                self._keep(result.margin, result.margin_ci[1])
        self._standing = "  ".join(standing)
        self._bar.console.out(
            f"{self._watch.label}{tally.seconds:6.0f} s {tally.steps:13,} decisions   "
            f"margin: {self._standing}",
            highlight=False,
        )
        return row

    def _keep(self, score: float, at_most: float) -> None:
        trainer, tally = self._trainer, self._trainer.tally
        (self._folder / "checkpoints").mkdir(exist_ok=True)
        state.save_agent(trainer, self._folder / f"checkpoints/step-{tally.steps:010}.safetensors")
        best = score if tally.best_score is None else tally.best_score
        if (at_most if trainer.prefers_later else score) >= best:
            state.save_agent(trainer, self._folder / state.BEST)
            tally.best_score = max(score, best)
            self._save()

    def _save(self) -> None:
        state.save_state(self._trainer, self._folder)
        write_facts(self._folder, self._facts | {"decisions": self._trainer.tally.steps})
        self._saved_at = time.monotonic()
