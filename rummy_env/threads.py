"""Running a kernel over a range of games on several threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# The fewest games that repay handing them to a thread, for a step and for far lighter work.
_LEAST_SHARE, _LEAST_LIGHT_SHARE = 512, 8192
# By process, since a forked child inherits a pool whose threads are gone.
_pools: dict[tuple[int, int], ThreadPoolExecutor] = {}


def share_out(
    threads: int, games: int, kernel: Callable[..., Any], *args: Any, light: bool = False
) -> list[Any]:
    """Call `kernel(first, last, *args)` over all games, on up to `threads` threads."""
    shares = min(threads, games // (_LEAST_LIGHT_SHARE if light else _LEAST_SHARE))
    if shares < 2:
        return [kernel(0, games, *args)]
    key = os.getpid(), threads
    if key not in _pools:
        _pools[key] = ThreadPoolExecutor(threads - 1, "rummy")
    edges = [games * k // shares for k in range(shares + 1)]
    others = [_pools[key].submit(kernel, *edges[k : k + 2], *args) for k in range(1, shares)]
    try:
        own = kernel(0, edges[1], *args)
    finally:
        rest = [other.result() for other in others]
    return [own, *rest]
