"""A run's log.csv and TensorBoard events."""

import csv
import io
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from rummy_env._support import files
from rummy_training.runs.log_table import Notes, read_rows_and_notes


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
        self._notes: Notes = {}  # a user's own cells, which go back into the file
        self.rows: list[dict[str, float]] = []
        if resume_from is not None and self._path.exists():
            rows, self._notes = read_rows_and_notes(self._path)
            self.rows = [row for row in rows if row["steps"] <= resume_from]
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
        """Finish writing the log."""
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
        self._columns += dict.fromkeys(
            key for notes in self._notes.values() for key in notes if key not in self._columns
        )
        text = _csv([self._columns]) + self._lines(self.rows)
        # Excel reads a file as UTF-8 only if it has a byte-order mark.
        files.write_atomic(self._path, text.encode("utf-8" if text.isascii() else "utf-8-sig"))

    def _lines(self, rows: Iterable[Mapping[str, float]]) -> str:
        def cell(row: Mapping[str, float], name: str) -> str:
            note = self._notes.get(row["steps"], {}).get(name, "")
            return f"{row[name]:.12g}" if name in row else note

        return _csv([cell(row, name) for name in self._columns] for row in rows)


def _csv(rows: Iterable[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
