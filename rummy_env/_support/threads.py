"""Sharing work among threads: each claims the next part that no other has, until none is left.

So one that wakes late, or shares its core, holds nobody up. No result may depend on who does what.
"""

import functools
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any


@functools.cache
def usable_cores() -> int:
    """The cores that this process may use, within its affinity and any container's quota."""
    import loky  # slow to import, and one thread never asks

    return int(loky.cpu_count())


@functools.cache
def _pool(process: int, helpers: int) -> ThreadPoolExecutor:
    """By process, since a forked child inherits a pool whose threads are gone."""
    return ThreadPoolExecutor(helpers, "rummy")


def share_out(threads: int, work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    """`work` of each part, on at most a thread a core. It must spend its time outside the GIL."""
    if threads == 1 or len(parts) < 2 or (threads := min(threads, usable_cores())) == 1:
        return list(map(work, parts))
    results: list[Any] = [None] * len(parts)
    unclaimed = deque(range(len(parts)))

    def claim() -> None:
        while True:
            try:
                place = unclaimed.popleft()
            except IndexError:
                return
            results[place] = work(parts[place])

    helpers = []
    # Python's pools take no work once the main thread has ended. The caller then does it all.
    with suppress(RuntimeError):
        for _ in range(min(threads, len(parts)) - 1):
            helpers.append(_pool(os.getpid(), threads - 1).submit(claim))
    try:
        claim()
    finally:
        unclaimed.clear()
        wait(helpers := [helper for helper in helpers if not helper.cancel()])
    for helper in helpers:
        helper.result()
    return results


def split(threads: int, size: int, least: int) -> list[slice]:
    """`size` rows as a part for each thread, or fewer parts if those would be under `least`."""
    parts = max(1, min(threads, usable_cores(), size // least)) if threads > 1 else 1
    return [slice(size * k // parts, size * (k + 1) // parts) for k in range(parts)]
