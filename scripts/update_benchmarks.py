"""Run the whole benchmark, OpenSpiel included, and put its table, chart and JSON in docs/."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rummy_training.cli import main

DOCS = Path(__file__).parents[1] / "docs"
START, END = "<!-- results: written by `make bench` -->\n", "<!-- end of results -->\n"

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        if status := main(["bench", "--peers", "--report", folder, *sys.argv[1:]]):
            sys.exit(status)
        shutil.copy(Path(folder, "bench.png"), DOCS / "images" / "benchmarks.png")
        shutil.copy(Path(folder, "bench.json"), DOCS / "results" / "benchmarks.json")
        table = Path(folder, "bench.md").read_text(encoding="utf-8")
    page = DOCS / "results" / "benchmarks.md"
    before, _, rest = page.read_text(encoding="utf-8").partition(START)
    chart = "![The speeds above as bars](../images/benchmarks.png)\n"
    samples = "Every sample is in [benchmarks.json](benchmarks.json).\n"
    text = f"{before}{START}\n{table}\n{chart}\n{samples}\n{END}{rest.partition(END)[2]}"
    page.write_text(text, encoding="utf-8")
