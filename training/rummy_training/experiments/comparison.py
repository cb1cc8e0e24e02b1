"""Methods, each trained with several seeds, against one opponent on the same deals."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from rummy_env import Rules
from rummy_env._support.checks import switch
from rummy_training.arena.entrants import AgentOrName, choose_rules, enter, told_apart
from rummy_training.arena.evaluation import evaluate
from rummy_training.arena.faults import Interrupted
from rummy_training.arena.journal import open_journal
from rummy_training.arena.schedule import Progress, Schedule
from rummy_training.experiments import intervals
from rummy_training.experiments.claims import sentences
from rummy_training.experiments.curves import Curve, learning_curves
from rummy_training.experiments.findings import Contrast, Findings, Method, Run
from rummy_training.experiments.groups import Group, check_distinct, doubts, find_groups, is_run
from rummy_training.experiments.origins import Origin, origin_of
from rummy_training.experiments.report import FILES, write_report
from rummy_training.reports.files import claim_report
from rummy_training.reports.results import Evaluation

DEFAULT_DEALS = 2000
_PASSED_ON = ("workers", "executor", "on_illegal", "retries", "resume")


class Comparison(Findings):
    """Each method, each later one's difference from the first, and how to repeat it all."""

    def __str__(self) -> str:
        return "\n".join(sentences(self))

    def write_report(self, folder: str | os.PathLike[str]) -> None:
        """Write comparison.json, the figure as PDF and PNG, and index.html, which shows it all."""
        with claim_report(folder, FILES) as path:
            write_report(self, path)


def compare(
    *methods: Group | Mapping[str, Group],
    against: AgentOrName | Sequence[AgentOrName] = "expert",
    rules: Rules | str | None = None,
    deals: int = DEFAULT_DEALS,
    seed: int = 0,
    checkpoint: str = "best",
    adjust_luck: bool = False,
    mixed: bool = False,
    sample: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Evaluate every run of every method, with intervals that cover both seeds and deals.

    Args:
        methods: Each is a folder of runs, or a list with a run or any other agent for each seed.
            A dict gives them names. Differences are from the first.
        against: The opponent, who takes all the other seats; with `mixed`, a list of one for each.
        rules: By default those that the first run trained on.
        checkpoint: Each run's "best" or its "latest".
        **options: `workers`, `executor`, `on_illegal`, `retries` or `resume`. These, and the
            other arguments, are as in `evaluate`.
    """
    if unknown := sorted(options.keys() - _PASSED_ON):
        raise TypeError(f"compare() got an unexpected keyword argument {unknown[0]!r}")
    if isinstance(against, list | tuple) != switch("mixed", mixed):
        raise TypeError("a comparison is against one opponent, not a list, unless it is mixed")
    others: list[Any] = list(against) if mixed else [against]
    groups = find_groups(methods)
    agents = {name: [playing_file(r, checkpoint) for r in runs] for name, runs in groups.items()}
    everyone = [agent for group in agents.values() for agent in group]
    rules = choose_rules(rules, [*everyone, *others])
    # Whatever can be refused is read before the first deal is played.
    faults = {key: options[key] for key in ("on_illegal", "retries") if key in options}
    conditions = Schedule.checked(rules, deals, seed, adjust_luck=adjust_luck, **faults).conditions
    entered = told_apart([*enter(everyone, rules, sample), *enter(others, rules)])
    opponents, waiting = entered[len(everyone) :], iter(entered)
    entrants = {name: list(islice(waiting, len(group))) for name, group in agents.items()}
    for name, group in entrants.items():
        check_distinct(name, group)
    origins = {name: list(map(origin_of, group)) for name, group in agents.items()}
    notes = [note for name, runs in groups.items() for note in doubts(name, runs, checkpoint)]
    curves = {name: learning_curves(runs) for name, runs in groups.items()}
    done: list[Evaluation] = []

    def report(_: str, played: int, __: int) -> None:
        if progress is not None:
            progress("all runs", len(done) * deals + played, len(everyone) * deals)

    found = []
    try:
        with open_journal(options.get("resume"), conditions, entered) as journal:
            options |= {"adjust_luck": adjust_luck, "progress": report, "resume": journal}
            options["mixed"] = mixed
            for name, group in entrants.items():
                for entrant in group:
                    done.append(evaluate(entrant, opponents, rules, deals, seed, **options))
                found.append(_method(name, done[-len(group) :], origins[name], curves[name]))
    except Interrupted:
        raise KeyboardInterrupt from None  # a part of one run's deals is no comparison
    notes += [note for evaluation in done for note in evaluation.notes()]
    last, identities = done[-1], [each.identity for each in opponents]
    return Comparison(
        opponent=last[0].opponent,
        opponent_version=" + ".join(each.version for each in opponents),
        opponent_identity=" + ".join(map(str, identities)) if all(identities) else None,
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


def playing_file(run: Any, checkpoint: str) -> Any:
    if checkpoint not in ("best", "latest"):
        raise ValueError(f"checkpoint must be 'best' or 'latest', not {checkpoint!r}")
    return Path(run, "latest.safetensors") if is_run(run) and checkpoint == "latest" else run


def _method(
    name: str,
    evaluations: list[Evaluation],
    origins: list[Origin | None],
    curves: tuple[Curve, ...],
) -> Method:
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
            Run(
                agent=each.agent,
                version=each.agent_versions[each.agent],
                margin=each[0].margin,
                win_rate=each[0].win_rate,
                identity=each.identities[each.agent],
                sampled=each[0].sampled,
                origin=origin,
                usage=each[0].usage,
            )
            for each, origin in zip(evaluations, origins, strict=True)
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
