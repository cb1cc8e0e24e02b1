"""A comparison in sentences and table rows, the same in the terminal and on the page."""

from __future__ import annotations

from rummy_training.experiments.findings import Contrast, Findings, Method
from rummy_training.reports.wording import PERCENT, POINTS, printable, span

Table = tuple[str, list[str], list[list[str]]]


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
        f"Against {comparison.opponent_version}, {method.name} scored {method.margin:{POINTS}} "
        f"points a game ({_evidence(comparison, method, [method])})."
    )


def _of_difference(comparison: Findings, contrast: Contrast) -> str:
    pair = [comparison[contrast.method], comparison[contrast.other]]
    verdict = {
        True: f", so it is the {'stronger' if contrast.margin > 0 else 'weaker'} method",
        False: ", which does not show that the methods differ",
        None: "",
    }[contrast.differs]
    return (
        f"Against {comparison.opponent_version}, {contrast.method} scored "
        f"{contrast.margin:{POINTS}} points a game relative to {contrast.other} "
        f"({_evidence(comparison, contrast, pair)}){verdict}."
    )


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
