"""`rummy train` and `rummy train sb3`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

app = App(name="train")


@Parameter(name="*", negative=())
@dataclass(frozen=True)
class Options:
    """What both trainers take.

    Args:
        out: The run's folder; by default a new one in runs/.
        minutes: How long to train, in all.
        changes: Change a setting or a rule, as key=value. May be repeated.
        seeds: Train this many runs side by side, from the setting seed on, in OUT/seed-K.
        resume: Go on with the run or seeds in the folder that --out names, from their own settings.
        overwrite: Replace the run or seeds that are already in the folder.
    """

    out: Path | None = None
    minutes: float | None = None
    changes: Annotated[tuple[str, ...], Parameter(name="--set", show_default=False)] = ()
    seeds: int | None = None
    resume: bool = False
    overwrite: bool = False


@app.default
def self_play(config: str | None = None, /, *, options: Options | None = None) -> None:
    """Train an agent by self-play PPO.

    For example:

        rummy train --minutes 3 --out runs/first --set players=4

    Args:
        config: A TOML file or a preset's name, with the settings that differ from the defaults.
    """
    from rummy_training.learn.distributed import join_ranks

    with join_ranks() as ranks:
        _train("selfplay", config, options or Options(), ranks)


@app.command
def sb3(config: str | None = None, /, *, options: Options | None = None) -> None:
    """Train sb3-contrib's MaskablePPO from one seat, against a pool or a fixed opponent.

    For example:

        rummy train sb3 --minutes 1 --out runs/sb3 --set opponent=greedy

    Args:
        config: A TOML file or a preset's name, with the settings that differ from the defaults.
    """
    _train("sb3", config, options or Options())


def _train(trainer: str, config: str | None, options: Options, ranks: Any = None) -> None:
    from rummy_env import Rules
    from rummy_env._support.files import shell_quote
    from rummy_training.measure.entrants import choose_rules
    from rummy_training.run_files import seed_folders
    from rummy_training.runs.config import parse_changes
    from rummy_training.runs.monitor import Watch
    from rummy_training.runs.process import tune_allocator
    from rummy_training.training import launch

    tune_allocator()
    settings = parse_changes(options.changes)
    if options.minutes is not None:
        settings["minutes"] = options.minutes
    elif settings.get("steps"):
        settings.pop("minutes", None)
    where = options.out, options.resume, options.overwrite
    folder = launch(trainer, config, settings, *where, Watch(), options.seeds, ranks=ranks)
    if not ranks or ranks.rank == 0:
        seeds = list(seed_folders(folder).values())
        what, command = ("the set of runs", "compare") if seeds else ("the run", "eval")
        tasks = {Rules(): "score", Rules(rounds=10): "score --task adapt"}
        command = tasks.get(choose_rules(None, seeds or [folder]), command)
        print(f"Saved {what} in {folder}. To measure it: rummy {command} {shell_quote(folder)}")
