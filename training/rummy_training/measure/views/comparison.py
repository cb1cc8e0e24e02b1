"""Methods, each trained with several seeds, against one opponent on the same deals."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rummy_env import Rules
from rummy_env._support.checks import switch
from rummy_training.measure.deals import Conditions, Progress, checked_deals
from rummy_training.measure.entrants import AgentOrName, check_seats, choose_rules
from rummy_training.measure.notes import Remark, in_words
from rummy_training.measure.origins import Origin, playing_file, seeds_in
from rummy_training.measure.play.job import Job
from rummy_training.measure.report.document import Grid, Report
from rummy_training.measure.report.figures import methods_figure
from rummy_training.measure.report.files import PAGE_FILES, claim_report, save_report
from rummy_training.measure.statistics.curves import Curve, learning_curves
from rummy_training.measure.statistics.margins import Samples, samples_of
from rummy_training.measure.table import Row, Table
from rummy_training.measure.views import common
from rummy_training.measure.views.methods import Seeds, enter_methods
from rummy_training.measure.wording import PERCENT, POINTS, rules_in_brief, span
from rummy_training.terminal import printable

Group = str | os.PathLike[str] | Sequence[Any]

FILES = "comparison.json", *PAGE_FILES
# A run overshoots its budget a little, and one of minutes varies with the machine's load.
_EQUAL_BUDGETS = 1.1


@dataclass(frozen=True)
class Run:
    """One seed's agent. Its `version` is a checkpoint's hash, and `origin` how it was trained."""

    agent: str
    version: str
    margin: float
    win_rate: float
    identity: str | None
    sampled: bool
    origin: Origin | None
    usage: dict[str, int]


@dataclass(frozen=True, eq=False)
class Method(common.Strength):
    """The mean of its runs. `margins` and `wins` have a row for each run, a column for each deal.

    With a single run `covers_seeds` is false, and the intervals speak of that run alone.
    """

    name: str
    covers_seeds: bool
    runs: tuple[Run, ...]
    curves: tuple[Curve, ...]
    margins: np.ndarray = field(repr=False)
    wins: np.ndarray = field(repr=False)


@dataclass(frozen=True, eq=False)
class Contrast(common.Strength):
    """`method` minus `other`. `differs` is None if either has a single run."""

    method: str
    other: str
    differs: bool | None


@dataclass(frozen=True, eq=False)
class Comparison(common.Measurement):
    """Each method, each later one's difference from the first, and how to repeat it all.

    `notes` are what a reader must know besides: unfinished runs, mixed settings, forfeits.
    """

    opponent: str
    opponent_version: str
    opponent_identity: str | None
    deals: int
    checkpoint: str
    methods: tuple[Method, ...]
    differences: tuple[Contrast, ...]
    notes: tuple[str, ...]

    def __getitem__(self, method: int | str) -> Method:
        if isinstance(method, str):
            return {each.name: each for each in self.methods}[method]
        return self.methods[method]

    def __str__(self) -> str:
        claims = [self._claim(each, self[each.method], self[0]) for each in self.differences]
        return "\n".join([*(claims or [self._claim(self[0], self[0])]), *self.notes])

    def write_report(self, folder: str | os.PathLike[str]) -> None:
        """Write comparison.json, the figure as PDF and PNG, and index.html, which shows it all."""
        with claim_report(folder, FILES) as path:
            save_report(path, self.report().files())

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
    workers: int | None = 1,
    executor: Executor | None = None,
    on_illegal: str = "raise",
    retries: int = 0,
    resume: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Evaluate every run of every method, with intervals that cover both seeds and deals.

    Args:
        methods: Each is a folder of runs, or a list with a run or any other agent for each seed.
            A dict gives them names. Differences are from the first.
        against: The opponent, who takes all the other seats; with `mixed`, a list of one for each.
        rules: By default those that the first run trained on.
        checkpoint: Each run's "best" or its "latest". The other arguments are as in `evaluate`.
    """
    if isinstance(against, list | tuple) != switch("mixed", mixed):
        raise TypeError("a comparison is against one opponent, not a list, unless it is mixed")
    others, groups = list(against) if mixed else [against], named_methods(methods)
    files = [playing_file(run, checkpoint) for runs in groups.values() for run in runs]
    rules = choose_rules(rules, [*files, *others])
    check_seats(rules, mixed, len(others))
    conditions = Conditions(rules, seed, on_illegal, retries, adjust_luck)
    deals, job = checked_deals(deals), Job(workers, executor)
    entered, opponents = enter_methods(groups, checkpoint, rules, sample, others)
    curves = [learning_curves(runs) for runs in groups.values()]
    table = Table(
        Row(method.name, (each, *opponents), conditions, deals)
        for method in entered
        for each in method.entrants
    )
    with job:
        job.resume(resume, table)
        job.play(table, "all runs", progress)

    rows = list(table.by("agent").values())
    samples = list(map(samples_of, rows))
    found = list(map(_method, entered, rows, samples, curves))
    differences = []
    for method, own in zip(found[1:], samples[1:], strict=True):
        figures = common.strength(own, samples[0], among=len(found) - 1)
        low, high = figures["margin_ci"]
        differs = not low <= 0 <= high if method.covers_seeds and found[0].covers_seeds else None
        differences.append(Contrast(method.name, found[0].name, differs, **figures))
    notes = [Remark.BONFERRONI()] * (len(differences) > 1)
    for method, seeds in zip(found, entered, strict=True):
        notes += [Remark.ONE_SEED(agent=method.name)] * (not method.covers_seeds)
        notes += seeds.notes_after(method.margins)
    settings = common.measurement(table, mixed, False, *notes)
    identities = [each.identity for each in opponents]
    return Comparison(
        table[0].opponent,
        " + ".join(each.version for each in opponents),
        " + ".join(map(str, identities)) if all(identities) else None,
        deals,
        checkpoint,
        tuple(found),
        tuple(differences),
        in_words(settings["remarks"]),
        **settings,
    )


def named_methods(given: Sequence[Group | Mapping[str, Group]]) -> dict[str, list[AgentOrName]]:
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


def _method(seeds: Seeds, rows: Table, samples: Samples, curves: tuple[Curve, ...]) -> Method:
    margins, wins = samples.margin.by_deal, samples.win_rate.by_deal
    means = margins.mean(axis=1).tolist(), wins.mean(axis=1).tolist()
    runs = tuple(
        Run(e.name, e.version, margin, won, e.identity, e.sampled, origin, Table([row]).usage)
        for e, origin, row, margin, won in zip(
            seeds.entrants, seeds.origins, rows, *means, strict=True
        )
    )
    figures = common.strength(samples)
    return Method(seeds.name, len(runs) > 1, runs, curves, margins, wins, **figures)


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
