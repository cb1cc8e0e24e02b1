"""The picture of a run's learning curve."""

import io
from pathlib import Path

import numpy as np

from rummy_env._support import files


def draw_curve(rows: list[dict[str, float]], path: Path) -> None:
    """Plot the margin against each baseline over time, with its 95% interval."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), dpi=120, layout="constrained")
    axes = figure.subplots()
    for column in dict.fromkeys(key for row in rows for key in row if key.startswith("margin/")):
        name = column.removeprefix("margin/")
        points = [
            (row.get("seconds", np.nan) / 60, row[column], row.get(f"interval/{name}", np.nan))
            for row in rows
            if column in row
        ]
        minutes, margins, intervals = np.array(points).T
        axes.plot(minutes, margins, marker="o", markersize=3, label=f"against {name}")
        axes.fill_between(minutes, margins - intervals, margins + intervals, alpha=0.15)
    if axes.lines:
        for text in axes.legend(frameon=False).get_texts():
            text.set_parse_math(False)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="Minutes of training", ylabel="Margin, points a game")
    axes.set_xlim(left=0)
    axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    files.write_atomic(path, picture.getvalue())
