"""A comparison in sentences and table rows, the same in the terminal and on the page."""

from __future__ import annotations

import numpy as np

from rummy_training.experiments.findings import Contrast, Findings, Method
from rummy_training.reports.wording import PERCENT, POINTS, printable, rules_in_brief, span

Table = tuple[str, list[str], list[list[str]]]

# A run overshoots its budget a little, and one of minutes varies with the machine's load.
_EQUAL_BUDGETS = 1.1


def sentences(comparison: Findings) -> list[str]:
    """What may be claimed, in words that can be quoted."""
    found = [_of_difference(comparison, each) for each in comparison.differences]
    found = found or [_of_method(comparison, comparison[0])]
    if len(comparison.differences) > 1:
        found.append("Differences over seeds are widened to hold together at 95% (Bonferroni).")
    found += [
        f"{method.name} has one seed, so this speaks of that run and cannot speak of the method."
        for method in comparison.methods
        if not method.covers_seeds
    ]
    found += [
        f"Some seeds of {method.name} scored alike on every deal: are they copies of one agent?"
        for method in comparison.methods
        if len(np.unique(method.margins, axis=0)) < len(method.runs)
    ]
    return [printable(sentence) for sentence in (*found, *comparison.notes)]


def tables(comparison: Findings) -> list[Table]:
    """Each table's title, heads and rows."""
    heads = ["Margin", "95% interval", "Wins", "95% interval"]
    if comparison.adjust_luck:
        heads[:2] = "Adjusted", "95% interval", "Raw"

    def figures(each: Method | Contrast, percent: str) -> list[str]:
        plain = [f"{each.raw_margin:{POINTS}}"] if comparison.adjust_luck else []
        margin = f"{each.margin:{POINTS}}", span(each.margin_ci, POINTS), *plain
        return [*margin, f"{each.win_rate:{percent}}", span(each.win_rate_ci, percent)]

    methods = [[m.name, str(len(m.runs)), *figures(m, PERCENT)] for m in comparison.methods]
    found = [(f"Points a game against {comparison.opponent}", ["Method", "Seeds", *heads], methods)]
    if comparison.differences:
        rows = [[each.method, *figures(each, "+.1%")] for each in comparison.differences]
        found.append((f"Difference from {comparison[0].name}", ["Method", *heads], rows))
    return found


def _of_method(comparison: Findings, method: Method) -> str:
    return (
        f"{_setting(comparison)}, {_subject(method)} scored {method.margin:{POINTS}} points a game "
        f"({_evidence(comparison, method, [method])}). {_training(comparison, [method])}"
    )


def _of_difference(comparison: Findings, contrast: Contrast) -> str:
    pair = [comparison[contrast.method], comparison[contrast.other]]
    if _are_unequal(*pair):
        verdict = ", but the budgets are unequal, so this does not show which method is stronger"
    else:
        verdict = {
            True: f", so it is the {'stronger' if contrast.margin > 0 else 'weaker'} method",
            False: ", which does not show that the methods differ",
            None: "",
        }[contrast.differs]
    return (
        f"{_setting(comparison)}, {_subject(pair[0])} scored {contrast.margin:{POINTS}} points a "
        f"game relative to {_subject(pair[1])} ({_evidence(comparison, contrast, pair)}){verdict}. "
        + _training(comparison, pair)
    )


def _setting(comparison: Findings) -> str:
    name, version = comparison.opponent, comparison.opponent_version
    opponent = f"{name}, {version}" if version.startswith("sha256:") else version
    return f"Against {opponent} ({rules_in_brief(comparison.rules)})"


def _subject(method: Method) -> str:
    return method.name + " (sampled)" * any(run.sampled for run in method.runs)


def _budgets(method: Method) -> list[int]:
    """Each run's, in decisions; none unless all are known."""
    known = [run.origin.decisions for run in method.runs if run.origin]
    return known if len(known) == len(method.runs) else []


def _are_unequal(one: Method, other: Method) -> bool:
    means = [np.mean(each) for each in (_budgets(one), _budgets(other)) if each]
    return len(means) == 2 and bool(max(means) > _EQUAL_BUDGETS * min(means))


def _training(comparison: Findings, methods: list[Method]) -> str:
    """Each method's budget, and whether the opponent had a part in making it."""
    told = [_made(method, comparison.opponent) for method in methods]
    if len(told) > 1 and len(set(told)) == 1:
        return f"Each {told[0]}."
    return "; ".join(f"{m.name} {how}" for m, how in zip(methods, told, strict=True)) + "."


def _made(method: Method, opponent: str) -> str:
    if not (budgets := _budgets(method)):
        return "had an unknown training budget and unknown opponents"
    origins = [run.origin for run in method.runs if run.origin]
    spent = " to ".join(f"{each:,}" for each in sorted({min(budgets), max(budgets)}))
    spent += " decisions"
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


def _evidence(comparison: Findings, figure: Method | Contrast, methods: list[Method]) -> str:
    deals = f"{comparison.deals:,} deals"
    if all(method.covers_seeds for method in methods):
        counts = list(dict.fromkeys(str(len(method.runs)) for method in methods))
        each = " each" if len(counts) < len(methods) else ""
        sample = f"{' and '.join(counts)} training seeds{each} and {deals}"
    else:
        sample = f"{deals} alone"
    luck = "; adjusted for the luck of the draws" if comparison.adjust_luck else ""
    return f"95% interval {span(figure.margin_ci, POINTS)}, over {sample}{luck}"
