"""A benchmark's results as a table, for the terminal and in Markdown, and as a chart."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from rummy_env._support.files import write_atomic
from rummy_training.bench.suite import SECONDS, YARDSTICK
from rummy_training.measure.report.document import Grid, Report
from rummy_training.measure.report.figures import pictures


def report_of(results: dict[str, Any]) -> Report:
    ratios = {each["key"]: _rounded(each["ratio"]) for each in results["ratios"]}
    rows = [["Measure", "Median", "Range", "Times OpenSpiel"]]
    for each in results["measurements"]:
        samples, middle = each["samples"], f"{_rounded(each['median'])} {each['unit']}"
        spread = f"{_rounded(min(samples))} to {_rounded(max(samples))}" if samples[1:] else ""
        rows.append([each["label"], middle, spread, ratios.get(each["key"], "")])
    heads, *cells = rows if ratios else [row[:-1] for row in rows]
    notes = [
        "Machine: {processor}, {cores} cores, {system}.".format(**results["machine"]),
        "Versions: " + ", ".join(map(" ".join, results["versions"].items())) + ".",
        f"Speeds: {results['repeats']} repeats of {results['seconds']:g} s, with random legal "
        "play, on one thread unless stated.",
        *(f"Skipped {label}: {reason}." for label, reason in results["skipped"].items()),
    ]
    return Report([Grid("", heads, cells)], notes)


def save(results: dict[str, Any], folder: Path) -> None:
    """Write bench.json, bench.md and, if any speed was timed, bench.png."""
    write_atomic(folder / "bench.json", json.dumps(results, indent=1).encode() + b"\n")
    (table,) = (report := report_of(results)).grids
    rule = ["---", *["--:"] * (len(table.heads) - 1)]
    lines = [f"| {' | '.join(row)} |" for row in (table.heads, rule, *table.rows)]
    lines += ["", *(f"- {line}" for line in report.sentences), ""]
    write_atomic(folder / "bench.md", "\n".join(lines).encode())
    if speeds := [each for each in results["measurements"] if each["unit"] != SECONDS]:
        draw = partial(_bars, speeds, results["machine"]["processor"])
        write_atomic(folder / "bench.png", pictures(draw)["png"])


def _bars(speeds: list[dict[str, Any]], processor: str, figure: Any) -> Any:
    speeds.sort(key=lambda each: each["median"])
    labels, medians = ([each[field] for each in speeds] for field in ("label", "median"))
    figure.set_size_inches(8, 1 + 0.25 * len(speeds))
    axes = figure.subplots()
    colours = ["C1" if each["key"] == YARDSTICK else "C0" for each in speeds]
    axes.bar_label(axes.barh(labels, medians, color=colours), [*map(_rounded, medians)], padding=4)
    axes.set(xscale="log", xlim=(medians[0] / 3, medians[-1] * 5))
    axes.set_xlabel(f"Steps a second, on {processor}")
    return figure


def _rounded(value: float) -> str:
    """Three significant digits, which is more than a timing deserves."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"
