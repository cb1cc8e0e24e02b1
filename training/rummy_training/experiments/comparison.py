"""Methods, each trained with several seeds, against one opponent on the same deals."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rummy_env import Rules
from rummy_training.arena.entrants import AgentOrName, Entrant, choose_rules
from rummy_training.arena.evaluation import evaluate
from rummy_training.arena.faults import Interrupted
from rummy_training.arena.schedule import Progress
from rummy_training.experiments import intervals
from rummy_training.experiments.claims import sentences
from rummy_training.experiments.curves import Curve, learning_curves
from rummy_training.experiments.findings import Contrast, Findings, Method, Run
from rummy_training.experiments.groups import Group, doubts, find_groups, is_run
from rummy_training.experiments.report import write_report
from rummy_training.reports.results import Evaluation

DEFAULT_DEALS = 2000
_PASSED_ON = ("workers", "executor", "on_illegal", "retries", "resume")


class Comparison(Findings):
    """Each method, each later one's difference from the first, and how to repeat it all."""

    def __str__(self) -> str:
        return "\n".join(sentences(self))

    def write_report(self, folder: str | os.PathLike[str]) -> None:
        """Write comparison.json, the figure as PDF and PNG, and index.html, which shows it all."""
        write_report(self, folder)


def compare(
    *methods: Group | Mapping[str, Group],
    against: AgentOrName = "expert",
    rules: Rules | str | None = None,
    deals: int = DEFAULT_DEALS,
    seed: int = 0,
    checkpoint: str = "best",
    adjust_luck: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Evaluate every run of every method, with intervals that cover both seeds and deals.

    Args:
        methods: Each is a folder of runs, or a list with a run or any other agent for each seed.
            A dict gives them names. Differences are from the first.
        against: The opponent, who takes all the other seats.
        rules: By default those that the first run trained on.
        checkpoint: Each run's "best" or its "latest".
        **options: `workers`, `executor`, `on_illegal`, `retries` or `resume`. These, and the
            other arguments, are as in `evaluate`.
    """
    if unknown := sorted(options.keys() - _PASSED_ON):
        raise TypeError(f"compare() got an unexpected keyword argument {unknown[0]!r}")
    if checkpoint not in ("best", "latest"):
        raise ValueError(f"checkpoint must be 'best' or 'latest', not {checkpoint!r}")
    if isinstance(against, list | tuple):
        raise TypeError("a comparison is against one opponent, not a list")
    groups = find_groups(methods)
    agents = {name: [_agent(run, checkpoint) for run in runs] for name, runs in groups.items()}
    everyone = [agent for group in agents.values() for agent in group]
    if options.get("resume") and not all(isinstance(a, str | os.PathLike) for a in everyone):
        raise TypeError("resume tells agents apart by their names, so save these and name them")
    rules = choose_rules(rules, [*everyone, against])
    # Whatever can be refused is read before the first deal is played.
    with warnings.catch_warnings(action="ignore"):  # `evaluate` gives them
        for agent in everyone:
            Entrant.of(agent, rules)
    notes = [note for name, runs in groups.items() for note in doubts(name, runs)]
    curves = {name: learning_curves(runs) for name, runs in groups.items()}
    done: list[Evaluation] = []

    def report(_: str, played: int, __: int) -> None:
        if progress is not None:
            progress("all runs", len(done) * deals + played, len(everyone) * deals)

    options |= {"adjust_luck": adjust_luck, "progress": report}
    found = []
    try:
        for name, group in agents.items():
            for agent in group:
                done.append(evaluate(agent, against, rules, deals, seed, **options))
            found.append(_method(name, done[-len(group) :], curves[name]))
    except Interrupted:
        raise KeyboardInterrupt from None  # a part of one run's deals is no comparison
    notes += [note for evaluation in done for note in evaluation.notes()]
    last = done[-1]
    return Comparison(
        opponent=last[0].opponent,
        opponent_version=last.agent_versions[last[0].opponent],
        rules=last.rules,
        deals=last[0].deals,
        seed=last.seed,
        checkpoint=checkpoint,
        adjust_luck=last.adjust_luck,
        on_illegal=last.on_illegal,
        retries=last.retries,
        versions=last.versions,
        methods=tuple(found),
        differences=tuple(_contrast(each, found[0], among=len(found) - 1) for each in found[1:]),
        notes=tuple(dict.fromkeys(notes)),
    )


def _agent(run: Any, checkpoint: str) -> Any:
    return Path(run, "latest.safetensors") if is_run(run) and checkpoint == "latest" else run


def _method(name: str, evaluations: list[Evaluation], curves: tuple[Curve, ...]) -> Method:
    results = [evaluation[0] for evaluation in evaluations]
    margins = np.array([result.margins for result in results])
    wins = np.array([result.wins for result in results])
    return Method(
        name=name,
        covers_seeds=len(results) > 1,
        margin=float(margins.mean()),
        margin_ci=intervals.method_interval(margins),
        raw_margin=float(np.mean([result.raw_margin for result in results])),
        win_rate=float(wins.mean()),
        win_rate_ci=intervals.method_rate_interval(wins),
        runs=tuple(
            Run(each.agent, each.agent_versions[each.agent], each[0].margin, each[0].win_rate)
            for each in evaluations
        ),
        curves=curves,
        margins=margins,
        wins=wins,
    )


def _contrast(method: Method, other: Method, among: int) -> Contrast:
    low, high = intervals.difference_interval(method.margins, other.margins, among)
    return Contrast(
        method=method.name,
        other=other.name,
        differs=not low <= 0 <= high if method.covers_seeds and other.covers_seeds else None,
        margin=method.margin - other.margin,
        margin_ci=(low, high),
        raw_margin=method.raw_margin - other.raw_margin,
        win_rate=method.win_rate - other.win_rate,
        win_rate_ci=intervals.rate_difference_interval(method.wins, other.wins, among),
    )
