"""Which deals an evaluation or a tournament plays, and in what blocks."""

from __future__ import annotations

import platform
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import rummy_env
from rummy_env import Rules
from rummy_env._support.checks import MAX_SEED, switch, whole
from rummy_training.arena.blocks import Block, Conditions
from rummy_training.arena.entrants import Entrant

Progress = Callable[[str, int, int], None]

DEFAULT_DEALS = 1000
LEAST_DEALS = 2  # one deal gives no interval
MAX_DEALS = 10_000_000
MAX_RETRIES = 1000
# Games in a block. They fix where agents are seeded anew, so changing them changes results.
_BATCHED_GAMES = 1024
_GAME_BY_GAME = 16


@dataclass(frozen=True)
class Schedule:
    conditions: Conditions
    deals: int

    @classmethod
    def checked(
        cls,
        rules: Rules,
        deals: int,
        seed: int,
        on_illegal: str = "raise",
        retries: int = 0,
        adjust_luck: bool = False,
        keep_games: int = 0,
        price_moves: bool = False,
    ) -> Schedule:
        if on_illegal not in ("raise", "forfeit", "random"):
            raise ValueError(
                f"on_illegal must be 'raise', 'forfeit' or 'random', not {on_illegal!r}"
            )
        conditions = Conditions(
            rules,
            whole("seed", seed, 0, MAX_SEED),
            on_illegal,
            whole("retries", retries, 0, MAX_RETRIES),
            switch("adjust_luck", adjust_luck),
            whole("the number of games to keep", keep_games, 0, MAX_DEALS),
            switch("price_moves", price_moves),
        )
        return cls(conditions, whole("deals", deals, LEAST_DEALS, MAX_DEALS))

    def blocks(self, *lineups: tuple[Entrant, ...]) -> Iterator[Block]:
        """Each lineup's block for the first deals, then for the next, and so on.

        Slow agents and priced moves get small blocks, to share out and show progress.
        """
        is_fast = all(each.batched for lineup in lineups for each in lineup)
        is_fast &= not self.conditions.price_moves
        size = (_BATCHED_GAMES if is_fast else _GAME_BY_GAME) // self.conditions.rules.players
        for start in range(0, self.deals, size):
            deals = range(start, min(start + size, self.deals))
            yield from (Block(lineup, self.conditions, deals, deals) for lineup in lineups)

    def facts(self, entrants: Iterable[Entrant]) -> dict[str, Any]:
        """The fields with which any result says how to repeat it."""
        conditions = self.conditions
        packages = ["rummy-env", "numpy", "numba"] + ["torch"] * bool(sys.modules.get("torch"))
        return {
            "rules": conditions.rules,
            "seed": conditions.seed,
            "on_illegal": conditions.on_illegal,
            "retries": conditions.retries,
            "adjust_luck": conditions.adjust_luck,
            "mismatches": {each.name: each.mismatch for each in entrants if each.mismatch},
            "versions": {
                "environment": str(rummy_env.spec(conditions.rules).version),
                "python": platform.python_version(),
                **{package: version(package) for package in packages},
            },
        }
