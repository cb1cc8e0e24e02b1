"""What evaluations and tournaments leave on disk."""

from __future__ import annotations

import csv
import io
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rummy_env.files import write_atomic
from rummy_training.reports.wording import printable, rules_in_brief, versions_in_brief

if TYPE_CHECKING:
    from rummy_training.arena.evaluation import Evaluation
    from rummy_training.arena.faults import AgentFaultError
    from rummy_training.arena.round_robin import Tournament


def check_folder(folder: Path) -> None:
    """Fail now, not after hours of play, if nothing could be written there."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise PermissionError(f"cannot write in {nearest}")


def check_report_folder(folder: Path) -> None:
    """An earlier report may be replaced, but not someone's own files of the same names."""
    check_folder(folder)
    if not (folder / "tournament.json").exists():
        for name in ("index.html", "ratings.csv", "pairings.csv"):
            if (folder / name).exists():
                raise FileExistsError(f"{folder / name} is not part of a report; name a new folder")


def write_report(tournament: Tournament, folder: Path) -> None:
    from rummy_training.reports.page import tournament_page

    check_report_folder(folder)
    repeat = {
        "rules": rules_in_brief(tournament.rules),
        "deals": tournament.deals,
        "seed": tournament.seed,
        "versions": versions_in_brief(tournament.versions),
    }
    texts = {
        "tournament.json": tournament.to_json() + "\n",
        "ratings.csv": _csv([asdict(each) | repeat for each in tournament.ratings]),
        "pairings.csv": _csv([asdict(each) | repeat for each in tournament.pairings]),
        "index.html": tournament_page(tournament),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        write_atomic(folder / name, text.encode())


def write_games(evaluation: Evaluation, folder: Path, limit: int) -> int:
    """Write the worst games as records whose names sort worst first; return how many."""
    games = [(game, result.opponent) for result in evaluation for game in result.worst_games]
    games = sorted(games, key=lambda each: each[0].margin)[:limit]
    folder.mkdir(parents=True, exist_ok=True)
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
    write_atomic(folder / "games.csv", _csv(index).encode())
    return len(games)


def write_fault(fault: AgentFaultError) -> Path:
    """Save the fault's record under a new name: here if possible, else with temporary files."""
    here = os.getcwd() if os.access(".", os.W_OK) else None
    handle, name = tempfile.mkstemp(prefix="rummy-fault-", suffix=".json", dir=here)
    with open(handle, "w", encoding="utf-8") as file:
        file.write(fault.record)
    return Path(name)


def _csv(rows: Sequence[dict[str, Any]]) -> str:
    flat = [dict(_cells(row)) for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(flat[0]))
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()


def _cells(row: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    for key, value in row.items():
        if key.endswith("_ci"):
            yield key.replace("_ci", "_low"), value[0]
            yield key.replace("_ci", "_high"), value[1]
        elif isinstance(value, str):
            # A spreadsheet runs a cell that starts like a formula.
            text = printable(value)
            yield key, f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
        else:
            yield key, value
