"""One agent against each of several opponents, every deal played from every seat."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from rummy_env import Rules
from rummy_env.checks import whole
from rummy_training.arena import intervals
from rummy_training.arena.blocks import Outcome, SavedGame
from rummy_training.arena.entrants import AgentOrName, Entrant
from rummy_training.arena.intervals import Interval
from rummy_training.arena.schedule import DEFAULT_DEALS, MAX_DEALS, Progress, Schedule
from rummy_training.arena.style import PlayStyle
from rummy_training.arena.workers import Workers
from rummy_training.reports.summary import summary_json

# A small sample that happens to vary little must not stop a run.
_LEAST_DEALS_FOR_PRECISION = 100


@dataclass(frozen=True, eq=False)
class Result:
    """An agent against one opponent, who holds every other seat.

    A margin is the agent's final total minus the others' mean, in points a game. `margins` and
    `wins` hold each deal's mean over the seats.
    """

    agent: str
    opponent: str
    deals: int
    games: int
    margin: float
    margin_ci: Interval
    win_rate: float
    win_rate_ci: Interval
    style: PlayStyle
    forfeits: int
    opponent_forfeits: int
    margins: np.ndarray = field(repr=False)
    wins: np.ndarray = field(repr=False)
    worst_games: tuple[SavedGame, ...] = field(repr=False)


@dataclass(frozen=True)
class Difference:
    """`agent` minus `other`, against one opponent on the same deals."""

    agent: str
    other: str
    opponent: str
    deals: int
    margin: float
    margin_ci: Interval
    win_rate: float
    win_rate_ci: Interval


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A `Result` for each opponent, by position or by name, and all that is needed to repeat it."""

    agent: str
    rules: Rules
    seed: int
    on_illegal: str
    precision: float | None
    versions: dict[str, str]
    agent_versions: dict[str, str]
    results: tuple[Result, ...]
    compared: tuple[Result, ...]
    differences: tuple[Difference, ...]

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, opponent: int | str) -> Result:
        if isinstance(opponent, str):
            return {result.opponent: result for result in self.results}[opponent]
        return self.results[opponent]

    def to_json(self) -> str:
        """What `rummy eval --json` prints."""
        return summary_json(self)


def evaluate(
    agent: AgentOrName,
    against: AgentOrName | Sequence[AgentOrName] = "expert",
    rules: Rules | str | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    workers: int | None = 1,
    precision: float | None = None,
    compare: AgentOrName | None = None,
    on_illegal: str = "raise",
    keep_games: int = 0,
    progress: Progress | None = None,
) -> Evaluation:
    """Play `agent` against each opponent, on the same deals, from every seat.

    Args:
        agent: A name that `load_agent` takes, or an agent.
        against: One opponent or a list.
        rules: The rules, or a preset's name or file.
        deals: How many deals, 1,000 by default; with `precision`, the most to play.
        seed: Fixes the deals, and the choices of agents given by name.
        workers: Processes to use; `None` is one for each core. It never changes the results.
            Agents given as objects are played as they are, in this process.
        precision: Play until the margin's interval is within this many points either way; with
            `compare`, the difference's.
        compare: A second agent to play the same deals, for the difference between the two.
        on_illegal: `"raise"` stops with `AgentFaultError` when an agent raises or plays
            illegally; `"forfeit"` makes it lose that game and goes on.
        keep_games: How many of the agent's worst games to keep against each opponent.
        progress: Called with the pairing, the deals played and the deals expected.
    """
    if precision is not None:
        if not isinstance(precision, Real) or not 0 < precision < math.inf:
            raise ValueError(f"precision must be a positive number of points, not {precision!r}")
        precision = float(precision)
    if deals is None:
        deals = DEFAULT_DEALS if precision is None else MAX_DEALS
    schedule = Schedule.checked(rules, deals, seed, workers, on_illegal)
    keep = whole("the number of games to keep", keep_games, 0, MAX_DEALS)
    listed: list[Any] = list(against) if isinstance(against, list | tuple) else [against]
    if not listed:
        raise ValueError("against names no opponent")
    contenders = [agent] if compare is None else [agent, compare]
    agents = [Entrant.of(each, schedule.rules) for each in contenders]
    opponents = [Entrant.of(each, schedule.rules) for each in listed]

    results, compared, differences = [], [], []
    with Workers(schedule.workers) as pool:
        for opponent in opponents:
            outcomes = _play(agents, opponent, schedule, precision, keep, pool, progress)
            results.append(_result(agents[0], opponent, outcomes[0]))
            if compare is not None:
                compared.append(_result(agents[1], opponent, outcomes[1]))
                differences.append(_difference(agents, opponent, *outcomes))
    return Evaluation(
        agent=agents[0].name,
        rules=schedule.rules,
        seed=schedule.seed,
        on_illegal=on_illegal,
        precision=precision,
        versions=schedule.versions(),
        agent_versions={each.name: each.version for each in agents + opponents},
        results=tuple(results),
        compared=tuple(compared),
        differences=tuple(differences),
    )


def _play(
    agents: list[Entrant],
    opponent: Entrant,
    schedule: Schedule,
    precision: float | None,
    keep: int,
    pool: Workers,
    progress: Progress | None,
) -> list[Outcome]:
    """Each agent's outcome against one opponent, over the same deals."""
    blocks = (
        schedule.block(agent, opponent, span, keep if place == 0 else 0)
        for span in schedule.spans(*agents, opponent)
        for place, agent in enumerate(agents)
    )
    parts: list[list[Outcome]] = [[] for _ in agents]
    played, expected = 0, schedule.deals
    next_look, is_precise = _LEAST_DEALS_FOR_PRECISION, False
    with closing(pool.play(blocks)) as outcomes:
        for count, outcome in enumerate(outcomes):
            parts[count % len(agents)].append(outcome)
            if (count + 1) % len(agents):
                continue
            played += len(outcome.margins)
            if precision is not None and played >= next_look:
                parts = [[Outcome.joined(each, keep)] for each in parts]
                reach = _reach(*(each[0] for each in parts))
                is_precise = reach <= precision
                needed = played * min(reach / precision, MAX_DEALS) ** 2
                expected = max(played, min(schedule.deals, math.ceil(needed)))
                next_look = (played + expected) // 2
            if progress is not None:
                progress(f"against {opponent.name}", played, expected)
            if is_precise:
                break
    return [Outcome.joined(each, keep) for each in parts]


def _reach(outcome: Outcome, other: Outcome | None = None) -> float:
    """How far the interval that `precision` is about reaches from its estimate."""
    if other is None:
        mean, (low, high) = outcome.margins.mean(), intervals.mean_interval(outcome.margins)
    else:
        mean = outcome.margins.mean() - other.margins.mean()
        low, high = intervals.margin_difference_interval(outcome.margins, other.margins)
    return float(max(high - mean, mean - low))


def _result(agent: Entrant, opponent: Entrant, outcome: Outcome) -> Result:
    return Result(
        agent=agent.name,
        opponent=opponent.name,
        deals=len(outcome.margins),
        games=outcome.margins.size,
        margin=float(outcome.margins.mean()),
        margin_ci=intervals.mean_interval(outcome.margins),
        win_rate=float(outcome.wins.mean()),
        win_rate_ci=intervals.rate_interval(outcome.wins),
        style=PlayStyle.of(outcome.tally, outcome.margins.size),
        forfeits=outcome.forfeits,
        opponent_forfeits=outcome.opponent_forfeits,
        margins=outcome.margins.mean(axis=1),
        wins=outcome.wins.mean(axis=1),
        worst_games=outcome.worst_games,
    )


def _difference(
    agents: list[Entrant], opponent: Entrant, first: Outcome, second: Outcome
) -> Difference:
    return Difference(
        agent=agents[0].name,
        other=agents[1].name,
        opponent=opponent.name,
        deals=len(first.margins),
        margin=float(np.mean(first.margins - second.margins)),
        margin_ci=intervals.margin_difference_interval(first.margins, second.margins),
        win_rate=float(np.mean(first.wins - second.wins)),
        win_rate_ci=intervals.rate_difference_interval(first.wins, second.wins),
    )
