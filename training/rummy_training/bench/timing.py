"""Measurements, and the one way that speeds are timed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import median
from time import perf_counter

# Does a few milliseconds of work and returns how many decisions (or copies, or rows) it made.
Work = Callable[[], int]


@dataclass(frozen=True)
class Measurement:
    """Repeated readings of one quantity."""

    key: str
    label: str
    unit: str
    samples: tuple[float, ...]

    @property
    def median(self) -> float:
        return median(self.samples)


def rate(work: Work, seconds: float) -> float:
    """What `work` gets done in a second of wall-clock time, over at least `seconds`."""
    work()
    # That call is not counted: it only brings this work's memory back into the caches.
    count, start = 0, perf_counter()
    while True:
        count += work()
        elapsed = perf_counter() - start
        if elapsed >= seconds:
            return count / elapsed


def in_turns(
    works: Mapping[str, Work], seconds: float, repeats: int
) -> Iterator[tuple[str, float]]:
    """Time each work once, then each again, so that a slow spell falls on all of them alike."""
    for _ in range(repeats):
        for key, work in works.items():
            yield key, rate(work, seconds)
