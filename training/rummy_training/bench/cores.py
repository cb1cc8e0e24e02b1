"""The same work in two processes at once: what two threads could give at best."""

from __future__ import annotations

import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter

from rummy_env import Rules
from rummy_training.bench.timing import Work
from rummy_training.bench.workloads import batch_random

# Long enough that the message to the other process costs under a hundredth.
_SECONDS = 0.04


@functools.cache
def _own_work() -> Work:
    return batch_random(Rules())


def _for_a_while() -> int:
    decisions, until = 0, perf_counter() + _SECONDS
    while perf_counter() < until:
        decisions += _own_work()()
    return decisions


def two_processes() -> Work:
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def work() -> int:
        other = pool.submit(_for_a_while)
        return _for_a_while() + other.result()

    work()
    return work
