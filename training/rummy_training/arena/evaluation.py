"""One agent against each of several opponents, every deal played from every seat."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from numbers import Real
from typing import Any

import numpy as np

from rummy_env import Rules
from rummy_env._support.checks import switch
from rummy_training.arena import intervals
from rummy_training.arena.blocks import Conditions
from rummy_training.arena.entrants import (
    AgentOrName,
    Entrant,
    check_teams,
    choose_rules,
    enter,
    members_of,
    told_apart,
)
from rummy_training.arena.faults import Interrupted
from rummy_training.arena.journal import Journal, open_journal
from rummy_training.arena.outcome import Outcome
from rummy_training.arena.prices import check_can_price
from rummy_training.arena.schedule import DEFAULT_DEALS, LEAST_DEALS, MAX_DEALS, Progress, Schedule
from rummy_training.arena.style import play_style
from rummy_training.arena.workers import Processes, Workers
from rummy_training.reports.results import Difference, Evaluation, Result

# A small sample that happens to vary little must not stop a run.
_LEAST_DEALS_FOR_PRECISION = 100


class PrecisionWarning(UserWarning):
    """The deals ran out before the interval was as narrow as asked."""


def evaluate(
    agent: AgentOrName,
    against: AgentOrName | Sequence[AgentOrName] = "expert",
    rules: Rules | str | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    workers: int | Processes | None = 1,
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
    resume: str | os.PathLike[str] | Journal | None = None,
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
        workers: Processes to use; `None` is one for each core. It never changes the results.
            Agents given as objects are played as they are, in this process.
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
    if precision is not None:
        if not isinstance(precision, Real) or not 0 < precision < math.inf:
            raise ValueError(f"precision must be a positive number of points, not {precision!r}")
        precision = float(precision)
    if deals is None:
        deals = DEFAULT_DEALS if precision is None else MAX_DEALS
    listed: list[Any] = list(against) if isinstance(against, list | tuple) else [against]
    if not mixed:
        listed = [each for entry in listed for each in members_of(entry)]
    if not listed:
        raise ValueError("against names no opponent")
    contenders = [agent] if compare is None else [agent, compare]
    rules = choose_rules(rules, [*contenders, *listed, partner])
    check_teams(rules, switch("mixed", mixed), partner)
    if mixed and len(listed) != rules.players - 1:
        raise ValueError(
            f"a mixed table has one opponent in each other seat, but the rules are for "
            f"{rules.players} players; with these opponents there must be {len(listed) + 1}"
        )
    schedule = Schedule.checked(
        rules, deals, seed, on_illegal, retries, adjust_luck, keep_games, price_moves
    )
    pool = Workers(workers, executor)
    others = listed + [partner] * (partner is not None)
    entrants = told_apart([*enter(contenders, rules, sample), *enter(others, rules)])
    agents, rest = entrants[: len(contenders)], entrants[len(contenders) :]
    opponents, partners = rest[: len(listed)], tuple(rest[len(listed) :])
    if price_moves:
        check_can_price(rules, opponents, mixed)
    fields = [tuple(opponents)] if mixed else [(each,) for each in opponents]
    contests = [_Contest(agents, each, partners, schedule, precision) for each in fields]

    def results(partial: bool) -> Evaluation:
        played = [each.results() for each in contests if each.played >= LEAST_DEALS]
        return Evaluation(
            agent=agents[0].name,
            precision=precision,
            agent_versions={each.name: each.version for each in entrants},
            identities={each.name: each.identity for each in entrants},
            sampled=tuple(each.name for each in entrants if each.sampled),
            results=tuple(own[0] for own, _ in played),
            compared=tuple(other for own, _ in played for other in own[1:]),
            differences=tuple(difference for _, difference in played if difference),
            mixed=bool(mixed),
            price_moves=bool(price_moves),
            partner=partners[0].name if partners else None,
            partial=partial,
            **schedule.facts(entrants),
        )

    try:
        with pool:
            pool.resume(open_journal(resume, schedule.conditions, entrants))
            for contest in contests:
                contest.play(pool, progress)
        evaluation = results(partial=False)
    except KeyboardInterrupt as interrupt:
        if not (evaluation := results(partial=True)):
            raise
        raise Interrupted(evaluation) from interrupt
    for note in evaluation.precision_notes():
        warnings.warn(note, PrecisionWarning, stacklevel=2)
    return evaluation


class _Contest:
    """The agent, and any that it is compared with, against the same opponents on the same deals."""

    def __init__(
        self,
        agents: list[Entrant],
        opponents: tuple[Entrant, ...],
        partners: tuple[Entrant, ...],
        schedule: Schedule,
        precision: float | None,
    ) -> None:
        self._agents, self._schedule, self._precision = agents, schedule, precision
        self._lineups = [(agent, *opponents, *partners) for agent in agents]
        self._opponent = " + ".join(each.name for each in opponents)
        # The others' names, clockwise. At a mixed table their order changes with each deal.
        other, own = opponents[0].name * (len(opponents) == 1), (*partners, *agents)[0].name
        rules = schedule.conditions.rules
        self._others = [
            own if rules.teams and k % 2 == 0 else other for k in range(1, rules.players)
        ]
        self._blocks: list[tuple[Outcome, ...]] = []  # each has every agent's outcome
        self.played = 0

    def play(self, pool: Workers, progress: Progress | None) -> None:
        expected, next_look, is_precise = self._schedule.deals, _LEAST_DEALS_FOR_PRECISION, False
        with closing(pool.play(self._schedule.blocks(*self._lineups))) as outcomes:
            for block in zip(*[outcomes] * len(self._agents), strict=True):
                self._blocks.append(block)
                self.played += len(block[0])
                if self._precision is not None and self.played >= next_look:
                    reach = _reach(self._outcomes(keep=0))
                    is_precise = reach <= self._precision
                    needed = self.played * min(reach / self._precision, MAX_DEALS) ** 2
                    expected = max(self.played, min(self._schedule.deals, math.ceil(needed)))
                    next_look = (self.played + expected) // 2
                if progress is not None:
                    progress(f"against {self._opponent}", self.played, expected)
                if is_precise:
                    break

    def results(self) -> tuple[list[Result], Difference | None]:
        conditions = self._schedule.conditions
        outcomes = self._outcomes(conditions.keep_games)
        reached = None if self._precision is None else _reach(outcomes) <= self._precision
        results = [
            _result(agent, self._opponent, self._others, outcome, conditions, reached)
            for agent, outcome in zip(self._agents, outcomes, strict=True)
        ]
        return results, _difference(results, *outcomes) if len(results) > 1 else None

    def _outcomes(self, keep: int) -> list[Outcome]:
        """Only the first agent's worst games are wanted."""
        by_agent = zip(*self._blocks, strict=True)
        return [Outcome.joined(parts, 0 if k else keep) for k, parts in enumerate(by_agent)]


def _reach(outcomes: list[Outcome]) -> float:
    """How far the interval that `precision` is about reaches from its estimate."""
    first, *others = (each.duel() for each in outcomes)
    if others:
        luck = first.luck - others[0].luck
        mean = first.margins.mean() - others[0].margins.mean() - luck.mean()
        low, high = intervals.margin_difference_interval(first.margins, others[0].margins, luck)
    else:
        mean = first.margins.mean() - first.luck.mean()
        low, high = intervals.mean_interval(first.margins, first.luck)
    return float(max(high - mean, mean - low))


def _result(
    agent: Entrant,
    opponent: str,
    others: list[str],
    outcome: Outcome,
    conditions: Conditions,
    reached: bool | None,
) -> Result:
    duel = outcome.duel()
    return Result(
        agent=agent.name,
        opponent=opponent,
        deals=len(outcome),
        win_rate=float(outcome.wins.mean()),
        win_rate_ci=intervals.rate_interval(outcome.wins),
        style=play_style(outcome.tally, outcome.wins.size),
        margins=duel.margins.mean(axis=1) - duel.luck,
        raw_margins=duel.margins.mean(axis=1),
        wins=outcome.wins.mean(axis=1),
        worst_games=tuple(
            game.saved(conditions.rules, conditions.seed, [agent.name, *others])
            for game in outcome.worst_games
        ),
        retried=outcome.tally["retries"],
        precision_reached=reached,
        sampled=agent.sampled,
        usage=outcome.usage,
        **duel.figures(),
    )


def _difference(results: list[Result], first: Outcome, second: Outcome) -> Difference:
    one, two = first.duel(), second.duel()
    margin, luck = float(np.mean(one.margins - two.margins)), one.luck - two.luck
    return Difference(
        agent=results[0].agent,
        other=results[1].agent,
        opponent=results[0].opponent,
        deals=len(first),
        margin=margin - float(luck.mean()),
        margin_ci=intervals.margin_difference_interval(one.margins, two.margins, luck),
        win_rate=float(np.mean(first.wins - second.wins)),
        win_rate_ci=intervals.rate_difference_interval(first.wins, second.wins),
        raw_margin=margin,
        raw_margin_ci=intervals.margin_difference_interval(one.margins, two.margins),
    )
