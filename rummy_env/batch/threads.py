"""Running a kernel over a batch's games on several threads."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from rummy_env.batch.claims import step_claimed
from rummy_env.batch.kernels import step_games

# The fewest games that repay handing them to a thread, for a step and for far lighter work.
_LEAST_SHARE, _LEAST_LIGHT_SHARE = 512, 8192
_CHUNKS_A_SHARE = 32
# By process, since a forked child inherits a pool whose threads are gone.
_pools: dict[tuple[int, int], ThreadPoolExecutor] = {}


def _pool(threads: int) -> ThreadPoolExecutor:
    key = os.getpid(), threads
    if key not in _pools:
        _pools[key] = ThreadPoolExecutor(threads - 1, "rummy")
    return _pools[key]


def share_out(
    threads: int, games: int, kernel: Callable[..., Any], *args: Any, light: bool = False
) -> list[Any]:
    """Call `kernel(first, last, *args)` over all games, on up to `threads` threads."""
    shares = min(threads, games // (_LEAST_LIGHT_SHARE if light else _LEAST_SHARE))
    if shares < 2:
        return [kernel(0, games, *args)]
    edges = [games * k // shares for k in range(shares + 1)]
    others = [_pool(threads).submit(kernel, *edges[k : k + 2], *args) for k in range(1, shares)]
    try:
        own = kernel(0, edges[1], *args)
    finally:
        rest = [other.result() for other in others]
    return [own, *rest]


def step_together(threads: int, games: int, args: tuple[Any, ...]) -> None:
    """Call `step_games` over all games. A thread that wakes late or runs slowly takes fewer."""
    shares = min(threads, games // _LEAST_SHARE)
    if shares < 2:
        step_games(0, games, *args)
        return
    work = shares, games, np.zeros(shares * _CHUNKS_A_SHARE + 1, np.int64), args
    helpers: list[Future[bool]] = []
    finished = False
    try:
        helpers.extend(_pool(threads).submit(step_claimed, k, *work) for k in range(1, shares))
        finished = step_claimed(0, *work)
    finally:
        # Once every chunk is finished, a helper that has yet to wake can change nothing.
        if not finished:
            for helper in helpers:
                helper.result()
