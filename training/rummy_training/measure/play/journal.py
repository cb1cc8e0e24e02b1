"""Finished deals in a file, so that a long job can go on after it stops.

The file is JSON Lines: a header with the conditions, then a line for each finished block. A line
is found by its players' identities, never by their places in a list.
"""

import json
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rummy_env import Rules
from rummy_env._support import files
from rummy_env.text.exchanges import Exchange
from rummy_training import upgrade
from rummy_training.measure.entrants import Entrant
from rummy_training.measure.play.games import Block
from rummy_training.measure.table import KeptGame, Outcome, Row, Table
from rummy_training.measure.wording import exact, version_of

FORMAT, VERSION = "rummy-deals", 3
_MAX_HEADER_BYTES = 2**16
_HOW_TO_STATE = "set its attribute `identity` to a text that you change whenever its play changes"


class _Player(msgspec.Struct, frozen=True):
    """An agent given by name is seeded otherwise than the same agent given as an object."""

    name: str
    identity: str | None
    by_name: bool


class _Line(msgspec.Struct, kw_only=True, omit_defaults=True):
    """An `Outcome`, after who played it and how. `block` is the deal at which they were seeded."""

    players: tuple[_Player, ...]
    outdated: tuple[str, ...] = ()
    deals: tuple[int, int]
    block: int
    on_fault: tuple[str, int]
    totals: list[list[list[int]]]
    forfeited: list[list[int]]
    wins: list[list[float]]
    random_moves: list[list[int]]
    luck: list[list[list[float]]]
    prices: list[list[list[float]]] = []
    rounds: list[list[list[float]]] = []
    tally: dict[str, int]
    worst_games: tuple[KeptGame, ...]
    exchanges: tuple[Exchange, ...] = ()


class Journal:
    """Keeps rows that share their conditions. Any thread may add to it.

    `replay` plays a block here: the first of any players whose stored identities are outdated.
    """

    def __init__(self, path: Path, table: Table, replay: Callable[..., Outcome]) -> None:
        self._path, self._conditions = path, table[0].conditions
        self._lock, self._is_closed = threading.Lock(), False
        self._players = {e: _Player(e.given_name, e.identity, e.is_named) for e in table.entrants}
        self._written: set[Block] = set()
        self._firsts: dict[tuple[_Player, ...], _Line] = {}
        self._finished: dict[tuple[Any, ...], Outcome] = {}
        self.exchanges: list[Exchange] = []

        header: dict[str, Any] = {"format": FORMAT, "version": VERSION, **vars(self._conditions)}
        header |= {"rules": header["rules"].to_dict(), "seed": exact(header["seed"])}
        # These may change on the way, as after a fault that stopped the run.
        self._on_fault = header.pop("on_illegal"), header.pop("retries")
        self._check_told_apart(table)
        if not path.exists() or not path.stat().st_size:
            files.write_atomic(path, f"{json.dumps(header)}\n".encode())
        with path.open("rb") as file:
            line = file.readline(_MAX_HEADER_BYTES)
            version = self._checked_version(_parsed(line), header)
            for line in file:
                self._read(version, _parsed(line))
        self._is_torn = not line.endswith(b"\n")
        for row in table:
            self._recognise(row, replay)
        self._check_players()

    def get(self, block: Block) -> Outcome | None:
        deals = block.part.start, block.part.stop
        return self._finished.get((self._stored_as(block.lineup), deals, block.deals.start))

    def add(self, block: Block, outcome: Outcome) -> None:
        with self._lock:
            if self._is_closed or block in self._written or self.get(block):
                return
            line = _Line(
                players=self._stored_as(block.lineup),
                deals=(block.part.start, block.part.stop),
                block=block.deals.start,
                on_fault=self._on_fault,
                **{name: getattr(outcome, name).tolist() for name in Outcome.ARRAYS},
                tally=dict(outcome.tally),
                worst_games=outcome.worst_games,
                exchanges=outcome.exchanges,
            )
            text = json.dumps(msgspec.to_builtins(line), separators=(",", ":"))
            text, self._is_torn = "\n" * self._is_torn + text + "\n", True
            with self._path.open("ab") as file:
                file.write(text.encode())
            self._is_torn = False
            self._written.add(block)

    def close(self) -> None:
        """A block may end after its job has, when the file is no longer ours."""
        with self._lock:
            self._is_closed = True

    def _stored_as(self, lineup: Sequence[Entrant]) -> tuple[_Player, ...]:
        return tuple(self._players[each] for each in lineup)

    def _checked_version(self, found: dict[str, Any], header: dict[str, Any]) -> int:
        version = version_of(found, self._path, "a file of finished deals", FORMAT, VERSION)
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
        return version

    def _read(self, version: int, fields: dict[str, Any]) -> None:
        """Keep a line's outcome if it holds for this job. One that a crash tore is skipped."""
        try:
            line = msgspec.convert(upgrade.journal_line(version, fields), _Line)
            arrays = {name: np.array(getattr(line, name)) for name in Outcome.ARRAYS}
        except (ValueError, KeyError, TypeError):
            return
        shape = line.deals[1] - line.deals[0], self._conditions.rules.players
        for name in ("prices", "rounds"):
            if not getattr(line, name):
                arrays[name] = np.zeros((*arrays["wins"].shape, 0))
        if any(array.shape[:2] != shape for array in arrays.values()):
            return
        self._firsts.setdefault(line.players, line)
        self.exchanges += line.exchanges
        had_faults = (arrays["forfeited"] >= 0).any() or arrays["random_moves"].any()
        # Fewer retries might not have hidden the faults that these did.
        holds = not had_faults and line.on_fault[1] <= self._conditions.retries
        if holds or line.on_fault == self._on_fault:
            tally, worst = Counter(line.tally), line.worst_games
            outcome = Outcome(**arrays, tally=tally, worst_games=worst, exchanges=line.exchanges)
            self._finished[line.players, line.deals, line.block] = outcome

    def _recognise(self, row: Row, replay: Callable[..., Outcome]) -> None:
        """Let a lineup pass for stored players of its names, if it repeats their first block."""
        own = self._stored_as(row.lineup)
        for players, line in self._firsts.items() if own not in self._firsts else ():
            if len(players) == len(own) and all(
                one == other or (one.name == other.name and one.name in line.outdated)
                for one, other in zip(own, players, strict=True)
            ):
                conditions = replace(
                    row.conditions, on_illegal=line.on_fault[0], retries=line.on_fault[1]
                )
                deals = range(line.block, line.deals[1]), range(*line.deals)
                again = replay(row.lineup, conditions, *deals)
                # In a position, the price of the move is all that there is.
                is_same = bool(line.totals == again.totals.tolist())
                if is_same and (again.totals.any() or line.prices in ([], again.prices.tolist())):
                    self._players.update(zip(row.lineup, players, strict=True))
                    return

    def _check_players(self) -> None:
        """Agents may be added or left out, but none may take another's place under its name."""
        stored = {player for players in self._firsts for player in players}
        for name in dict.fromkeys(each.name for each in self._players.values()):
            then = {each.identity for each in stored if each.name == name}
            now = {each.identity for each in self._players.values() if each.name == name}
            if None in then or (then and None in now):
                raise ValueError(
                    f"nothing shows that {name} is the agent that played the deals in "
                    f"{self._path}; {_HOW_TO_STATE}, and name a new file"
                )
            if then - now and now - then:
                raise ValueError(
                    f"{name} has changed since it played the deals in {self._path}, in its play or "
                    "in whether it samples; name a new file"
                )
            if None in now:
                warnings.warn(
                    f"{self._path} will not resume, since it cannot tell whether {name} has "
                    f"changed; {_HOW_TO_STATE}",
                    stacklevel=7,  # the caller of `evaluate` and its like
                )

    def _check_told_apart(self, table: Table) -> None:
        """A class's one `identity` would give each of its objects the other's deals."""
        lineups: dict[tuple[_Player, ...], tuple[Entrant, ...]] = {}
        for row in table:
            earlier = lineups.setdefault(self._stored_as(row.lineup), row.lineup)
            for one, other in zip(earlier, row.lineup, strict=True):
                if one.identity and not one.is_named and one.source is not other.source:
                    raise ValueError(
                        f"{one.name} and {other.name} both have the identity {one.identity!r}; "
                        "give each its own"
                    )


def _parsed(line: bytes) -> dict[str, Any]:
    """We write only ASCII. Anything else is an editor's mark, or the zeros that a crash leaves."""
    try:
        return msgspec.json.decode(line.decode("ascii", "ignore").replace("\0", ""), type=dict)
    except (ValueError, RecursionError):
        return {}
