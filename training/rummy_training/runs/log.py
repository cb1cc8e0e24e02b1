"""A run's log.csv and TensorBoard events."""

import csv
import io
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from rummy_env import files

# The present name of each column that `rummy train sb3` once wrote under another.
_OLD_COLUMNS = {
    "steps_per_second": "decisions_per_second",
    "policy_gradient_loss": "policy_loss",
    "clip_fraction": "clipped",
    "margin_greedy": "margin/greedy",
}
_HEADER = re.compile(r'(?:^|([,;\t|])) *"?steps"? *(?:([,;\t|])|$)', re.IGNORECASE | re.MULTILINE)


def read_log(folder: str | os.PathLike[str]) -> list[dict[str, float]]:
    """Return the rows of a run's log.csv, without their empty cells.

    A spreadsheet may have saved it again, with another delimiter or with decimal commas.
    """
    path = files.expand_path(folder) / "log.csv"
    data = path.read_bytes()
    if b"\0" not in data.rstrip(b"\0"):  # a power cut can leave zeros at the end of a file
        data = data.rstrip(b"\0")
    text = files.decode(data, str(path))
    header = _HEADER.search(text)
    if header is None:
        if text.strip():
            raise ValueError(f"{path} has no column called steps")
        return []
    start = text.rfind("\n", 0, header.start()) + 1
    delimiter = header[2] or header[1] or ","
    names, *rows = csv.reader(io.StringIO(text[start:]), delimiter=delimiter, skipinitialspace=True)
    if rows and not text.endswith("\n") and len(rows[-1]) < len(names):
        rows.pop()  # a killed run may have left half a row
    names = [name.strip() if "/" in name else name.strip().lower() for name in names]
    mark = "." if any("." in cell for row in rows for cell in row) else ","

    parsed = []
    for line, row in enumerate(rows, text.count("\n", 0, start) + 2):
        cells = {name: cell for name, cell in zip(names, row, strict=False) if cell.strip()}
        try:
            numbers = {n: float(cell.replace(mark, ".")) for n, cell in cells.items() if n}
            if any(map(str.strip, row[len(names) :])):
                raise ValueError("there are more cells than columns")
            if numbers and not numbers.get("steps", 0.5).is_integer():
                raise ValueError("steps must be a whole number")
        except ValueError as error:
            if row is rows[-1] and not text.endswith("\n"):
                break
            raise ValueError(f"{path}, line {line}: {error}; mend it, or move the file") from None
        if numbers:
            parsed.append(_renamed(numbers))
    return parsed


def _renamed(row: dict[str, float]) -> dict[str, float]:
    """The row, with the values of an older log under their present names as well."""
    ours = {new: row[old] for old, new in _OLD_COLUMNS.items() if old in row}
    if "entropy_loss" in row:
        ours["entropy"] = -row["entropy_loss"]
    if {"margin_greedy_low", "margin_greedy_high"} <= row.keys():
        ours["interval/greedy"] = (row["margin_greedy_high"] - row["margin_greedy_low"]) / 2
    return row | ours


class RunLog:
    """A run's log.csv and TensorBoard events. Rows need not all have the same columns.

    `resume_from` is the step that a resumed run goes on from: later rows are dropped.
    """

    def __init__(self, folder: Path, resume_from: int | None = None) -> None:
        from torch.utils.tensorboard import SummaryWriter

        folder = files.expand_path(folder)
        self._path = folder / "log.csv"
        self._columns: list[str] = []
        self._left: tuple[int, int] | None = None  # the file's stamp, while it has every row
        self._warned = False
        self.rows: list[dict[str, float]] = []
        if resume_from is not None and self._path.exists():
            self.rows = [row for row in read_log(folder) if row["steps"] <= resume_from]
        self._store()
        purge = None if resume_from is None else resume_from + 1
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=purge, flush_secs=10)

    def write(self, steps: int, values: Mapping[str, float]) -> None:
        """Add a row of numbers, taken after `steps` decisions."""
        row = {"steps": steps} | {name: float(value) for name, value in values.items()}
        self.rows.append(row)
        self._store(row)
        for name in values:
            self._board.add_scalar(name, row[name], steps)

    def close(self) -> None:
        self._board.close()
        if self._left is None:
            self._store()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _store(self, row: dict[str, float] | None = None) -> None:
        """Append the row where that is enough, or else write the whole file."""
        left, self._left = self._left, None
        try:
            # This fails at once while Excel holds the file, where replacing it would first wait.
            with self._path.open("a", encoding="utf-8", newline="") as file:
                fits = row and left == self._stamp() and row.keys() <= set(self._columns)
                file.write(self._lines([row] if row and fits else []))
            if not fits:
                self._rewrite()
            self._left = self._stamp()
        except PermissionError:
            if not self._warned:
                warnings.warn(
                    f"{self._path} is read-only or open in another program; "
                    "its rows will be written once it is free",
                    stacklevel=3,
                )
            self._warned = True

    def _stamp(self) -> tuple[int, int]:
        found = self._path.stat()
        return found.st_size, found.st_mtime_ns

    def _rewrite(self) -> None:
        self._columns = list(dict.fromkeys(["steps", *(key for row in self.rows for key in row)]))
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(self._columns)
        text = header.getvalue() + self._lines(self.rows)
        # Excel reads a file as UTF-8 only if it has a byte-order mark.
        files.write_atomic(self._path, text.encode("utf-8" if text.isascii() else "utf-8-sig"))

    def _lines(self, rows: Iterable[Mapping[str, float]]) -> str:
        return "".join(
            ",".join(f"{row[name]:.12g}" if name in row else "" for name in self._columns) + "\n"
            for row in rows
        )
