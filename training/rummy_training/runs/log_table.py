"""Reading a run's log.csv, also after a spreadsheet has sorted it, added to it and saved it."""

import csv
import io
import os
import re
from pathlib import Path

from rummy_env._support import files

Notes = dict[float, dict[str, str]]

# The present name of each column that `rummy train sb3` once wrote under another.
_OLD_COLUMNS = {
    "steps_per_second": "decisions_per_second",
    "policy_gradient_loss": "policy_loss",
    "clip_fraction": "clipped",
    "margin_greedy": "margin/greedy",
}
_HEADER = re.compile(r'(?:^|([,;\t|])) *"?steps"? *(?:([,;\t|])|$)', re.IGNORECASE | re.MULTILINE)


def read_log(folder: str | os.PathLike[str]) -> list[dict[str, float]]:
    """Return the rows of a run's log.csv in order of steps, without empty cells and notes.

    A spreadsheet may have saved it again, with another delimiter or with decimal commas.
    """
    return read_rows_and_notes(files.expand_path(folder) / "log.csv")[0]


def read_rows_and_notes(path: Path) -> tuple[list[dict[str, float]], Notes]:
    """The rows, and by their steps the cells of any columns of text that a user has added."""
    names, rows, is_torn = _table(path)
    columns = {name: [row[k] for row in rows.values() if row[k:]] for k, name in enumerate(names)}
    noted = {name for name, cells in columns.items() if name and _is_notes(name, cells)}
    figures = [cell for name in columns.keys() - noted - {""} for cell in columns[name]]
    mark = "." if any("." in cell for cell in figures) else ","

    parsed: list[dict[str, float]] = []
    notes: Notes = {}
    for line, row in rows.items():
        cells = {n: cell for n, cell in zip(names, row, strict=False) if n and cell.strip()}
        try:
            numbers = {n: float(c.replace(mark, ".")) for n, c in cells.items() if n not in noted}
            if any(map(str.strip, row[len(names) :])):
                raise ValueError("there are more cells than columns")
            if numbers and not numbers.get("steps", 0.5).is_integer():
                raise ValueError("steps must be a whole number")
        except ValueError as error:
            if is_torn and line == max(rows):
                break
            raise ValueError(f"{path}, line {line}: {error}; mend it, or move the file") from None
        if numbers:
            parsed.append(_renamed(numbers))
            notes.setdefault(numbers["steps"], {}).update(
                {n: cells[n] for n in cells if n in noted}
            )
    return sorted(parsed, key=lambda row: row["steps"]), notes


def _table(path: Path) -> tuple[list[str], dict[int, list[str]], bool]:
    """The columns' names, the cells by their line, and whether the last line may be torn."""
    data = path.read_bytes()
    if b"\0" not in data.rstrip(b"\0"):  # a power cut can leave zeros at the end of a file
        data = data.rstrip(b"\0")
    text = files.decode(data, str(path))
    header = _HEADER.search(text)
    if header is None:
        if text.strip():
            raise ValueError(f"{path} has no column called steps")
        return [], {}, False
    start = text.count("\n", 0, header.end()) + 1
    delimiter = header[2] or header[1] or ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = {reader.line_num: row for row in reader}  # noqa: B035
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}") from None
    names = list(map(_column_name, rows.pop(start, [])))
    if "steps" not in names:
        raise ValueError(f"{path} has no column called steps")
    is_torn = not text.endswith("\n") and max(rows, default=0) > start
    if is_torn and len(rows[max(rows)]) < len(names):
        del rows[max(rows)]  # a killed run may have left half a row
        is_torn = False
    # Above the header there may be a title, or rows if it was sorted along with them.
    steps = names.index("steps")
    kept = {n: row for n, row in rows.items() if n > start or _is_number("".join(row[steps:][:1]))}
    return names, kept, is_torn


def _column_name(cell: str) -> str:
    """After a slash comes a baseline's name, whose capitals are its own unless all were changed."""
    name = cell.strip()
    figure, slash, _ = name.partition("/")
    return name if slash and figure.islower() else name.lower()


def _is_notes(name: str, cells: list[str]) -> bool:
    """Stray text in a column of figures is damage instead."""
    filled = [cell for cell in cells if cell.strip()]
    is_needed = name in ("steps", "seconds") or name.startswith(("margin/", "interval/"))
    return not is_needed and 2 * sum(map(_is_number, filled)) <= len(filled)


def _is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True


def _renamed(row: dict[str, float]) -> dict[str, float]:
    """The row, with the values of an older log under their present names as well."""
    ours = {new: row[old] for old, new in _OLD_COLUMNS.items() if old in row}
    if "entropy_loss" in row:
        ours["entropy"] = -row["entropy_loss"]
    if {"margin_greedy_low", "margin_greedy_high"} <= row.keys():
        ours["interval/greedy"] = (row["margin_greedy_high"] - row["margin_greedy_low"]) / 2
    return row | ours
