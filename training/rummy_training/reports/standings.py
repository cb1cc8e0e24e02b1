"""What a tournament found, in figures and in sentences."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rummy_env import Rules
from rummy_training.reports.summary import summary_json
from rummy_training.reports.wording import ELO, Interval, printable, shared_notes, span


@dataclass(frozen=True)
class Rating:
    """`run` and `steps` place a checkpoint in its training run; other agents have neither."""

    agent: str
    version: str
    rating: float
    rating_ci: Interval
    run: str | None
    steps: int | None
    identity: str | None = None
    sampled: bool = False

    @property
    def label(self) -> str:
        """A checkpoint's place in its run says more than its long path."""
        return printable(self.agent if self.run is None else f"{self.run} at {self.steps:,}")

    def __str__(self) -> str:
        return f"{self.label}: {self.rating:{ELO}} Elo (95% interval {span(self.rating_ci, ELO)})"


@dataclass(frozen=True)
class Pairing:
    """`ahead` is how often `agent` finished ahead of `opponent`: with two players, its win rate."""

    agent: str
    opponent: str
    games: int
    margin: float
    margin_ci: Interval
    ahead: float
    ahead_ci: Interval
    forfeits: int
    opponent_forfeits: int
    raw_margin: float = math.nan
    raw_margin_ci: Interval = (math.nan, math.nan)
    random_moves: int = 0
    opponent_random_moves: int = 0


@dataclass(frozen=True)
class Standings:
    """All that a `Tournament` holds, and so all that a report shows."""

    rules: Rules
    deals: int
    seed: int
    on_illegal: str
    versions: dict[str, str]
    ratings: tuple[Rating, ...]
    pairings: tuple[Pairing, ...]
    retries: int = 0
    adjust_luck: bool = False
    mixed: bool = False
    mismatches: dict[str, dict[str, Any]] = field(default_factory=dict)
    partial: bool = False

    def __str__(self) -> str:
        return "\n".join([*map(str, self.ratings), *self.notes()])

    def to_json(self) -> str:
        """Return the ratings and pairings as JSON."""
        return summary_json(self)

    def notes(self) -> Iterator[str]:
        """What a reader must know beside the figures."""
        sampled = [each.label for each in self.ratings if each.sampled]
        yield from shared_notes(self.partial, self.mismatches, sampled)
        if self.rules.teams:
            yield "Each agent holds every seat of a team, and the margins and wins are the team's."
        if self.adjust_luck and any(p.margin == p.raw_margin != 0 for p in self.pairings):
            yield "Some pairs played too few deals to adjust for luck."
        for each in self.pairings:
            agent, against = printable(each.agent), f"against {printable(each.opponent)}."
            if each.forfeits:
                yield f"{agent} forfeited {each.forfeits:,} of {each.games:,} games {against}"
            if each.random_moves:
                moves = f"{each.random_moves:,} random moves"
                yield f"After faults, {moves} were played for {agent} {against}"
