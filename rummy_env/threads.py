"""Running a kernel over a range of games on several threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# Below this a thread's share takes less time than handing it over.
_LEAST_SHARE = 512
# By process, since a forked child inherits a pool whose threads are gone.
_pools: dict[tuple[int, int], ThreadPoolExecutor] = {}


def share_out(threads: int, games: int, kernel: Callable[..., None], *args: Any) -> None:
    """Call `kernel(first, last, *args)` over all games, on up to `threads` threads."""
    shares = min(threads, games // _LEAST_SHARE)
    if shares < 2:
        kernel(0, games, *args)
        return
    key = os.getpid(), threads
    if key not in _pools:
        _pools[key] = ThreadPoolExecutor(threads - 1, "rummy")
    edges = [games * k // shares for k in range(shares + 1)]
    others = [_pools[key].submit(kernel, *edges[k : k + 2], *args) for k in range(1, shares)]
    try:
        kernel(0, edges[1], *args)
    finally:
        for other in others:
            other.result()
