"""The run that takes the measurements."""

import math
import platform
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from time import perf_counter

from rummy_env._support.files import check_keys
from rummy_training.bench.cases import CASES, HEADLINE, YARDSTICK, Speed, Wait
from rummy_training.bench.workloads import Work
from rummy_training.outputs import package_versions
from rummy_training.processes import usable_cores

_MOST_WAITS = 3
# Games that start together would all be timed in their opening, where the table is empty.
_WARM_UP_CALLS = 15
_PACKAGES = ("pettingzoo", "gymnasium", "stable-baselines3", "torch", "open-spiel")


@dataclass
class Results:
    """One run: how it was made, each case's samples by its key, and why any is missing."""

    machine: dict[str, str]
    versions: dict[str, str]
    seconds: float
    repeats: int
    samples: dict[str, list[float]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def ratio(self, key: str) -> float | None:
        """A speed as a multiple of the yardstick's, if that was timed."""
        if key == YARDSTICK or YARDSTICK not in self.samples or isinstance(CASES[key], Wait):
            return None
        return median(self.samples[key]) / median(self.samples[YARDSTICK])


def run(
    only: Sequence[str], peers: bool, seconds: float, repeats: int, announce: Callable[[str], None]
) -> Results:
    """Take the measurements of the sections in `only`, or of all."""
    if not (math.isfinite(seconds) and seconds > 0):
        raise ValueError(f"seconds must be above 0, not {seconds}")
    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, not {repeats}")
    chosen = _chosen(only, peers)
    results = Results(_machine(), package_versions(*_PACKAGES), seconds, repeats)
    works, samples = {}, {}
    for key, case in chosen.items():
        if isinstance(case, Speed):
            announce(f"Setting up: {case.label}")
            # An agent warns of rules that it has not trained on, but only its speed counts here.
            with _skipping(case.label, results), warnings.catch_warnings(action="ignore"):
                works[key], samples[key] = case.prepare(), list[float]()
                for _ in range(_WARM_UP_CALLS):
                    works[key]()
    # In turns, so that a slow spell falls on all of them alike.
    for repeat in range(repeats):
        announce(f"Timing speeds, {repeat + 1} of {repeats}")
        for key, work in works.items():
            samples[key].append(rate(work, seconds))
    for key, case in chosen.items():
        if isinstance(case, Wait):
            announce(f"Timing: {case.label}")
            with _skipping(case.label, results):
                samples[key] = case.measure(min(repeats, _MOST_WAITS))
    results.samples = {key: samples[key] for key in chosen if key in samples}
    return results


def rate(work: Work, seconds: float) -> float:
    """What `work` gets done in a second of wall-clock time, over at least `seconds`."""
    work()  # not counted: it only brings this work's memory back into the caches
    count, start = 0, perf_counter()
    while True:
        count += work()
        if (elapsed := perf_counter() - start) >= seconds:
            return count / elapsed


def _chosen(only: Sequence[str], peers: bool) -> dict[str, Speed | Wait]:
    sections = dict.fromkeys(["headline", *(case.section for case in CASES.values())])
    check_keys(dict.fromkeys(only), sections, "section")
    wanted = {*(only or sections.keys() - {"peers"}), *["peers"] * peers}
    return {
        key: case
        for key, case in CASES.items()
        if case.section in wanted or (key in HEADLINE and "headline" in wanted)
    }


@contextmanager
def _skipping(label: str, results: Results) -> Iterator[None]:
    try:
        yield
    except (ImportError, TimeoutError) as error:
        package = (getattr(error, "name", None) or "").partition(".")[0]
        results.skipped[label] = f"{package} is not installed" if package else str(error)


def _machine() -> dict[str, str]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                processor = line.partition(":")[2].strip()
    system = f"{platform.system()} {platform.machine()}"
    return {"processor": processor, "cores": str(usable_cores()), "system": system}
