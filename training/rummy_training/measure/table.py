"""The one table of results: a row for each seed of each agent against each opponent.

A row holds the outcome of every deal. All figures and notes are functions of the rows.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rummy_env.text.exchanges import USAGE, Exchange
from rummy_training.measure.deals import Conditions
from rummy_training.measure.entrants import Entrant

FORFEIT = -1  # in place of an action


class KeptGame(NamedTuple):
    """A game that may prove one of the worst. Writing a record costs more than playing it."""

    margin: float
    deal: int
    seat: int
    actions: list[int]


@dataclass(frozen=True)
class Outcome:
    """Some deals, each played from every seat. Players are numbered by place, the agent's being 0.

    Attributes:
        totals: (deals, the agent's seat, places): final totals.
        forfeited: (deals, the agent's seat): the place that forfeited, or -1.
        wins: (deals, the agent's seat): the agent's share of the win.
        random_moves: (deals, places): moves that were drawn at random after a fault.
        luck: (deals, places, terms): a game's luck of the draws; no terms unless it was asked for.
        prices: (deals, the agent's seat, 1): its moves' prices added up; empty unless asked for.
        tally: Counts of how the agent played.
        exchanges: Every call to a language model, on either side.
    """

    totals: np.ndarray
    forfeited: np.ndarray
    wins: np.ndarray
    random_moves: np.ndarray
    luck: np.ndarray
    prices: np.ndarray
    tally: Counter[str]
    worst_games: tuple[KeptGame, ...]
    exchanges: tuple[Exchange, ...]

    ARRAYS = ("totals", "forfeited", "wins", "random_moves", "luck", "prices")

    def __len__(self) -> int:
        return len(self.totals)

    @classmethod
    def joined(cls, parts: Sequence[Outcome], keep_games: int) -> Outcome:
        tally: Counter[str] = Counter()
        for part in parts:
            tally.update(part.tally)
        worst = heapq.nsmallest(keep_games, (game for part in parts for game in part.worst_games))
        arrays = {name: np.concatenate([getattr(p, name) for p in parts]) for name in cls.ARRAYS}
        exchanges = tuple(each for part in parts for each in part.exchanges)
        return cls(**arrays, tally=tally, worst_games=tuple(worst), exchanges=exchanges)


@dataclass(eq=False)
class Row:
    """One seed of an agent against one opponent.

    Attributes:
        agent: The name that its seeds share.
        lineup: The seed, and then one opponent for all other seats or one for each. With teams the
            seed holds its whole side, unless a partner comes third.
        deals: How many are to be played.
        contest: What a task calls the opponent.
    """

    agent: str
    lineup: tuple[Entrant, ...]
    conditions: Conditions
    deals: int
    contest: str = ""
    played: int = 0
    _parts: list[Outcome] = field(default_factory=list)

    @property
    def seed(self) -> Entrant:
        return self.lineup[0]

    @property
    def partner(self) -> Entrant | None:
        return self.lineup[2] if self.conditions.rules.teams and self.lineup[2:] else None

    @property
    def opponents(self) -> tuple[Entrant, ...]:
        return self.lineup[1 : 2 if self.partner else None]

    @property
    def opponent(self) -> str:
        return self.contest or " + ".join(each.name for each in self.opponents)

    @property
    def outcome(self) -> Outcome:
        """That of all the deals played so far."""
        if len(self._parts) > 1:
            self._parts = [Outcome.joined(self._parts, self.conditions.keep_games)]
        return self._parts[0]

    def add(self, outcome: Outcome) -> None:
        self._parts.append(outcome)
        self.played += len(outcome)


class Table(list[Row]):
    """The rows, in the order in which they are played."""

    def by(self, column: str) -> dict[str, Table]:
        """The rows of each "agent", or of each "opponent"."""
        groups: dict[str, Table] = {}
        for row in self:
            groups.setdefault(getattr(row, column), Table()).append(row)
        return groups

    @property
    def entrants(self) -> list[Entrant]:
        return list(dict.fromkeys(each for row in self for each in row.lineup))

    @property
    def usage(self) -> dict[str, int]:
        """The calls, tokens and refused answers of the agents that are language models."""
        usage = {name: sum(row.outcome.tally[name] for row in self) for name in USAGE}
        return usage if usage["calls"] else {}


def margins_of(totals: np.ndarray, place: int, others: Sequence[int]) -> np.ndarray:
    return totals[..., place] - totals[..., others].sum(axis=-1) / len(others)
