"""What `rummy eval` and `rummy tournament` share."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

if TYPE_CHECKING:
    from rummy_env import Rules
    from rummy_training.arena import schedule

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]


def load_rules(source: str, players: int | None) -> Rules:
    from rummy_env import Rules

    return Rules.load(source) if players is None else Rules.load(source, players=players)


@contextmanager
def playing() -> Iterator[schedule.Progress]:
    """Show progress, keep agents' prints out of the results, and save the record of a fault."""
    from rummy_training.arena.faults import AgentFaultError
    from rummy_training.reports.files import write_fault
    from rummy_training.reports.wording import printable

    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("deals"),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=300,
    )
    task = bar.add_task("starting", total=None)

    def show(pairing: str, played: int, expected: int) -> None:
        if printable(pairing) != bar.tasks[0].description:
            bar.reset(task, description=printable(pairing))
        bar.update(task, completed=played, total=expected)

    try:
        with redirect_stdout(sys.stderr), bar:
            yield show
    except AgentFaultError as fault:
        raise ValueError(
            f"{printable(str(fault))}\n"
            f"  to see the game up to there: rummy replay {write_fault(fault)}\n"
            "  to count such games as lost and go on: --on-illegal forfeit"
        ) from fault
