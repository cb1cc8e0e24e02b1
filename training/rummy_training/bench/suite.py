"""The list of measurements, in sections, and the run that takes them."""

from __future__ import annotations

import math
import os
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import NamedTuple

import rummy_env
from rummy_env import Batch, Rules
from rummy_training.bench import cores, startup
from rummy_training.bench import peers as other
from rummy_training.bench import workloads as ours
from rummy_training.bench.timing import Measurement, Work, in_turns


class Case(NamedTuple):
    """Work to time."""

    label: str
    prepare: Callable[[], Work]
    unit: str = "decisions/s"


_RULES = Rules()
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_SIZES = (1, 10, 100, 1_000, 10_000, 100_000)
_THREADS = sorted({1, 2, *(n for n in (4, 8, 16, 32) if n <= _CORES)})
_THREADED_SIZES = (512, 1024, 2048, 4096, 8192, 32_768)
_LAUNCHES = 5
_PLAYERS = (2, 3, 4, 5, 8)
_PRESETS = ("round", "match300", "match500", "pagat", "bicycle")
_STEPS = "learner steps/s"

_CASES = {
    "zeros": Case("The limit: zeros in the same bytes", partial(ours.zero_fill, _RULES), "rows/s"),
    "batch": Case("Batch", partial(ours.batch_random, _RULES)),
    **{
        f"batch_{name}": Case(f"Batch, {name} play", partial(ours.batch_scripted, _RULES, name))
        for name in ("greedy", "expert", "champion")
    },
    "history": Case("Batch, and its last 32 events", partial(ours.batch_reading, "history")),
    "states": Case("Batch, and its hidden state", partial(ours.batch_reading, "states")),
    "sb3": Case("SB3 VecEnv against greedy", partial(ours.sb3_vec_env, "greedy"), _STEPS),
    "sb3_256": Case(
        "SB3 VecEnv against greedy, 256 games", partial(ours.sb3_vec_env, "greedy", 256), _STEPS
    ),
    "sb3_menu": Case(
        "SB3 VecEnv against greedy, 256 games, menu",
        partial(ours.sb3_vec_env, "greedy", 256, "menu"),
        _STEPS,
    ),
    "sb3_full_menu": Case(
        "SB3 VecEnv against greedy, 256 games, full menu",
        partial(ours.sb3_vec_env, "greedy", 256, "full_menu"),
        _STEPS,
    ),
    "sb3_expert": Case("SB3 VecEnv against expert", partial(ours.sb3_vec_env, "expert"), _STEPS),
    "vector": Case(
        "Gymnasium vector against greedy", partial(ours.gymnasium_vector, "greedy"), _STEPS
    ),
    "gymnasium": Case("Gymnasium against greedy", partial(ours.gymnasium_single, "greedy"), _STEPS),
    "gymnasium_menu": Case(
        "Gymnasium against greedy, menu", partial(ours.gymnasium_single, "greedy", "menu"), _STEPS
    ),
    "champion": Case("champion, one game at a time", ours.champion_single),
    "aec": Case("PettingZoo AEC", lambda: ours.aec_loop(rummy_env.env())),
    "game": Case("Game.play, no observation", ours.game_moves),
    "play_out": Case("Batch.play_out, no observation", ours.play_out),
    "copy": Case("Game.copy", ours.game_copy, "copies/s"),
    **{f"games_{n}": Case(f"{n:,}", partial(ours.batch_random, _RULES, n)) for n in _SIZES},
    **{
        f"threads_{n}@{games}": Case(
            f"{n} at {games:,} games", partial(ours.batch_random, _RULES, games, n)
        )
        for n in _THREADS
        for games in _THREADED_SIZES
    },
    "processes_2": Case("2 processes at 1,024 games each", cores.two_processes),
    **{
        f"players_{n}": Case(str(n), partial(ours.batch_random, Rules(players=n))) for n in _PLAYERS
    },
    **{
        f"rules_{name}": Case(name, partial(ours.batch_random, Rules.load(name)))
        for name in _PRESETS
    },
    "open_spiel": Case("OpenSpiel Gin Rummy", other.open_spiel),
    "rlcard": Case("RLCard Gin Rummy", other.rlcard),
    "pettingzoo": Case("PettingZoo Gin Rummy", other.pettingzoo),
    "pgx": Case("Pgx Sparrow Mahjong", other.pgx),
}

_LEARNERS = {"self_play": "Self-play PPO", "maskable_ppo": "rummy train sb3"}
_BEST = tuple(f"threads_{n}" for n in _THREADS)
_PEERS = ("open_spiel", "rlcard", "pettingzoo", "pgx")
_WAYS = tuple(_CASES)[: tuple(_CASES).index("copy") + 1]


class Section(NamedTuple):
    heading: str
    keys: tuple[str, ...]


def _named(prefix: str) -> tuple[str, ...]:
    return tuple(key for key in _CASES if key.startswith(prefix))


SECTIONS = {
    "ways": Section("Way in", _WAYS),
    "peers": Section("Peer", _PEERS),
    "sizes": Section("Games in the batch", _named("games_")),
    "threads": Section("Threads, at their best size", (*_BEST, "processes_2")),
    "players": Section("Players", _named("players_")),
    "presets": Section("Preset", _named("rules_")),
    "memory": Section("Memory a game", ("state_bytes", "batch_bytes_2", "batch_bytes_8")),
    "startup": Section(
        "Launch to first step", ("start_aec", "start_batch", "start_train", "start_yardstick")
    ),
    "compile": Section(
        "The same with no compile cache", ("compile_aec", "compile_batch", "compile_train")
    ),
    "learners": Section("Learner", ("learners",)),
    "passing": Section("Training time to pass", ("passing",)),
}


class Comparison(NamedTuple):
    label: str
    key: str
    against: str


COMPARISONS = (
    Comparison("Batch on one thread, against OpenSpiel", "batch", "open_spiel"),
    Comparison("AEC loop, against OpenSpiel", "aec", "open_spiel"),
    Comparison("SB3 VecEnv's learner steps at 1,024 games, against OpenSpiel", "sb3", "open_spiel"),
    Comparison("The same at its default of 256 games", "sb3_256", "open_spiel"),
    Comparison("The same with the menu", "sb3_menu", "open_spiel"),
    Comparison(
        "One Gymnasium environment's learner steps, against OpenSpiel", "gymnasium", "open_spiel"
    ),
    Comparison("One with the menu", "gymnasium_menu", "open_spiel"),
    Comparison("champion in one game, against OpenSpiel", "champion", "open_spiel"),
    Comparison("champion in 1,024 games, against OpenSpiel", "batch_champion", "open_spiel"),
    Comparison("Two threads against one, each at its best size", "threads_2", "threads_1"),
    Comparison("Two processes, against one thread at its best size", "processes_2", "threads_1"),
    Comparison("Cost of a step and its events, against a step", "batch", "history"),
    Comparison("Cost of a step and its hidden state, against a step", "batch", "states"),
    Comparison("Eight players and two packs, against two players", "players_8", "players_2"),
    Comparison("Cost of a decision at 100,000 games, against 1,000", "games_1000", "games_100000"),
    Comparison("Start-up time, against PettingZoo and Numba alone", "start_aec", "start_yardstick"),
)

_HEADLINE = {key for c in COMPARISONS for key in (c.key, c.against)} | {"state_bytes"}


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
    _speeds(results, [key for key in _CASES if key.partition("@")[0] in keys], announce)
    _memory(results, keys)
    _start_up(results, keys, announce)
    if "learners" in keys:
        announce("Timing the learners")
        _learners(results)
    if "passing" in keys:
        announce("Training until each trainer passes expert")
        _passing(results)
    return results


def _chosen(only: Sequence[str], peers: bool) -> set[str]:
    groups = {name: set(section.keys) for name, section in SECTIONS.items()}
    groups = {"headline": _HEADLINE, **groups}
    for name in only:
        if name not in groups:
            raise ValueError(f"unknown section {name!r}; choose from {', '.join(groups)}")
    keys = set().union(*(groups[name] for name in only or groups))
    return keys if peers or "peers" in only else keys - set(_PEERS)


def _speeds(results: Results, keys: list[str], announce: Callable[[str], None]) -> None:
    works = {}
    for done, key in enumerate(keys):
        announce(f"Setting up {done + 1} of {len(keys)}")
        try:
            works[key] = _CASES[key].prepare()
        except ImportError as error:
            results.skipped[_CASES[key].label] = _missing(error)
    samples: dict[str, list[float]] = {key: [] for key in works}
    for done, (key, speed) in enumerate(in_turns(works, results.seconds, results.repeats)):
        announce(f"Timed {done + 1} of {len(works) * results.repeats}")
        samples[key].append(speed)
    # Of the cases that differ only after an @, the fastest stands for all.
    for name, rivals in groupby(works, lambda key: key.partition("@")[0]):
        key = max(rivals, key=lambda key: median(samples[key]))
        results.add(name, _CASES[key].label, _CASES[key].unit, samples[key])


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
        label = _LEARNERS.get(name, f"Self-play PPO: {name.removesuffix('_share')}")
        results.add(f"learners:{name}", label, unit, [value])


def _passing(results: Results) -> None:
    try:
        from rummy_training.bench.learners import seconds_to_pass

        found = list(seconds_to_pass())
    except ImportError as error:
        results.skipped["Training time"] = _missing(error)
        return
    for trainer, baseline, seconds in found:
        label = f"{_LEARNERS[trainer]}: {baseline}"
        if seconds is None:
            results.skipped[f"the time of {label}"] = "it did not pass within its budget"
        else:
            results.add(f"passing:{trainer}_{baseline}", label, "s", [seconds])


def _missing(error: ImportError) -> str:
    return f"{error.name.split('.')[0]} is not installed" if error.name else str(error)


def _machine() -> dict[str, str]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                processor = line.partition(":")[2].strip()
    system = f"{platform.system()} {platform.machine()}"
    return {"processor": processor, "cores": str(_CORES), "system": system}


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    ours = ("rummy-env", "numba", "numpy", "pettingzoo", "gymnasium", "stable-baselines3", "torch")
    for name in (*ours, "open-spiel", "rlcard", "pgx", "jax"):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
