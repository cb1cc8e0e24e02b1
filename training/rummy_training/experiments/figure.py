"""A comparison's figure: learning curves with their bands, and each seed's final margin."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rummy_training.experiments.findings import Findings
from rummy_training.reports.wording import printable

# Names are not formulas, and journals refuse Type 3 fonts.
_STYLE: Any = {"text.parse_math": False, "pdf.fonttype": 42, "font.size": 9}
_DASHES = ("-", "--", "-.", ":")  # for print without colour


def pictures(draw: Callable[[], Figure]) -> dict[str, bytes]:
    """A figure, drawn in the papers' style, as "pdf" and "png"."""
    with rc_context(_STYLE):
        figure, found = draw(), {}
        for kind, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
            picture = io.BytesIO()
            figure.savefig(picture, format=kind, dpi=200, metadata=metadata)
            found[kind] = picture.getvalue()
    return found


def curve_opponent(comparison: Findings) -> str | None:
    """The baseline that the most methods have logged; of those, the comparison's own opponent."""
    logged = [curve.opponent for method in comparison.methods for curve in method.curves]
    return max(logged, key=lambda n: (logged.count(n), n == comparison.opponent), default=None)


def comparison_figure(comparison: Findings) -> Figure:
    opponent = curve_opponent(comparison)
    figure = Figure(figsize=(4 if opponent is None else 8, 2.8), layout="constrained")
    if opponent is None:
        final = figure.subplots()
    else:
        by_steps, by_time, final = figure.subplots(1, 3, width_ratios=(3, 3, 2))
        by_time.sharey(by_steps)
        _draw_curves(by_steps, comparison, opponent, "steps")
        _draw_curves(by_time, comparison, opponent, "seconds")
        _zoom_on_training(by_steps, comparison, opponent)
        by_steps.set(xlabel="Training steps", ylabel=f"Points a game against {_short(opponent)}")
        by_steps.xaxis.set_major_formatter(EngFormatter(sep=""))
        by_time.set(xlabel="Seconds of training")
        by_time.tick_params(labelleft=False)
    marks = _draw_margins(final, comparison)
    _add_legend(figure, marks, [method.name for method in comparison.methods])
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    return figure


def _add_legend(figure: Figure, marks: list[Any], names: list[str]) -> None:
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


def _draw_curves(axes: Axes, comparison: Findings, opponent: str, along: str) -> None:
    for place, method in enumerate(comparison.methods):
        for curve in method.curves:
            if curve.opponent == opponent:
                x, colour = getattr(curve, along), f"C{place}"
                marker = "o" if len(x) == 1 else ""
                dashes = _DASHES[place % len(_DASHES)]
                axes.plot(x, curve.margin, linestyle=dashes, marker=marker, color=colour)
                if curve.low is not None and curve.high is not None:
                    axes.fill_between(x, curve.low, curve.high, color=colour, alpha=0.2, lw=0)
    axes.set_xlim(left=0)
    axes.locator_params(axis="x", nbins=5)


def _zoom_on_training(axes: Axes, comparison: Findings, opponent: str) -> None:
    """An untrained network can be so far behind that it would flatten the rest of the curves."""
    trained = [
        value
        for method in comparison.methods
        for curve in method.curves
        if curve.opponent == opponent
        for edge in (curve.low or curve.margin, curve.high or curve.margin)
        for steps, value in zip(curve.steps, edge, strict=True)
        if steps
    ]
    if trained and (spread := max(trained) - min(trained)):
        bottom, top = axes.get_ylim()
        if bottom < min(trained) - spread:
            axes.set_ylim(min(trained) - spread / 2, min(top, max(trained) + spread / 10))


def _draw_margins(axes: Axes, comparison: Findings) -> list[Any]:
    marks = []
    for place, method in enumerate(comparison.methods):
        colour, margins = f"C{place}", [run.margin for run in method.runs]
        axes.scatter(np.full(len(margins), place - 0.15), margins, s=12, color=colour, alpha=0.5)
        axes.vlines(place + 0.1, *method.margin_ci, color=colour)
        dashes = _DASHES[place % len(_DASHES)]
        marks += axes.plot(place + 0.1, method.margin, marker="D", ls=dashes, ms=5, color=colour)
    axes.set(
        xlim=(-0.6, len(marks) - 0.4),
        xticks=[],
        xlabel="On fresh deals",
        ylabel=f"Points a game against {_short(comparison.opponent)}",
    )
    return marks


def _short(name: str) -> str:
    return printable(name if len(name) <= 32 else f"...{name[-29:]}")
