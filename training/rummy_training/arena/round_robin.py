"""A tournament: every agent against every other, on the same deals."""

from __future__ import annotations

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from itertools import combinations

from rummy_env import Rules
from rummy_env._support.checks import switch
from rummy_env._support.files import expand_path
from rummy_env.agents import is_built_in
from rummy_training.arena import intervals
from rummy_training.arena.entrants import (
    AgentOrName,
    Entrant,
    check_teams,
    choose_rules,
    derived_seed,
    enter,
    members_of,
    told_apart,
)
from rummy_training.arena.faults import Interrupted
from rummy_training.arena.journal import open_journal
from rummy_training.arena.outcome import Duel, Outcome
from rummy_training.arena.ratings import fit_ratings
from rummy_training.arena.schedule import DEFAULT_DEALS, LEAST_DEALS, Progress, Schedule
from rummy_training.arena.workers import Workers
from rummy_training.reports.files import claim_report, write_report
from rummy_training.reports.standings import Pairing, Rating, Standings

_CHECKPOINT = re.compile(r"step-(\d+)\.safetensors")
# In games between a pair, of 16 bytes each. A pair costs some beside its games.
_MOST_KEPT, _KEPT_FOR_A_PAIR = 200_000_000, 50


class Tournament(Standings):
    """The ratings, best first, and every pairing from both sides."""

    def write_report(self, folder: str | os.PathLike[str]) -> None:
        """Write tournament.json, ratings.csv, pairings.csv and index.html into `folder`."""
        with claim_report(folder) as path:
            write_report(self, path)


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
    check_teams(rules, switch("mixed", mixed))
    if mixed and len(entries) < rules.players:
        raise ValueError(
            f"mixed tables of {rules.players} players need as many agents, not {len(entries)}"
        )
    schedule = Schedule.checked(rules, deals, seed, on_illegal, retries, adjust_luck)
    pool = Workers(workers, executor)
    _check_size(len(entries), rules, schedule.deals, mixed)
    entrants = enter([agent for agent, _, _ in entries], rules, sample)
    for name, count in Counter(each.name for each in entrants if each.is_named).items():
        if count > 1:
            raise ValueError(f"agent {name!r} is entered twice")
    entrants = told_apart(entrants)
    games = _RoundRobin(entrants, schedule, mixed)

    def results(partial: bool) -> Tournament:
        duels = {pair: Duel.pooled(each) for pair, each in sorted(games.duels.items())}
        rated = sorted({number for pair in duels for number in pair})
        ahead = {
            (rated.index(i), rated.index(j)): duel.ahead.mean(axis=1)
            for (i, j), duel in duels.items()
        }
        values, bounds = fit_ratings(ahead, len(rated), derived_seed("bootstrap", int(seed)))
        ratings = [
            Rating(
                entrants[k].name,
                entrants[k].version,
                value,
                (low, high),
                *entries[k][1:],
                identity=entrants[k].identity,
                sampled=entrants[k].sampled,
            )
            for k, value, (low, high) in zip(rated, values.tolist(), bounds.tolist(), strict=True)
        ]
        return Tournament(
            deals=schedule.deals,
            ratings=tuple(sorted(ratings, key=lambda each: -each.rating)),
            pairings=tuple(
                pairing
                for (i, j), duel in duels.items()
                for pairing in _both_sides(entrants[i].name, entrants[j].name, duel)
            ),
            mixed=bool(mixed),
            partial=partial,
            **schedule.facts(entrants),
        )

    try:
        with pool:
            pool.resume(open_journal(resume, schedule.conditions, entrants))
            games.play(pool, progress)
        return results(partial=False)
    except KeyboardInterrupt as interrupt:
        if not games.duels:
            raise
        raise Interrupted(results(partial=True)) from interrupt


def _entries(agent: AgentOrName) -> list[tuple[AgentOrName, str | None, int | None]]:
    """The agent, or a run's checkpoints in order; each with its run and steps, if it has them."""
    if not isinstance(agent, str | os.PathLike) or (isinstance(agent, str) and is_built_in(agent)):
        return [(agent, None, None)]
    path = expand_path(agent)
    is_run = bool(os.fspath(agent)) and os.path.isdir(path)
    found = sorted(
        (int(named[1]), file)
        for file in (path.glob("checkpoints/*") if is_run else [path])
        if (named := _CHECKPOINT.fullmatch(file.name)) and file.parent.name == "checkpoints"
    )
    if not found:
        return [(agent, None, None)]
    return [(file, str(file.parent.parent), steps) for steps, file in found]


def _check_size(agents: int, rules: Rules, deals: int, mixed: bool) -> None:
    """Every pair's games at every table stay in memory until they are rated."""
    seats = rules.players if mixed else 2
    tables = math.comb(agents, seats) * (2 if seats < rules.players else 1)
    most = _MOST_KEPT // (math.comb(seats, 2) * (deals * rules.players + _KEPT_FOR_A_PAIR))
    if tables > most:
        raise ValueError(
            f"{agents} agents make {tables:,} tables, and the limit for {deals:,} deals of "
            f"{rules.players} players is {most:,}; enter fewer agents, or play fewer deals"
        )


class _RoundRobin:
    """`duels[i, j]`, with `i` below `j`, holds what each finished lineup says of that pair."""

    def __init__(self, entrants: list[Entrant], schedule: Schedule, mixed: bool) -> None:
        self._entrants, self._schedule = entrants, schedule
        self.duels: dict[tuple[int, int], list[Duel]] = defaultdict(list)
        players = schedule.conditions.rules.players
        self._lineups = list(combinations(range(len(entrants)), players if mixed else 2))
        # Between two players or two teams, one side's games are the other's too.
        if players > 2 and not (mixed or schedule.conditions.rules.teams):
            self._lineups = [each for pair in self._lineups for each in (pair, pair[::-1])]

    def play(self, pool: Workers, progress: Progress | None) -> None:
        deals = self._schedule.deals
        lineups = [tuple(self._entrants[k] for k in numbers) for numbers in self._lineups]
        blocks = (block for lineup in lineups for block in self._schedule.blocks(lineup))
        with closing(pool.play(blocks)) as outcomes:
            for finished, numbers in enumerate(self._lineups):
                parts, played = [], 0
                try:
                    while played < deals:
                        parts.append(next(outcomes))
                        played += len(parts[-1])
                        if progress is not None:
                            progress("round robin", finished * deals + played, len(lineups) * deals)
                finally:  # after Ctrl-C too
                    if played >= LEAST_DEALS:
                        self._add(numbers, Outcome.joined(parts))

    def _add(self, numbers: tuple[int, ...], outcome: Outcome) -> None:
        for one, other in combinations(range(len(numbers)), 2):
            duel = outcome.duel() if len(numbers) == 2 else outcome.duel(one, [other])
            i, j = numbers[one], numbers[other]
            self.duels[min(i, j), max(i, j)].append(duel if i < j else duel.reversed())


def _both_sides(one: str, other: str, duel: Duel) -> tuple[Pairing, Pairing]:
    ahead, (low, high) = float(duel.ahead.mean()), intervals.rate_interval(duel.ahead)
    back = duel.reversed().figures()
    return (
        Pairing(one, other, ahead=ahead, ahead_ci=(low, high), **duel.figures()),
        Pairing(other, one, ahead=1 - ahead, ahead_ci=(1 - high, 1 - low), **back),
    )
