"""A run's log.csv and TensorBoard events."""

import csv
import io
import os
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


def read_log(folder: str | os.PathLike[str]) -> list[dict[str, float]]:
    """Return the rows of a run's log.csv, without their empty cells."""
    text = files.read_text(Path(folder) / "log.csv")
    whole_lines = text[: text.rfind("\n") + 1]  # a killed run may have left half a row
    rows = csv.DictReader(io.StringIO(whole_lines))
    return [_renamed({name: float(cell) for name, cell in row.items() if cell}) for row in rows]


def _renamed(row: dict[str, float]) -> dict[str, float]:
    """The row, with the values of an older log under their present names as well."""
    ours = {new: row[old] for old, new in _OLD_COLUMNS.items() if old in row}
    if "entropy_loss" in row:
        ours["entropy"] = -row["entropy_loss"]
    if "margin_greedy_low" in row:
        ours["interval/greedy"] = (row["margin_greedy_high"] - row["margin_greedy_low"]) / 2
    return row | ours


class RunLog:
    """A run's log.csv and TensorBoard events. Rows need not all have the same columns.

    `resume_from` is the step that a resumed run goes on from: later rows are dropped.
    """

    def __init__(self, folder: Path, resume_from: int | None = None) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._path = folder / "log.csv"
        self._columns: list[str] = []
        self.rows: list[dict[str, float]] = []
        if resume_from is not None and self._path.exists():
            self.rows = [row for row in read_log(folder) if row["steps"] <= resume_from]
        self._rewrite()
        purge = None if resume_from is None else resume_from + 1
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=purge, flush_secs=10)

    def write(self, steps: int, values: Mapping[str, float]) -> None:
        """Add a row of numbers, taken after `steps` decisions."""
        row = {"steps": steps} | {name: float(value) for name, value in values.items()}
        self.rows.append(row)
        if row.keys() <= set(self._columns):
            with self._path.open("a", encoding="utf-8", newline="") as file:
                file.write(self._lines([row]))
        else:
            self._rewrite()
        for name in values:
            self._board.add_scalar(name, row[name], steps)

    def close(self) -> None:
        self._board.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _rewrite(self) -> None:
        self._columns = list(dict.fromkeys(["steps", *(key for row in self.rows for key in row)]))
        text = ",".join(self._columns) + "\n" + self._lines(self.rows)
        files.write_atomic(self._path, text.encode())

    def _lines(self, rows: Iterable[Mapping[str, float]]) -> str:
        return "".join(
            ",".join(f"{row[name]:.12g}" if name in row else "" for name in self._columns) + "\n"
            for row in rows
        )
