"""A tournament as one HTML page that needs no other file."""

from __future__ import annotations

import base64
import io
from typing import Any

import jinja2

from rummy_training.reports import wording
from rummy_training.reports.standings import Rating, Standings

_PACKAGE = "rummy_training.reports"


def render_page(package: str, template: str, **values: Any) -> str:
    """Fill in a template of `package`, which may extend page.html. Users' text is escaped."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(each, "") for each in (package, _PACKAGE)])
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = wording.printable
    return environment.get_template(template).render(wording=wording, **values)


def tournament_page(tournament: Standings) -> str:
    ratings = tournament.ratings
    lowest = min(each.rating_ci[0] for each in ratings)
    width = max(each.rating_ci[1] for each in ratings) - lowest or 1
    return render_page(
        _PACKAGE,
        "tournament.html",
        tournament=tournament,
        pairings={(each.agent, each.opponent): each for each in tournament.pairings},
        along=lambda rating: round(100 * (rating - lowest) / width, 2),
        chart=_training_chart(ratings),
        notes=list(tournament.notes()),
    )


def _training_chart(ratings: tuple[Rating, ...]) -> str | None:
    """Each run's rating against its training steps, as an SVG in base64; None without runs."""
    runs = sorted({each.run for each in ratings if each.run is not None})
    if not runs:
        return None
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    # Names are not formulas, the browser draws their letters, and a rerun gives the same bytes.
    with rc_context({"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "rummy"}):
        figure = Figure(figsize=(8, 4.2), layout="constrained")
        axes = figure.subplots()
        lines, labels = [], []
        for run in runs:
            points = [
                (each.steps, each.rating, *each.rating_ci) for each in ratings if each.run == run
            ]
            steps, values, low, high = zip(*sorted(points), strict=True)
            lines += axes.plot(steps, values, marker="o", markersize=4)
            axes.fill_between(steps, low, high, alpha=0.2, color=lines[-1].get_color(), linewidth=0)
            labels.append(run)
        for each in ratings:
            if each.run is None:
                lines.append(axes.axhline(each.rating, linestyle="--", color=f"C{len(lines)}"))
                labels.append(each.agent)
        labels = [label if len(label) <= 32 else f"...{label[-29:]}" for label in labels]
        figure.legend(
            lines, map(wording.printable, labels), loc="outside right upper", frameon=False
        )
        axes.set(xlabel="Training steps", ylabel="Elo")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", bbox_inches="tight", metadata={"Date": None})
    return base64.b64encode(picture.getvalue()).decode()
