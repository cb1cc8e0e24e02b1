"""A benchmark run's speeds as one picture."""

from __future__ import annotations

from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rummy_training.bench.cases import SECTIONS
from rummy_training.bench.report import figure
from rummy_training.bench.suite import Results
from rummy_training.bench.timing import Measurement

_OURS, _PEER, _LIMIT = "#1f6f8b", "#d08a2c", "#b5b5b5"


def as_png(results: Results) -> bytes | None:
    """Bars of the medians with their ranges; None if the run timed no speed."""
    found = dict(results.sections())
    ways = sorted(found.get("ways", []) + found.get("peers", []), key=lambda m: -m.median)
    small = [name for name in ("sizes", "threads", "players", "presets") if name in found]
    if not ways and not small:
        return None
    rows: list[Any] = [["ways", "ways"]] * bool(ways) + [
        (small[k:] * 2)[:2] for k in range(0, len(small), 2)
    ]
    heights = [1 + 0.25 * len(ways)] * bool(ways) + [2.0] * (len(rows) - bool(ways))
    picture = Figure(figsize=(13, sum(heights) + 0.3), layout="constrained")
    axes = picture.subplot_mosaic(rows, height_ratios=heights)
    if ways:
        _bars(axes["ways"], ways, "Speed a second on one core (peers in orange play other games)")
        axes["ways"].set_xscale("log")
        axes["ways"].set_xlim(ways[-1].median / 3, ways[0].median * 6)
    for name in small:
        _bars(axes[name], found[name], SECTIONS[name].heading)
        axes[name].margins(x=0.3)
    for panel in axes.values():
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    picture.supxlabel(f"Medians and ranges, on {results.machine['processor']}", size=9)
    out = BytesIO()
    picture.savefig(out, format="png", dpi=110)
    return out.getvalue()


def _bars(panel: Axes, rows: list[Measurement], title: str) -> None:
    peers = SECTIONS["peers"].keys
    bars = panel.barh(
        [m.label for m in rows],
        [m.median for m in rows],
        xerr=[[m.median - min(m.samples) for m in rows], [max(m.samples) - m.median for m in rows]],
        color=[_LIMIT if m.key == "zeros" else _PEER if m.key in peers else _OURS for m in rows],
        error_kw={"linewidth": 0.8},
    )
    panel.bar_label(bars, [figure(m.median) for m in rows], padding=4, size=8)
    panel.invert_yaxis()
    panel.set_title(title, loc="left", size=10, weight="bold")
    panel.tick_params(labelsize=9)
    panel.spines[["top", "right"]].set_visible(False)
