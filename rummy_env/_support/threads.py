"""Sharing work among threads: each claims the next part that no other has, until none is left.

So one that wakes late, or shares its core, holds nobody up. No result may depend on who does what.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

# By process, since a forked child inherits a pool whose threads are gone.
_pools: dict[tuple[int, int], ThreadPoolExecutor] = {}


def pool(threads: int) -> ThreadPoolExecutor:
    key = os.getpid(), threads
    if key not in _pools:
        _pools[key] = ThreadPoolExecutor(threads - 1, "rummy")
    return _pools[key]


def share_out(threads: int, work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    """`work` of each part, on up to so many threads. It must spend its time outside the GIL."""
    if threads == 1 or len(parts) < 2:
        return [work(part) for part in parts]
    results: list[Any] = [None] * len(parts)
    unclaimed = deque(range(len(parts)))

    def claim() -> None:
        while True:
            try:
                place = unclaimed.popleft()
            except IndexError:
                return
            results[place] = work(parts[place])

    helpers = [pool(threads).submit(claim) for _ in range(min(threads, len(parts)) - 1)]
    try:
        claim()
    finally:
        unclaimed.clear()
        wait(helpers := [helper for helper in helpers if not helper.cancel()])
    for helper in helpers:
        helper.result()
    return results


def split(threads: int, size: int, least: int) -> list[slice]:
    """`size` rows as parts of at least `least`: two for each thread, to even out their ends."""
    parts = max(1, min(2 * threads, size // least)) if threads > 1 else 1
    return [slice(size * k // parts, size * (k + 1) // parts) for k in range(parts)]


def in_parts(threads: int, size: int, least: int, work: Callable[[slice], Any]) -> list[Any]:
    return share_out(threads, work, split(threads, size, least))
