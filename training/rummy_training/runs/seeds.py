"""One config trained with several seeds side by side, each in a run folder of its own."""

import os
import pickle
import re
import signal
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec

from rummy_env import files
from rummy_env.checks import whole
from rummy_training.arena.workers import process_pool, usable_cores
from rummy_training.runs import harness, state
from rummy_training.runs.config import settings_of
from rummy_training.runs.folder import (
    Out,
    check_free,
    check_spared,
    create_run,
    is_run,
    locked,
    new_folder,
    remove_results,
    saved_config,
)
from rummy_training.runs.monitor import Watch
from rummy_training.runs.process import stop_requests
from rummy_training.runs.trainer import Trainer

_MOST_SEEDS = 1000
_NAME = re.compile(r"seed-(\d+)")


def seed_folders(out: str | os.PathLike[str]) -> list[Path]:
    """The runs in `out`/seed-K, in the order of their seeds."""
    named = (path for path in files.expand_path(out).glob("seed-*") if _NAME.fullmatch(path.name))
    return sorted(filter(is_run, named), key=lambda path: int(path.name.removeprefix("seed-")))


def run_seeds(
    kind: type[Trainer],
    config: Any,
    out: Out,
    count: int,
    executor: Executor | None,
    resume: bool,
    overwrite: bool,
    watch: Watch,
) -> Path:
    """Make every seed's folder, and then have the workers resume them. So a task may be retried."""
    seeds = range(config.seed, config.seed + whole("seeds", count, 1, _MOST_SEEDS))
    # One thread each unless told, so that results do not depend on the cores or the executor.
    configs = [_changed(config, seed=seed, threads=config.threads or 1) for seed in seeds]
    if executor is None:
        _check_picklable(watch.callback)
    if not resume:
        harness.check(kind, configs[0])
    parent = (new_folder(kind.kind) if out is None else files.expand_path(out)).absolute()
    runs = {parent / f"seed-{each.seed}": each for each in configs}
    if not seed_folders(parent):
        if resume:
            raise ValueError(f"{parent} holds one run and no seeds; resume it without --seeds")
        check_free(parent, overwrite)
    parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(locked(parent))
        _prepare(kind.kind, parent, runs, resume, overwrite)
        task: Any = _train_seed
        if executor is None:
            workers = max(1, min(count, usable_cores() // configs[0].threads))
            executor, task = stack.enter_context(process_pool(workers)), _train_seed_in_pool
        # Workers train while this file exists, which stops them through any executor.
        for stale in parent.glob(".training-*"):
            stale.unlink()
        marker = parent / f".training-{os.urandom(4).hex()}"
        marker.touch()
        stack.callback(marker.unlink, missing_ok=True)
        asked_to_stop = stack.enter_context(stop_requests())
        futures = {f: executor.submit(task, kind, runs[f], f, marker, watch) for f in runs}
        while wait(futures.values(), timeout=0.2).not_done:
            if asked_to_stop():
                marker.unlink(missing_ok=True)
        _report(futures, asked_to_stop())
    return parent if out is None else files.expand_path(out)


def _changed(config: Any, **changes: Any) -> Any:
    return msgspec.convert(settings_of(config) | changes, type(config))


def _check_picklable(callback: Any) -> None:
    try:
        pickle.dumps(callback)
    except (pickle.PicklingError, AttributeError, TypeError):
        raise TypeError(
            "seeds run in other processes, so the callback must be a function at the top level of "
            "a module; or pass executor=ThreadPoolExecutor()"
        ) from None


def _prepare(kind: str, parent: Path, runs: dict[Path, Any], resume: bool, overwrite: bool) -> None:
    """Make the folders that are missing, once it is clear that nothing will be refused."""
    earlier = seed_folders(parent)
    with ExitStack() as stack:
        for folder in earlier:
            stack.enter_context(locked(folder))
        for folder, config in runs.items():
            if resume and folder in earlier:
                saved_config(folder, kind)
                state.read_state(folder, config)
            else:
                check_free(folder, overwrite)
        if earlier and not resume:
            check_free(earlier[0], overwrite)
        if overwrite:
            # All of them, or a comparison would mix the old method's seeds with the new one's.
            replaced = [*earlier, parent] if is_run(parent) else earlier
            check_spared(_agent_names(next(iter(runs.values()))), replaced)
            for folder in replaced:
                remove_results(folder)
                (folder / "run.json").unlink()
    for folder in earlier if overwrite else ():
        with suppress(OSError):  # it holds someone else's files
            (folder / ".lock").unlink(missing_ok=True)
            folder.rmdir()
    for folder, config in runs.items():
        if not is_run(folder):
            create_run(folder, config, kind=kind)


def _agent_names(config: Any) -> list[str]:
    single = [getattr(config, setting, "") for setting in ("opponent", "start_from", "teacher")]
    return [*config.baselines, *getattr(config, "opponents", ()), *filter(None, single)]


def _train_seed(kind: type[Trainer], config: Any, folder: Path, marker: Path, watch: Watch) -> bool:
    """Whether the run came to its end."""
    if not folder.is_dir():
        raise FileNotFoundError(f"a worker cannot see {folder}; seeds need a shared disk")
    if not marker.exists():
        return False
    own = Watch(watch.quiet, watch.callback, f"{folder.name} ", lambda: not marker.exists())
    try:
        harness.run(kind, config, folder, True, False, own)
    except KeyboardInterrupt:
        return False
    return True


def _train_seed_in_pool(*task: Any) -> bool:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a worker that died of it would break the pool
    return _train_seed(*task)


def _report(futures: dict[Path, Future[bool]], interrupted: bool) -> None:
    """Raise what went wrong first. By now every other seed has had its chance to finish."""
    for folder, future in futures.items():
        error = future.exception()
        if isinstance(error, BrokenExecutor) and not interrupted:
            raise ChildProcessError(
                f"the process that trained {folder} died: memory ran out, or the script lacks "
                '`if __name__ == "__main__":`. Go on with --resume'
            ) from error
        if error is not None and not interrupted:
            error.add_note(f"(in {folder})")
            raise error
    if any(future.exception() or not future.result() for future in futures.values()):
        raise KeyboardInterrupt
