"""The run that takes the measurements."""

from __future__ import annotations

import math
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from statistics import median

from rummy_env import Batch, Rules
from rummy_training.bench import startup
from rummy_training.bench import workloads as ours
from rummy_training.bench.cases import (
    CASES,
    COMPARISONS,
    CORES,
    HEADLINE,
    LEARNERS,
    PEERS,
    SECTIONS,
    Comparison,
)
from rummy_training.bench.timing import Measurement, in_turns

_LAUNCHES = 5


@dataclass
class Results:
    """One run: how it was made, what it measured, and why anything is missing."""

    seconds: float
    repeats: int
    machine: dict[str, str]
    versions: dict[str, str]
    measurements: dict[str, Measurement] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def add(self, key: str, label: str, unit: str, samples: Iterable[float]) -> None:
        self.measurements[key] = Measurement(key, label, unit, tuple(samples))

    def sections(self) -> Iterator[tuple[str, list[Measurement]]]:
        """Each section's name and measurements, if it has any."""
        for name, section in SECTIONS.items():
            rows = [m for m in self.measurements.values() if m.key.split(":")[0] in section.keys]
            if rows:
                yield name, rows

    def ratios(self) -> Iterator[tuple[Comparison, float]]:
        found = self.measurements
        for c in COMPARISONS:
            if c.key in found and c.against in found:
                yield c, found[c.key].median / found[c.against].median


def run(
    only: Sequence[str] = (),
    *,
    peers: bool = False,
    seconds: float = 0.1,
    repeats: int = 15,
    announce: Callable[[str], None] = lambda _: None,
) -> Results:
    """Take the measurements of the sections in `only`, or of all."""
    if not (math.isfinite(seconds) and seconds > 0):
        raise ValueError(f"seconds must be above 0, not {seconds}")
    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, not {repeats}")
    keys = _chosen(only, peers)
    results = Results(seconds, repeats, _machine(), _versions())
    _speeds(results, [key for key in CASES if key.partition("@")[0] in keys], announce)
    _memory(results, keys)
    _start_up(results, keys, announce)
    if "learners" in keys:
        announce("Timing the learners")
        _learners(results)
    for trainer, key in (("self_play", "passing"), ("maskable_ppo", "passing_sb3")):
        if key in keys:
            announce(f"Training until {LEARNERS[trainer]} passes expert")
            _passing(results, trainer)
    return results


def _chosen(only: Sequence[str], peers: bool) -> set[str]:
    groups = {name: set(section.keys) for name, section in SECTIONS.items()}
    groups = {"headline": HEADLINE, **groups}
    for name in only:
        if name not in groups:
            raise ValueError(f"unknown section {name!r}; choose from {', '.join(groups)}")
    keys = set().union(*(groups[name] for name in only or groups))
    return keys if peers or "peers" in only else keys - set(PEERS)


def _speeds(results: Results, keys: list[str], announce: Callable[[str], None]) -> None:
    works = {}
    for done, key in enumerate(keys):
        announce(f"Setting up {done + 1} of {len(keys)}")
        try:
            works[key] = CASES[key].prepare()
        except ImportError as error:
            results.skipped[CASES[key].label] = _missing(error)
    samples: dict[str, list[float]] = {key: [] for key in works}
    for done, (key, speed) in enumerate(in_turns(works, results.seconds, results.repeats)):
        announce(f"Timed {done + 1} of {len(works) * results.repeats}")
        samples[key].append(speed)
    # Of the cases that differ only after an @, the fastest stands for all.
    for name, rivals in groupby(works, lambda key: key.partition("@")[0]):
        key = max(rivals, key=lambda key: median(samples[key]))
        results.add(name, CASES[key].label, CASES[key].unit, samples[key])


def _memory(results: Results, keys: set[str]) -> None:
    if "state_bytes" in keys:
        results.add("state_bytes", "State, under any rules", "bytes", [Batch.STATE_BYTES])
    for players in (2, 8):
        if (key := f"batch_bytes_{players}") in keys:
            size = ours.batch_bytes(Rules(players=players))
            results.add(key, f"Batch with its buffers, {players} players", "bytes", [round(size)])


def _start_up(results: Results, keys: set[str], announce: Callable[[str], None]) -> None:
    scripts = {
        "aec": ("PettingZoo AEC", startup.AEC),
        "batch": ("Batch", startup.BATCH),
        "train": ("rummy train, to its first update", startup.TRAIN),
        "yardstick": ("PettingZoo and one Numba function alone", startup.YARDSTICK),
    }
    if find_spec("torch") is None:
        del scripts["train"]
    announce("Timing start-up")
    chosen = {name: script for name, (_, script) in scripts.items() if f"start_{name}" in keys}
    for name, samples in startup.warm(chosen, min(results.repeats, _LAUNCHES)).items():
        results.add(f"start_{name}", scripts[name][0], "s", samples)
    for name, (label, script) in scripts.items():
        if (key := f"compile_{name}") in keys:
            announce(f"Compiling {label} afresh")
            results.add(key, label, "s", startup.cold(script))


def _learners(results: Results) -> None:
    try:
        from rummy_training.bench.learners import measure

        figures = measure(6 * results.seconds * results.repeats)
    except ImportError as error:
        results.skipped["The learners"] = _missing(error)
        return
    for name, value in figures.items():
        unit = "of the time" if name.endswith("_share") else "decisions/s"
        label = LEARNERS.get(name, f"rummy train: {name.removesuffix('_share')}")
        results.add(f"learners:{name}", label, unit, [value])


def _passing(results: Results, trainer: str) -> None:
    try:
        from rummy_training.bench.learners import BASELINES, seconds_to_pass

        runs = [seconds_to_pass(trainer, seed) for seed in range(1, min(results.repeats, 3) + 1)]
    except ImportError as error:
        results.skipped["Training time"] = _missing(error)
        return
    for baseline in BASELINES:
        label = f"{LEARNERS[trainer]}: time to pass {baseline}"
        if all(baseline in run for run in runs):
            results.add(
                f"passing:{trainer}_{baseline}", label, "s", [run[baseline] for run in runs]
            )
        else:
            results.skipped[label] = "it did not pass within its budget"


def _missing(error: ImportError) -> str:
    return f"{error.name.split('.')[0]} is not installed" if error.name else str(error)


def _machine() -> dict[str, str]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                processor = line.partition(":")[2].strip()
    system = f"{platform.system()} {platform.machine()}"
    return {"processor": processor, "cores": str(CORES), "system": system}


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    ours = ("rummy-env", "numba", "numpy", "pettingzoo", "gymnasium", "stable-baselines3", "torch")
    for name in (*ours, "open-spiel", "rlcard", "pgx", "jax"):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
