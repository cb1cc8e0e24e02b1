"""A run's folder: making it, opening it again, and clearing it for another run."""

import itertools
import json
import os
import platform
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import rummy_env
from rummy_env import Rules
from rummy_env._support import files
from rummy_training.loading import files_of
from rummy_training.measure.wording import exact
from rummy_training.outputs import claim, is_empty, package_versions
from rummy_training.run_files import FORMAT, is_run, read_facts
from rummy_training.runs.config import write_config

Out = str | os.PathLike[str] | None

_PACKAGES = ("torch", "stable-baselines3", "sb3-contrib")
# Every file that a run writes, by folder. A kill can leave one as `.partial`.
_WRITTEN = {
    "checkpoints": r"step-\d{10,}\.safetensors",
    "tensorboard": r"events\.out\.tfevents\..+",
    ".": r"config\.toml|log\.csv|curve\.png|(best|latest|resume)\.safetensors",
}


@contextmanager
def new_run(out: Out, config: Any, kind: str, overwrite: bool) -> Iterator[Path]:
    """Make and hold a run's folder, with config.toml and run.json. With no `out`, it is in runs/.

    A folder with any visible file is refused. `overwrite` removes an earlier run's files only.
    """
    with claim(new_folder(kind) if out is None else out, folder=True) as folder:
        if check_free(folder, overwrite):
            remove_results(folder)
        facts = {
            "format": FORMAT,
            "kind": kind,
            "seed": exact(config.seed),
            "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
            "observation_version": rummy_env.spec(Rules()).version,
            "machine": platform.platform(),
            "versions": package_versions(*_PACKAGES),
        }
        write_facts(folder, facts)
        write_config(folder, config)
        yield folder


def check_free(folder: Path, overwrite: bool) -> bool:
    """Refuse a folder that cannot take a new run. Returns whether it holds an earlier one."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file; a run needs a folder")
    if not is_run(folder):
        if not is_empty(folder):
            raise FileExistsError(f"{folder} holds other files; choose an empty or new folder")
        return False
    if not overwrite:
        raise FileExistsError(
            f"{folder} already holds a run; choose another --out, or pass --resume or --overwrite"
        )
    return True


def check_spared(agents: Iterable[str], folders: Sequence[Path]) -> None:
    """Refuse to overwrite runs that hold agents which will be loaded afterwards."""
    for name in agents:
        needed = [path.resolve() for path in files_of(name)[1]]
        if any(path.is_relative_to(each.resolve()) for path in needed for each in folders):
            raise ValueError(f"--overwrite would delete {name}, which the new run needs")


def run_to_resume(out: Out, kind: str) -> Path:
    """The folder that `out` names, which must hold a run of this trainer."""
    if out is None:
        raise ValueError("--resume needs --out to name the run")
    folder = files.expand_path(out)
    if not (folder / "config.toml").is_file() or not (folder / "run.json").is_file():
        raise FileNotFoundError(f"{folder} holds no run to resume")
    if (found := read_facts(folder).get("kind")) != kind:
        command = "rummy train sb3" if found == "sb3" else "rummy train"
        raise ValueError(f"{folder} holds a run of kind {found!r}, which `{command}` resumes")
    return folder


def write_facts(folder: Path, facts: dict[str, Any]) -> None:
    files.write_atomic(folder / "run.json", json.dumps(facts, indent=2).encode() + b"\n")


def new_folder(kind: str) -> Path:
    """Make a folder in runs/, named for the trainer and the time."""
    Path("runs").mkdir(exist_ok=True)
    name = f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in itertools.count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def remove_results(folder: Path) -> None:
    """Delete what a run wrote, but for run.json: after a kill, that still marks the folder."""
    (folder / "config.toml").unlink(missing_ok=True)  # first, so that half a run never resumes
    for name, written in _WRITTEN.items():
        ours = re.compile(rf"{written}|\.({written}|run\.json)\.\w+\.partial")
        for path in sorted((folder / name).glob("*")):
            if ours.fullmatch(path.name) and not path.is_dir():
                path.unlink()
        if name != ".":
            with suppress(OSError):  # it holds someone else's files
                (folder / name).rmdir()
