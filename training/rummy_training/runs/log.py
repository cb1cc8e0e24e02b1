"""Writing a run's log.csv, its TensorBoard events and its learning curve."""

import csv
import io
import shutil
import time
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from rummy_env._support import files
from rummy_training.run_files import read_log


class RunLog:
    """Rows of numbers, which need not all have the same columns.

    `resume_from` is the step that a resumed run goes on from: later rows are dropped.
    """

    def __init__(self, folder: Path, resume_from: int = 0) -> None:
        self._path = folder / "log.csv"
        self.rows: list[dict[str, float]] = []
        if self._path.exists():
            self.rows = [row for row in read_log(folder) if row["steps"] <= resume_from]
        # The file as we left it.
        self._columns: list[str] = []
        self._rows_stored = 0
        self._stamp = _stamp(self._path) if self._path.exists() else None
        self._store()
        purge = resume_from + 1
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=purge, flush_secs=10)

    def write(self, steps: int, values: Mapping[str, float]) -> None:
        """Add a row, taken after `steps` decisions."""
        row = {"steps": steps} | {name: float(value) for name, value in values.items()}
        self.rows.append(row)
        self._store()
        for name in values:
            self._board.add_scalar(name, row[name], steps)

    def close(self) -> None:
        self._board.close()
        if self._rows_stored < len(self.rows) and not self._store():
            self._write_whole(spare := self._spare_path("complete"))
            warnings.warn(f"{self._path} is in use, so the whole log is in {spare}", stacklevel=2)

    def _store(self) -> bool:
        """Bring the file up to date. If a spreadsheet holds it, the rows wait for the next call."""
        new = self.rows[self._rows_stored :]
        try:
            # This fails at once while Excel holds the file, where replacing it would first wait.
            with self._path.open("a", encoding="utf-8", newline="") as file:
                is_edited = self._stamp != _stamp(self._path)
                fits = all(row.keys() <= set(self._columns) for row in new)
                if appends := bool(self._columns) and fits and not is_edited:
                    file.write(_lines(self._columns, new))
            if is_edited and self._path.stat().st_size:  # it may hold a user's notes
                shutil.copy(self._path, self._spare_path("edited"))
            if not appends:
                self._columns = self._write_whole(self._path)
        except PermissionError:
            return False
        self._rows_stored, self._stamp = len(self.rows), _stamp(self._path)
        return True

    def _write_whole(self, path: Path) -> list[str]:
        columns = list(dict.fromkeys(["steps", *(name for row in self.rows for name in row)]))
        text = _lines(columns, self.rows, header=True)
        # Excel reads a file as UTF-8 only if it has a byte-order mark.
        files.write_atomic(path, text.encode("utf-8" if text.isascii() else "utf-8-sig"))
        return columns

    def _spare_path(self, what: str) -> Path:
        return self._path.with_name(f"log-{what}-{time.time_ns()}.csv")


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


def _stamp(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_size, found.st_mtime_ns


def _lines(columns: list[str], rows: list[dict[str, float]], header: bool = False) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    if header:
        writer.writeheader()
    writer.writerows({name: f"{value:.12g}" for name, value in row.items()} for row in rows)
    return text.getvalue()
