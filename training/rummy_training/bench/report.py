"""A benchmark run as tables, for the terminal and in Markdown, and as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rummy_training.bench.cases import LEADING, SECTIONS
from rummy_training.bench.suite import Results
from rummy_training.bench.timing import Measurement
from rummy_training.reports.tables import print_line, print_table

FORMAT = 1


class Table(NamedTuple):
    name: str
    header: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]


def figure(value: float) -> str:
    """Three significant digits, which is more than a timing deserves."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def _row(m: Measurement) -> tuple[str, ...]:
    if m.unit == "bytes":
        return m.label, f"{m.median:,.0f} bytes", ""
    if m.unit == "of the time":
        return m.label, f"{m.median:.0%} of the time", ""
    spread = f"{figure(min(m.samples))} to {figure(max(m.samples))}"
    return m.label, f"{figure(m.median)} {m.unit}", spread if len(m.samples) > 1 else ""


def tables(results: Results) -> Iterator[Table]:
    if leading := [_row(results.measurements[k]) for k in LEADING if k in results.measurements]:
        yield Table("leading", ("Headline", "Median", "Range"), leading)
    if ratios := [(c.label, f"{figure(ratio)}x") for c, ratio in results.ratios()]:
        yield Table("ratios", ("Comparison", "Ratio of medians"), ratios)
    for name, measurements in results.sections():
        heading, rows = SECTIONS[name].heading, [_row(m) for m in measurements]
        if any(row[2] for row in rows):
            yield Table(name, (heading, "Median", "Range"), rows)
        else:
            yield Table(name, (heading, "Measured once"), [row[:2] for row in rows])


def notes(results: Results) -> list[str]:
    machine = results.machine
    lines = [
        f"Machine: {machine['processor']}, {machine['cores']} cores, {machine['system']}.",
        "Versions: " + ", ".join(" ".join(pair) for pair in results.versions.items()) + ".",
        f"Speeds: {results.repeats} repeats of {results.seconds:g} s, on one thread and with "
        "random legal play unless stated.",
    ]
    if "peers" in dict(results.sections()):
        lines.append("The peers play other games, with other observations.")
    return lines + [f"Skipped {name}: {reason}." for name, reason in results.skipped.items()]


def show(results: Results) -> None:
    for table in tables(results):
        print_table("", table.header, table.rows)
    for line in notes(results):
        print_line(line)


def as_markdown(results: Results) -> str:
    blocks = []
    for table in tables(results):
        rule = ("---", *["--:"] * (len(table.header) - 1))
        lines = [f"| {' | '.join(row)} |" for row in (table.header, rule, *table.rows)]
        blocks.append("\n".join(lines))
    blocks.append("\n".join(f"- {line}" for line in notes(results)))
    return "\n\n".join(blocks) + "\n"


def as_json(results: Results) -> str:
    measurements = [
        {"key": m.key, "section": name, "label": m.label, "unit": m.unit}
        | {"median": m.median, "samples": m.samples}
        for name, section in results.sections()
        for m in section
    ]
    document = {
        "format": FORMAT,
        "machine": results.machine,
        "versions": results.versions,
        "seconds": results.seconds,
        "repeats": results.repeats,
        "ratios": [c._asdict() | {"ratio": ratio} for c, ratio in results.ratios()],
        "measurements": measurements,
        "skipped": results.skipped,
    }
    return json.dumps(document, indent=1) + "\n"
