"""What is measured, in sections, and which measurements are compared."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import rummy_env
from rummy_env import Rules
from rummy_training.bench import cores
from rummy_training.bench import peers as other
from rummy_training.bench import workloads as ours
from rummy_training.bench.timing import Work


class Case(NamedTuple):
    """Work to time."""

    label: str
    prepare: Callable[[], Work]
    unit: str = "decisions/s"


_RULES = Rules()
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_SIZES = (1, 10, 100, 1_000, 10_000, 100_000)
_THREADS = sorted({1, 2, *(n for n in (4, 8, 16, 32) if n <= CORES)})
_THREADED_SIZES = (512, 1024, 2048, 4096, 8192, 32_768)
_PLAYERS = (2, 3, 4, 5, 8)
_PRESETS = ("round", "match300", "match500", "pagat", "bicycle")
_STEPS = "learner steps/s"
_MODES = ("NextStep", "SameStep")

CASES = {
    "zeros": Case("The limit: zeros in the same bytes", partial(ours.zero_fill, _RULES), "rows/s"),
    "batch": Case("Batch", partial(ours.batch_random, _RULES)),
    **{
        f"batch_{name}": Case(f"Batch, {name} play", partial(ours.batch_scripted, _RULES, name))
        for name in ("greedy", "expert", "champion")
    },
    "batch_champion_v2": Case("Batch, champion-v2 play", ours.batch_champion_v2),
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
    **{
        f"vector_{name}": Case(
            f"Gymnasium vector against greedy, {name}",
            partial(ours.gymnasium_vector, "greedy", encoding=name),
            _STEPS,
        )
        for name in ("menu", "full_menu")
    },
    **{
        f"jax_{key}": Case(f"JAX against {name}, menu", partial(other.ours_under_jax, name), _STEPS)
        for key, name in (("greedy", "greedy"), ("pool", "training-v1"))
    },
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
    **{
        f"pool_{mode}_{n}": Case(
            f"{n} on the menu against training-v1, {mode}",
            partial(ours.gymnasium_vector, "training-v1", "menu", n, mode),
            _STEPS,
        )
        for mode in _MODES
        for n in _THREADS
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

LEARNERS = {"self_play": "rummy train", "maskable_ppo": "rummy train sb3"}
_BEST = tuple(f"threads_{n}" for n in _THREADS)
PEERS = ("open_spiel", "rlcard", "pettingzoo", "pgx")
_WAYS = tuple(CASES)[: tuple(CASES).index("copy") + 1]


class Section(NamedTuple):
    heading: str
    keys: tuple[str, ...]


def _named(prefix: str) -> tuple[str, ...]:
    return tuple(key for key in CASES if key.startswith(prefix))


SECTIONS = {
    "ways": Section("Way in", _WAYS),
    "peers": Section("Peer", PEERS),
    "sizes": Section("Games in the batch", _named("games_")),
    "threads": Section("Threads", (*_BEST, "processes_2", *_named("pool_"))),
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
    "passing": Section("Training, on all cores", ("passing", "passing_sb3")),
}


class Comparison(NamedTuple):
    label: str
    key: str
    against: str


COMPARISONS = (
    Comparison(
        "Vector environment with the menu, against OpenSpiel",
        "vector_menu",
        "open_spiel",
    ),
    Comparison("The same with the full menu", "vector_full_menu", "open_spiel"),
    *(
        Comparison(
            f"Two threads against one, on the menu against training-v1, {mode}",
            f"pool_{mode}_2",
            f"pool_{mode}_1",
        )
        for mode in _MODES
    ),
    Comparison("JAX against the vector environment, with greedy", "jax_greedy", "vector_menu"),
    Comparison("The same with training-v1", "jax_pool", "pool_SameStep_1"),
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
    Comparison("Batch on two threads against one, each at its best size", "threads_2", "threads_1"),
    Comparison("Two processes, against one thread at its best size", "processes_2", "threads_1"),
    Comparison("Cost of a step and its events, against a step", "batch", "history"),
    Comparison("Cost of a step and its hidden state, against a step", "batch", "states"),
    Comparison("Eight players and two packs, against two players", "players_8", "players_2"),
    Comparison("Cost of a decision at 100,000 games, against 1,000", "games_1000", "games_100000"),
    Comparison("Start-up time, against PettingZoo and Numba alone", "start_aec", "start_yardstick"),
)

HEADLINE = {key for c in COMPARISONS for key in (c.key, c.against)} | {"state_bytes", "passing"}
# What a report starts with: what learners wait for, beside the engine alone.
LEADING = ("vector_menu", "passing:self_play_expert", "batch")
