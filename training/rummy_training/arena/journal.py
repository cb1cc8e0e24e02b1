"""Finished deals in a file, so that a long job can go on after it stops.

The file is JSON Lines: a header with the conditions, then a line for each finished block. A line
is found by its players' identities, never by their places in a list.
"""

from __future__ import annotations

import json
import os
import re
import threading
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rummy_env import Rules
from rummy_env._support import files
from rummy_env.agents import digest, is_built_in
from rummy_env.text import Exchange
from rummy_training import checkpoint
from rummy_training.arena.blocks import Block, Conditions
from rummy_training.arena.entrants import Entrant
from rummy_training.arena.identity import HOW_TO_STATE
from rummy_training.arena.outcome import KeptGame, Outcome
from rummy_training.loading import files_of, split_search
from rummy_training.outputs import claim
from rummy_training.reports.summary import exact

FORMAT = "rummy-deals"
VERSION = 2


class _Player(msgspec.Struct, frozen=True):
    """An agent given by name is seeded otherwise than the same agent given as an object."""

    name: str
    identity: str | None
    by_name: bool

    @classmethod
    def of(cls, entrant: Entrant) -> _Player:
        return cls(entrant.given_name, entrant.identity, entrant.is_named)


class _Line(msgspec.Struct, kw_only=True, omit_defaults=True):
    """An `Outcome`, after who played it and how. `block` is the deal at which they were seeded.

    Version 1 had `agents`, each a label and a version, in place of `players`.
    """

    players: tuple[_Player, ...] = ()
    agents: tuple[tuple[str, str], ...] = ()
    deals: tuple[int, int]
    block: int
    on_fault: tuple[str, int]
    totals: list[list[list[int]]]
    forfeited: list[list[int]]
    wins: list[list[float]]
    random_moves: list[list[int]]
    luck: list[list[list[float]]]
    prices: list[list[list[float]]] = []
    tally: dict[str, int]
    worst_games: tuple[KeptGame, ...]
    exchanges: tuple[Exchange, ...] = ()


@contextmanager
def open_journal(
    resume: str | os.PathLike[str] | Journal | None,
    conditions: Conditions,
    entrants: Sequence[Entrant],
) -> Iterator[Journal | None]:
    """Claim the file and read it. A job of several evaluations gives each its open journal."""
    if resume is None or isinstance(resume, Journal):
        yield resume
        return
    with claim(resume) as path:
        journal = Journal(path, conditions, entrants)
        try:
            yield journal
        finally:
            journal.close()


class Journal:
    """Any thread may add to it. A line that a crash has torn is skipped, and played again."""

    def __init__(self, path: Path, conditions: Conditions, entrants: Sequence[Entrant]) -> None:
        self._path, self._conditions, self._entrants = path, conditions, entrants
        self._lock, self._is_closed = threading.Lock(), False
        self._finished: dict[tuple[Any, ...], Outcome] = {}

        header: dict[str, Any] = {"format": FORMAT, "version": VERSION, **asdict(conditions)}
        header["seed"] = exact(conditions.seed)
        # These may change on the way, as after a fault that stopped the run.
        self._on_fault = header.pop("on_illegal"), header.pop("retries")
        _check_told_apart(entrants)
        if not path.exists() or not path.stat().st_size:
            files.write_atomic(path, f"{json.dumps(header)}\n".encode())
        # We write only ASCII. Anything else is an editor's mark, or the zeros that a crash leaves.
        text = path.read_bytes().decode("ascii", "ignore").replace("\0", "")
        first, *lines = text.strip().splitlines() or [""]
        self._check(_parsed(first), header)
        self._is_torn = not text.endswith("\n")
        self._check_players({player for line in lines for player in self._read(line)})

    def get(self, block: Block) -> Outcome | None:
        return self._finished.get(_key(block))

    def add(self, block: Block, outcome: Outcome) -> None:
        key = _key(block)
        with self._lock:
            if key in self._finished or self._is_closed:
                return
            line = _Line(
                players=tuple(map(_Player.of, block.lineup)),
                deals=(block.part.start, block.part.stop),
                block=block.deals.start,
                on_fault=self._on_fault,
                **{name: getattr(outcome, name).tolist() for name in Outcome.ARRAYS},
                tally=dict(outcome.tally),
                worst_games=outcome.worst_games,
                exchanges=outcome.exchanges,
            )
            text = json.dumps(msgspec.to_builtins(line), separators=(",", ":"))
            text = "\n" * self._is_torn + text + "\n"
            self._is_torn = True
            with self._path.open("ab") as file:
                file.write(text.encode())
            self._is_torn = False
            self._finished[key] = outcome

    def close(self) -> None:
        """A task may end after its job has, when the file is no longer ours."""
        with self._lock:
            self._is_closed = True

    def _check(self, found: dict[str, Any], header: dict[str, Any]) -> None:
        if found.get("format") != FORMAT:
            raise ValueError(f"{self._path} is not a file of finished deals; name a new file")
        if found.get("version") not in (1, VERSION):
            raise ValueError(
                f"{self._path} has version {found.get('version')!r}, "
                f"and this release reads versions 1 and {VERSION}"
            )
        try:
            rules = Rules.from_dict(found.get("rules", ())).to_dict()
        except ValueError as error:
            raise ValueError(f"{self._path} has a damaged first line: {error}") from None
        then, now = {"price_moves": False} | found | rules, header | header["rules"]
        for name, value in now.items():
            if name not in ("rules", "version") and then.get(name) != value:
                raise ValueError(
                    f"the deals in {self._path} were played with {name}={then.get(name)!r}, not "
                    f"{value!r}; give the same settings, or name a new file"
                )

    def _check_players(self, players: set[_Player]) -> None:
        """Agents may be added or left out, but none may take another's place under its name."""
        then, now = defaultdict(set), defaultdict(set)
        for player in players:
            then[player.name].add(player.identity)
        for each in self._entrants:
            now[each.given_name].add(each.identity)
        for name in now:
            if None in then[name] or (then[name] and None in now[name]):
                raise ValueError(
                    f"nothing shows that {name} is the agent that played the deals in "
                    f"{self._path}; {HOW_TO_STATE}" + ", and use a new file" * (None in then[name])
                )
            if then[name] - now[name] and now[name] - then[name]:
                raise self._changed(name)
        for name in (name for name in now if None in now[name]):
            warnings.warn(
                f"{self._path} will not resume, since it cannot tell whether {name} has changed; "
                + HOW_TO_STATE,
                stacklevel=8,  # the caller of `evaluate` or `tournament`
            )

    def _changed(self, name: str) -> ValueError:
        return ValueError(
            f"{name} has changed since it played the deals in {self._path}, in its play or in "
            "whether it samples; name a new file"
        )

    def _read(self, text: str) -> tuple[_Player, ...]:
        """Keep a line's outcome if it holds for this job, and give its players."""
        try:
            line = msgspec.json.decode(text, type=_Line)
            arrays = {name: np.array(getattr(line, name)) for name in Outcome.ARRAYS}
        except ValueError:
            return ()
        if not line.prices:  # version 1 had none
            arrays["prices"] = np.zeros((*arrays["wins"].shape, 0))
        players = line.players or tuple(self._from_version_1(*each) for each in line.agents)
        outcome = Outcome(
            **arrays,
            tally=Counter(line.tally),
            worst_games=line.worst_games,
            exchanges=line.exchanges,
            teams=self._conditions.rules.teams,
        )
        shape = len(range(*line.deals)), self._conditions.rules.players
        is_whole = all(array.shape[:2] == shape for array in arrays.values())
        had_faults = (outcome.forfeited >= 0).any() or outcome.random_moves.any()
        # Fewer retries might not have hidden the faults that these did.
        holds = not had_faults and line.on_fault[1] <= self._conditions.retries
        if is_whole and (holds or line.on_fault == self._on_fault):
            self._finished[players, *line.deals, line.block] = outcome
        return players

    def _from_version_1(self, label: str, version: str) -> _Player:
        for each in self._entrants:
            if re.fullmatch(rf"{re.escape(each.given_name)}( #\d+)?", label):
                if not _is_known_by_version(each):
                    raise ValueError(
                        f"an earlier release wrote {self._path}, and did not record enough to "
                        f"tell whether {each.given_name} has changed; name a new file"
                    )
                if each.version != version or each.sampled:
                    raise self._changed(each.given_name)
                return _Player.of(each)
        return _Player(label, None, by_name=False)


def _check_told_apart(entrants: Sequence[Entrant]) -> None:
    """A class's one `identity` would give each of its objects the other's deals."""
    stated = [e for e in entrants if not e.is_named and e.identity and "sha256:" not in e.identity]
    for one, other in combinations(stated, 2):
        if _Player.of(one) == _Player.of(other) and digest(one.source) != digest(other.source):
            raise ValueError(
                f"{one.name} and {other.name} differ, but both have the identity {one.identity!r}; "
                "give each its own"
            )


def _key(block: Block) -> tuple[Any, ...]:
    """An agent with no identity is still itself while this job lasts."""
    players = (_Player.of(each) if each.identity else id(each.source) for each in block.lineup)
    return tuple(players), block.part.start, block.part.stop, block.deals.start


def _is_known_by_version(entrant: Entrant) -> bool:
    """Version 1 knew nothing of objects, users' code or `VecNormalize` statistics."""
    if not entrant.is_named or entrant.identity is None:
        return False
    source = entrant.source
    if not source.files:
        return is_built_in(split_search(source.prefix)[1])
    if source.prefix.endswith("sb3:"):
        return len(source.files) == 1
    with source.name() as name:
        header = checkpoint.read_header(files_of(name)[1][0])
    return "class" not in header and ":" not in header.get("network", {}).get("name", "")


def _parsed(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError):
        return {}
