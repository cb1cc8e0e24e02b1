"""Evaluations and tournaments as tables in the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rummy_training.reports.wording import (
    ELO,
    PERCENT,
    POINTS,
    label,
    printable,
    rules_in_brief,
    span,
    versions_in_brief,
)

if TYPE_CHECKING:
    from rummy_training.arena.evaluation import Difference, Evaluation, Result
    from rummy_training.arena.round_robin import Tournament

_STRENGTH = ("Against", "Deals", "Margin", "95% interval", "Wins", "95% interval")
_STYLE = ("Against", "Goes out", "Takes pile", "Depth", "Melded", "Caught", "Turn cap")


def print_evaluation(evaluation: Evaluation) -> None:
    console = _console()
    for results in filter(None, (evaluation.results, evaluation.compared)):
        agent = results[0].agent
        _table(console, f"{agent}: points a game", _STRENGTH, map(_strength, results))
        _table(console, f"{agent}: play in a round", _STYLE, map(_style, results))
        for result in results:
            if result.forfeits or result.opponent_forfeits:
                _line(
                    console,
                    f"Of {result.games:,} games, {agent} forfeited {result.forfeits:,} "
                    f"and {result.opponent} {result.opponent_forfeits:,}.",
                )
    if evaluation.differences:
        title = f"{evaluation.agent} minus {evaluation.differences[0].other}, on the same deals"
        rows = (_strength(each, "+.1%") for each in evaluation.differences)
        _table(console, title, _STRENGTH, rows)
    _line(console, f"{rules_in_brief(evaluation.rules)}; seed {evaluation.seed}")
    _line(console, "; ".join(map(_named, evaluation.agent_versions.items())))
    _line(console, versions_in_brief(evaluation.versions))


def print_tournament(tournament: Tournament) -> None:
    console = _console()
    ratings = tournament.ratings
    names = {each.agent: label(each) for each in ratings}
    rows = [(label(each), f"{each.rating:{ELO}}", span(each.rating_ci, ELO)) for each in ratings]
    _table(console, "Ratings", ("Agent", "Elo", "95% interval"), rows)

    place = {each.agent: number for number, each in enumerate(ratings)}
    pairings = sorted(
        (each for each in tournament.pairings if place[each.agent] < place[each.opponent]),
        key=lambda each: (place[each.agent], place[each.opponent]),
    )
    # A large field has too many pairings to read here; the report has them all.
    is_small = len(ratings) <= 6
    shown = [each for each in pairings if is_small or place[each.opponent] == place[each.agent] + 1]
    _table(
        console,
        "Head to head" if is_small else "Each against the next",
        ("Pairing", "Margin", "95% interval", "Ahead", "95% interval"),
        (
            (
                f"{names[each.agent]} v {names[each.opponent]}",
                f"{each.margin:{POINTS}}",
                span(each.margin_ci, POINTS),
                f"{each.ahead:{PERCENT}}",
                span(each.ahead_ci, PERCENT),
            )
            for each in shown
        ),
    )
    for each in tournament.pairings:
        if each.forfeits:
            games = f"{each.forfeits:,} of {each.games:,} games"
            _line(console, f"{each.agent} forfeited {games} against {each.opponent}.")
    brief = rules_in_brief(tournament.rules)
    _line(console, f"{brief}; {tournament.deals:,} deals; seed {tournament.seed}")
    _line(console, "; ".join(_named((label(each), each.version)) for each in ratings))
    _line(console, versions_in_brief(tournament.versions))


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


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def _safe(console: Console, text: str) -> str:
    return printable(text).encode(console.encoding, "backslashreplace").decode(console.encoding)


def _line(console: Console, text: str, style: str = "") -> None:
    console.print(Text(_safe(console, text), style), soft_wrap=True)


def _table(
    console: Console, title: str, heads: Sequence[str], rows: Iterable[Sequence[str]]
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(heads[0], overflow="fold")
    for head in heads[1:]:
        table.add_column(head, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(_safe(console, cell)) for cell in row))
    _line(console, title, "bold")
    console.print(table)
    console.print()
