"""A report: tables, sentences and a figure, for the terminal or for one page that needs no file."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rummy_training.measure.report.figures import pictures
from rummy_training.terminal import print_line, print_table, printable


class Grid(NamedTuple):
    """A table of text, with a name first in each row. A matrix has `shades`, from -1 to 1."""

    title: str
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    shades: Sequence[Sequence[float]] = ()


@dataclass(frozen=True)
class Report:
    """The terminal shows the first three parts, and a page shows them all.

    Attributes:
        to_repeat: The settings and versions, in brief.
        figure: Draws on an empty Matplotlib figure.
        data: The text of each file that goes with the page. The first holds the results.
    """

    grids: Sequence[Grid]
    sentences: Sequence[str]
    to_repeat: Sequence[str] = ()
    title: str = ""
    introduction: str = ""
    figure: Callable[[Any], Any] | None = None
    caption: str = ""
    details: Sequence[Grid] = ()
    data: dict[str, str] = field(default_factory=dict)

    def show(self) -> None:
        for grid in self.grids:
            print_table(grid.title, grid.heads, grid.rows)
        for line in (*self.sentences, *self.to_repeat):
            print_line(line)

    def files(self) -> dict[str, bytes]:
        """The data, any figure as PDF and PNG, and the page, in which users' text is escaped."""
        import jinja2

        files, picture = {name: text.encode() for name, text in self.data.items()}, ""
        if self.figure is not None:
            drawn = pictures(self.figure)
            files |= {"figure.pdf": drawn["pdf"], "figure.png": drawn["png"]}
            picture = base64.b64encode(drawn["svg"]).decode()
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(str(__package__), ""),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        templates.filters["printable"] = printable
        page = templates.get_template("page.html").render(vars(self), picture=picture)
        return files | {"index.html": page.encode()}
