"""What is measured, by its key in the JSON."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rummy_training.bench import peers, waits, workloads
from rummy_training.bench.workloads import Work


class Speed(NamedTuple):
    section: str
    label: str
    unit: str
    prepare: Callable[[], Work]


class Wait(NamedTuple):
    section: str
    label: str
    measure: Callable[[int], list[float]]
    unit: str = "s"


def _pool(section: str, games: int, detail: str = "", **keywords: object) -> Speed:
    label = f"RummyPool-v0, {games:,} games{detail}"
    return Speed(section, label, _STEPS, partial(workloads.vector_env, games, **keywords))


def _way(label: str, prepare: Callable[[], Work]) -> Speed:
    return Speed("ways", label, _MOVES, prepare)


def _command(words: str, more: str = "") -> Wait:
    return Wait("commands", f"rummy {words}", partial(waits.command, f"{words} {more}"))


_STEPS, _MOVES = "learner steps/s", "decisions/s"
YARDSTICK = "open_spiel"
HEADLINE = ("pool_1024", "passing", "score_greedy")

CASES: dict[str, Speed | Wait] = {
    "pool_1024": _pool("sizes", 1024),
    "passing": Wait("passing", "rummy train, until it passes expert", waits.passing_expert),
    "score_greedy": _command("score greedy"),
    "pool_1": Speed("sizes", "RummyPool-v0, one environment", _STEPS, workloads.single_env),
    "pool_8": _pool("sizes", 8),
    "pool_64": _pool("sizes", 64),
    "pool_threads": _pool("threads", 1024, ", two threads", threads=2),
    "pool_four": _pool("players", 256, " of four players", players=4),
    "pool_partner": _pool("players", 256, " with a partner", rules="partners", partner="expert-v2"),
    "against_greedy": _pool("ways", 1024, " against greedy", opponent="greedy"),
    "against_champion": _pool("ways", 256, " against champion-v2", opponent="champion-v2"),
    "sb3_pool": Speed(
        "ways", "SB3's VecEnv on the pool, 16 games", _STEPS, partial(workloads.sb3_vec_env, 16)
    ),
    "aec_menu": _way("PettingZoo AEC, menu", workloads.aec_env),
    "parallel_menu": _way("PettingZoo parallel, menu", workloads.parallel_env),
    "our_open_spiel": _way("Our OpenSpiel game", partial(peers.open_spiel, "python_rummy")),
    "text": _way("A prompt and a move", workloads.text_moves),
    "batch": _way("Batch, 1,024 games", partial(workloads.batch, 1024)),
    YARDSTICK: Speed(
        "peers", "OpenSpiel's Gin Rummy", _MOVES, partial(peers.open_spiel, "gin_rummy")
    ),
    "score_champion": _command("score champion-v2"),
    "eval": _command("eval expert --against greedy --deals 10000 --adjust-luck"),
    "dataset": _command("dataset expert --games 10000", "--out data"),
    "start_pool": Wait("startup", "From launch to a first step of RummyPool-v0", waits.first_step),
    "compile_score": Wait(
        "compile",
        "rummy score greedy, with no compile cache",
        partial(waits.cold_command, "score greedy"),
    ),
}
