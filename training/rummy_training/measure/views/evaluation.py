"""One agent against each of several opponents, every deal played from every seat."""

from __future__ import annotations

import math
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from rummy_env import Game, Rules
from rummy_training.measure.deals import (
    DEFAULT_DEALS,
    LEAST_DEALS,
    MAX_DEALS,
    Conditions,
    Progress,
    checked_deals,
    deal_seed,
)
from rummy_training.measure.entrants import (
    AgentOrName,
    check_seats,
    choose_rules,
    enter,
    members_of,
)
from rummy_training.measure.notes import Remark, in_words
from rummy_training.measure.play.counters import check_can_price
from rummy_training.measure.play.job import Interrupted, Job
from rummy_training.measure.report.document import Grid, Report
from rummy_training.measure.statistics.intervals import estimate
from rummy_training.measure.statistics.margins import faults_of, samples_of
from rummy_training.measure.table import FORFEIT, KeptGame, Row, Table
from rummy_training.measure.views import common
from rummy_training.measure.wording import PERCENT, POINTS, span
from rummy_training.terminal import printable

# A small sample that happens to vary little must not stop a run.
_LEAST_DEALS_FOR_PRECISION = 100
# Each figure of a style: its head in a table, its format, and the counts whose ratio it is.
_STYLE = {
    "goes_out": ("Goes out", PERCENT, "went out", "rounds"),
    "pickup_rate": ("Takes pile", PERCENT, "pickups", "turns"),
    "pickup_depth": ("Depth", ".1f", "cards taken", "pickups"),
    "melded": ("Melded", ".1f", "melded", "rounds"),
    "caught": ("Caught", ".1f", "caught", "rounds"),
    "turn_cap": ("Turn cap", PERCENT, "capped", "rounds"),
}


class PrecisionWarning(UserWarning):
    """The deals ran out before the interval was as narrow as asked."""


@dataclass(frozen=True)
class PlayStyle:
    """Means over the rounds that were not forfeited; None where there was nothing to count.

    Attributes:
        rounds: Rounds a game.
        goes_out: The share of rounds in which the agent went out.
        pickup_rate: The share of its turns that began at the pile.
        pickup_depth: Cards taken in a pickup.
        melded: Points that it put on the table in a round.
        caught: Points left in its hand.
        turn_cap: The share of rounds that ended at `max_turns`.
    """

    rounds: float
    goes_out: float | None
    pickup_rate: float | None
    pickup_depth: float | None
    melded: float | None
    caught: float | None
    turn_cap: float | None


@dataclass(frozen=True, order=True)
class SavedGame:
    """One of the agent's games: its margin, the deal's number and its seat."""

    margin: float
    deal: int
    seat: int
    record: str = field(repr=False)

    def game(self) -> Game:
        return Game.from_json(self.record)


@dataclass(frozen=True, eq=False)
class Result(common.Strength):
    """An agent against one opponent, who holds every other seat, or against a mixed table.

    `margins`, `raw_margins` and `wins` hold each deal's mean over the seats. `usage` counts a
    language model's calls, tokens and refused answers.
    """

    agent: str
    opponent: str
    deals: int
    games: int
    style: PlayStyle
    forfeits: int
    opponent_forfeits: int
    random_moves: int
    opponent_random_moves: int
    retried: int
    precision_reached: bool | None
    sampled: bool
    usage: dict[str, int]
    worst_games: tuple[SavedGame, ...] = field(repr=False)
    margins: np.ndarray = field(repr=False)
    raw_margins: np.ndarray = field(repr=False)
    wins: np.ndarray = field(repr=False)

    def __str__(self) -> str:
        return _sentence(self, self.agent + " (sampled)" * self.sampled, PERCENT)


@dataclass(frozen=True, eq=False)
class Difference(common.Strength):
    """`agent` minus `other`, against one opponent on the same deals."""

    agent: str
    other: str
    opponent: str
    deals: int

    def __str__(self) -> str:
        return _sentence(self, f"{self.agent} minus {self.other}", f"+{PERCENT}")


@dataclass(frozen=True, eq=False)
class Evaluation(common.Measurement):
    """A `Result` for each opponent, by position or by name, and all that is needed to repeat it.

    `identities` covers all that decides each agent's play, or is None where that cannot be known.
    `sampled` names those that drew their moves from their probabilities.
    """

    agent: str
    results: tuple[Result, ...]
    compared: tuple[Result, ...]
    differences: tuple[Difference, ...]
    agent_versions: dict[str, str]
    identities: dict[str, str | None]
    sampled: tuple[str, ...]
    precision: float | None
    price_moves: bool
    partner: str | None

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, opponent: int | str) -> Result:
        if isinstance(opponent, str):
            # One that was numbered, to tell it from another, is found without its number too.
            plain = {each.opponent.rsplit(" #", 1)[0]: each for each in self.results}
            return (plain | {each.opponent: each for each in self.results})[opponent]
        return self.results[opponent]

    def __str__(self) -> str:
        figures = map(str, (*self.results, *self.compared, *self.differences))
        return "\n".join([*figures, *self.notes()])

    def notes(self) -> Iterator[str]:
        """What a reader must know beside the figures."""
        return iter(in_words(self.remarks))

    def report(self) -> Report:
        """What its command prints and writes."""
        how = ", from priced moves" * self.price_moves
        how += ", adjusted for luck" * self._is_adjusted(max(each.deals for each in self))

        def grid(title: str, found: Sequence[Result | Difference], *rate: Any) -> Grid:
            rows = [([each.opponent, f"{each.deals:,}"], each) for each in found]
            return common.strength_grid(title + how, ["Against", "Deals"], rows, bool(how), *rate)

        grids = []
        for results in filter(None, (self.results, self.compared)):
            agent, heads = results[0].agent, ["Against", *(each[0] for each in _STYLE.values())]
            styles = [[each.opponent, *_style_cells(each.style)] for each in results]
            grids.append(grid(f"{agent}: points a game", results))
            grids.append(Grid(f"{agent}: play in a round", heads, styles))
        if self.differences:
            title = f"{self.agent} minus {self.differences[0].other}, on the same deals"
            grids.append(grid(title, self.differences, common.WINS_GAINED))
        return Report(grids, list(self.notes()), self._to_repeat("", self.agent_versions.items()))


def evaluate(
    agent: AgentOrName,
    against: AgentOrName | Sequence[AgentOrName] = "expert",
    rules: Rules | str | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    workers: int | None = 1,
    executor: Executor | None = None,
    precision: float | None = None,
    compare: AgentOrName | None = None,
    adjust_luck: bool = False,
    price_moves: bool = False,
    mixed: bool = False,
    partner: AgentOrName | None = None,
    sample: bool = False,
    on_illegal: str = "raise",
    retries: int = 0,
    keep_games: int = 0,
    resume: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Play `agent` against each opponent, on the same deals, from every seat.

    After Ctrl-C, the KeyboardInterrupt has the finished deals as `results`, if there are any.

    Args:
        agent: A name that `load_agent` takes, or anything that `rummy_env.as_agent` does.
        against: One opponent or a list. A pool gives a result for each member. A dict of weights
            is one opponent, drawn anew for each game.
        rules: The rules, or a preset's name or file. By default those of the first checkpoint
            named, and otherwise the default rules.
        deals: How many deals, 1,000 by default; with `precision`, the most to play.
        seed: Fixes the deals, and the choices of agents given by name.
        workers: Processes to use; `None` is one for each core, which is the most. It never changes
            the results. Agents given as objects are played as they are, in this process.
        executor: Play on these threads, processes or machines instead, objects too.
        precision: Play until the margin's interval is within this many points either way; with
            `compare`, the difference's.
        compare: A second agent to play the same deals, for the difference between the two.
        adjust_luck: Take the luck of the draws out of the margins, which narrows their intervals.
        price_moves: Estimate the margins from what each of the agent's moves gains on a built-in
            opponent's. That needs fewer deals and calls to the agent, and more computing for each.
        mixed: Seat the opponents together, one in each other seat.
        partner: With teams, who holds the other seats of the agent's side: an agent, or a pool or
            weights to draw from. By default the agent does.
        sample: The agent, and any compared with it, draw their moves from their probabilities.
        on_illegal: What follows when an agent raises or plays illegally. `"raise"` stops with
            `AgentFaultError`, `"forfeit"` loses it that game, and `"random"` plays a legal move.
        retries: How many times to ask again before that.
        keep_games: How many of the agent's worst games to keep against each opponent.
        resume: A file in which to keep finished deals. Those already there are not played again.
            An agent of your own needs an `identity` for that.
        progress: Called with the pairing, the deals played and the deals expected.
    """
    if precision is not None and not (isinstance(precision, Real) and 0 < precision < math.inf):
        raise ValueError(f"precision must be a positive number of points, not {precision!r}")
    precision = None if precision is None else float(precision)
    deals = checked_deals((MAX_DEALS if precision else DEFAULT_DEALS) if deals is None else deals)
    listed: list[Any] = list(against) if isinstance(against, list | tuple) else [against]
    listed = listed if mixed else [each for entry in listed for each in members_of(entry)]
    if not listed:
        raise ValueError("against names no opponent")
    agents = [agent] if compare is None else [agent, compare]
    rules = choose_rules(rules, [*agents, *listed, partner])
    check_seats(rules, mixed, len(listed), partner)
    conditions = Conditions(rules, seed, on_illegal, retries, adjust_luck, keep_games, price_moves)
    job = Job(workers, executor)
    entrants = enter(agents, rules, sample, listed + [partner] * (partner is not None))
    agents, others = entrants[: len(agents)], entrants[len(agents) :]
    opponents, partners = others[: len(listed)], others[len(listed) :]
    if price_moves:
        check_can_price(rules, opponents, mixed)
    contests = [
        Table(Row(each.name, (each, *table, *partners), conditions, deals) for each in agents)
        for table in ([opponents] if mixed else [[each] for each in opponents])
    ]
    try:
        with job:
            job.resume(resume, Table(row for rows in contests for row in rows))
            for rows in contests:
                _play(job, rows, precision, progress)
    except KeyboardInterrupt as interrupt:
        if not (begun := [rows for rows in contests if rows[-1].played >= LEAST_DEALS]):
            raise
        raise Interrupted(_evaluation(begun, precision, mixed, partial=True)) from interrupt
    evaluation = _evaluation(contests, precision, mixed, partial=False)
    for note in evaluation.remarks:
        if note.kind is Remark.IMPRECISE:
            warnings.warn(str(note), PrecisionWarning, stacklevel=2)
    return evaluation


def _play(job: Job, rows: Table, precision: float | None, progress: Progress | None) -> None:
    """Play the agent and any that it is compared with, until the interval is narrow enough."""
    expected, next_look, ratio = rows[0].deals, _LEAST_DEALS_FOR_PRECISION, math.inf
    with closing(job.steps([rows])) as steps:
        for played in steps:
            if precision is not None and played >= next_look:
                ratio = min(_half_width(rows) / precision, MAX_DEALS)
                expected = max(played, min(rows[0].deals, math.ceil(played * ratio**2)))
                next_look = (played + expected) // 2
            if progress is not None:
                progress(f"against {rows[0].opponent}", played, expected)
            if ratio <= 1:
                break


def _half_width(rows: Table) -> float:
    """That of the margin's interval, or with two rows of the difference's."""
    first, *second = (samples_of([row]).margin for row in rows)
    return estimate(first, second[0] if second else None).half_width


def _evaluation(
    contests: list[Table], precision: float | None, mixed: bool, partial: bool
) -> Evaluation:
    results, compared, differences, notes = [], [], [], []
    for rows in contests:
        (row, *others), reached = rows, None
        where: dict[str, Any] = {"opponent": row.opponent, "deals": row.played}
        if precision is not None and not (reached := (width := _half_width(rows)) <= precision):
            notes.append(Remark.IMPRECISE(precision=precision, half_width=width, **where))
        results.append(_result(row, reached, row.outcome.worst_games))
        for other in others:
            compared.append(_result(other, reached, ()))
            figures = common.strength(samples_of([row]), samples_of([other]))
            differences.append(Difference(row.agent, other.agent, **where, **figures))
    table = Table(row for rows in contests for row in rows)
    return Evaluation(
        agent=row.agent,
        results=tuple(results),
        compared=tuple(compared),
        differences=tuple(differences),
        agent_versions={each.name: each.version for each in table.entrants},
        identities={each.name: each.identity for each in table.entrants},
        sampled=tuple(each.name for each in table.entrants if each.sampled),
        precision=precision,
        price_moves=row.conditions.price_moves,
        partner=row.partner.name if row.partner else None,
        **common.measurement(table, mixed, partial, *notes),
    )


def _result(row: Row, precision_reached: bool | None, kept: Sequence[KeptGame]) -> Result:
    samples, tally, games = samples_of([row]), row.outcome.tally, row.outcome.wins.size
    return Result(
        row.agent,
        row.opponent,
        row.played,
        games,
        _style(tally, games),
        retried=tally["retries"],
        precision_reached=precision_reached,
        sampled=row.seed.sampled,
        usage=Table([row]).usage,
        worst_games=tuple(_saved(row, game) for game in kept),
        margins=samples.margin.by_deal[0],
        raw_margins=samples.raw_margin.by_deal[0],
        wins=samples.win_rate.by_deal[0],
        **common.strength(samples),
        **common.faults(faults_of(row)),
    )


def _style(tally: Counter[str], games: int) -> PlayStyle:
    ratios = {
        name: tally[part] / tally[whole] if tally[whole] else None
        for name, (_, _, part, whole) in _STYLE.items()
    }
    return PlayStyle(tally["rounds"] / games, **ratios)


def _style_cells(style: PlayStyle) -> list[str]:
    shown = ((getattr(style, name), how) for name, (_, how, _, _) in _STYLE.items())
    return ["-" if value is None else f"{value:{how}}" for value, how in shown]


def _saved(row: Row, kept: KeptGame) -> SavedGame:
    rules = row.conditions.rules
    # At a mixed table the opponents' order changes with each deal, so they are left unnamed.
    other, own = row.opponent * (len(row.opponents) == 1), (row.partner or row.seed).name
    names = [own if rules.teams and k % 2 == 0 else other for k in range(1, rules.players)]
    game = Game(rules, deal_seed(row.conditions.seed, kept.deal))
    game.names = [[row.agent, *names][seat - kept.seat] for seat in range(rules.players)]
    game.notes["evaluated_seat"] = kept.seat
    for action in kept.actions:
        game.forfeit() if action == FORFEIT else game.play(game.move(action))
    return SavedGame(kept.margin, kept.deal, kept.seat, game.to_json())


def _sentence(result: Result | Difference, subject: str, percent: str) -> str:
    interval = f"95% interval {span(result.margin_ci, POINTS)}"
    if result.raw_margin != result.margin:
        interval += f"; {result.raw_margin:{POINTS}} with the luck left in"
    return printable(
        f"{subject} against {result.opponent}: {result.margin:{POINTS}} points a game "
        f"({interval}), wins {result.win_rate:{percent}}, {result.deals:,} deals"
    )
