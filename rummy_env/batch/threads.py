"""Running a kernel over a batch's games on several threads."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from rummy_env.batch.claims import new_board, take_part

# The fewest games that repay a thread.
LEAST_SHARE = 256
# By process, since a forked child inherits a pool whose threads are gone.
_pools: dict[tuple[int, int], ThreadPoolExecutor] = {}


def _pool(threads: int) -> ThreadPoolExecutor:
    key = os.getpid(), threads
    if key not in _pools:
        _pools[key] = ThreadPoolExecutor(threads - 1, "rummy")
    return _pools[key]


def share_out(threads: int, games: int, kernel: Callable[..., Any], *args: Any) -> None:
    """Call `kernel(first, last, *args)` over all games, in equal shares."""
    shares = max(1, min(threads, games // (4 * LEAST_SHARE)))
    edges = [games * k // shares for k in range(shares + 1)]
    others = [_pool(threads).submit(kernel, *edges[k : k + 2], *args) for k in range(1, shares)]
    try:
        kernel(0, edges[1], *args)
    finally:
        for other in others:
            other.result()


class Crew:
    """The threads that step one batch. One that wakes late or runs slowly takes fewer games.

    They keep `args`, those of `step_games` after the task, from one step to the next.
    """

    def __init__(self, shares: int, forfeit: bool, args: tuple[Any, ...]) -> None:
        self.args, self._shares, self._process = args, shares, os.getpid()
        self._work = shares, new_board(shares), forfeit, args
        self._helpers: dict[int, Future[int]] = {}

    def run(self, task: int) -> int:
        """Do a task in all games. Give the first whose action is refused, or their number."""
        if self._process != os.getpid():
            self._helpers, self._process = {}, os.getpid()
        for share in range(1, self._shares):
            if share not in self._helpers or self._helpers[share].done():
                self._helpers[share] = _pool(self._shares).submit(take_part, share, 0, *self._work)
        return take_part(0, task, *self._work)
