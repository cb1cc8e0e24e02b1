"""Methods, each trained with several seeds, against one opponent on the same deals."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import stdtrit

from rummy_env import Rules
from rummy_env._support.checks import switch
from rummy_training.measure.deals import checked_deals
from rummy_training.measure.entrants import AgentOrName, check_seats, choose_rules
from rummy_training.measure.methods import (
    Origin,
    Seeds,
    enter_methods,
    is_run,
    playing_file,
    seeds_in,
)
from rummy_training.measure.notes import Remark, in_words
from rummy_training.measure.play.job import Job
from rummy_training.measure.report.document import Grid, Report
from rummy_training.measure.report.figures import methods_figure
from rummy_training.measure.statistics.intervals import TAIL
from rummy_training.measure.table import Row, Table
from rummy_training.measure.views import common
from rummy_training.measure.wording import PERCENT, POINTS, rules_in_brief, span
from rummy_training.run_files import read_log
from rummy_training.terminal import printable

Group = str | os.PathLike[str] | Sequence[Any]

FILES = ("comparison.json",)
# A run overshoots its budget a little, and one of minutes varies with the machine's load.
_EQUAL_BUDGETS = 1.1


@dataclass(frozen=True)
class Curve:
    """The runs' mean margin against one baseline. The band is Student's, and needs two runs."""

    opponent: str
    steps: list[float]
    seconds: list[float]
    margin: list[float]
    low: list[float] | None
    high: list[float] | None


class Run(common.Figures):
    """One seed's agent. Its `version` is a checkpoint's hash, and `origin` how it was trained."""

    def __init__(self, row: Row, origin: Origin | None, margins: np.ndarray) -> None:
        self.agent, self.version = row.seed.name, row.seed.version
        self.margin, self.win_rate = float(margins.mean()), float(row.outcome.wins.mean())
        self.identity, self.sampled = row.seed.identity, row.seed.sampled
        self.origin, self.usage = origin, Table([row]).usage


class Method(common.Strength):
    """The mean of its runs. `margins` and `wins` have a row for each run, a column for each deal.

    With a single run `covers_seeds` is false, and the intervals speak of that run alone.
    """

    def __init__(self, seeds: Seeds, rows: Table) -> None:
        self.name, self.covers_seeds = seeds.name, len(rows) > 1
        super().__init__(rows)
        self.margins, self.wins = rows.margins().by_deal, rows.wins().by_deal
        self.runs = tuple(map(Run, rows, seeds.origins, self.margins))
        self.curves = learning_curves(seeds.given)


class Contrast(common.Strength):
    """`method` minus `other`. `differs` is None if either has a single run."""

    def __init__(self, rows: Table, other: Table, among: int) -> None:
        self.method, self.other = rows[0].agent, other[0].agent
        super().__init__(rows, other, among=among)
        covers_seeds = min(len(rows), len(other)) > 1
        self.differs = not self.margin_ci[0] <= 0 <= self.margin_ci[1] if covers_seeds else None


class Comparison(common.Measurement):
    """The `methods`, the later ones' `differences` from the first, and the other keys of its JSON.

    `notes` are what a reader must know besides: unfinished runs, mixed settings, forfeits.
    """

    def __init__(self, table: Table, entered: list[Seeds], checkpoint: str, mixed: bool) -> None:
        self.opponent, self.deals, self.checkpoint = table[0].opponent, table[0].deals, checkpoint
        self.opponent_version = " + ".join(each.version for each in table[0].opponents)
        identities = [each.identity or "" for each in table[0].opponents]
        self.opponent_identity = " + ".join(identities) if all(identities) else None
        first, *later = table.by("agent")
        self.methods = tuple(map(Method, entered, [first, *later]))
        self.differences = tuple(Contrast(rows, first, among=len(later)) for rows in later)
        notes = [Remark.BONFERRONI()] * (len(self.differences) > 1)
        for method, seeds in zip(self.methods, entered, strict=True):
            notes += [Remark.ONE_SEED(agent=method.name)] * (not method.covers_seeds)
            notes += seeds.notes_after(method.margins)
        super().__init__(table, mixed, False, *notes)
        self.notes = in_words(self.remarks)

    def __getitem__(self, method: int | str) -> Method:
        if isinstance(method, str):
            return {each.name: each for each in self.methods}[method]
        return self.methods[method]

    def __str__(self) -> str:
        claims = [self._claim(each, self[each.method], self[0]) for each in self.differences]
        return "\n".join([*(claims or [self._claim(self[0], self[0])]), *self.notes])

    def write_report(self, folder: str | os.PathLike[str]) -> None:
        """Write comparison.json, the figure as PDF and PNG, and index.html, which shows it all."""
        self.report().write(folder)

    def _claim(self, found: Method | Contrast, *methods: Method) -> str:
        """What may be said of one method, or of two, in words that can be quoted."""
        name, version = self.opponent, self.opponent_version
        opponent = f"{name}, {version}" if version.startswith("sha256:") else version
        names = [m.name + " (sampled)" * any(run.sampled for run in m.runs) for m in methods]
        over = f"{self.deals:,} deals alone"
        if counts := [str(len(method.runs)) for method in methods if method.covers_seeds]:
            seeds = " and ".join(dict.fromkeys(counts)) + " training seeds"
            seeds += " each" * (len(set(counts)) < len(counts))
            seeds += " of one method" * (len(counts) < len(methods))
            over = f"{seeds} and {self.deals:,} deals"
        over += "; adjusted for the luck of the draws" * self._is_adjusted(self.deals)
        relative = "".join(f" relative to {name}" for name in names[1:])
        told = [_training(method, self.opponent) for method in methods]
        training = "; ".join(f"{m.name} {how}" for m, how in zip(methods, told, strict=True))
        return printable(
            f"Against {opponent} ({rules_in_brief(self.rules)}), {names[0]} scored "
            f"{found.margin:{POINTS}} points a game{relative} "
            f"(95% interval {span(found.margin_ci, POINTS)}, over {over})"
            f"{_verdict(found, methods) if isinstance(found, Contrast) else ''}. "
            f"{f'Each {told[0]}' if len(set(told)) < len(told) else training}."
        )

    def report(self) -> Report:
        """What its command prints and writes."""
        is_adjusted, runs = self._is_adjusted(self.deals), [r for m in self.methods for r in m.runs]
        title, rows = f"Points a game against {self.opponent}", self.methods
        seeds = [([each.name, str(len(each.runs))], each) for each in rows]
        grids = [common.strength_grid(title, ["Method", "Seeds"], seeds, is_adjusted)]
        if gaps := [([each.method], each) for each in self.differences]:
            title, wins = f"Difference from {self[0].name}", common.WINS_GAINED
            grids.append(common.strength_grid(title, ["Method"], gaps, is_adjusted, wins))
        # The baseline that the most methods have logged; of those, the comparison's own opponent.
        logged = [curve.opponent for method in self.methods for curve in method.curves]
        baseline = max(logged, key=lambda n: (logged.count(n), n == self.opponent), default=None)

        which = f"; each run folder's {self.checkpoint} checkpoint" * any(r.origin for r in runs)
        cells = [
            [r.agent, f"{r.margin:{POINTS}}", f"{r.win_rate:{PERCENT}}", r.version] for r in runs
        ]
        return Report(
            grids,
            str(self).splitlines(),
            self._to_repeat(which, [(self.opponent, self.opponent_version)]),
            "Methods compared",
            f"Every run played the same {self.deals:,} deals from every seat. Intervals that "
            "overlap may still differ: read the difference.",
            partial(methods_figure, self.methods, self.opponent, baseline),
            f"Curves are the mean of the evaluations against {baseline} during training, with 95% "
            "bands over seeds. The margin at step 0 may lie below the axis. "
            * bool(baseline)
            + "Dots are the seeds on fresh deals, and diamonds their means, with their intervals.",
            [Grid("Each run", ["Run", "Margin", "Wins", "Version"], cells)],
            {FILES[0]: self.to_json() + "\n"},
        )


def compare(
    *methods: Group | Mapping[str, Group],
    against: AgentOrName | Sequence[AgentOrName] = "expert",
    rules: Rules | str | None = None,
    deals: int = 2000,
    seed: int = 0,
    checkpoint: str = "best",
    adjust_luck: bool = False,
    mixed: bool = False,
    sample: bool = False,
    **options: Any,
) -> Comparison:
    """Evaluate every run of every method, with intervals that cover both seeds and deals.

    Args:
        methods: Each is a folder of runs, or a list with a run or any other agent for each seed.
            A dict gives them names. Differences are from the first.
        against: The opponent, who takes all the other seats; with `mixed`, a list of one for each.
        rules: By default those that the first run trained on.
        checkpoint: Each run's "best" or its "latest".
        options: `workers`, `executor`, `on_illegal`, `retries`, `resume` and `progress`. They and
            the other arguments are as in `evaluate`.
    """
    if isinstance(against, list | tuple) != switch("mixed", mixed):
        raise TypeError("a comparison is against one opponent, not a list, unless it is mixed")
    others, groups = list(against) if mixed else [against], _named_methods(methods)
    files = [playing_file(run, checkpoint) for runs in groups.values() for run in runs]
    rules = choose_rules(rules, [*files, *others])
    check_seats(rules, mixed, len(others))
    deals, job = checked_deals(deals), Job(**options)
    conditions = job.conditions(rules, seed, adjust_luck)
    entered, opponents = enter_methods(groups, checkpoint, rules, sample, others)
    table = Table(
        Row(method.name, (each, *opponents), conditions, deals)
        for method in entered
        for each in method.entrants
    )
    with job.opened(table):
        job.play(table, "all runs")
    return Comparison(table, entered, checkpoint, mixed)


def _named_methods(given: Sequence[Group | Mapping[str, Group]]) -> dict[str, list[AgentOrName]]:
    """Each method's seeds, by its name."""
    methods: dict[str, list[AgentOrName]] = {}
    for each in given:
        label = each if isinstance(each, str | os.PathLike) else f"method {len(methods) + 1}"
        for key, group in each.items() if isinstance(each, Mapping) else [(label, each)]:
            if (name := str(key)) in methods:
                raise ValueError(f"{name} is named twice")
            methods[name] = seeds_in(group)
    if not methods:
        raise ValueError("name at least one folder of runs")
    return methods


def _origins(method: Method) -> list[Origin]:
    """Each run's; none unless all are known."""
    known = [run.origin for run in method.runs if run.origin]
    return known if len(known) == len(method.runs) else []


def _verdict(contrast: Contrast, pair: Sequence[Method]) -> str:
    budgets = [np.mean([each.decisions for each in own]) for own in map(_origins, pair) if own]
    if len(budgets) == 2 and max(budgets) > _EQUAL_BUDGETS * min(budgets):
        return ", but the budgets are unequal, so this does not show which method is stronger"
    if contrast.differs:
        return f", so it is the {'stronger' if contrast.margin > 0 else 'weaker'} method"
    return "" if contrast.differs is None else ", which does not show that the methods differ"


def _training(method: Method, opponent: str) -> str:
    """A method's budget, and whether the opponent had a part in making it."""
    if not (origins := _origins(method)):
        return "had an unknown training budget and unknown opponents"
    budgets = [each.decisions for each in origins]
    spent = " to ".join(f"{each:,}" for each in sorted({min(budgets), max(budgets)})) + " decisions"
    if built_on := sorted({name for each in origins for name in each.built_on or ()}):
        spent += f" on top of {' and '.join(built_on)}"
    trained = _whether([each.was_trained_against(opponent) for each in origins])
    selected = _whether([each.was_selected_against(opponent) for each in origins])
    return (
        f"had {spent}, {trained} trained against this opponent, and {selected} selected against it"
    )


def _whether(answers: list[bool | None]) -> str:
    if any(answers):
        return "was" if all(answers) else "was in some runs"
    return "may have been" if None in answers else "was not"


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
