"""`rummy bench`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.console import Console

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
    """Measure the environments' speed, memory and start-up time. All of it takes minutes.

    For example:

        rummy bench --only headline --peers

    Parameters
    ----------
    only
        Take just this section; may be repeated. One of headline, ways, peers, sizes, threads,
        players, presets, memory, startup, compile, learners and passing.
    peers
        Also time the other libraries' card games that are installed (the extra `[peers]`).
    json
        Print JSON in place of tables.
    report
        A folder in which to write bench.json, bench.md and the chart bench.png.
    seconds
        How long each repeat of a speed lasts.
    repeats
        How many times each speed is taken; start-up times, at most five.
    """
    from rummy_env._support.files import write_atomic
    from rummy_training.bench import suite
    from rummy_training.bench.report import as_json, as_markdown, show
    from rummy_training.reports.files import claim_report

    # No spinner: its thread would take turns with the work being timed.
    status = Console(stderr=True)

    def announce(text: str) -> None:
        if status.is_terminal:
            print(f"\r{text:60}\r", end="", file=status.file, flush=True)

    with ExitStack() as stack:
        if report:
            report = stack.enter_context(claim_report(report, _FILES))
        results = suite.run(only, peers=peers, seconds=seconds, repeats=repeats, announce=announce)
        announce("")
        if json:
            print(as_json(results), end="")
        else:
            show(results)
        if report:
            from rummy_training.bench.chart import as_png

            contents = as_json(results).encode(), as_markdown(results).encode(), as_png(results)
            for name, content in zip(_FILES, contents, strict=True):
                if content:
                    write_atomic(report / name, content)
                else:  # or an earlier report's chart would pass for this one's
                    (report / name).unlink(missing_ok=True)
