"""Finished deals in a file, so that a long job can go on after it stops.

The file is JSON Lines: a header with the conditions, then a line for each finished block.
"""

from __future__ import annotations

import hashlib
import json
import os
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import msgspec
import numpy as np

from rummy_env import Batch, Rules, files
from rummy_training.arena.blocks import Block, Conditions
from rummy_training.arena.entrants import Entrant
from rummy_training.arena.outcome import KeptGame, Outcome
from rummy_training.reports.summary import exact

FORMAT = "rummy-deals"
VERSION = 1


class _Line(msgspec.Struct):
    """An `Outcome`, after who played it and how. `block` is the deal at which they were seeded."""

    agents: list[tuple[str, str]]
    deals: tuple[int, int]
    block: int
    on_fault: tuple[str, int]
    totals: list[list[list[int]]]
    forfeited: list[list[int]]
    wins: list[list[float]]
    random_moves: list[list[int]]
    luck: list[list[list[float]]]
    tally: dict[str, int]
    worst_games: tuple[KeptGame, ...]


class Journal:
    """Any thread may add to it. A line that a crash has torn is skipped, and played again."""

    def __init__(
        self, path: str | os.PathLike[str], conditions: Conditions, entrants: Sequence[Entrant]
    ) -> None:
        self._path = files.check_writable(path)
        self._lock = threading.Lock()
        self._players = conditions.rules.players
        self._finished: dict[tuple[Any, ...], Outcome] = {}
        # Objects of one class share a name, so number them.
        self._labels: dict[int, str] = {}
        names: Counter[str] = Counter()
        for each in entrants:
            names[each.name] += 1
            self._labels[id(each)] = each.name + f" #{names[each.name]}" * (names[each.name] > 1)
        self._versions = {self._labels[id(e)]: _version(e, conditions.rules) for e in entrants}

        header: dict[str, Any] = {"format": FORMAT, "version": VERSION, **asdict(conditions)}
        header["seed"] = exact(conditions.seed)
        # These may change on the way, as after a fault that stopped the run.
        self._on_fault = header.pop("on_illegal"), header.pop("retries")
        if not self._path.exists() or not self._path.stat().st_size:
            files.write_atomic(self._path, f"{json.dumps(header)}\n".encode())
        # We write only ASCII. Anything else is an editor's mark, or the zeros that a crash leaves.
        text = self._path.read_bytes().decode("ascii", "ignore").replace("\0", "")
        first, *lines = text.strip().splitlines() or [""]
        self._check(_parsed(first), header)
        self._is_torn = not text.endswith("\n")
        for line in lines:
            self._read(line)

    def get(self, block: Block) -> Outcome | None:
        return self._finished.get(self._key(block))

    def add(self, block: Block, outcome: Outcome) -> None:
        key = self._key(block)
        with self._lock:
            if key in self._finished:
                return
            line = _Line(
                agents=[(label, self._versions[label]) for label in key[0]],
                deals=(block.part.start, block.part.stop),
                block=block.deals.start,
                on_fault=self._on_fault,
                **{name: getattr(outcome, name).tolist() for name in Outcome.ARRAYS},
                tally=dict(outcome.tally),
                worst_games=outcome.worst_games,
            )
            text = json.dumps(msgspec.to_builtins(line), separators=(",", ":"))
            text = "\n" * self._is_torn + text + "\n"
            self._is_torn = True
            with self._path.open("ab") as file:
                file.write(text.encode())
            self._is_torn = False
            self._finished[key] = outcome

    def _key(self, block: Block) -> tuple[Any, ...]:
        labels = tuple(self._labels[id(each)] for each in block.lineup)
        return labels, block.part.start, block.part.stop, block.deals.start

    def _check(self, found: dict[str, Any], header: dict[str, Any]) -> None:
        if found.get("format") != FORMAT:
            raise ValueError(f"{self._path} is not a file of finished deals; name a new file")
        if found.get("version") != VERSION:
            raise ValueError(
                f"{self._path} has version {found.get('version')!r}, "
                f"and this release reads version {VERSION}"
            )
        try:
            rules = Rules.from_dict(found.get("rules", ())).to_dict()
        except ValueError as error:
            raise ValueError(f"{self._path} has a damaged first line: {error}") from None
        then, now = found | rules, header | header["rules"]
        for name, value in now.items():
            if name != "rules" and then.get(name) != value:
                raise ValueError(
                    f"the deals in {self._path} were played with {name}={then.get(name)!r}, not "
                    f"{value!r}; give the same settings, or name a new file"
                )

    def _read(self, text: str) -> None:
        try:
            line = msgspec.json.decode(text, type=_Line)
            arrays = {name: np.array(getattr(line, name)) for name in Outcome.ARRAYS}
        except ValueError:
            return
        for label, version in line.agents:
            if self._versions.get(label, version) != version:
                raise ValueError(
                    f"{label} has changed since it played the deals in {self._path}; "
                    "name a new file"
                )
        outcome = Outcome(**arrays, tally=Counter(line.tally), worst_games=line.worst_games)
        shape = len(range(*line.deals)), self._players
        is_whole = all(array.shape[:2] == shape for array in arrays.values())
        had_faults = (outcome.forfeited >= 0).any() or outcome.random_moves.any()
        if is_whole and (not had_faults or line.on_fault == self._on_fault):
            self._finished[tuple(dict(line.agents)), *line.deals, line.block] = outcome


def _parsed(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError):
        return {}


def _version(entrant: Entrant, rules: Rules) -> str:
    """A model in memory is known only by its class, so tell it by its moves in fixed positions."""
    if not entrant.batched or not hasattr(entrant.source, "encoding"):
        return entrant.version
    driver, batch, digest = entrant.driver(rules, 0), Batch(rules, 64, seed=0), hashlib.sha256()
    for _ in range(16):
        digest.update(driver.actions(batch, np.arange(len(batch)), {}).tobytes())
        batch.step(batch.sample_actions())
    return f"moves:{digest.hexdigest()[:16]}"
