"""A tournament: every agent against every other, on the same deals."""

from __future__ import annotations

import functools
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from rummy_env import Rules
from rummy_env._support.files import expand_path
from rummy_env.agents import is_built_in
from rummy_training.measure.deals import (
    DEFAULT_DEALS,
    LEAST_DEALS,
    Conditions,
    Progress,
    checked_deals,
    derived_seed,
)
from rummy_training.measure.entrants import (
    AgentOrName,
    Entrant,
    check_seats,
    choose_rules,
    enter,
    members_of,
)
from rummy_training.measure.notes import in_words
from rummy_training.measure.play.job import Interrupted, Job
from rummy_training.measure.report.document import Grid, Report
from rummy_training.measure.report.figures import ratings_figure
from rummy_training.measure.report.files import PAGE_FILES, claim_report, csv_text, save_report
from rummy_training.measure.statistics.intervals import Sample
from rummy_training.measure.statistics.margins import ahead_of, faults_of, margins_and_luck
from rummy_training.measure.statistics.ratings import fit_ratings
from rummy_training.measure.table import Row, Table
from rummy_training.measure.views import common
from rummy_training.measure.wording import (
    ELO,
    PERCENT,
    POINTS,
    Interval,
    listed,
    rules_in_brief,
    span,
)
from rummy_training.terminal import printable

FILES = "tournament.json", "ratings.csv", "pairings.csv", *PAGE_FILES
_CHECKPOINT = re.compile(r"step-(\d+)\.safetensors")
_MOST_BYTES = 3 * 10**9


@dataclass(frozen=True)
class Rating:
    """`run` and `steps` place a checkpoint in its training run; other agents have neither."""

    agent: str
    version: str
    rating: float
    rating_ci: Interval
    run: str | None
    steps: int | None
    identity: str | None
    sampled: bool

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
    raw_margin: float
    raw_margin_ci: Interval
    random_moves: int
    opponent_random_moves: int


@dataclass(frozen=True)
class Tournament(common.Measurement):
    """The ratings, best first, and every pairing from both sides."""

    deals: int
    ratings: tuple[Rating, ...]
    pairings: tuple[Pairing, ...]

    def __str__(self) -> str:
        return "\n".join([*map(str, self.ratings), *self.notes()])

    def notes(self) -> Iterator[str]:
        """What a reader must know beside the figures."""
        return iter(in_words(self.remarks))

    def write_report(self, folder: str | os.PathLike[str]) -> None:
        """Write tournament.json, ratings.csv, pairings.csv and index.html into `folder`."""
        with claim_report(folder, FILES) as path:
            save_report(path, self.report().files())

    def report(self) -> Report:
        """What its command prints and writes."""
        ratings, pairings = self.ratings, {(p.agent, p.opponent): p for p in self.pairings}
        rows = [[each.label, f"{each.rating:{ELO}}", span(each.rating_ci, ELO)] for each in ratings]
        # A large field has too many pairings to list; the page's matrix has them all.
        is_small = len(ratings) <= 6
        versus = [
            ([f"{one.label} v {other.label}"], pairing)
            for (i, one), (j, other) in combinations(enumerate(ratings), 2)
            if (is_small or j == i + 1) and (pairing := pairings.get((one.agent, other.agent)))
        ]
        title = "Head to head" if is_small else "Each against the next"
        is_adjusted, ahead = self._is_adjusted(self.deals), ("Ahead", "ahead", PERCENT)
        matrix = [[pairings.get((one.agent, other.agent)) for other in ratings] for one in ratings]
        settings: dict[str, Any] = {"rules": rules_in_brief(self.rules), "deals": self.deals}
        settings |= {"seed": self.seed, "versions": listed(self.versions, " ")}
        settings |= {"adjust_luck": self.adjust_luck, "partial": self.partial}

        return Report(
            [
                Grid("Ratings", ["Agent", "Elo", "95% interval"], rows),
                common.strength_grid(title, ["Pairing"], versus, is_adjusted, ahead),
            ],
            list(self.notes()),
            self._to_repeat(f"; {self.deals:,} deals", [(r.label, r.version) for r in ratings]),
            "Rummy tournament",
            "Ratings are Bradley-Terry on the Elo scale: the field averages 1000, and 100 points "
            "more means finishing ahead 64% of the time. Margins are in points a game.",
            functools.partial(ratings_figure, ratings)
            if any(each.run for each in ratings)
            else None,
            "Each checkpoint's rating, with its 95% interval.",
            [
                Grid(
                    "The row's margin over the column, and how often it finished ahead",
                    ["", *map(str, range(1, len(ratings) + 1))],
                    [
                        [f"{k + 1}. {r.label}", *map(_cell, matrix[k])]
                        for k, r in enumerate(ratings)
                    ],
                    [[2 * each.ahead - 1 if each else 0 for each in row] for row in matrix],
                )
            ],
            {
                "tournament.json": self.to_json() + "\n",
                "ratings.csv": csv_text([asdict(each) | settings for each in ratings]),
                "pairings.csv": csv_text([asdict(each) | settings for each in self.pairings]),
            },
        )


def tournament(
    agents: Sequence[AgentOrName],
    rules: Rules | str | None = None,
    deals: int = DEFAULT_DEALS,
    seed: int = 0,
    *,
    workers: int | None = 1,
    executor: Executor | None = None,
    adjust_luck: bool = False,
    mixed: bool = False,
    sample: bool = False,
    on_illegal: str = "raise",
    retries: int = 0,
    resume: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Tournament:
    """Play a round robin and rate the agents. A run enters its checkpoints, a pool its members.

    With more than two players, each of a pair plays once with the other in all other seats; with
    teams, each holds a side. With `mixed`, every choice of one agent for each seat plays instead.
    With `sample`, every network and model draws its moves.
    The other arguments, and what Ctrl-C leaves, are as for `evaluate`.
    """
    if not isinstance(agents, list | tuple):
        raise TypeError(f"agents must be a list of names or agents, not {agents!r}")
    entries = [entry for agent in agents for each in members_of(agent) for entry in _entries(each)]
    if len(entries) < 2:
        raise ValueError("a tournament needs two agents or more, or a run with two checkpoints")
    rules = choose_rules(rules, agents)
    check_seats(rules, mixed, rules.players - 1)
    if mixed and len(entries) < rules.players:
        raise ValueError(
            f"mixed tables of {rules.players} players need as many agents, not {len(entries)}"
        )
    conditions = Conditions(rules, seed, on_illegal, retries, adjust_luck)
    deals, job, seats = checked_deals(deals), Job(workers, executor), rules.players if mixed else 2
    # Between two players or two teams, one side's games are the other's too.
    orders = (1, -1) if seats < rules.players and not rules.teams else (1,)
    _check_size(math.comb(len(entries), seats) * len(orders), seats, deals, conditions)
    entrants = enter([agent for agent, _, _ in entries], rules, sample)
    for name, count in Counter(each.given_name for each in entrants if each.is_named).items():
        if count > 1:
            raise ValueError(f"agent {name!r} is entered twice")
    lineups = (each[::order] for each in combinations(entrants, seats) for order in orders)
    table = Table(Row(lineup[0].name, lineup, conditions, deals) for lineup in lineups)
    checkpoints = {each: entry[1:] for each, entry in zip(entrants, entries, strict=True)}
    try:
        with job:
            job.resume(resume, table)
            job.play(table, "round robin", progress)
    except KeyboardInterrupt as interrupt:
        if not (begun := Table(row for row in table if row.played >= LEAST_DEALS)):
            raise
        raise Interrupted(_tournament(begun, checkpoints, mixed, partial=True)) from interrupt
    return _tournament(table, checkpoints, mixed, partial=False)


def _entries(agent: AgentOrName) -> list[tuple[AgentOrName, str | None, int | None]]:
    """The agent, or a run's checkpoints in order; each with its run and steps, if it has them."""
    if not isinstance(agent, str | os.PathLike) or (isinstance(agent, str) and is_built_in(agent)):
        return [(agent, None, None)]
    path = expand_path(agent)
    found = sorted(
        (int(named[1]), file)
        for file in (path.glob("checkpoints/*") if agent and os.path.isdir(path) else [path])
        if (named := _CHECKPOINT.fullmatch(file.name)) and file.parent.name == "checkpoints"
    )
    entries: list[Any] = [(file, str(file.parent.parent), steps) for steps, file in found]
    return entries or [(agent, None, None)]


def _check_size(tables: int, seats: int, deals: int, conditions: Conditions) -> None:
    """Every game stays in memory until the agents are rated, and a share for each pair in it."""
    players = conditions.rules.players
    a_game = 8 * (players + 3 + 6 * conditions.adjust_luck) + 8 * math.comb(seats, 2)
    if tables > (most := _MOST_BYTES // (a_game * (deals * players + 50))):
        raise ValueError(
            f"these agents make {tables:,} tables, and the limit for {deals:,} deals of "
            f"{players} players is {most:,}; enter fewer agents, or play fewer deals"
        )


def _tournament(
    table: Table, checkpoints: dict[Entrant, tuple[Any, Any]], mixed: bool, partial: bool
) -> Tournament:
    rated = sorted(table.entrants, key=list(checkpoints).index)
    numbers, meetings = {each: k for k, each in enumerate(rated)}, defaultdict(list)
    for row in table:
        for places in combinations(range(len(row.lineup)), 2):
            i, j = (numbers[row.lineup[place]] for place in places)
            # Unless the table is mixed, the opponent holds all the other places.
            meetings[min(i, j), max(i, j)].append((row, places if mixed else (), i > j))
    ahead, pairings = {}, []
    for (i, j), met in sorted(meetings.items()):
        margins, luck, shares, faults = _pooled(met)
        ahead[i, j] = shares.mean(axis=1)
        pairings += [
            _pairing(rated[i], rated[j], margins, luck, shares, faults),
            _pairing(rated[j], rated[i], *_reversed(margins, luck, shares, faults)),
        ]
    seed = derived_seed("bootstrap", table[0].conditions.seed)
    values, bounds = (each.tolist() for each in fit_ratings(ahead, len(rated), seed))
    ratings = [
        Rating(e.name, e.version, value, tuple(ends), *checkpoints[e], e.identity, e.sampled)
        for e, value, ends in zip(rated, values, bounds, strict=True)
    ]
    ratings.sort(key=lambda each: -each.rating)
    settings = common.measurement(table, mixed, partial)
    return Tournament(table[0].deals, tuple(ratings), tuple(pairings), **settings)


def _pooled(meetings: Sequence[tuple[Row, tuple[int, ...], bool]]) -> tuple[np.ndarray, ...]:
    """A pair's margins, luck, shares ahead and faults, on the deals that all its tables played."""
    deals, found = min(row.played for row, _, _ in meetings), []
    for row, places, is_reversed in meetings:
        margins, luck = margins_and_luck(row, *places)
        own = margins[:deals], luck[:deals], ahead_of(row, *places)[:deals], faults_of(row, *places)
        found.append(_reversed(*own) if is_reversed else own)
    games, lucks, shares, faults = zip(*found, strict=True)
    return np.hstack(games), np.mean(lucks, axis=0), np.hstack(shares), np.sum(faults, axis=0)


def _reversed(*results: np.ndarray) -> tuple[np.ndarray, ...]:
    margins, luck, shares, faults = results
    return 0 - margins, 0 - luck, 1 - shares, faults[:, ::-1]


def _pairing(one: Entrant, other: Entrant, *results: np.ndarray) -> Pairing:
    margins, luck, shares, faults = (each[None] for each in results)
    return Pairing(
        one.name,
        other.name,
        margins.size,
        **common.figure("margin", Sample(margins, luck=luck)),
        **common.figure("raw_margin", Sample(margins)),
        **common.figure("ahead", Sample(shares, is_rate=True)),
        **common.faults(faults),
    )


def _cell(each: Pairing | None) -> str:
    if each is None:
        return ""
    return f"{each.margin:{POINTS}}\n{span(each.margin_ci, POINTS)}\n{each.ahead:{PERCENT}} ahead"
