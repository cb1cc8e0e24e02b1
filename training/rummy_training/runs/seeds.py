"""One config trained with several seeds side by side, each in a run folder of its own."""

import os
import pickle
import signal
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from rummy_env._support.checks import whole
from rummy_training.outputs import claim
from rummy_training.processes import check_executor, process_pool, usable_cores
from rummy_training.run_files import is_run, seed_folders
from rummy_training.runs import harness, state
from rummy_training.runs.agents import NamedAgents, names_at_table
from rummy_training.runs.config import changed, differences
from rummy_training.runs.folder import (
    Out,
    check_free,
    check_spared,
    new_folder,
    new_run,
    remove_results,
    run_to_resume,
)
from rummy_training.runs.monitor import Watch
from rummy_training.runs.process import stop_requests, torch_threads, tune_allocator
from rummy_training.runs.trainer import Trainer

_MOST_SEEDS = 1000


def seed_configs(
    kind: str,
    read: Callable[[Path | None], Any],
    out: Out,
    count: int | None,
    resume: bool,
) -> list[Any]:
    """Each seed's settings. `read` makes them from a run's folder, or from none.

    A seed that is resumed goes on from its own. Without a `count`, those are all.
    """
    started = seed_folders(out) if resume and out is not None else {}
    own = {seed: read(run_to_resume(folder, kind)) for seed, folder in started.items()}
    if resume and not own:
        folder = run_to_resume(out, kind)
        raise ValueError(f"{folder} holds one run and no seeds; resume it without --seeds")
    first, *others = list(own.values()) or [read(None)]
    seeds: Iterable[int] = own
    if count is not None:
        seeds = range(first.seed, first.seed + whole("seeds", count, 1, _MOST_SEEDS))
    mixed = {name for each in others for name in differences(first, each)} - {"seed", "threads"}
    if mixed and not own.keys() >= set(seeds):
        raise ValueError(
            f"the seeds in {out} differ in {', '.join(sorted(mixed))}; use --set for the new ones"
        )
    # One thread each unless told, so that results do not depend on the cores or the executor.
    chosen = {seed: own.get(seed, first) for seed in seeds}
    return [changed(each, seed=seed, threads=each.threads or 1) for seed, each in chosen.items()]


def run_seeds(
    kind: type[Trainer],
    configs: list[Any],
    out: Out,
    executor: Executor | None,
    resume: bool,
    overwrite: bool,
    watch: Watch,
) -> Path:
    """Make every seed's folder, and then have the workers resume them. So a task may be retried."""
    check_executor(executor)
    if executor is None:
        _check_picklable(watch.callback)
    if not resume:
        harness.check(kind, configs[0])
    with ExitStack() as stack:
        given = stack.enter_context(
            claim(new_folder(kind.kind) if out is None else out, folder=True)
        )
        parent = given.absolute()
        runs = {parent / f"seed-{each.seed}": each for each in configs}
        task: Any = _train_seed
        if executor is None:
            workers = max(1, min(len(runs), usable_cores() // configs[0].threads))
            executor, task = stack.enter_context(process_pool(workers)), _train_seed_in_pool
        else:  # its threads would race to restore torch's setting
            stack.enter_context(torch_threads(configs[0].threads))
        # Workers train while this file exists, which stops them through any executor.
        marker = parent / f".training-{os.urandom(4).hex()}"
        marker.touch()
        stack.callback(marker.unlink, missing_ok=True)
        trial = partial(executor.submit, _try_worker, kind, configs[0], marker, watch)
        _make_folders(kind.kind, parent, runs, resume, overwrite, trial)
        for stale in set(parent.glob(".training-*")) - {marker}:
            stale.unlink()
        asked_to_stop = stack.enter_context(stop_requests())
        futures = {f: executor.submit(task, kind, runs[f], f, marker, watch) for f in runs}
        while wait(futures.values(), timeout=0.2).not_done:
            if asked_to_stop():
                marker.unlink(missing_ok=True)
        _raise_first_error(futures, asked_to_stop())
    return parent if out is None else given


def _check_picklable(callback: Any) -> None:
    try:
        pickle.dumps(callback)
    except (pickle.PicklingError, AttributeError, TypeError):
        raise TypeError(
            "seeds run in other processes, so the callback must be a function at the top level of "
            "a module; or pass executor=ThreadPoolExecutor()"
        ) from None


def _make_folders(
    kind: str,
    parent: Path,
    runs: dict[Path, Any],
    resume: bool,
    overwrite: bool,
    trial: Callable[[], Future[bool]],
) -> None:
    """Make the folders that are missing. Nothing is deleted until a worker has passed its trial."""
    earlier = list(seed_folders(parent).values())
    if not earlier:
        check_free(parent, overwrite)
    with ExitStack() as stack:
        for folder in earlier:
            stack.enter_context(claim(folder, folder=True))
        for folder, config in runs.items():
            if resume and folder in earlier:
                state.check_identities(folder, NamedAgents(config).identities)
                state.read_state(folder, config)
            else:
                check_free(folder, overwrite)
        if earlier and not resume:
            check_free(earlier[0], overwrite)
        # All of them, or a comparison would mix the old method's seeds with the new one's.
        replaced = [*earlier, parent] if is_run(parent) else earlier
        if overwrite and replaced:
            start = filter(None, [getattr(config, "start_from", "")])
            check_spared([*names_at_table(config), *config.baselines, *start], replaced)
            _raise_first_error({parent: trial()}, interrupted=False)
            for folder in replaced:
                remove_results(folder)
                (folder / "run.json").unlink()
    for folder in earlier if overwrite else ():
        with suppress(OSError):  # it holds someone else's files
            folder.rmdir()
    for folder, config in runs.items():
        if not is_run(folder):
            with new_run(folder, config, kind, overwrite=False):
                pass


def _try_worker(kind: type[Trainer], config: Any, marker: Path, watch: Watch) -> bool:
    """Fail as a seed would at its start. It takes `watch` to show that a callback can be sent."""
    _check_shared(marker)
    harness.check(kind, config)
    return True


def _check_shared(path: Path) -> None:
    if not path.exists():
        raise FileNotFoundError(f"a worker cannot see {path.parent}; seeds need a shared disk")


def _train_seed(kind: type[Trainer], config: Any, folder: Path, marker: Path, watch: Watch) -> bool:
    """Whether the run came to its end."""
    _check_shared(folder)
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
    tune_allocator()
    return _train_seed(*task)


def _raise_first_error(futures: dict[Path, Future[bool]], interrupted: bool) -> None:
    """By now every other seed has had its chance to finish."""
    for folder, future in futures.items():
        error = future.exception()
        if isinstance(error, BrokenExecutor) and not interrupted:
            raise ChildProcessError(
                f"the process for {folder} died: memory ran out, or the script lacks "
                '`if __name__ == "__main__":`. If it had begun to train, go on with --resume'
            ) from error
        if error is not None and not interrupted:
            error.add_note(f"(in {folder})")
            raise error
    if any(future.exception() or not future.result() for future in futures.values()):
        raise KeyboardInterrupt
