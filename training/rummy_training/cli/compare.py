"""`rummy compare`."""

from functools import partial
from pathlib import Path
from typing import Literal

from rummy_training.cli.options import Options, Several


def compare(
    *methods: str,
    name: Several = (),
    against: str = "expert",
    deals: int = 2000,
    checkpoint: Literal["best", "latest"] = "best",
    options: Options | None = None,
    report: Path | None = None,
) -> None:
    """Compare methods, with intervals that cover the luck of training and that of the deals.

    For example:

        rummy compare runs/a runs/b --adjust-luck --report report

    Args:
        methods: For each method, a folder with a run for each seed, as `rummy train --seeds` makes.
            Differences are from the first.
        name: What to call a method in the tables and the figure. Give one for each, in their order.
        against: The opponent, who takes all the other seats.
        deals: Deals for each run.
        checkpoint: Which of each run's checkpoints plays.
        report: A folder for a page, the figure as PDF and PNG, and the JSON.
    """
    from rummy_training.measure.views import comparison

    if name and len(name) != len(methods):
        raise ValueError(f"give --name once for each of the {len(methods)} methods, or not at all")
    named = [{label: method} for label, method in zip(name or methods, methods, strict=True)]
    play = partial(comparison.compare, *named, against=against, deals=deals, checkpoint=checkpoint)
    (options or Options()).report(play, report, comparison.FILES)
