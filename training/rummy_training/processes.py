"""Worker processes: how many there may be, and a pool of them that ends with its parent."""

import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import tempfile
import threading
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

MAX_WORKERS = 1024
_MOST_ON_WINDOWS = 61  # it waits on at most 63 handles, and the pool needs two


def process_pool(count: int, lifeline: Any = None, scratch: str | None = None) -> Executor:
    """Processes of one thread each, which keep their temporary files in `scratch`.

    They end with this process, or when the other end of the pipe `lifeline` closes.
    """
    count = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
    # Not forked: a child would inherit the locks of torch's and the progress bar's threads.
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(count, context, _prepare_worker, (lifeline, scratch))


def check_executor(executor: object) -> None:
    if executor is not None and not isinstance(executor, Executor):
        hint = "; for Dask, client.get_executor()" * hasattr(executor, "get_executor")
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}{hint}"
        )


def _prepare_worker(lifeline: Any, scratch: str | None) -> None:
    threadpool_limits(1)  # for the libraries that are loaded; the variables are for the rest
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    os.dup2(2, 1)  # an agent's prints must not land in --json
    tempfile.tempdir = scratch
    threading.Thread(target=_end_with_parent, args=[lifeline], daemon=True).start()


def _end_with_parent(lifeline: Any) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    multiprocessing.connection.wait([parent.sentinel if lifeline is None else lifeline])
    os._exit(1)
