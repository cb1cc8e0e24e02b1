"""`rummy train sb3`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def sb3(
    config: str = "sb3",
    /,
    *,
    out: Path | None = None,
    minutes: float | None = None,
    changes: Annotated[
        tuple[str, ...], Parameter(name="--set", negative=(), show_default=False)
    ] = (),
    overwrite: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Train sb3-contrib's MaskablePPO from one seat, against a fixed opponent.

    For example:

        rummy train sb3 --minutes 1 --out runs/sb3 --set network=cards

    Parameters
    ----------
    config
        A TOML file or a preset's name. Settings that it leaves out come from the preset sb3.
    out
        The run's folder; by default a new one in runs/.
    minutes
        How long to train. Evaluations are not counted.
    changes
        Change a setting or a rule, as key=value. May be repeated.
    overwrite
        Replace the run that is already in the folder.
    """
    from rummy_training.runs import load_config
    from rummy_training.sb3.config import Config

    settings = load_config(Config, config, changes, defaults="sb3", minutes=minutes)
    if minutes is not None and settings.steps is not None:
        raise ValueError("the budget is either --minutes or the setting steps, not both")

    from rummy_training.sb3.train import train

    folder = train(settings, out, overwrite)
    print(f"Saved {folder / 'latest.safetensors'}. To measure it: rummy eval {folder}")
