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

    Parameters
    ----------
    out
        The run's folder; by default a new one in runs/.
    minutes
        How long to train, in all.
    changes
        Change a setting or a rule, as key=value. May be repeated.
    resume
        Go on with the run in the folder that --out names, from its own settings.
    overwrite
        Replace the run that is already in the folder.
    """

    out: Path | None = None
    minutes: float | None = None
    changes: Annotated[tuple[str, ...], Parameter(name="--set", show_default=False)] = ()
    resume: bool = False
    overwrite: bool = False


_NO_OPTIONS = Options()


@app.default
def self_play(config: str | None = None, /, *, options: Options = _NO_OPTIONS) -> None:
    """Train an agent by self-play PPO.

    For example:

        rummy train --minutes 3 --out runs/first --set players=4

    Parameters
    ----------
    config
        A TOML file or a preset's name; by default the preset selfplay.
    """
    from rummy_training.learn.config import Config
    from rummy_training.learn.distributed import join_ranks
    from rummy_training.learn.train import train

    with join_ranks() as ranks:
        chosen = ranks.from_first(lambda: _settings(Config, "selfplay", config, options))
        flags = {"resume": options.resume, "overwrite": options.overwrite}
        folder = train(chosen, options.out, ranks=ranks, **flags)
    if ranks.rank == 0:
        _announce(folder)


@app.command
def sb3(config: str | None = None, /, *, options: Options = _NO_OPTIONS) -> None:
    """Train sb3-contrib's MaskablePPO from one seat, against a fixed opponent.

    For example:

        rummy train sb3 --minutes 1 --out runs/sb3 --set network=cards

    Parameters
    ----------
    config
        A TOML file or a preset's name. Settings that it leaves out come from the preset sb3.
    """
    from rummy_training.sb3.config import Config

    chosen = _settings(Config, "sb3", config, options)

    from rummy_training.sb3.train import train

    _announce(train(chosen, options.out, options.overwrite, resume=options.resume))


def _settings(kind: type, trainer: str, config: str | None, options: Options) -> Any:
    from rummy_training.runs.config import load_config
    from rummy_training.runs.folder import saved_config

    saved = saved_config(options.out, trainer) if options.resume else None
    changes = options.changes
    if options.minutes is not None:
        if any(change.lower().split("=")[0].strip() == "steps" for change in changes):
            raise ValueError("the budget is either --minutes or the setting steps, not both")
        changes += ("steps=0",)
    source = config or saved or trainer
    return load_config(kind, source, changes, defaults=trainer, minutes=options.minutes)


def _announce(folder: Path) -> None:
    print(f"Saved the run in {folder}. To measure it: rummy eval {folder}")
