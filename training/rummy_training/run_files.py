"""Reading a run's folder: its facts, its settings and its log. None of this imports torch."""

import csv
import io
import os
import re
from pathlib import Path
from typing import Any

from rummy_env._support import files
from rummy_training import upgrade
from rummy_training.checkpoint import WEIGHTED

FORMAT = 1
_MAX_LOG_BYTES = 2**30

Folder = str | os.PathLike[str]


def is_run(folder: Folder) -> bool:
    """Whether the folder has a run.json of ours. Other tools use that name too."""
    try:
        return read_facts(folder).keys() >= {"kind", "observation_version", "versions"}
    except (ValueError, FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return False


def seed_folders(folder: Folder) -> dict[int, Path]:
    """The runs in `folder`/seed-K by their seeds, in order."""
    paths = files.expand_path(folder).glob("seed-*")
    runs = (path for path in paths if re.fullmatch(r"seed-\d+", path.name) and is_run(path))
    return dict(sorted((int(run.name.removeprefix("seed-")), run) for run in runs))


def read_facts(folder: Folder) -> dict[str, Any]:
    """A run's run.json, unless a later release wrote it."""
    path = files.expand_path(folder) / "run.json"
    facts = files.parse_json(files.read_text(path), str(path))
    found = facts.get("format") if isinstance(facts, dict) else None
    if found != FORMAT:
        raise ValueError(f"{path} has run format {found!r}, but this release reads {FORMAT}")
    return dict(facts)


def read_settings(folder: Folder) -> dict[str, Any]:
    """A run's config.toml, as plain data. No agent that it names is loaded."""
    stored = files.read_toml(files.expand_path(folder) / "config.toml", WEIGHTED)
    return upgrade.run_settings(read_facts(folder)["kind"], stored)


def read_log(folder: str | os.PathLike[str]) -> list[dict[str, float]]:
    """Return the rows of a run's log.csv in order of steps, without their empty cells.

    The first line must name the columns, and every other cell must be a number.
    """
    path = files.expand_path(folder) / "log.csv"
    text = files.read_text(path, _MAX_LOG_BYTES)
    # A spreadsheet saves tabs, or semicolons where a comma is the decimal mark.
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter)
    rows, whole_lines = [], text.count("\n")
    try:
        names = [name.strip() for name in next(reader, ["steps"])]
        if "steps" not in names:
            raise ValueError("there is no column called steps")
        for line in reader:
            if reader.line_num > whole_lines and len(line) < len(names):
                break  # half a row, from a run that was killed
            cells = [cell.replace(",", ".") if delimiter == ";" else cell for cell in line]
            if "".join(cells).strip():
                rows.append(upgrade.log_row(_numbers(names, cells)))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}; mend it, or move it") from None
    return sorted(rows, key=lambda row: row["steps"])


def _numbers(names: list[str], cells: list[str]) -> dict[str, float]:
    if any(cells[len(names) :]):
        raise ValueError("there are more cells than columns")
    row = {name: cell.strip() for name, cell in zip(names, cells, strict=False) if cell.strip()}
    if (
        not row.get("steps", "").removesuffix(".0").isdecimal()
    ):  # such as 1.239, which may mean thousands
        raise ValueError(f"steps must be plain digits, not {row.get('steps', '')[:40]!r}")
    return {name: float(cell) for name, cell in row.items()}
