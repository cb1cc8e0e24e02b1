"""A report's folder, in which no result replaces a different one, and CSV for spreadsheets."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from rummy_env._support.files import write_atomic
from rummy_training.outputs import claim
from rummy_training.terminal import printable

PAGE_FILES = "figure.pdf", "figure.png", "index.html"
_EXCEL_DIGITS = 15


@contextmanager
def claim_report(folder: str | os.PathLike[str], names: Sequence[str]) -> Iterator[Path]:
    """Hold a folder that has none of these files, or else an earlier report: the first of them."""
    with claim(folder, folder=True) as path, ExitStack() as held:
        for file in (path / name for name in names if (path / name).exists()):
            if not (path / names[0]).exists():
                raise FileExistsError(f"{file} is not part of a report; name a new folder")
        for name in names:  # so that none is also the file of --resume
            held.enter_context(claim(path / name))
        yield path


def save_report(folder: Path, contents: dict[str, bytes], keep_earlier: bool = True) -> None:
    """The first file holds the results. A report with others first moves into `earlier-N`."""
    first, results = next(iter(contents.items()))
    if keep_earlier and (folder / first).exists() and (folder / first).read_bytes() != results:
        aside = next(path for k in count(1) if not (path := folder / f"earlier-{k}").exists())
        aside.mkdir()
        for name in reversed([*contents, *PAGE_FILES]):
            if (folder / name).exists():
                (folder / name).rename(aside / name)
    for name, content in contents.items():
        write_atomic(folder / name, content)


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
