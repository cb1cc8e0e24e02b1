"""`rummy bench`."""

import sys
from contextlib import nullcontext
from json import dumps
from pathlib import Path

from rummy_training.cli.options import Flag, Several


def bench(
    *,
    only: Several = (),
    peers: Flag = False,
    json: Flag = False,
    report: Path | None = None,
    seconds: float = 0.1,
    repeats: int = 15,
) -> None:
    """Time the environments, training and the main commands. All of it takes five minutes.

    For example:

        rummy bench --only headline --peers

    Args:
        only: Take just this section; may be repeated. One of headline, sizes, threads, players,
            ways, peers, passing, commands, startup and compile.
        peers: Also time OpenSpiel's Gin Rummy (the extra `[peers]`), and compare each speed with
            it.
        json: Print JSON in place of tables.
        report: A folder in which to write bench.json, bench.md and the chart bench.png.
        seconds: How long each repeat of a speed lasts.
        repeats: How many times each speed is taken; other times, at most three.
    """
    from rummy_training.bench import suite
    from rummy_training.bench.report import report_of, save
    from rummy_training.outputs import claim

    def announce(text: str) -> None:
        if sys.stderr.isatty():  # no spinner: its thread would take turns with the timed work
            print(f"\r{text:72}\r", end="", file=sys.stderr, flush=True)

    with claim(report, folder=True) if report else nullcontext() as folder:
        if folder and any((folder / f"bench.{kind}").exists() for kind in ("json", "md", "png")):
            raise FileExistsError(f"{folder} already holds a benchmark; choose another --report")
        results = suite.run(only, peers, seconds, repeats, announce)
        announce("")
        print(dumps(results, indent=1)) if json else report_of(results).show()
        if folder:
            save(results, folder)
