"""A comparison in the terminal, and as a folder with a page, a figure and JSON."""

from __future__ import annotations

import base64
from pathlib import Path

from rummy_env._support.files import write_atomic
from rummy_training.experiments.claims import sentences, tables
from rummy_training.experiments.findings import Findings
from rummy_training.reports.page import render_page
from rummy_training.reports.tables import print_line, print_table
from rummy_training.reports.wording import rules_in_brief, versions_in_brief

FILES = "comparison.json", "figure.pdf", "figure.png", "index.html"


def print_comparison(comparison: Findings) -> None:
    for table in tables(comparison):
        print_table(*table)
    for sentence in sentences(comparison):
        print_line(sentence)
    brief = rules_in_brief(comparison.rules)
    print_line("")
    has_runs = any(run.origin for method in comparison.methods for run in method.runs)
    checkpoint = f"; each run folder's {comparison.checkpoint} checkpoint" * has_runs
    print_line(f"{brief}; seed {comparison.seed}{checkpoint}")
    print_line(versions_in_brief(comparison.versions))


def write_report(comparison: Findings, folder: Path) -> None:
    from rummy_training.experiments.figure import comparison_figure, curve_opponent, pictures

    figure = pictures(lambda: comparison_figure(comparison))
    page = render_page(
        __package__,
        "comparison.html",
        comparison=comparison,
        sentences=sentences(comparison),
        tables=tables(comparison),
        curve_opponent=curve_opponent(comparison),
        figure=base64.b64encode(figure["png"]).decode(),
    )
    contents = f"{comparison.to_json()}\n".encode(), figure["pdf"], figure["png"], page.encode()
    for name, content in zip(FILES, contents, strict=True):
        write_atomic(folder / name, content)
