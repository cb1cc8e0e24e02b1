"""A tournament: every agent against every other, on the same deals."""

import functools
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rummy_env import Rules
from rummy_env._support.files import expand_path
from rummy_env.agents.registry import is_built_in
from rummy_training.measure import entrants, wording
from rummy_training.measure.deals import DEFAULT_DEALS, Conditions, checked_deals, derived_seed
from rummy_training.measure.entrants import AgentOrName, Entrant
from rummy_training.measure.notes import in_words
from rummy_training.measure.play.job import Job
from rummy_training.measure.report.document import Grid, Report, csv_text
from rummy_training.measure.report.figures import ratings_figure
from rummy_training.measure.statistics.intervals import Sample, estimate
from rummy_training.measure.statistics.ratings import fit_ratings
from rummy_training.measure.table import Row, Table
from rummy_training.measure.views import common
from rummy_training.measure.wording import ELO, PERCENT, POINTS, span
from rummy_training.terminal import printable

FILES = "tournament.json", "ratings.csv", "pairings.csv"
_CHECKPOINT = re.compile(r"step-(\d+)\.safetensors")
_MOST_BYTES = 3 * 10**9


class Rating(common.Figures):
    """`run` and `steps` place a checkpoint in its training run; other agents have neither."""

    def __init__(self, entrant: Entrant, rating: float, interval: list[float]) -> None:
        self.agent, self.version = entrant.name, entrant.version
        self.rating, self.rating_ci = rating, (interval[0], interval[1])
        self.run, self.steps = _place_in_run(Path(entrant.given_name))
        self.identity, self.sampled = entrant.identity, entrant.sampled

    @property
    def label(self) -> str:
        """A checkpoint's place in its run says more than its long path."""
        return printable(self.agent if self.run is None else f"{self.run} at {self.steps:,}")

    def __str__(self) -> str:
        return f"{self.label}: {self.rating:{ELO}} Elo (95% interval {span(self.rating_ci, ELO)})"


class _Games(NamedTuple):
    """A pair's games, from one side: margins, each deal's luck, shares ahead and faults."""

    margins: np.ndarray
    luck: np.ndarray
    ahead: np.ndarray
    faults: np.ndarray

    def from_other_side(self) -> "_Games":
        return _Games(0 - self.margins, 0 - self.luck, 1 - self.ahead, self.faults[:, ::-1])


class Pairing(common.Figures):
    """`ahead` is how often `agent` finished ahead of `opponent`: with two players, its win rate."""

    def __init__(self, agent: Entrant, opponent: Entrant, games: _Games) -> None:
        self.agent, self.opponent, self.games = agent.name, opponent.name, games.margins.size
        self.margin, self.margin_ci = estimate(Sample(games.margins[None], luck=games.luck))
        self.ahead, self.ahead_ci = estimate(Sample(games.ahead[None], is_rate=True))
        self.forfeits, self.opponent_forfeits = games.faults[0].tolist()
        self.raw_margin, self.raw_margin_ci = estimate(Sample(games.margins[None]))
        self.random_moves, self.opponent_random_moves = games.faults[1].tolist()


class Tournament(common.Measurement):
    """The `ratings`, best first, the `pairings` from both sides, and the other keys of its JSON."""

    def __init__(self, table: Table, field: list[Entrant], mixed: bool, partial: bool) -> None:
        rated = sorted(table.entrants, key=field.index)
        ahead, pairings = {}, []
        for (i, j), games in _games_of_pairs(table, rated, mixed):
            ahead[i, j] = games.ahead.mean(axis=1)
            pairings.append(Pairing(rated[i], rated[j], games))
            pairings.append(Pairing(rated[j], rated[i], games.from_other_side()))
        seed = derived_seed("bootstrap", table[0].conditions.seed)
        values, bounds = fit_ratings(ahead, len(rated), seed)
        ratings = map(Rating, rated, values.tolist(), bounds.tolist())
        self.ratings = tuple(sorted(ratings, key=lambda each: -each.rating))
        self.deals, self.pairings = table[0].deals, tuple(pairings)
        super().__init__(table, mixed, partial)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.ratings), *self.notes()])

    def notes(self) -> Iterator[str]:
        """What a reader must know beside the figures."""
        return iter(in_words(self.remarks))

    def write_report(self, folder: str | os.PathLike[str]) -> None:
        """Write tournament.json, ratings.csv, pairings.csv and index.html into `folder`."""
        self.report().write(folder)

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
        settings = {"rules": wording.rules_in_brief(self.rules), "deals": self.deals}
        settings |= {"seed": self.seed, "versions": wording.listed(self.versions, " ")}
        settings |= {"adjust_luck": self.adjust_luck, "partial": self.partial}
        sheets = (csv_text([vars(row) | settings for row in t]) for t in (ratings, self.pairings))
        has_runs = any(each.run for each in ratings)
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
            functools.partial(ratings_figure, ratings) if has_runs else None,
            "Each checkpoint's rating, with its 95% interval.",
            [_matrix(ratings, pairings)],
            dict(zip(FILES, [self.to_json() + "\n", *sheets], strict=True)),
        )


def tournament(
    agents: Sequence[AgentOrName],
    rules: Rules | str | None = None,
    deals: int = DEFAULT_DEALS,
    seed: int = 0,
    *,
    adjust_luck: bool = False,
    mixed: bool = False,
    sample: bool = False,
    **options: Any,
) -> Tournament:
    """Play a round robin and rate the agents. A run enters its checkpoints, a pool its members.

    With more than two players, each of a pair plays once with the other in all other seats; with
    teams, each holds a side. With `mixed`, every choice of one agent for each seat plays instead.
    With `sample`, every network and model draws its moves.
    The `options` are `workers`, `executor`, `on_illegal`, `retries`, `resume` and `progress`.
    They, the other arguments and what Ctrl-C leaves are as for `evaluate`.
    """
    if not isinstance(agents, list | tuple):
        raise TypeError(f"agents must be a list of names or agents, not {agents!r}")
    entries = [e for agent in agents for each in entrants.members_of(agent) for e in _entries(each)]
    if len(entries) < 2:
        raise ValueError("a tournament needs two agents or more, or a run with two checkpoints")
    rules = entrants.choose_rules(rules, agents)
    entrants.check_seats(rules, mixed, rules.players - 1)
    if mixed and len(entries) < rules.players:
        raise ValueError(
            f"mixed tables of {rules.players} players need as many agents, not {len(entries)}"
        )
    deals, job, seats = checked_deals(deals), Job(**options), rules.players if mixed else 2
    conditions = job.conditions(rules, seed, adjust_luck)
    # Between two players or two teams, one side's games are the other's too.
    orders = (1, -1) if seats < rules.players and not rules.teams else (1,)
    _check_size(math.comb(len(entries), seats) * len(orders), seats, deals, conditions)
    field = entrants.enter(entries, rules, sample)
    for name, count in Counter(each.given_name for each in field if each.is_named).items():
        if count > 1:
            raise ValueError(f"agent {name!r} is entered twice")
    lineups = (each[::order] for each in combinations(field, seats) for order in orders)
    table = Table(Row(lineup[0].name, lineup, conditions, deals) for lineup in lineups)
    with job.opened(table, lambda begun: Tournament(begun, field, mixed, partial=True)):
        job.play(table, "round robin")
    return Tournament(table, field, mixed, partial=False)


def _entries(agent: AgentOrName) -> list[AgentOrName]:
    """The agent, or a run's checkpoints in order."""
    if not isinstance(agent, str | os.PathLike) or (isinstance(agent, str) and is_built_in(agent)):
        return [agent]
    path = expand_path(agent)
    files = path.glob("checkpoints/*") if agent and os.path.isdir(path) else [path]
    found = sorted((steps, file) for file in files if (steps := _place_in_run(file)[1]) is not None)
    return [file for _, file in found] or [agent]


def _place_in_run(file: Path) -> tuple[str | None, int | None]:
    named = _CHECKPOINT.fullmatch(file.name) if file.parent.name == "checkpoints" else None
    return (str(file.parent.parent), int(named[1])) if named else (None, None)


def _check_size(tables: int, seats: int, deals: int, conditions: Conditions) -> None:
    """Every game stays in memory until the agents are rated, and a share for each pair in it."""
    players = conditions.rules.players
    a_game = 8 * (players + 3 + 6 * conditions.adjust_luck) + 8 * math.comb(seats, 2)
    if tables > (most := _MOST_BYTES // (a_game * (deals * players + 50))):
        raise ValueError(
            f"these agents make {tables:,} tables, and the limit for {deals:,} deals of "
            f"{players} players is {most:,}; enter fewer agents, or play fewer deals"
        )


def _games_of_pairs(
    table: Table, rated: list[Entrant], mixed: bool
) -> Iterator[tuple[tuple[int, int], _Games]]:
    """Each pair's games, on the deals that all its tables played, from the earlier one's side."""
    numbers, meetings = {each: k for k, each in enumerate(rated)}, defaultdict(list)
    for row in table:
        for places in combinations(range(len(row.lineup)), 2):
            i, j = (numbers[row.lineup[place]] for place in places)
            # Unless the table is mixed, the opponent holds all the other places.
            meetings[min(i, j), max(i, j)].append((row, places if mixed else (), i > j))
    for pair, met in sorted(meetings.items()):
        deals, found = min(row.played for row, _, _ in met), []
        for row, seated, is_reversed in met:
            by_deal = *row.margins(*seated), row.ahead(*seated)
            games = _Games._make([*(each[:deals] for each in by_deal), row.faults(*seated)])
            found.append(games.from_other_side() if is_reversed else games)
        margins, lucks, ahead, faults = zip(*found, strict=True)
        luck = np.mean(lucks, axis=0)
        yield pair, _Games(np.hstack(margins), luck, np.hstack(ahead), np.sum(faults, axis=0))


def _matrix(ratings: Sequence[Rating], pairings: dict[tuple[str, str], Pairing]) -> Grid:
    matrix = [[pairings.get((one.agent, other.agent)) for other in ratings] for one in ratings]
    return Grid(
        "The row's margin over the column, and how often it finished ahead",
        ["", *map(str, range(1, len(ratings) + 1))],
        [[f"{k + 1}. {each.label}", *map(_cell, matrix[k])] for k, each in enumerate(ratings)],
        [[2 * each.ahead - 1 if each else 0 for each in row] for row in matrix],
    )


def _cell(each: Pairing | None) -> str:
    if each is None:
        return ""
    return f"{each.margin:{POINTS}}\n{span(each.margin_ci, POINTS)}\n{each.ahead:{PERCENT}} ahead"
