"""`rummy bench`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

_Switch = Annotated[bool, Parameter(negative="")]
_FILES = "bench.json", "bench.md", "bench.png"


def bench(
    *,
    only: Annotated[tuple[str, ...], Parameter(negative="")] = (),
    peers: _Switch = False,
    json: _Switch = False,
    report: Path | None = None,
    seconds: float = 0.1,
    repeats: int = 15,
) -> None:
    """Time the environments, training and the main commands. All of it takes five minutes.

    For example:

        rummy bench --only headline --peers

    Parameters
    ----------
    only
        Take just this section; may be repeated. One of headline, sizes, threads, players, ways,
        peers, passing, commands, startup and compile.
    peers
        Also time OpenSpiel's Gin Rummy (the extra `[peers]`), and compare each speed with it.
    json
        Print JSON in place of tables.
    report
        A folder in which to write bench.json, bench.md and the chart bench.png.
    seconds
        How long each repeat of a speed lasts.
    repeats
        How many times each speed is taken; other times, at most three.
    """
    from rummy_env._support.files import write_atomic
    from rummy_training.bench import suite
    from rummy_training.bench.report import as_json, as_markdown, as_png, show
    from rummy_training.outputs import claim

    def announce(text: str) -> None:
        if sys.stderr.isatty():  # no spinner: its thread would take turns with the timed work
            print(f"\r{text:72}\r", end="", file=sys.stderr, flush=True)

    with claim(report, folder=True) if report else nullcontext() as folder:
        paths = [folder / name for name in _FILES] if folder else []
        if any(path.exists() for path in paths):
            raise FileExistsError(f"{folder} already holds a benchmark; choose another --report")
        results = suite.run(only, peers, seconds, repeats, announce)
        announce("")
        if json:
            print(as_json(results), end="")
        else:
            show(results)
        if paths:
            contents = as_json(results).encode(), as_markdown(results).encode(), as_png(results)
            for path, content in zip(paths, contents, strict=True):
                if content:
                    write_atomic(path, content)
