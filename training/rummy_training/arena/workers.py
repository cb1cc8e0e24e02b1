"""Plays blocks of deals on several cores and hands their outcomes back in order."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import islice

from rummy_training.arena.blocks import Block, Outcome, play_block

# Starting a worker costs about this much, so a shorter job is done before it would help.
_SECONDS_ALONE = 1.5
_MOST_ON_WINDOWS = 61  # it waits on at most 63 handles, and the pool needs two


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def process_pool(count: int) -> ProcessPoolExecutor:
    """Processes that end with this one."""
    count = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
    # Not forked: a child would inherit the locks of torch's and the progress bar's threads.
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(count, context, initializer=_prepare_worker)


class Workers:
    """A pool that starts once a job proves long. A block's outcome is the same in any process."""

    def __init__(self, count: int | None) -> None:
        self._count = usable_cores() if count is None else count
        self._pool: ProcessPoolExecutor | None = None
        self._started = time.monotonic()

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=kind is None, cancel_futures=True)

    def play(self, blocks: Iterable[Block]) -> Generator[Outcome, None, None]:
        """The outcomes, in order. The caller may stop early, so `blocks` is read only as needed."""
        waiting = iter(blocks)
        running: deque[Block | Future[Outcome]] = deque()
        try:
            while True:
                ahead = 2 * self._count if self._is_worth_a_pool() else 1
                running.extend(map(self._start, islice(waiting, ahead - len(running))))
                if not running:
                    return
                job = running.popleft()
                yield _play(job) if isinstance(job, Block) else job.result()
        except BrokenProcessPool as error:
            raise ChildProcessError(
                "a worker process died: an agent crashed it, memory ran out, or the script lacks "
                '`if __name__ == "__main__":`; one worker will show which'
            ) from error
        finally:
            for job in running:
                if isinstance(job, Future):
                    job.cancel()

    def _is_worth_a_pool(self) -> bool:
        return self._count > 1 and time.monotonic() - self._started >= _SECONDS_ALONE

    def _start(self, block: Block) -> Block | Future[Outcome]:
        if not block.is_portable or not self._is_worth_a_pool():
            return block
        if self._pool is None:
            self._pool = process_pool(self._count)
        return self._pool.submit(_play, block)


def _play(block: Block) -> Outcome:
    if not block.is_portable:
        return play_block(block)
    with _one_torch_thread():
        return play_block(block)


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """As in a worker: sums split among threads round differently, and could change a move."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _prepare_worker() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    os.dup2(2, 1)  # an agent's prints must not land in --json
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
