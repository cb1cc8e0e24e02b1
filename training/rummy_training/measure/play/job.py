"""Fills rows of the table, block by block: here, on worker processes or on an executor."""

import multiprocessing
import os
import sys
import tempfile
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from rummy_env import AgentUnavailableError, Batch, Rules
from rummy_env._support.checks import whole
from rummy_env._support.threads import usable_cores
from rummy_env.text.exchanges import check_models, record
from rummy_training.measure.deals import LEAST_DEALS, Conditions, Progress
from rummy_training.measure.play.games import Block, Games
from rummy_training.measure.play.journal import Journal
from rummy_training.measure.table import Outcome, Row, Table
from rummy_training.outputs import claim
from rummy_training.processes import MAX_WORKERS, check_executor, process_pool

# Games in a block. They fix where agents are seeded anew, so changing them changes results.
_BATCHED_GAMES, _GAME_BY_GAME = 1024, 16
# About how long a worker takes to start. A job of less than twice that is done before it helps.
_SECONDS_TO_START = 1.5
# On so few this thread plays too, and threads can value luck without waiting for Python.
_FEW_CORES = 4
# An executor does not say how large it is. This keeps 32 threads busy behind one long deal.
_LEAST_AHEAD = 128


class _Stop(threading.Event):
    """Ends the blocks that other threads are playing. It does not reach other processes."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Stop, ()


class Job(ExitStack):
    """Holds the workers and the journals of one call. The arguments are those of `evaluate`."""

    kind = Games  # how a block is played

    def __init__(
        self,
        workers: int | None = 1,
        executor: Executor | None = None,
        on_illegal: str = "raise",
        retries: int = 0,
        resume: str | os.PathLike[str] | None = None,
        progress: Progress | None = None,
    ) -> None:
        super().__init__()
        check_executor(executor)
        wanted = usable_cores() if workers is None else whole("workers", workers, 1, MAX_WORKERS)
        self._on_fault, self._resume = (on_illegal, retries), resume
        self.progress: Progress = progress or (lambda *_: None)
        self._executor, self._ahead = executor, max(_LEAST_AHEAD, 4 * wanted)
        cores = min(wanted, usable_cores()) if wanted > 1 else 1
        self._helpers = cores - (cores <= _FEW_CORES)
        self._threads: Executor | None = None
        self._pool: Executor | None = None
        self._started: list[Future[Any]] = []
        self._journals: dict[Conditions, Journal] = {}
        self._served: dict[str, str] = {}
        self._seconds_a_deal = 0.0

    def conditions(self, rules: Rules, seed: int, *counted: Any) -> Conditions:
        return Conditions(rules, seed, *self._on_fault, *counted)

    @contextmanager
    def opened(
        self, table: Table, so_far: Callable[[Table], Any] | None = None, task: str = ""
    ) -> Iterator[None]:
        """Play the table within this. Ctrl-C gets as `results` what `so_far` makes of its rows."""
        try:
            with self:
                if self._resume is not None:
                    self._open_journals(self._resume, table, task)
                yield
        except KeyboardInterrupt as interrupt:
            begun = Table(row for row in table if row.played >= LEAST_DEALS)
            if so_far and begun:
                vars(interrupt)["results"] = so_far(begun)
            raise

    def play(self, table: Table, label: str) -> None:
        """Play every row, one after another."""
        self._compile_ahead(table[-1])
        expected = sum(row.deals for row in table)
        with closing(self.steps([[row] for row in table])) as steps:
            for played in steps:
                self.progress(label, played, expected)

    def steps(self, groups: Sequence[Sequence[Row]]) -> Generator[int, None, None]:
        """Play each group's rows in step, and after each block give the deals played so far."""
        played, left = 0, sum(row.deals for rows in groups for row in rows)
        with closing(self._in_order(self._blocks(groups), left)) as outcomes:
            for rows in groups:
                while rows[0].played < rows[0].deals:
                    finished = [self._next_whole(outcomes) for _ in rows]
                    for row, outcome in zip(rows, finished, strict=True):
                        row.add(outcome)
                    yield (played := played + len(finished[0]))

    def _open_journals(self, resume: str | os.PathLike[str], table: Table, task: str) -> None:
        """A task has a folder of them, since each of its opponents has deals of its own."""
        path = self.enter_context(claim(resume, folder=bool(task)))
        for number, rows in enumerate(table.by("conditions")):
            file = path / f"{task}-{number}.jsonl" if task else path
            journal = Journal(file, rows, lambda *how: play_block(Block(self.kind, *how)))
            self.callback(journal.close)
            check_models(self._served, journal.exchanges)
            self._journals[rows[0].conditions] = journal

    def _next_whole(self, outcomes: Iterator[tuple[Block, Outcome]]) -> Outcome:
        """The outcome of the next block, which may have been split."""
        parts = []
        for block, outcome in outcomes:
            self._accept(block, outcome)
            record(outcome.exchanges)
            parts.append(outcome)
            if block.part.stop == block.deals.stop:
                break
        return Outcome.joined(parts, block.conditions.keep_games)

    def _blocks(self, groups: Sequence[Sequence[Row]]) -> Iterator[Block]:
        """Slow agents and priced moves get small blocks, to share out and show progress."""
        for rows in groups:
            conditions, first = rows[0].conditions, rows[0].first
            deals = range(first + rows[0].deals)
            is_fast = all(each.batched for each in Table(rows).entrants)
            games = _BATCHED_GAMES if is_fast and not conditions.price_moves else _GAME_BY_GAME
            size, journal = games // conditions.rules.players, self._journals.get(conditions)
            for start in deals[first - first % size :: size]:
                some = deals[start : start + size]
                for row in rows:
                    block = Block(
                        self.kind, row.lineup, conditions, some, some[max(first - start, 0) :]
                    )
                    is_whole = journal.get(block) if journal else not self._executor
                    yield from [block] if is_whole else block.split()

    def _in_order(
        self, blocks: Iterator[Block], left: int
    ) -> Generator[tuple[Block, Outcome], None, None]:
        """Begin blocks while the first unfinished one is awaited. `left` counts their deals."""
        begun: deque[tuple[Block, Future[Outcome]]] = deque()
        stop = _Stop()
        try:
            # An executor's threads would race to restore torch's setting.
            with _one_torch_thread() if self._executor else nullcontext():
                while True:
                    while not (begun and begun[0][1].done()) and len(begun) < self._ahead:
                        if (block := next(blocks, None)) is None:
                            break
                        busy = sum(not future.done() for _, future in begun)
                        begun.append((block, self._begin(block, busy, left, stop)))
                        left -= len(block.part)
                    if not begun:
                        return
                    block, future = begun.popleft()
                    yield block, future.result()
        except BrokenProcessPool as error:
            raise ChildProcessError(
                "a worker process died: an agent crashed it, memory ran out, or the script lacks "
                '`if __name__ == "__main__":`; one worker will show which'
            ) from error
        finally:
            stop.set()
            for _, future in begun:
                future.cancel()

    def _begin(self, block: Block, busy: int, left: int, stop: _Stop) -> Future[Outcome]:
        """Hand a block to whoever has room for it, or else play it here and now."""
        future: Future[Outcome] = Future()
        journal = self._journals.get(block.conditions)
        # While this thread plays, each helper has a second block waiting, until the end is near.
        room = self._helpers * (2 if left > 3 * self._helpers * len(block.part) else 1)
        has_room = busy < room or self._helpers > _FEW_CORES
        if journal and (outcome := journal.get(block)):
            future.set_result(outcome)
            return future
        if self._executor is not None:
            # As one callable, since Dask would take the arguments apart. It would also answer a
            # task that looks like an earlier one with that one's result or fault.
            task = partial(play_block, replace(block, copies_agents=True), stop, uuid.uuid4().hex)
            future = self._executor.submit(task)
        elif block.is_named and has_room and (pool := self._pool_for(block, left)):
            future = pool.submit(play_block, block, stop)
        else:
            started = time.monotonic()
            try:
                future.set_result(play_block(block))
            except Exception as error:  # an earlier block's error comes first
                future.set_exception(error)
                self._ahead = 1
            self._seconds_a_deal = (time.monotonic() - started) / len(block.part)
        future.add_done_callback(partial(self._accept_early, block))
        return future

    def _accept(self, block: Block, outcome: Outcome) -> None:
        check_models(self._served, outcome.exchanges)
        if journal := self._journals.get(block.conditions):
            journal.add(block, outcome)

    def _accept_early(self, block: Block, future: Future[Outcome]) -> None:
        """Save a block that ends before its turn. Any error is raised when that turn comes."""
        if not future.cancelled() and future.exception() is None:
            with suppress(OSError, AgentUnavailableError):
                self._accept(block, future.result())

    def _pool_for(self, block: Block, left: int) -> Executor | None:
        """None if the block would be done sooner here. Only a long job starts processes."""
        is_in_kernels = block.conditions.adjust_luck and all(e.is_compiled for e in block.lineup)
        if is_in_kernels and self._helpers < _FEW_CORES:
            if self._threads is None and self._seconds_a_deal:  # the first block may compile
                self.enter_context(_one_torch_thread())
                self._threads = self.enter_context(ThreadPoolExecutor(self._helpers))
            return self._threads
        if self._pool is None and left * self._seconds_a_deal >= 2 * _SECONDS_TO_START:
            self._started = [self._start_pool().submit(_start) for _ in range(self._helpers)]
        is_slow = len(block.part) * self._seconds_a_deal >= _SECONDS_TO_START
        return self._pool if is_slow or any(each.done() for each in self._started) else None

    def _compile_ahead(self, row: Row) -> None:
        """If the engine had to be compiled, let a worker compile this row's opponent meanwhile."""
        started, opponent, rules = time.monotonic(), row.lineup[-1], row.conditions.rules
        if self._helpers and not self._executor and opponent.is_named and opponent.is_compiled:
            Batch(rules, 1, 0)
            if time.monotonic() - started >= 2 * _SECONDS_TO_START:
                pair, conditions = (opponent, opponent), Conditions(rules, seed=0)
                block = Block(Games, pair, conditions, range(1), range(1))
                self._started = [self._start_pool().submit(play_block, block)]

    def _start_pool(self) -> Executor:
        if self._pool is None:
            self.enter_context(threadpool_limits(1))  # the workers have the other cores
            # Left in the reverse order: the workers end at once, and their files go after them.
            scratch = self.enter_context(tempfile.TemporaryDirectory(prefix="rummy-workers-"))
            lifeline, held = multiprocessing.Pipe(duplex=False)
            self.enter_context(lifeline)
            self._pool = process_pool(self._helpers, lifeline, scratch)
            self.callback(self._pool.shutdown, cancel_futures=True)
            self.enter_context(held)
        return self._pool


def _start() -> None:
    """A worker has to import this module to call it."""


def play_block(block: Block, stop: _Stop | None = None, _unique: str = "") -> Outcome:
    games = block.kind(block)
    with _one_torch_thread() if block.is_named else nullcontext():
        for _ in games.steps():
            if stop is not None and stop.is_set():
                raise CancelledError
    return games.outcome()


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Sums split among threads round differently, and could change a move."""
    with ExitStack() as restore:
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
