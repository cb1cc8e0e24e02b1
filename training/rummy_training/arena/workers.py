"""Plays blocks of deals here, on several cores or on an executor, and hands them back in order."""

from __future__ import annotations

import multiprocessing
import multiprocessing.connection
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Executor, Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from rummy_env._support.checks import whole
from rummy_env.text.exchanges import record
from rummy_training.arena.blocks import Block, Stop, one_torch_thread, play_block
from rummy_training.arena.journal import Journal
from rummy_training.arena.outcome import Outcome
from rummy_training.processes import MAX_WORKERS as MAX_WORKERS
from rummy_training.processes import check_executor as check_executor
from rummy_training.processes import process_pool as process_pool
from rummy_training.processes import usable_cores as usable_cores

# Starting a worker costs about this much, so a shorter job is done before it would help.
_SECONDS_ALONE = 1.5
# An executor does not say how large it is. This keeps 32 threads busy behind one long deal.
_LEAST_SUBMITTED = 128


class Processes(ExitStack):
    """A pool that starts once a job proves long. Several evaluations may share one."""

    def __init__(self, count: int | None) -> None:
        super().__init__()
        self._count = usable_cores() if count is None else whole("workers", count, 1, MAX_WORKERS)
        self._pool: Executor | None = None
        self._started: float | None = None

    def ahead(self, has_executor: bool) -> int:
        """How many blocks to have under way."""
        self._started = self._started or time.monotonic()
        if has_executor:
            return max(_LEAST_SUBMITTED, 4 * self._count)
        is_long = time.monotonic() - self._started >= _SECONDS_ALONE
        return 2 * self._count if self._count > 1 and is_long else 1

    def pool(self) -> Executor:
        if self._pool is None:
            # Left in the reverse order: the workers end at once, and their files go after them.
            scratch = self.enter_context(tempfile.TemporaryDirectory(prefix="rummy-workers-"))
            lifeline, held = multiprocessing.Pipe(duplex=False)
            self.enter_context(lifeline)
            self._pool = process_pool(self._count, lifeline, scratch)
            self.callback(self._pool.shutdown, cancel_futures=True)
            self.enter_context(held)
        return self._pool


class Workers(ExitStack):
    """Plays on the executor if there is one, and else here or on processes."""

    def __init__(self, count: int | Processes | None, executor: Executor | None = None) -> None:
        super().__init__()
        check_executor(executor)
        self._is_lent = isinstance(count, Processes)
        self._processes = count if isinstance(count, Processes) else Processes(count)
        self._executor = executor
        self._journal: Journal | None = None
        self._has_begun = False

    def resume(self, journal: AbstractContextManager[Journal | None]) -> None:
        """Keep finished blocks in a journal until the end, and skip those that it has."""
        self._journal = self.enter_context(journal)

    def play(self, blocks: Iterable[Block]) -> Generator[Outcome, None, None]:
        """The outcomes, in order. The caller may stop early, so `blocks` is read only as needed."""
        if self._executor is not None or self._journal is not None:
            blocks = (piece for block in blocks for piece in block.split())
        parts = []
        with closing(self._in_order(blocks)) as played:
            for block, outcome in played:
                if self._journal is not None:
                    self._journal.add(block, outcome)
                record(outcome.exchanges)
                parts.append(outcome)
                if block.part.stop == block.deals.stop:
                    yield Outcome.joined(parts, block.conditions.keep_games)
                    parts = []

    def _in_order(self, blocks: Iterable[Block]) -> Generator[tuple[Block, Outcome], None, None]:
        if not self._has_begun:
            self._has_begun = True
            if not self._is_lent:
                self.enter_context(self._processes)
            if self._executor is not None:  # its threads would race to restore torch's setting
                self.enter_context(one_torch_thread())
        waiting, stop = iter(blocks), Stop()
        running: deque[tuple[Block, Future[Outcome] | Outcome | None]] = deque()
        try:
            while True:
                for block in islice(waiting, self._ahead() - len(running)):
                    running.append((block, self._start(block, stop)))
                if not running:
                    return
                block, job = running.popleft()
                if job is None:
                    job = play_block(block)
                yield block, job if isinstance(job, Outcome) else job.result()
        except BrokenProcessPool as error:
            raise ChildProcessError(
                "a worker process died: an agent crashed it, memory ran out, or the script lacks "
                '`if __name__ == "__main__":`; one worker will show which'
            ) from error
        finally:
            stop.set()
            for _, job in running:
                if job is not None and not isinstance(job, Outcome):
                    job.cancel()

    def _ahead(self) -> int:
        return self._processes.ahead(self._executor is not None)

    def _start(self, block: Block, stop: Stop) -> Future[Outcome] | Outcome | None:
        """None for a block to be played here, when its turn comes."""
        if self._journal is not None and (finished := self._journal.get(block)):
            return finished
        if self._executor is not None:
            sent = replace(block, lineup=tuple(each.for_executor() for each in block.lineup))
            # As one callable, since Dask would take the arguments apart.
            future = self._executor.submit(partial(_play_anew, sent, stop, uuid.uuid4().hex))
        elif block.is_named and self._ahead() > 1:
            future = self._processes.pool().submit(play_block, block)
        else:
            return None
        if self._journal is not None:
            future.add_done_callback(partial(_keep, self._journal, block))
        return future


def _play_anew(block: Block, stop: Stop, _unique: str) -> Outcome:
    """Dask would answer a task that looks like an earlier one with that one's result or fault."""
    return play_block(block, stop)


def _keep(journal: Journal, block: Block, future: Future[Outcome]) -> None:
    """Save a block that ends before its turn. Any error is raised when that turn comes."""
    if not future.cancelled() and future.exception() is None:
        with suppress(OSError):
            journal.add(block, future.result())
