"""A method's learning curves, from the evaluations in its runs' logs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from rummy_training.measure.origins import is_run
from rummy_training.measure.statistics.intervals import TAIL
from rummy_training.run_files import read_log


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
    runs, clocks = ([_points(log, name) for log in logs] for name in (column, "seconds"))
    if not all(points.size for points in (*runs, *clocks)):
        return None
    # Runs evaluate at different steps. Interpolate, but only where every run has been measured.
    steps = np.unique(np.concatenate([run[0] for run in runs]))
    steps = steps[(steps >= max(r[0, 0] for r in runs)) & (steps <= min(r[0, -1] for r in runs))]
    if not len(steps):
        return None
    seconds = np.array([np.interp(steps, *clock) for clock in clocks])
    margins = np.array([np.interp(steps, *run) for run in runs])
    mean, low, high = margins.mean(axis=0), None, None
    if len(runs) > 1:
        half = stdtrit(len(runs) - 1, 1 - TAIL) * margins.std(axis=0, ddof=1) / len(runs) ** 0.5
        low, high = (mean - half).tolist(), (mean + half).tolist()
    opponent = column.removeprefix("margin/")
    return Curve(opponent, steps.tolist(), seconds.mean(axis=0).tolist(), mean.tolist(), low, high)


def _points(log: list[dict[str, float]], column: str) -> np.ndarray:
    """The steps at which a column has a number, and those numbers."""
    cells = ((row["steps"], row.get(column, np.nan)) for row in log)
    return np.array([cell for cell in cells if np.isfinite(cell[1])]).T
