"""The reports' figures. Matplotlib is slow to import, so that waits until one is drawn."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rummy_training.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # names are not formulas
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.fonttype": "none",  # the browser draws the letters, in any script
    "svg.hashsalt": "rummy",  # a rerun gives the same bytes
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "png": {}, "svg": {"Date": None}}
_DASHES = ("-", "--", "-.", ":")  # for print without colour


def pictures(draw: Callable[[Figure], Figure]) -> dict[str, bytes]:
    """A figure, drawn in the papers' style, as "pdf", "png" and "svg"."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        figure = draw(Figure(layout="constrained"))
        found = {kind: io.BytesIO() for kind in _UNDATED}
        for kind, picture in found.items():
            figure.savefig(picture, format=kind, dpi=200, metadata=_UNDATED[kind])
    return {kind: picture.getvalue() for kind, picture in found.items()}


def methods_figure(
    methods: Sequence[Any], opponent: str, baseline: str | None, figure: Figure
) -> Figure:
    """Learning curves against a baseline, with their bands, and each seed's final margin."""
    figure.set_size_inches(4 if baseline is None else 8, 2.8)
    if baseline is None:
        final = figure.subplots()
    else:
        by_steps, by_time, final = figure.subplots(1, 3, width_ratios=(3, 3, 2))
        by_time.sharey(by_steps)
        curves = {k: c for k, m in enumerate(methods) for c in m.curves if c.opponent == baseline}
        for place, curve in curves.items():
            for axes, x in ((by_steps, curve.steps), (by_time, curve.seconds)):
                _line(axes, place, x, curve.margin, curve.low, curve.high)
        _zoom_on_training(by_steps, list(curves.values()))
        _label_steps(by_steps, f"Points a game against {_short(baseline)}")
        by_time.set(xlabel="Seconds of training", xlim=(0, None))
        by_time.tick_params(labelleft=False)
    marks = []
    for place, method in enumerate(methods):
        style, margins = _style(place), [run.margin for run in method.runs]
        final.scatter([place - 0.15] * len(margins), margins, s=12, c=style["color"], alpha=0.5)
        final.vlines(place + 0.1, *method.margin_ci, color=style["color"])
        marks += final.plot(place + 0.1, method.margin, marker="D", ms=5, **style)
    final.set(xlim=(-0.6, len(marks) - 0.4), xticks=[], xlabel="On fresh deals")
    final.set_ylabel(f"Points a game against {_short(opponent)}")
    return _with_legend(figure, marks, [method.name for method in methods])


def ratings_figure(ratings: Sequence[Any], figure: Figure) -> Figure:
    """Each run's rating against its training steps, and a level line for each other agent."""
    figure.set_size_inches(7, 3.6)
    axes = figure.subplots()
    marks: dict[str, Any] = {}
    for run in sorted({each.run for each in ratings} - {None}):
        points = sorted((r.steps, r.rating, *r.rating_ci) for r in ratings if r.run == run)
        marks[run] = _line(axes, len(marks), *zip(*points, strict=True))
    for each in ratings:
        if each.run is None:
            marks[each.agent] = axes.axhline(each.rating, linestyle="--", color=f"C{len(marks)}")
    _label_steps(axes, "Elo")
    return _with_legend(figure, list(marks.values()), list(marks))


def cards_figure(
    panels: dict[str, list[tuple[str, Any]]], marked: Sequence[str], figure: Figure
) -> Figure:
    """For each title, its labelled cards' score, worst result and result against the champion.

    Cards of series also get their margins by round.
    """
    series = [(name, card) for own in panels.values() for name, card in own if card.by_round]
    labels = [[textwrap.fill(printable(name), 24) for name, _ in own] for own in panels.values()]
    heights = [0.7 + sum(0.26 + 0.16 * label.count("\n") for label in own) for own in labels]
    heights += [3.0] * bool(series)
    figure.set_size_inches(5.5, sum(heights))
    grid = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    if series:
        _draw_rounds(grid[-1], series)
    for axes, names, (title, own) in zip(grid, labels, panels.items(), strict=False):
        places, cards = range(len(own)), [card for _, card in own]
        axes.hlines(places, *zip(*(card.score_ci for card in cards), strict=True), color="C0")
        marks = [
            axes.plot([getattr(card, name) for card in cards], places, mark, ms=4)[0]
            for name, mark in (("score", "C0D"), ("worst", "C1<"), ("champion", "C2x"))
        ]
        axes.set_yticks(places, names)
        axes.set(ylim=(len(own) - 0.5, -0.5), xlabel=textwrap.fill(title, 50))
    return _with_legend(figure, marks, marked)


def _draw_rounds(axes: Axes, series: list[tuple[str, Any]]) -> None:
    rounds = range(1, len(series[0][1].by_round) + 1)
    lines = [
        _line(axes, place, rounds, card.by_round, *zip(*card.by_round_ci, strict=True))
        for place, (_, card) in enumerate(series)
    ]
    axes.set(xlabel="Round of the series", ylabel="Points", xticks=rounds)
    # The bands of a card with few deals would flatten every curve.
    means, (bottom, top) = np.array([card.by_round for _, card in series]), axes.get_ylim()
    axes.set_ylim(max(bottom, means.min() - 10), min(top, means.max() + 10))
    axes.legend(
        lines,
        [_short(name) for name, _ in series],
        fontsize=7,
        frameon=False,
        bbox_to_anchor=(0.5, -0.2),
        loc="upper center",
        ncols=2,
    )


def _style(place: int) -> dict[str, Any]:
    return {"color": f"C{place}", "linestyle": _DASHES[place % len(_DASHES)]}


def _line(axes: Axes, place: int, x: Any, y: Any, low: Any, high: Any) -> Any:
    if low is not None:
        axes.fill_between(x, low, high, color=f"C{place}", alpha=0.2, lw=0)
    axes.locator_params(axis="x", nbins=5)
    return axes.plot(x, y, marker="o" if len(x) == 1 else "", **_style(place))[0]


def _label_steps(axes: Axes, ylabel: str) -> None:
    from matplotlib.ticker import EngFormatter

    axes.set(xlabel="Training steps", ylabel=ylabel, xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _zoom_on_training(axes: Axes, curves: Sequence[Any]) -> None:
    """An untrained network can be so far behind that it would flatten the rest of the curves."""
    edges = [np.compress(c.steps, [c.low or c.margin, c.high or c.margin], axis=1) for c in curves]
    trained, (bottom, top) = np.concatenate(edges, axis=None), axes.get_ylim()
    if trained.size and (spread := np.ptp(trained)) and bottom < trained.min() - spread:
        axes.set_ylim(trained.min() - spread / 2, min(top, trained.max() + spread / 10))


def _with_legend(figure: Figure, marks: list[Any], names: Sequence[str]) -> Figure:
    """Whole names, in as many columns as fit. The figure grows by the room that they take."""
    labels = [textwrap.fill(printable(name), 40) for name in names]
    for columns in (3, 2, 1):
        legend = figure.legend(
            marks, labels, loc="outside upper center", ncols=columns, frameon=False
        )
        width, height = (dots / figure.dpi + 0.2 for dots in legend.get_window_extent().size)
        if width <= figure.get_figwidth() or columns == 1:
            break
        legend.remove()
    figure.set_size_inches(max(width, figure.get_figwidth()), figure.get_figheight() + height)
    return figure


def _short(name: str) -> str:
    return printable(name if len(name) <= 32 else f"...{name[-29:]}")
