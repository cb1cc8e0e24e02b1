"""A method's learning curves, from the evaluations in its runs' logs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from rummy_training.arena.intervals import TAIL
from rummy_training.experiments.groups import is_run
from rummy_training.runs import read_log


@dataclass(frozen=True)
class Curve:
    """The runs' mean margin against one baseline. The band is Student's, and needs two runs."""

    opponent: str
    steps: list[float]
    seconds: list[float]
    margin: list[float]
    low: list[float] | None
    high: list[float] | None


def learning_curves(runs: list[Any]) -> tuple[Curve, ...]:
    """A curve for each baseline that every run has logged."""
    logs = [read_log(run) if is_run(run) and (run / "log.csv").is_file() else [] for run in runs]
    columns = dict.fromkeys(key for log in logs for row in log for key in row)
    curves = [_curve(logs, column) for column in columns if column.startswith("margin/")]
    return tuple(filter(None, curves))


def _curve(logs: list[list[dict[str, float]]], column: str) -> Curve | None:
    runs = [
        np.array([(row["steps"], row["seconds"], row[column]) for row in log if column in row]).T
        for log in logs
    ]
    if not all(run.size for run in runs):
        return None
    # Runs evaluate at different steps. Interpolate, but only where every run has been measured.
    steps = np.unique(np.concatenate([run[0] for run in runs]))
    steps = steps[(steps >= max(r[0, 0] for r in runs)) & (steps <= min(r[0, -1] for r in runs))]
    if not len(steps):
        return None
    seconds = np.array([np.interp(steps, run[0], run[1]) for run in runs])
    margins = np.array([np.interp(steps, run[0], run[2]) for run in runs])
    mean, low, high = margins.mean(axis=0), None, None
    if len(runs) > 1:
        reach = stdtrit(len(runs) - 1, 1 - TAIL) * margins.std(axis=0, ddof=1) / len(runs) ** 0.5
        low, high = (mean - reach).tolist(), (mean + reach).tolist()
    opponent = column.removeprefix("margin/")
    return Curve(opponent, steps.tolist(), seconds.mean(axis=0).tolist(), mean.tolist(), low, high)
