"""Where a run starts from: nothing, another network's weights, or its own saved state."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock

from rummy_training import checkpoint, runs
from rummy_training.learn.config import Config
from rummy_training.learn.learner import Learner, Saved, Weights
from rummy_training.models.network_agent import CHAMPION, KIND, load_network

RESUME = "resume.safetensors"
# What a resumed run may change: none of it alters what the saved state means.
_MAY_CHANGE = ("minutes", "steps", "device", "threads", "learning_rate", "matrix_rate")


def starting_weights(config: Config) -> Weights | None:
    """The weights that `start_from` names, if it names any."""
    if not config.start_from:
        return None
    is_champion = config.start_from in ("champion", "champion-v1")
    _, network = load_network(CHAMPION if is_champion else config.start_from)
    if network.shape != config.shape:
        widths = [f"{part}_width={n}" for part, n in dataclasses.asdict(network.shape).items()]
        raise ValueError(f"to start from {config.start_from}, set {', '.join(widths)}")
    return network.state_dict()


def saved_config(folder: Path) -> Path:
    """The settings file of the self-play run in a folder."""
    if not (folder / "config.toml").is_file():
        raise FileNotFoundError(f"{folder} holds no run to resume")
    kind = runs.read_facts(folder).get("kind")
    if kind != KIND:
        raise ValueError(f"{folder} holds a run of kind {kind!r}; only self-play runs resume")
    return folder / "config.toml"


@contextmanager
def open_run(
    learner: Learner, out: str | os.PathLike[str] | None, resume: bool, overwrite: bool
) -> Iterator[Path]:
    """Make the run's folder, or restore the learner from it; keep other trainers out meanwhile."""
    config = learner.config
    with ExitStack() as stack:

        def lock(folder: Path) -> None:
            try:
                stack.enter_context(filelock.FileLock(folder / ".lock", timeout=0))
            except filelock.Timeout:
                raise FileExistsError(f"another process is training in {folder}") from None

        def begin() -> tuple[Path, Saved | None]:
            folder = None if out is None else Path(out).expanduser()
            in_use = folder is not None and (folder / "run.json").is_file()
            if folder is not None and in_use:
                lock(folder)
            if resume:
                if folder is None or overwrite:
                    raise ValueError("--resume needs --out to name the run, and no --overwrite")
                return folder, _read_state(folder, config)
            folder = runs.create_run(folder, config, kind=KIND, overwrite=overwrite)
            if not in_use:
                lock(folder)
            return folder, None

        folder, saved = learner.ranks.from_first(begin)
        if saved is not None:
            learner.restore(*saved)
        elif resume and config.start_from:
            raise FileNotFoundError(f"{folder} saved nothing; start it again with --overwrite")
        if resume:
            learner.ranks.from_first(lambda: runs.write_config(folder, config))
        yield folder


def _read_state(folder: Path, config: Config) -> Saved | None:
    before = runs.load_config(Config, saved_config(folder))
    for field in dataclasses.fields(Config):
        was, now = getattr(before, field.name), getattr(config, field.name)
        if was != now and field.name not in _MAY_CHANGE:
            raise ValueError(f"a resumed run keeps its {field.name}, {was!r}; it cannot be {now!r}")
    if bool(before.matrix_rate) != bool(config.matrix_rate):
        raise ValueError("a resumed run keeps its optimiser, so matrix_rate cannot go to or from 0")
    if not (folder / RESUME).exists():
        if (folder / "latest.safetensors").exists():
            raise FileNotFoundError(f"{folder} has lost its {RESUME}; use start_from in a new run")
        return None  # stopped before its first save
    header, tensors = checkpoint.load(folder / RESUME)
    return header.get("tally", {}), tensors
