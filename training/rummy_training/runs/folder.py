"""A run's folder: making it, opening it again, and clearing it for another run."""

import itertools
import json
import os
import platform
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import rummy_env
from rummy_env._support import files
from rummy_training.loading import files_of
from rummy_training.measure.wording import exact
from rummy_training.outputs import claim, is_empty, package_versions, remove_if_empty
from rummy_training.run_files import FORMAT, is_run, read_facts, seed_folders
from rummy_training.runs.config import agent_names, write_config

Out = str | os.PathLike[str] | None

# Every file that a run writes, by folder. A kill can leave one as `.partial`.
_WRITTEN = {
    "checkpoints": r"step-\d{10,}\.safetensors",
    "tensorboard": r"events\.out\.tfevents\..+",
    ".": r"config\.toml|log\.csv|curve\.png|(best|latest|resume)\.safetensors",
}


def start_runs(folder: Path, runs: dict[Path, Any], kind: str, overwrite: bool) -> None:
    """Begin runs, given as configs by their folders: the claimed `folder` itself, or its seeds.

    `overwrite` first removes the run and every seed that it holds, so that two methods never mix.
    """
    seeds = list(seed_folders(folder).values())
    earlier = [*seeds, folder] if is_run(folder) else seeds
    if earlier and not overwrite:
        raise FileExistsError(
            f"{folder} already holds a run; choose another --out, or pass --resume or --overwrite"
        )
    for each in runs.keys() - {folder, *seeds} if earlier else [folder]:
        if not is_empty(each):
            raise FileExistsError(f"{each} holds other files; choose an empty or new folder")
    first = next(iter(runs.values()))
    check_spared(agent_names(first, "partner", "teacher", "start_from", "baselines"), earlier)
    with ExitStack() as stack:
        for seed in seeds:
            stack.callback(remove_if_empty, seed)
            stack.enter_context(claim(seed, folder=True))
        for each in earlier:
            _remove_results(each)
            if each not in runs:
                (each / "run.json").unlink()
        for each, config in runs.items():
            each.mkdir(exist_ok=True)
            facts = {
                "format": FORMAT,
                "kind": kind,
                "seed": exact(config.seed),
                "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
                "observation_version": rummy_env.spec(config.rules).version,
                "machine": platform.platform(),
                "versions": package_versions("torch", "stable-baselines3", "sb3-contrib"),
            }
            write_facts(each, facts)
            write_config(each, config)


def check_spared(agents: Iterable[str], folders: Sequence[Path]) -> None:
    """Refuse to overwrite runs that hold agents which the new run needs."""
    for name in agents:
        needed = [path.resolve() for path in files_of(name)[1]]
        if any(path.is_relative_to(each.resolve()) for path in needed for each in folders):
            raise ValueError(f"--overwrite would delete {name}, which the new run needs")


def run_to_resume(out: Out, kind: str) -> Path:
    """The folder that `out` names, which must hold a run of this trainer."""
    if out is None:
        raise ValueError("--resume needs --out to name the run")
    folder = files.expand_path(out)
    for name in ("run.json", "config.toml"):
        if not (folder / name).is_file():
            raise FileNotFoundError(f"{folder} holds no run to resume: it has no {name}")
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


def _remove_results(folder: Path) -> None:
    """Delete what a run wrote, but for run.json: after a kill, that still marks the folder."""
    (folder / "config.toml").unlink(missing_ok=True)  # first, so that half a run never resumes
    for name, written in _WRITTEN.items():
        ours = re.compile(rf"{written}|\.({written}|run\.json)\.\w+\.partial")
        for path in sorted((folder / name).glob("*")):
            if ours.fullmatch(path.name) and not path.is_dir():
                path.unlink()
        remove_if_empty(folder / name)
