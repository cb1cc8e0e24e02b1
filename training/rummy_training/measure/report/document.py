"""A report: tables, sentences and a figure, for the terminal or for a folder with a page.

In such a folder no result replaces a different one.
"""

import base64
import csv
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from rummy_env._support.files import write_atomic
from rummy_training.measure.report.figures import pictures
from rummy_training.outputs import claim
from rummy_training.terminal import print_line, print_table, printable

_PAGE_FILES = "figure.pdf", "figure.png", "index.html"
_EXCEL_DIGITS = 15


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

    def write(self, folder: str | os.PathLike[str]) -> None:
        with claim_report(folder, list(self.data)) as path:
            self.save(path)

    def save(self, folder: Path, keep_earlier: bool = True) -> None:
        """Write into a claimed folder. A report with other results first moves into `earlier-N`."""
        contents, first = self._files(), folder / next(iter(self.data))
        if keep_earlier and first.exists() and first.read_bytes() != contents[first.name]:
            aside = next(path for k in count(1) if not (path := folder / f"earlier-{k}").exists())
            aside.mkdir()
            for name in reversed([*self.data, *_PAGE_FILES]):
                if (folder / name).exists():
                    (folder / name).rename(aside / name)
        for name, content in contents.items():
            write_atomic(folder / name, content)

    def _files(self) -> dict[str, bytes]:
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


@contextmanager
def claim_report(folder: str | os.PathLike[str], data: Sequence[str]) -> Iterator[Path]:
    """Hold a folder for a page and these files. If it has any of them, it must have the first."""
    with claim(folder, folder=True) as path, ExitStack() as held:
        for file in (path / name for name in (*data, *_PAGE_FILES)):
            if file.exists() and not (path / data[0]).exists():
                raise FileExistsError(f"{file} belongs to no {data[0]}; name a new folder")
            held.enter_context(claim(file))  # so that it is not also the file of --resume
        yield path


def csv_text(rows: Sequence[dict[str, Any]]) -> str:
    """Rows as a spreadsheet should read them. A key that ends in `_ci` gives two columns."""
    flat = [dict(_cells(row)) for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(flat[0]))
    writer.writeheader()
    writer.writerows(flat)
    # Without the mark, Excel reads UTF-8 in the local code page.
    return "\ufeff" * (not text.getvalue().isascii()) + text.getvalue()


def _cells(row: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    for key, value in row.items():
        if key.endswith("_ci"):
            yield key.replace("_ci", "_low"), value[0]
            yield key.replace("_ci", "_high"), value[1]
        elif isinstance(value, str):
            # A spreadsheet runs a cell that starts like a formula.
            text = printable(value)
            yield key, f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
        elif isinstance(value, int) and abs(value) >= 10**_EXCEL_DIGITS:
            yield key, f"'{value}"
        else:
            yield key, value
