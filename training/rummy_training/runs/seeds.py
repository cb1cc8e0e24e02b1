"""One config trained with several seeds side by side, each in a run folder of its own."""

import os
import pickle
import signal
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from rummy_env._support.checks import whole
from rummy_env._support.threads import usable_cores
from rummy_training.outputs import claim
from rummy_training.processes import check_executor, process_pool
from rummy_training.run_files import is_run, seed_folders
from rummy_training.runs import harness, process, state
from rummy_training.runs.config import changed, differences
from rummy_training.runs.folder import Out, new_folder, run_to_resume, start_runs
from rummy_training.runs.monitor import Watch, load_agents
from rummy_training.runs.trainer import Trainer

_MOST_SEEDS = 1000


def seed_configs(
    kind: str, read: Callable[[Path | None], Any], out: Out, count: int | None, resume: bool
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
    threads, task = configs[0].threads, _train_seed if executor else _train_seed_in_pool
    with ExitStack() as stack:
        given = stack.enter_context(claim(out or new_folder(kind.kind), folder=True))
        parent = given.absolute()
        runs = {parent / f"seed-{each.seed}": each for each in configs}
        if executor is None:
            _check_picklable(watch.callback)
            workers = max(1, min(len(runs), usable_cores() // threads))
            executor = stack.enter_context(process_pool(workers))
        else:  # its threads would race to restore torch's setting
            stack.enter_context(process.torch_threads(threads))
        # Workers train while this file exists, which stops them through any executor.
        marker = parent / f".training-{os.urandom(4).hex()}"
        marker.touch()
        stack.callback(marker.unlink, missing_ok=True)
        if resume:
            _add_seeds(runs, kind.kind)
        else:  # no folder is made or cleared until a worker has shown that it can start
            trial = executor.submit(_try_worker, kind, configs[0], marker, watch)
            _raise_first_error({parent: trial})
            start_runs(parent, runs, kind.kind, overwrite)
        for stale in set(parent.glob(".training-*")) - {marker}:
            stale.unlink()
        asked_to_stop = stack.enter_context(process.stop_requests())
        futures = {f: executor.submit(task, kind, runs[f], f, marker, watch) for f in runs}
        while wait(futures.values(), timeout=0.2).not_done:
            if asked_to_stop():
                marker.unlink(missing_ok=True)
        if asked_to_stop() and any(future.exception() for future in futures.values()):
            raise KeyboardInterrupt
        _raise_first_error(futures)
    return given if out else parent


def _check_picklable(callback: Any) -> None:
    try:
        pickle.dumps(callback)
    except (pickle.PicklingError, AttributeError, TypeError):
        raise TypeError(
            "seeds run in other processes, so the callback must be a function at the top level of "
            "a module; or pass executor=ThreadPoolExecutor()"
        ) from None


def _add_seeds(runs: dict[Path, Any], kind: str) -> None:
    """Begin those that are new, once all the others are known to be able to go on."""
    for folder in sorted(runs, key=is_run, reverse=True):
        with claim(folder, folder=True):
            if is_run(folder):
                state.read_state(folder, runs[folder], load_agents(runs[folder]))
            else:
                start_runs(folder, {folder: runs[folder]}, kind, overwrite=False)


def _try_worker(kind: type[Trainer], config: Any, marker: Path, watch: Watch) -> None:
    """Fail as a seed would at its start. It takes `watch` to show that a callback can be sent."""
    if not marker.exists():
        raise FileNotFoundError(f"a worker cannot see {marker.parent}; seeds need a shared disk")
    with process.RNG_LOCK, process.out_of_memory(config, *kind.sizes):
        kind(config).start()
        load_agents(config)


def _train_seed(kind: type[Trainer], config: Any, folder: Path, marker: Path, watch: Watch) -> None:
    if not folder.exists():
        raise FileNotFoundError(f"a worker cannot see {folder}; seeds need a shared disk")
    own = Watch(watch.quiet, watch.callback, f"{folder.name} ", lambda: not marker.exists())
    with suppress(KeyboardInterrupt):  # which an executor would take to be meant for its worker
        if marker.exists():
            harness.run(kind, config, folder, True, False, own)
            return
    raise InterruptedError("the seed was stopped; go on with --resume")


def _train_seed_in_pool(*task: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a worker that died of it would break the pool
    process.tune_allocator()
    _train_seed(*task)


def _raise_first_error(futures: dict[Path, Future[None]]) -> None:
    """By now every other seed has had its chance to finish."""
    for folder, future in futures.items():
        if isinstance(error := future.exception(), BrokenExecutor):
            raise ChildProcessError(
                f"the process for {folder} died: memory ran out, or the script lacks "
                '`if __name__ == "__main__":`. If it had begun to train, go on with --resume'
            ) from error
        if error is not None:
            error.add_note(f"(in {folder})")
            raise error
