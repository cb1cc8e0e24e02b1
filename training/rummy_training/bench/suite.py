"""What is measured, and the run that measures it."""

import math
import platform
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

from rummy_env._support.files import check_keys
from rummy_env._support.threads import usable_cores
from rummy_training.bench import workloads
from rummy_training.bench.workloads import open_spiel
from rummy_training.outputs import package_versions

FORMAT = 1
STEPS, MOVES, SECONDS = "learner steps/s", "decisions/s", "s"
YARDSTICK = "open_spiel"
HEADLINE = ("pool_1024", "passing", "score_greedy")
_MOST_WAITS = 3
# Games that start together would all be timed in their opening, where the table is empty.
_WARM_UP_STEPS = 150
_PACKAGES = ("pettingzoo", "gymnasium", "stable-baselines3", "torch", "open-spiel")
_START = partial(workloads.program, ["-c", workloads.FIRST_STEP])


class Case(NamedTuple):
    """For a speed, `start` gives a workload. For a wait, it takes the repeats and times them."""

    section: str
    label: str
    unit: str
    start: Callable[..., Any]


def _pool(section: str, games: int, detail: str = "", **keywords: object) -> Case:
    label = f"RummyPool-v0, {games:,} games{detail}"
    return Case(section, label, STEPS, partial(workloads.vector_env, games, **keywords))


def _command(words: str, more: str = "", cold: bool = False) -> Case:
    section, detail = ("compile", ", with no compile cache") if cold else ("commands", "")
    start = partial(workloads.program, f"-m rummy_training {words} {more}".split(), cold=cold)
    return Case(section, f"rummy {words}{detail}", SECONDS, start)


# By their keys in the JSON.
CASES = {
    "pool_1024": _pool("sizes", 1024),
    "passing": Case("passing", "rummy train, until it passes expert", SECONDS, workloads.training),
    "score_greedy": _command("score greedy"),
    "pool_1": Case("sizes", "RummyPool-v0, one environment", STEPS, workloads.single_env),
    "pool_8": _pool("sizes", 8),
    "pool_64": _pool("sizes", 64),
    "pool_threads": _pool("threads", 1024, ", two threads", threads=2),
    "pool_four": _pool("players", 256, " of four players", players=4),
    "pool_partner": _pool("players", 256, " with a partner", rules="partners", partner="expert-v2"),
    "against_greedy": _pool("ways", 1024, " against greedy", opponent="greedy"),
    "against_champion": _pool("ways", 256, " against champion-v2", opponent="champion-v2"),
    "sb3_pool": Case("ways", "SB3's VecEnv on the pool, 16 games", STEPS, workloads.sb3_vec_env),
    "aec_menu": Case("ways", "PettingZoo AEC, menu", MOVES, workloads.aec_env),
    "parallel_menu": Case("ways", "PettingZoo parallel, menu", MOVES, workloads.parallel_env),
    "our_open_spiel": Case("ways", "Our OpenSpiel game", MOVES, lambda: open_spiel("python_rummy")),
    "text": Case("ways", "A prompt and a move", MOVES, workloads.text_moves),
    "batch": Case("ways", "Batch, 1,024 games", MOVES, lambda: workloads.batch(1024)),
    YARDSTICK: Case("peers", "OpenSpiel's Gin Rummy", MOVES, lambda: open_spiel("gin_rummy")),
    "score_champion": _command("score champion-v2"),
    "eval": _command("eval expert --against greedy --deals 10000 --adjust-luck"),
    "dataset": _command("dataset expert --games 10000", "--out data"),
    "start_pool": Case("startup", "From launch to a first step of RummyPool-v0", SECONDS, _START),
    "compile_score": _command("score greedy", cold=True),
}


def run(
    only: Sequence[str], peers: bool, seconds: float, repeats: int, announce: Callable[[str], None]
) -> dict[str, Any]:
    """Take the measurements of the sections in `only`, or of all, as bench.json holds them."""
    if not (math.isfinite(seconds) and seconds > 0):
        raise ValueError(f"seconds must be above 0, not {seconds}")
    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, not {repeats}")
    chosen, skipped, works = _chosen(only, peers), dict[str, str](), {}
    for key, case in chosen.items():
        if case.unit != SECONDS:
            announce(f"Setting up: {case.label}")
            # An agent warns of rules that it has not trained on, but only its speed counts here.
            with _skipping(case.label, skipped), warnings.catch_warnings(action="ignore"):
                sum(islice(work := case.start(), _WARM_UP_STEPS))
                works[key] = work
    samples: dict[str, list[float]] = {key: [] for key in chosen}
    # In turns, so that a slow spell falls on all of them alike.
    for repeat in range(repeats):
        announce(f"Timing speeds, {repeat + 1} of {repeats}")
        for key, work in works.items():
            samples[key].append(rate(work, seconds))
    for key, case in chosen.items():
        if case.unit == SECONDS:
            announce(f"Timing: {case.label}")
            with _skipping(case.label, skipped):
                samples[key] = case.start(min(repeats, _MOST_WAITS))
    medians = {key: median(each) for key, each in samples.items() if each}
    return {
        "format": FORMAT,
        "machine": _machine(),
        "versions": package_versions(*_PACKAGES),
        "seconds": seconds,
        "repeats": repeats,
        "skipped": skipped,
        "ratios": [
            {"label": CASES[key].label, "key": key, "against": YARDSTICK}
            | {"ratio": medians[key] / medians[YARDSTICK]}
            for key in works
            if YARDSTICK in works and key != YARDSTICK
        ],
        "measurements": [
            {"key": key, "section": CASES[key].section, "label": CASES[key].label}
            | {"unit": CASES[key].unit, "median": medians[key], "samples": samples[key]}
            for key in medians
        ],
    }


def rate(work: workloads.Work, seconds: float) -> float:
    """The moves that `work` makes in a second of wall-clock time, over at least `seconds`."""
    sum(islice(work, 10))  # not counted: it only brings this work's memory back into the caches
    count, start = 0, perf_counter()
    while True:
        count += next(work)
        if (elapsed := perf_counter() - start) >= seconds:
            return count / elapsed


def _chosen(only: Sequence[str], peers: bool) -> dict[str, Case]:
    sections = dict.fromkeys(["headline", *(case.section for case in CASES.values())])
    check_keys(dict.fromkeys(only), sections, "section")
    wanted = {*(only or sections.keys() - {"peers"}), *["peers"] * peers}
    return {
        key: case
        for key, case in CASES.items()
        if case.section in wanted or (key in HEADLINE and "headline" in wanted)
    }


@contextmanager
def _skipping(label: str, skipped: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except (ImportError, TimeoutError) as error:
        package = (getattr(error, "name", None) or "").partition(".")[0]
        skipped[label] = f"{package} is not installed" if package else str(error)


def _machine() -> dict[str, str]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                processor = line.partition(":")[2].strip()
    system = f"{platform.system()} {platform.machine()}"
    return {"processor": processor, "cores": str(usable_cores()), "system": system}
