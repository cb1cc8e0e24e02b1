"""What happens between a run's iterations: the log, evaluations, checkpoints and progress."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from rummy_env.agents.identity import identity_of, parts_of
from rummy_training.loading import load_agent
from rummy_training.measure.methods import origin_in
from rummy_training.measure.views.evaluation import evaluate
from rummy_training.run_files import read_facts
from rummy_training.runs import state
from rummy_training.runs.config import agent_names, write_config
from rummy_training.runs.folder import write_facts
from rummy_training.runs.log import RunLog, draw_curve
from rummy_training.runs.process import RNG_LOCK
from rummy_training.runs.trainer import Trainer

SAVE_SECONDS = 15
LOG_SECONDS = 2
EVALUATION_SHARE = 0.1
VALIDATION_SEED = 2**40  # of the deals that choose the best checkpoint

Callback = Callable[[dict[str, float]], object]


@dataclass(frozen=True)
class Watch:
    """Who hears of a run's progress, and who may stop it."""

    quiet: bool = False
    callback: Callback | None = None
    label: str = ""  # starts each printed line, for a run that shares the terminal and has no bar
    is_cancelled: Callable[[], bool] = bool


def load_agents(config: Any) -> dict[str, Any]:
    """The baselines, and the agents at the table to tell who they are. A trainer loads its own."""
    at_table = agent_names(config, "partner", "teacher")
    agents = {name: load_agent(name, config.table_rules[0]) for name in at_table}
    return agents | {n: load_agent(n, config.rules, VALIDATION_SEED) for n in config.baselines}


class Monitor:
    """Rank 0's duties, until `stack` closes. `stopped` says that the callback wants to stop."""

    def __init__(
        self, trainer: Trainer, agents: dict[str, Any], folder: Path, watch: Watch, stack: ExitStack
    ) -> None:
        self._trainer, self._agents, self._folder, self._watch = trainer, agents, folder, watch
        self._identities = [(name, identity_of(agent)) for name, agent in agents.items()]
        tally = trainer.tally
        self._log = stack.enter_context(closing(RunLog(folder, tally.steps)))
        write_config(folder, trainer.config)  # a resumed run may have another budget
        self._bar = stack.enter_context(_progress_bar(watch))
        self._task = self._bar.add_task("starting", total=1)
        self._last_logged = tally.steps, tally.seconds
        self._evaluations_passed = trainer.evaluations_due()
        self._seconds_evaluating, self._margins, self.stopped = 0.0, "", False
        self._measure = "win_rate" if trainer.config.reward == "win" else "margin"
        self._facts = read_facts(folder) | self._agents_met()
        write_facts(folder, self._facts)
        self._origin, self._origin_of_best = origin_in(folder, False), origin_in(folder, True)
        self._save()
        if trainer.evaluation_deals and not tally.steps and not self._log.rows:
            self._record({}, evaluates=True)
            self._seconds_evaluating = 0.0  # the clock has not started

    def after_iteration(self, row: dict[str, float], stopping: bool) -> None:
        trainer, tally = self._trainer, self._trainer.tally
        due = trainer.evaluations_due() > self._evaluations_passed
        self._evaluations_passed = trainer.evaluations_due()
        if trainer.evaluations_count and not trainer.config.steps:
            # On a slow or busy machine, evaluations would otherwise eat a budget of minutes.
            due &= self._seconds_evaluating <= EVALUATION_SHARE * tally.seconds
        due |= trainer.progress >= 1
        if due or stopping or time.monotonic() - self._saved_at >= SAVE_SECONDS:
            self._save()
        steps, seconds = tally.steps - self._last_logged[0], tally.seconds - self._last_logged[1]
        if not seconds:  # the first iteration, if the clock leaves it out
            self._last_logged = tally.steps, tally.seconds
        if due or seconds >= LOG_SECONDS:
            speed = steps / seconds if seconds else 0.0
            self._record({"decisions_per_second": speed} | row, due)
            self._last_logged = tally.steps, tally.seconds
            self._bar.update(self._task, description=f"{speed:,.0f} decisions/s {self._margins}")
        self._bar.update(self._task, completed=trainer.progress)

    def finish(self) -> None:
        """Evaluate the last weights, if the run was killed before it could."""
        rows = (row for row in self._log.rows if row["steps"] == self._trainer.tally.steps)
        is_logged = any(name.startswith("margin/") for row in rows for name in row)
        if self._trainer.evaluation_deals and not is_logged:
            self._record({}, evaluates=True)

    def _agents_met(self) -> dict[str, Any]:
        """For run.json: a result against these agents is no independent test of the run."""
        trainer, baseline = self._trainer, self._trainer.config.baselines[-1]
        selection = {
            "opponent": baseline,
            "parts": parts_of(self._agents[baseline]),
            "measure": self._measure,
            "deals": trainer.evaluation_deals,
            "seed": VALIDATION_SEED,
            "prefer_later": trainer.prefers_later,
        }
        helpers = (getattr(trainer.config, setting, "") for setting in ("partner", "teacher"))
        names = [*trainer.opponents(), *filter(None, helpers)]
        parts = [part for name in names for part in parts_of(self._agents[name])]
        return {
            "trained_against": trainer.opponents(),
            "sat_with": list(dict.fromkeys(names + parts)),
            "best_selected_by": selection if trainer.evaluation_deals else None,
        }

    def _record(self, row: dict[str, float], evaluates: bool) -> None:
        trainer, tally = self._trainer, self._trainer.tally
        with RNG_LOCK:
            results = self._evaluate() if evaluates and trainer.evaluation_deals else {}
        self._log.write(tally.steps, {"seconds": tally.seconds} | row | results)
        if results and tally.steps:
            with suppress(PermissionError):  # a viewer holds it; the next evaluation tries again
                draw_curve(self._log.rows, self._folder / "curve.png")
        if results and self._watch.callback:
            answer = self._watch.callback(self._log.rows[-1] | {"seed": trainer.config.seed})
            self.stopped = answer is not None and not answer

    def _evaluate(self) -> dict[str, float]:
        trainer, rules, tally = self._trainer, self._trainer.config.rules, self._trainer.tally
        agent, row, margins, began = trainer.agent(), {}, [], time.monotonic()
        for name, label in _labels(trainer.config.baselines).items():
            baseline = self._agents[name]
            result = evaluate(agent, baseline, rules, trainer.evaluation_deals, VALIDATION_SEED)[0]
            row[f"margin/{label}"] = result.margin
            row[f"interval/{label}"] = (result.margin_ci[1] - result.margin_ci[0]) / 2
            row[f"win_rate/{label}"] = result.win_rate
            margins.append(f"{label} {result.margin:+.1f}")
        self._seconds_evaluating += time.monotonic() - began
        # The starting weights are no candidate, or a run that stops early would be known by them.
        if tally.steps:
            upper_bound = getattr(result, f"{self._measure}_ci")[1]
            self._save_checkpoint(getattr(result, self._measure), upper_bound)
        self._margins = "  ".join(margins)
        spent = f"{tally.seconds:6.0f} s {tally.steps:13,} decisions"
        line = f"{self._watch.label}{spent}   margin: {self._margins}"
        self._bar.console.out(line, highlight=False)
        return row

    def _save_checkpoint(self, score: float, upper_bound: float) -> None:
        trainer, tally = self._trainer, self._trainer.tally
        (self._folder / "checkpoints").mkdir(exist_ok=True)
        path = self._folder / f"checkpoints/step-{tally.steps:010}.safetensors"
        state.save_agent(trainer, path, origin=self._origin)
        # Whichever is the best, choosing it has cost all the decisions so far.
        path, origin = self._folder / state.BEST, self._origin_of_best | {"decisions": tally.steps}
        best = score if tally.best_score is None else tally.best_score
        if (upper_bound if trainer.prefers_later else score) >= best:
            state.save_agent(trainer, path, origin=origin)
            tally.best_score = max(score, best)
            self._save()
        elif path.exists():
            state.restate_origin(path, origin)

    def _save(self) -> None:
        state.save_state(self._trainer, self._folder, self._identities, origin=self._origin)
        write_facts(self._folder, self._facts | {"decisions": self._trainer.tally.steps})
        self._saved_at = time.monotonic()


def _labels(baselines: tuple[str, ...]) -> dict[str, str]:
    """Each one's name in the log. A file is labelled by its last part, unless another shares it."""
    in_order = sorted(baselines, key=baselines[-1].__eq__)  # the last stays last if named twice
    short = {name: Path(name).name.replace(",", " ") for name in in_order}
    labels = list(short.values())
    return {name: own if own and labels.count(own) == 1 else name for name, own in short.items()}


def _progress_bar(watch: Watch) -> Progress:
    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn()
    description = TextColumn("{task.description}", markup=False)
    console, hidden = Console(stderr=True, quiet=watch.quiet), watch.quiet or bool(watch.label)
    return Progress(*columns, description, console=console, transient=True, disable=hidden)
