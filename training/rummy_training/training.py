"""Training from Python, with either trainer and any number of seeds."""

from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_type_hints

from rummy_env._support import files
from rummy_training.run_files import seed_folders
from rummy_training.runs import harness
from rummy_training.runs.config import Source, build_config
from rummy_training.runs.folder import Out, run_to_resume
from rummy_training.runs.monitor import Callback, Watch
from rummy_training.runs.seeds import run_seeds, seed_configs
from rummy_training.runs.trainer import OneProcess, Trainer

_TRAINERS = {"selfplay": "learn.train:Learner", "sb3": "sb3.train:Sb3Trainer"}


def train(
    out: Out = None,
    callback: Callback | None = None,
    *,
    trainer: str = "selfplay",
    config: Source | None = None,
    seeds: int | None = None,
    executor: Executor | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Path:
    """Train as `rummy train` does, and return the run's folder, which `evaluate` takes.

    Args:
        out: The folder; by default a new one in runs/.
        callback: Called after each evaluation, from step 0 on, with a dict: the log's row and the
            `seed`. If it returns False, the run stops there, saved and resumable.
        trainer: "selfplay" or "sb3".
        config: A TOML file or a preset's name.
        seeds: Train this many runs side by side, from the setting `seed` on, in `out`/seed-K.
        executor: Runs the seeds, in place of a process for each core. Its workers must see `out`.
        resume: Go on with the run or the seeds in `out`, from their own settings.
        overwrite: Replace the run or the seeds in `out`.
        quiet: Print nothing.
        **settings: Settings and rules, as `--set` takes them. `network` may be a class.
    """
    watch = Watch(quiet, callback)
    return launch(trainer, config, settings, out, resume, overwrite, watch, seeds, executor)


def launch(
    trainer: str,
    source: Source | None,
    settings: dict[str, Any],
    out: Out,
    resume: bool,
    overwrite: bool,
    watch: Watch,
    seeds: int | None,
    executor: Executor | None = None,
    ranks: OneProcess | None = None,
) -> Path:
    """`train`, as one of the `ranks`."""
    files.check_keys({trainer: None}, _TRAINERS, "trainer")
    if watch.callback is not None and not callable(watch.callback):
        raise TypeError(f"callback must be a function, not {watch.callback!r}")
    if resume and overwrite:
        raise ValueError("pass either --resume or --overwrite, not both")
    if "minutes" in settings and settings.get("steps"):
        raise ValueError("the budget is either minutes or steps, not both")
    # Each trainer is imported only if it is used, and declares the class of its settings.
    kind: type[Trainer] = resolve_name(f"rummy_training.{_TRAINERS[trainer]}")
    read = partial(build_config, get_type_hints(kind)["config"], source, settings)
    from_first = (ranks or OneProcess()).from_first
    if seeds is None and not from_first(lambda: resume and out is not None and seed_folders(out)):
        if executor is not None:
            raise ValueError("an executor runs seeds, so give seeds too")
        config = from_first(lambda: read(run_to_resume(out, trainer) if resume else None))
        return harness.run(kind, config, out, resume, overwrite, watch, ranks)
    if ranks and ranks.size > 1:
        raise ValueError("--seeds starts processes of its own, so run it without torchrun")
    configs = seed_configs(trainer, read, out, seeds, resume)
    return run_seeds(kind, configs, out, executor, resume, overwrite, watch)
