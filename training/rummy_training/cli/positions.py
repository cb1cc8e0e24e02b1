"""`rummy positions`."""

import warnings
from pathlib import Path

from rich.console import Console
from rich.progress import Progress


def positions(*, seed: int, out: Path, count: int = 1000, threads: int | None = None) -> None:
    """Make positions in which every move has its price, to train on. It goes on if it was stopped.

    For example:

        rummy positions --seed 1 --out train.json

    Args:
        seed: Each gives other positions. 0 gives those of `rummy score --task positions`.
        out: The file, which rummy_training.load_positions reads.
        count: How many. Each takes about two seconds of one core.
        threads: By default one for each core. It never changes the result.
    """
    from rummy_training.measure.tasks.positions import make_set

    if seed == 0:
        warnings.warn("seed 0 gives the test positions: train on another", stacklevel=1)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Pricing positions", total=count)
        make_set(out, seed, count, threads, lambda done: bar.update(task, completed=done))
    print(f"Wrote {count:,} positions to {out}")
