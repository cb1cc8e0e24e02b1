"""What evaluations and tournaments leave on disk."""

from __future__ import annotations

import csv
import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any

from rummy_env._support.files import write_atomic
from rummy_training.outputs import claim
from rummy_training.reports.results import Evaluation
from rummy_training.reports.standings import Standings
from rummy_training.reports.wording import printable, rules_in_brief, versions_in_brief

_REPORT = "tournament.json", "ratings.csv", "pairings.csv", "index.html"
_EXCEL_DIGITS = 15


@contextmanager
def claim_report(folder: str | os.PathLike[str], names: Sequence[str] = _REPORT) -> Iterator[Path]:
    """An earlier report, which has the first of the `names`, may be replaced. No other file may."""
    with claim(folder, folder=True) as path, ExitStack() as held:
        for file in (path / name for name in names if (path / name).exists()):
            if not (path / names[0]).exists():
                raise FileExistsError(f"{file} is not part of a report; name a new folder")
        for name in names:  # so that none is also the file of --resume
            held.enter_context(claim(path / name))
        yield path


def write_report(tournament: Standings, folder: Path) -> None:
    from rummy_training.reports.page import tournament_page

    repeat = {
        "rules": rules_in_brief(tournament.rules),
        "deals": tournament.deals,
        "seed": tournament.seed,
        "versions": versions_in_brief(tournament.versions),
        "adjust_luck": tournament.adjust_luck,
        "partial": tournament.partial,
    }
    texts = {
        "tournament.json": tournament.to_json() + "\n",
        "ratings.csv": csv_text([_with(each, repeat) for each in tournament.ratings]),
        "pairings.csv": csv_text([_with(each, repeat) for each in tournament.pairings]),
        "index.html": tournament_page(tournament),
    }
    for name, text in texts.items():
        write_atomic(folder / name, text.encode())


def _with(row: Any, repeat: dict[str, Any]) -> dict[str, Any]:
    """Columns that were added come last, so that the older ones keep their places."""
    older = {each.name: None for each in fields(row) if each.default is MISSING}
    return older | repeat | asdict(row)


def write_games(evaluation: Evaluation, folder: Path, limit: int) -> int:
    """Write the worst games as records whose names sort worst first; return how many."""
    games = [(game, result.opponent) for result in evaluation for game in result.worst_games]
    games = sorted(games, key=lambda each: each[0].margin)[:limit]
    index = []
    for place, (game, opponent) in enumerate(games, start=1):
        name = f"{place:0{len(str(len(games)))}}-deal{game.deal}-seat{game.seat}.json"
        write_atomic(folder / name, game.record.encode())
        index.append(
            {
                "file": name,
                "agent": evaluation.agent,
                "opponent": opponent,
                "deal": game.deal,
                "seat": game.seat,
                "margin": game.margin,
            }
        )
    write_atomic(folder / "games.csv", csv_text(index).encode())
    return len(games)


def write_fault(record: str) -> Path:
    """Save a fault's record under a new name: here if possible, else with temporary files."""
    here = os.getcwd() if os.access(".", os.W_OK) else None
    handle, name = tempfile.mkstemp(prefix="rummy-fault-", suffix=".json", dir=here)
    with open(handle, "w", encoding="utf-8") as file:
        file.write(record)
    return Path(name)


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
