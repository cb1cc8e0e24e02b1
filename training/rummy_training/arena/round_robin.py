"""A tournament: every agent against every other, on the same deals."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from rummy_env import Rules
from rummy_training.arena import intervals
from rummy_training.arena.blocks import Outcome
from rummy_training.arena.entrants import AgentOrName, Entrant, derived_seed
from rummy_training.arena.intervals import Interval
from rummy_training.arena.ratings import fit_ratings
from rummy_training.arena.schedule import DEFAULT_DEALS, Progress, Schedule
from rummy_training.arena.workers import Workers
from rummy_training.loading import is_built_in
from rummy_training.reports.files import write_report
from rummy_training.reports.summary import summary_json

_CHECKPOINT = re.compile(r"step-(\d+)\.safetensors")


@dataclass(frozen=True)
class Rating:
    """`run` and `steps` place a checkpoint in its training run; other agents have neither."""

    agent: str
    version: str
    rating: float
    rating_ci: Interval
    run: str | None
    steps: int | None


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

    def _reversed(self) -> Pairing:
        return Pairing(
            self.opponent,
            self.agent,
            self.games,
            0 - self.margin,
            (0 - self.margin_ci[1], 0 - self.margin_ci[0]),
            1 - self.ahead,
            (1 - self.ahead_ci[1], 1 - self.ahead_ci[0]),
            self.opponent_forfeits,
            self.forfeits,
        )


@dataclass(frozen=True)
class Tournament:
    """The ratings, best first, and every pairing from both sides."""

    rules: Rules
    deals: int
    seed: int
    on_illegal: str
    versions: dict[str, str]
    ratings: tuple[Rating, ...]
    pairings: tuple[Pairing, ...]

    def to_json(self) -> str:
        return summary_json(self)

    def write_report(self, folder: str | os.PathLike[str]) -> None:
        """Write tournament.json, ratings.csv, pairings.csv and index.html into `folder`."""
        write_report(self, Path(folder))


def tournament(
    agents: Sequence[AgentOrName],
    rules: Rules | str | None = None,
    deals: int = DEFAULT_DEALS,
    seed: int = 0,
    *,
    workers: int | None = 1,
    on_illegal: str = "raise",
    progress: Progress | None = None,
) -> Tournament:
    """Play a round robin and rate the agents. A run folder enters all its checkpoints.

    With more than two players, each of a pair plays once with the other in all other seats. The
    other arguments are as for `evaluate`.
    """
    schedule = Schedule.checked(rules, deals, seed, workers, on_illegal)
    if not isinstance(agents, list | tuple):
        raise TypeError(f"agents must be a list of names or agents, not {agents!r}")
    field = [entry for agent in agents for entry in _entries(agent)]
    if len(field) < 2:
        raise ValueError("a tournament needs two agents or more, or a run with two checkpoints")
    entrants = _told_apart([Entrant.of(agent, schedule.rules) for agent, _, _ in field])
    pairings, ahead = _play(entrants, schedule, progress)
    values, bounds = fit_ratings(ahead, len(entrants), derived_seed("bootstrap", schedule.seed))
    ratings = [
        Rating(entrant.name, entrant.version, float(value), (float(low), float(high)), run, steps)
        for entrant, (_, run, steps), value, (low, high) in zip(
            entrants, field, values, bounds, strict=True
        )
    ]
    return Tournament(
        rules=schedule.rules,
        deals=schedule.deals,
        seed=schedule.seed,
        on_illegal=on_illegal,
        versions=schedule.versions(),
        ratings=tuple(sorted(ratings, key=lambda each: -each.rating)),
        pairings=tuple(pairings),
    )


def _entries(agent: AgentOrName) -> list[tuple[AgentOrName, str | None, int | None]]:
    """The agent, or a run's checkpoints in order; each with its run and steps, if it has them."""
    if not isinstance(agent, str | os.PathLike) or (isinstance(agent, str) and is_built_in(agent)):
        return [(agent, None, None)]
    path = Path(os.path.expanduser(agent))
    is_run = bool(os.fspath(agent)) and os.path.isdir(path)
    found = sorted(
        (int(named[1]), file)
        for file in (path.glob("checkpoints/*") if is_run else [path])
        if (named := _CHECKPOINT.fullmatch(file.name)) and file.parent.name == "checkpoints"
    )
    entries = [(file, str(file.parent.parent), steps) for steps, file in found]
    return [*entries] or [(agent, None, None)]


def _told_apart(entrants: list[Entrant]) -> list[Entrant]:
    """Objects of one class share a name, so number them. A name given twice is a slip."""
    names = [entrant.name for entrant in entrants]
    loaded = [entrant.name for entrant in entrants if entrant.is_portable]
    for name in loaded:
        if loaded.count(name) > 1:
            raise ValueError(f"agent {name!r} is entered twice")
    return [
        replace(entrant, name=f"{entrant.name} #{place}")
        if not entrant.is_portable and names.count(entrant.name) > 1
        else entrant
        for place, entrant in enumerate(entrants, start=1)
    ]


def _play(
    entrants: list[Entrant], schedule: Schedule, progress: Progress | None
) -> tuple[list[Pairing], dict[tuple[int, int], np.ndarray]]:
    pairs = list(combinations(range(len(entrants)), 2))
    # Between two players, one side's games are the other's too.
    sides = 1 if schedule.rules.players == 2 else 2
    matchups = [pair for i, j in pairs for pair in [(i, j), (j, i)][:sides]]
    blocks = (
        schedule.block(entrants[i], entrants[j], span)
        for i, j in matchups
        for span in schedule.spans(entrants[i], entrants[j])
    )
    pairings, ahead, played = [], {}, 0
    with Workers(schedule.workers) as pool:
        outcomes = pool.play(blocks)
        for i, j in pairs:
            both = []
            for _ in range(sides):
                parts = []
                for span in schedule.spans(entrants[i], entrants[j]):
                    parts.append(next(outcomes))
                    played += len(span)
                    if progress is not None:
                        progress("round robin", played, len(matchups) * schedule.deals)
                both.append(Outcome.joined(parts))
            pairing, ahead[i, j] = _pairing(entrants[i].name, entrants[j].name, *both)
            pairings += [pairing, pairing._reversed()]
    return pairings, ahead


def _pairing(
    agent: str, opponent: str, alone: Outcome, outnumbering: Outcome | None = None
) -> tuple[Pairing, np.ndarray]:
    """The pairing, and each deal's share of games ahead. `outnumbering` is the opponent's side."""
    margins, ahead = alone.margins, alone.ahead
    forfeits, opponent_forfeits = alone.forfeits, alone.opponent_forfeits
    if outnumbering is not None:
        margins = np.hstack([margins, -outnumbering.margins])
        ahead = np.hstack([ahead, 1 - outnumbering.ahead])
        forfeits += outnumbering.opponent_forfeits
        opponent_forfeits += outnumbering.forfeits
    pairing = Pairing(
        agent=agent,
        opponent=opponent,
        games=margins.size,
        margin=float(margins.mean()),
        margin_ci=intervals.mean_interval(margins),
        ahead=float(ahead.mean()),
        ahead_ci=intervals.rate_interval(ahead),
        forfeits=forfeits,
        opponent_forfeits=opponent_forfeits,
    )
    return pairing, ahead.mean(axis=1)
