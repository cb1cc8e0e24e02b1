"""Results, and whatever a reader must know beside them, in sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rummy_training.reports.wording import ELO, PERCENT, POINTS, label, printable, span

if TYPE_CHECKING:
    from rummy_training.arena.evaluation import Difference, Evaluation, Result
    from rummy_training.arena.round_robin import Rating, Tournament


def strength(result: Result | Difference, difference: str | None = None) -> str:
    margin = f"{result.margin:{POINTS}} points a game"
    interval = f"95% interval {span(result.margin_ci, POINTS)}"
    if result.raw_margin != result.margin:
        interval += f"; {result.raw_margin:{POINTS}} with the luck left in"
    wins = f"{result.win_rate:{'+' * bool(difference)}{PERCENT}}"
    return printable(
        f"{difference or result.agent} against {result.opponent}: "
        f"{margin} ({interval}), wins {wins}, {result.deals:,} deals"
    )


def rating(agent: Rating) -> str:
    return f"{label(agent)}: {agent.rating:{ELO}} Elo (95% interval {span(agent.rating_ci, ELO)})"


def evaluation_notes(evaluation: Evaluation) -> Iterator[str]:
    yield from _shared_notes(evaluation)
    for each in (*evaluation.results, *evaluation.compared):
        agent, opponent = printable(each.agent), printable(each.opponent)
        if each.forfeits or each.opponent_forfeits:
            yield (
                f"Of {each.games:,} games, {agent} forfeited {each.forfeits:,} "
                f"and {opponent} {each.opponent_forfeits:,}."
            )
        if evaluation.adjust_luck and each.margin_ci == each.raw_margin_ci and each.margins.any():
            yield f"{agent} played too few deals against {opponent} to adjust for luck."
        if each.retried:
            yield f"{agent} was asked again {each.retried:,} times against {opponent}."
        if each.random_moves or each.opponent_random_moves:
            yield (
                f"After faults, {each.random_moves:,} random moves were played for {agent} "
                f"and {each.opponent_random_moves:,} for {opponent}."
            )
    yield from precision_notes(evaluation)


def precision_notes(evaluation: Evaluation) -> Iterator[str]:
    aims: Sequence[Result | Difference] = evaluation.differences or evaluation.results
    for result, aim in zip(evaluation, aims, strict=True):
        if result.precision_reached is False:
            reach = max(aim.margin_ci[1] - aim.margin, aim.margin - aim.margin_ci[0])
            yield (
                f"The precision of {evaluation.precision:g} was not reached against "
                f"{printable(result.opponent)}: {result.deals:,} deals gave {reach:.3g} points "
                "either way."
            )


def tournament_notes(tournament: Tournament) -> Iterator[str]:
    yield from _shared_notes(tournament)
    if tournament.adjust_luck and any(p.margin == p.raw_margin != 0 for p in tournament.pairings):
        yield "Some pairs played too few deals to adjust for luck."
    for each in tournament.pairings:
        agent, against = printable(each.agent), f"against {printable(each.opponent)}."
        if each.forfeits:
            yield f"{agent} forfeited {each.forfeits:,} of {each.games:,} games {against}"
        if each.random_moves:
            moves = f"{each.random_moves:,} random moves"
            yield f"After faults, {moves} were played for {agent} {against}"


def _shared_notes(results: Evaluation | Tournament) -> Iterator[str]:
    if results.partial:
        yield "Partial results: the run was interrupted, and only finished deals are counted."
    for agent, trained in results.mismatches.items():
        rules = ", ".join(f"{rule}={value}" for rule, value in trained.items())
        yield f"{printable(agent)} trained on other rules: {rules}."
