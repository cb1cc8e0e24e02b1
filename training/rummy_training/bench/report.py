"""A benchmark run as a table, for the terminal and in Markdown, as JSON and as a chart."""

import json
from io import BytesIO
from pathlib import Path
from typing import Any

from rummy_env._support.files import write_atomic
from rummy_training.bench.suite import SECONDS, YARDSTICK
from rummy_training.terminal import print_line, print_table

Results = dict[str, Any]


def figure(value: float) -> str:
    """Three significant digits, which is more than a timing deserves."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def _table(results: Results) -> list[list[str]]:
    ratios = {each["key"]: figure(each["ratio"]) for each in results["ratios"]}
    rows = [["Measure", "Median", "Range", "Times OpenSpiel"]]
    for each in results["measurements"]:
        samples, middle = each["samples"], f"{figure(each['median'])} {each['unit']}"
        spread = f"{figure(min(samples))} to {figure(max(samples))}" if samples[1:] else ""
        rows.append([each["label"], middle, spread, ratios.get(each["key"], "")])
    return rows if ratios else [row[:-1] for row in rows]


def _notes(results: Results) -> list[str]:
    return [
        "Machine: {processor}, {cores} cores, {system}.".format(**results["machine"]),
        "Versions: " + ", ".join(map(" ".join, results["versions"].items())) + ".",
        f"Speeds: {results['repeats']} repeats of {results['seconds']:g} s, with random legal "
        "play, on one thread unless stated.",
        *(f"Skipped {label}: {reason}." for label, reason in results["skipped"].items()),
    ]


def show(results: Results) -> None:
    header, *rows = _table(results)
    print_table("", header, rows)
    for line in _notes(results):
        print_line(line)


def save(results: Results, folder: Path) -> None:
    """Write bench.json, bench.md and, if any speed was timed, bench.png."""
    write_atomic(folder / "bench.json", json.dumps(results, indent=1).encode() + b"\n")
    header, *rows = _table(results)
    rule = ["---", *["--:"] * (len(header) - 1)]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    lines += ["", *(f"- {line}" for line in _notes(results)), ""]
    write_atomic(folder / "bench.md", "\n".join(lines).encode())
    if speeds := [each for each in results["measurements"] if each["unit"] != SECONDS]:
        write_atomic(folder / "bench.png", _chart(speeds, results["machine"]["processor"]))


def _chart(speeds: list[dict[str, Any]], processor: str) -> bytes:
    from matplotlib.figure import Figure

    speeds.sort(key=lambda each: each["median"])
    labels, medians = ([each[field] for each in speeds] for field in ("label", "median"))
    picture = Figure(figsize=(9, 1 + 0.3 * len(speeds)), dpi=110, layout="constrained")
    axes = picture.subplots()
    colours = ["#d08a2c" if each["key"] == YARDSTICK else "#1f6f8b" for each in speeds]
    axes.bar_label(axes.barh(labels, medians, color=colours), [*map(figure, medians)], padding=4)
    axes.set(xscale="log", xlim=(medians[0] / 3, medians[-1] * 5))
    axes.set_xlabel(f"Steps a second, on {processor}")
    axes.spines[["top", "right"]].set_visible(False)
    picture.savefig(content := BytesIO(), format="png")
    return content.getvalue()
