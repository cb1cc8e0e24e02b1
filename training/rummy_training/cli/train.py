"""`rummy train`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from rummy_training.cli.train_sb3 import sb3

app = App(name="train")
app.command(sb3)


@app.default
def self_play(
    config: str | None = None,
    /,
    *,
    out: Path | None = None,
    minutes: float | None = None,
    changes: Annotated[
        tuple[str, ...], Parameter(name="--set", negative=(), show_default=False)
    ] = (),
    resume: Annotated[bool, Parameter(negative=())] = False,
    overwrite: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Train an agent by self-play PPO.

    For example:

        rummy train --minutes 3 --out runs/first --set players=4

    Parameters
    ----------
    config
        A TOML file or a preset's name; by default the preset selfplay.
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
    from rummy_training.learn.config import Config
    from rummy_training.learn.ranks import join_ranks
    from rummy_training.learn.starting import saved_config
    from rummy_training.learn.train import train
    from rummy_training.runs import load_config

    def settings() -> Config:
        source: str | Path = config or "selfplay"
        if resume and out is None:
            raise ValueError("--resume needs --out to name the run")
        if resume and out is not None and config is None:
            source = saved_config(out.expanduser())
        budget: dict[str, Any] = {} if minutes is None else {"minutes": minutes, "steps": 0}
        if budget and any(change.lower().split("=")[0].strip() == "steps" for change in changes):
            raise ValueError("the budget is either --minutes or the setting steps, not both")
        return load_config(Config, source, changes, **budget)

    with join_ranks() as ranks:
        try:
            chosen = ranks.from_first(settings)
            folder = train(chosen, out, resume=resume, overwrite=overwrite, ranks=ranks)
        except FloatingPointError as error:
            raise ValueError(
                f"training stopped: {error}. The last good checkpoint is intact; "
                "go on with --resume and a lower learning_rate or matrix_rate"
            ) from None
    if ranks.rank == 0:
        print(f"Saved the run in {folder}. To measure it: rummy eval {folder}")
