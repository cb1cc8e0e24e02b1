"""`rummy compare`."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rummy_training.cli.arena_options import Flag, Options


def compare(
    *methods: str,
    name: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = (),
    against: str = "expert",
    deals: int = 2000,
    checkpoint: Literal["best", "latest"] = "best",
    options: Options | None = None,
    report: Path | None = None,
    json: Flag = False,
) -> None:
    """Compare methods, with intervals that cover the luck of training and that of the deals.

    For example:

        rummy compare runs/a runs/b --adjust-luck --report report

    Parameters
    ----------
    methods
        For each method, a folder with a run for each seed, as `rummy train --seeds` makes.
        Differences are from the first.
    name
        What to call a method in the tables and the figure. Give one for each, in their order.
    against
        The opponent, who takes all the other seats.
    deals
        Deals for each run.
    checkpoint
        Which of each run's checkpoints plays.
    report
        A folder for a page, the figure as PDF and PNG, and the JSON.
    json
        Print only JSON.
    """
    from rummy_training.experiments import comparison
    from rummy_training.experiments.groups import find_groups
    from rummy_training.experiments.report import FILES, print_comparison, write_report
    from rummy_training.reports.files import claim_report

    if name and len(name) != len(methods):
        raise ValueError(f"give --name once for each of the {len(methods)} methods, or not at all")
    named = [{label: method} for label, method in zip(name or methods, methods, strict=True)]
    runs = [str(run) for group in find_groups(named).values() for run in group]
    play = partial(comparison.compare, *named, against=against, deals=deals, checkpoint=checkpoint)
    with nullcontext() if report is None else claim_report(report, FILES) as report:
        results = (options or Options()).play(play, [*runs, against])
        try:
            if json:
                print(results.to_json())
            else:
                print_comparison(results)
        finally:  # a closed pipe, as after `| head`, must not cost the files
            if report is not None:
                write_report(results, report)
                print(f"Wrote {report / 'index.html'}", file=sys.stderr)
