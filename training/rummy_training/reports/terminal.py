"""Evaluations and tournaments as tables in the terminal."""

from __future__ import annotations

from collections.abc import Sequence

from rummy_training.reports.results import Difference, Evaluation, Result
from rummy_training.reports.standings import Pairing, Standings
from rummy_training.reports.tables import print_line, print_table
from rummy_training.reports.wording import (
    ELO,
    PERCENT,
    POINTS,
    rules_in_brief,
    span,
    versions_in_brief,
)

_STRENGTH = ("Against", "Deals", "Margin", "95% interval", "Wins", "95% interval")
_STYLE = ("Against", "Goes out", "Takes pile", "Depth", "Melded", "Caught", "Turn cap")


def print_evaluation(evaluation: Evaluation) -> None:
    adjusted = ", from priced moves" * evaluation.price_moves
    adjusted += ", adjusted for luck" * evaluation.adjust_luck
    for results in filter(None, (evaluation.results, evaluation.compared)):
        agent = results[0].agent
        print_table(f"{agent}: points a game{adjusted}", _STRENGTH, map(_strength, results))
        if adjusted:
            _print_raw("Against", [(each.opponent, each) for each in results])
        print_table(f"{agent}: play in a round", _STYLE, map(_style, results))
    if evaluation.differences:
        title = f"{evaluation.agent} minus {evaluation.differences[0].other}, on the same deals"
        rows = (_strength(each, "+.1%") for each in evaluation.differences)
        print_table(title + adjusted, _STRENGTH, rows)
        if adjusted:
            _print_raw("Against", [(each.opponent, each) for each in evaluation.differences])
    for note in evaluation.notes():
        print_line(note)
    print_line(f"{rules_in_brief(evaluation.rules)}; seed {evaluation.seed}")
    print_line("; ".join(map(_named, evaluation.agent_versions.items())))
    print_line(versions_in_brief(evaluation.versions))


def print_tournament(tournament: Standings) -> None:
    ratings = tournament.ratings
    names = {each.agent: each.label for each in ratings}
    rows = [(each.label, f"{each.rating:{ELO}}", span(each.rating_ci, ELO)) for each in ratings]
    print_table("Ratings", ("Agent", "Elo", "95% interval"), rows)

    place = {each.agent: number for number, each in enumerate(ratings)}
    pairings = sorted(
        (each for each in tournament.pairings if place[each.agent] < place[each.opponent]),
        key=lambda each: (place[each.agent], place[each.opponent]),
    )
    # A large field has too many pairings to read here; the report has them all.
    is_small = len(ratings) <= 6
    shown = [each for each in pairings if is_small or place[each.opponent] == place[each.agent] + 1]

    def versus(pairing: Pairing) -> str:
        return f"{names[pairing.agent]} v {names[pairing.opponent]}"

    title = "Head to head" if is_small else "Each against the next"
    print_table(
        title + ", margins adjusted for luck" * tournament.adjust_luck,
        ("Pairing", "Margin", "95% interval", "Ahead", "95% interval"),
        (
            (
                versus(each),
                f"{each.margin:{POINTS}}",
                span(each.margin_ci, POINTS),
                f"{each.ahead:{PERCENT}}",
                span(each.ahead_ci, PERCENT),
            )
            for each in shown
        ),
    )
    if tournament.adjust_luck:
        _print_raw("Pairing", [(versus(each), each) for each in shown])
    for note in tournament.notes():
        print_line(note)
    brief = rules_in_brief(tournament.rules) + "; mixed tables" * tournament.mixed
    print_line(f"{brief}; {tournament.deals:,} deals; seed {tournament.seed}")
    print_line("; ".join(_named((each.label, each.version)) for each in ratings))
    print_line(versions_in_brief(tournament.versions))


def _print_raw(head: str, results: Sequence[tuple[str, Result | Difference | Pairing]]) -> None:
    rows = [
        (name, f"{each.raw_margin:{POINTS}}", span(each.raw_margin_ci, POINTS))
        for name, each in results
    ]
    print_table("The same, with the luck left in", (head, "Raw margin", "95% interval"), rows)


def _named(agent: tuple[str, str]) -> str:
    name, version = agent
    return version if version.startswith(name) else f"{name} ({version})"


def _strength(result: Result | Difference, percent: str = PERCENT) -> tuple[str, ...]:
    return (
        result.opponent,
        f"{result.deals:,}",
        f"{result.margin:{POINTS}}",
        span(result.margin_ci, POINTS),
        f"{result.win_rate:{percent}}",
        span(result.win_rate_ci, percent),
    )


def _style(result: Result) -> tuple[str, ...]:
    style = result.style
    figures = [
        (style.goes_out, PERCENT),
        (style.pickup_rate, PERCENT),
        (style.pickup_depth, ".1f"),
        (style.melded, ".1f"),
        (style.caught, ".1f"),
        (style.turn_cap, PERCENT),
    ]
    return result.opponent, *("-" if value is None else f"{value:{how}}" for value, how in figures)
