"""What the views share: their figures of strength, and the settings that repeat them."""

from __future__ import annotations

import json
import platform
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from importlib.metadata import version
from typing import Any

import numpy as np

from rummy_env import Rules, spec
from rummy_training.measure.notes import Note, Remark, notes_on
from rummy_training.measure.report.document import Grid
from rummy_training.measure.statistics.intervals import Sample, estimate
from rummy_training.measure.statistics.margins import LEAST_FOR_LUCK, Samples
from rummy_training.measure.table import Table
from rummy_training.measure.wording import (
    PERCENT,
    POINTS,
    Interval,
    exact,
    listed,
    rules_in_brief,
    span,
)

FORMAT = 1
WINS_GAINED = "Wins", "win_rate", f"+{PERCENT}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Strength:
    """A margin is the agent's final total minus the others' mean, or the other team's total, in
    points a game. The raw margin is that of the games' own results. Intervals are 95%.
    """

    margin: float
    margin_ci: Interval
    raw_margin: float
    raw_margin_ci: Interval
    win_rate: float
    win_rate_ci: Interval


@dataclass(frozen=True, kw_only=True, eq=False)
class Measurement:
    """How the games were played, which is all that is needed to repeat them.

    `mismatches` has the rules that an agent trained on, where they are not those played.
    """

    rules: Rules
    seed: int
    on_illegal: str
    retries: int
    adjust_luck: bool
    mixed: bool
    partial: bool
    mismatches: dict[str, dict[str, Any]]
    versions: dict[str, str]
    remarks: tuple[Note, ...] = field(repr=False)

    def to_json(self) -> str:
        """What its command prints with `--json`."""
        return json.dumps({"format": FORMAT, **_shown(self)}, indent=2, default=_shown)

    def _is_adjusted(self, deals: int) -> bool:
        return self.adjust_luck and deals >= LEAST_FOR_LUCK

    def _to_repeat(self, more: str, agents: Iterable[tuple[str, str]]) -> list[str]:
        """`agents` are names with their versions."""
        tables = "; mixed tables" * self.mixed
        return [
            f"{rules_in_brief(self.rules)}{tables}; seed {self.seed}{more}",
            "; ".join(own if own.startswith(name) else f"{name} ({own})" for name, own in agents),
            listed(self.versions, " "),
        ]


def measurement(table: Table, mixed: bool, partial: bool, *notes: Note) -> dict[str, Any]:
    """The fields of a `Measurement`."""
    shared = "rules", "seed", "on_illegal", "retries", "adjust_luck"
    return {name: getattr(table[0].conditions, name) for name in shared} | {
        "mixed": bool(mixed),
        "partial": partial,
        "mismatches": {each.name: each.mismatch for each in table.entrants if each.mismatch},
        "versions": versions(table[0].conditions.rules),
        "remarks": (*[Remark.PARTIAL()] * partial, *notes, *notes_on(table)),
    }


def versions(rules: Rules) -> dict[str, str]:
    packages = ["rummy-env", "numpy", "numba"] + ["torch"] * bool(sys.modules.get("torch"))
    ours = {"environment": str(spec(rules).version), "python": platform.python_version()}
    return ours | {package: version(package) for package in packages}


def figure(name: str, sample: Sample, minus: Sample | None = None, among: int = 1) -> Any:
    """A figure and its interval, as the fields `name` and `name_ci`."""
    return dict(zip((name, f"{name}_ci"), estimate(sample, minus, among), strict=True))


def faults(counts: np.ndarray) -> dict[str, Any]:
    """What `faults_of` gives, as fields."""
    names = "forfeits", "opponent_forfeits", "random_moves", "opponent_random_moves"
    return dict(zip(names, counts.ravel().tolist(), strict=True))


def strength(samples: Samples, minus: Samples | None = None, among: int = 1) -> dict[str, Any]:
    """The fields of a `Strength`."""
    found: dict[str, Any] = {}
    for name, sample in samples._asdict().items():
        found |= figure(name, sample, minus and getattr(minus, name), among)
    return found


def strength_grid(
    title: str,
    heads: list[str],
    rows: Iterable[tuple[list[str], Any]],
    is_adjusted: bool,
    rate: tuple[str, str, str] = ("Wins", "win_rate", PERCENT),
) -> Grid:
    """Each row is some cells and then its figures. `rate` is a head, a field and a format."""
    head, name, how = rate
    margin = ["Adjusted", "95% interval", "Raw"] if is_adjusted else ["Margin", "95% interval"]
    cells = [
        [*first, f"{each.margin:{POINTS}}", span(each.margin_ci, POINTS)]
        + [f"{each.raw_margin:{POINTS}}"] * is_adjusted
        + [f"{getattr(each, name):{how}}", span(getattr(each, f"{name}_ci"), how)]
        for first, each in rows
    ]
    return Grid(title, [*heads, *margin, head, "95% interval"], cells)


def _shown(part: Any) -> dict[str, Any]:
    """A dataclass's fields, its own first, less the bulky ones that its repr leaves out too."""
    shown = sorted((each for each in fields(part) if each.repr), key=lambda f: bool(f.kw_only))
    return {each.name: exact(getattr(part, each.name)) for each in shown}
