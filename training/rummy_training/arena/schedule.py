"""Which deals an evaluation or a tournament plays, and in what blocks."""

from __future__ import annotations

import platform
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version

import rummy_env
from rummy_env import Rules
from rummy_env.checks import MAX_SEED, whole
from rummy_training.arena.blocks import Block
from rummy_training.arena.entrants import Entrant

Progress = Callable[[str, int, int], None]

DEFAULT_DEALS = 1000
MAX_DEALS = 10_000_000
MAX_WORKERS = 1024
# Games in a block. They fix where agents are seeded anew, so changing them changes results.
_BATCHED_GAMES = 1024
_GAME_BY_GAME = 16


@dataclass(frozen=True)
class Schedule:
    rules: Rules
    deals: int
    seed: int
    workers: int | None
    on_illegal: str

    @classmethod
    def checked(
        cls, rules: Rules | str | None, deals: int, seed: int, workers: int | None, on_illegal: str
    ) -> Schedule:
        if not isinstance(rules, Rules):
            rules = Rules() if rules is None else Rules.load(rules)
        if on_illegal not in ("raise", "forfeit"):
            raise ValueError(f"on_illegal must be 'raise' or 'forfeit', not {on_illegal!r}")
        return cls(
            rules,
            whole("deals", deals, 2, MAX_DEALS),  # one deal gives no interval
            whole("seed", seed, 0, MAX_SEED),
            None if workers is None else whole("workers", workers, 1, MAX_WORKERS),
            on_illegal,
        )

    def spans(self, *entrants: Entrant) -> Iterator[range]:
        """The deals of each block. Slow agents get small blocks, to share out and show progress."""
        games = _BATCHED_GAMES if all(each.batched for each in entrants) else _GAME_BY_GAME
        size = games // self.rules.players
        for start in range(0, self.deals, size):
            yield range(start, min(start + size, self.deals))

    def block(self, agent: Entrant, opponent: Entrant, deals: range, keep: int = 0) -> Block:
        forfeit = self.on_illegal == "forfeit"
        return Block(agent, opponent, self.rules, self.seed, deals, forfeit, keep)

    def versions(self) -> dict[str, str]:
        packages = ["rummy-env", "numpy", "numba"] + ["torch"] * bool(sys.modules.get("torch"))
        return {
            "environment": str(rummy_env.spec(self.rules).version),
            "python": platform.python_version(),
            **{package: version(package) for package in packages},
        }
