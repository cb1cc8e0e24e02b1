"""The one table of results: a row for each seed of each agent against each opponent.

A row holds the outcome of every deal. All figures and notes are worked out from the rows.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rummy_env import Game, Rules
from rummy_env.text.exchanges import USAGE, Exchange
from rummy_training.measure.deals import Conditions
from rummy_training.measure.entrants import Entrant
from rummy_training.measure.luck import corrections
from rummy_training.measure.statistics.intervals import Sample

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
        rounds: (deals, the agent's seat, rounds): its margin in each, if the rules fix how many.
        tally: Counts of how the agent played.
        exchanges: Every call to a language model, on either side.
    """

    totals: np.ndarray
    forfeited: np.ndarray
    wins: np.ndarray
    random_moves: np.ndarray
    luck: np.ndarray
    prices: np.ndarray
    rounds: np.ndarray
    tally: Counter[str]
    worst_games: tuple[KeptGame, ...]
    exchanges: tuple[Exchange, ...]

    ARRAYS = ("totals", "forfeited", "wins", "random_moves", "luck", "prices", "rounds")

    def __len__(self) -> int:
        return len(self.totals)

    def ratio(self, part: str, whole: str) -> float | None:
        """That of two counts in the tally."""
        return self.tally[part] / self.tally[whole] if self.tally[whole] else None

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
        first: The number of the first deal.
    """

    agent: str
    lineup: tuple[Entrant, ...]
    conditions: Conditions
    deals: int
    contest: str = ""
    first: int = 0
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

    def margins(self, place: int = 0, other: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each game's margin for one place over another or over all, and each deal's luck."""
        outcome, rules = self.outcome, self.conditions.rules
        own, others = self._sides(place, other)
        margins = margins_of(outcome.totals, outcome.forfeited, rules, place, others)
        results, shares = margins.mean(axis=1), own - others / (1 if rules.teams else others.sum())
        if not outcome.prices.size:
            return margins, corrections(results, outcome.luck, shares)
        # The results and the prices estimate the same margin, so their difference is luck too.
        priced = outcome.prices.mean(axis=(1, 2))
        gap = results - priced
        return margins, gap + corrections(priced, outcome.luck, shares, gap)

    def ahead(self, place: int = 0, other: int | None = None) -> np.ndarray:
        """The share of the others that a place beat in each game. Whoever forfeits is last."""
        gave_up = _gave_up(self.outcome.forfeited, self.conditions.rules)
        ranked = np.where(gave_up, -np.inf, self.outcome.totals)
        ours, theirs = ranked[..., [place]], ranked[..., self._sides(place, other)[1]]
        return ((ours > theirs) + (ours == theirs) / 2).mean(axis=2)

    def faults(self, place: int = 0, other: int | None = None) -> np.ndarray:
        """The forfeits, and then the random moves: each of the place's side and of the others."""
        outcome, sides = self.outcome, self._sides(place, other)
        forfeits = np.bincount(outcome.forfeited[outcome.forfeited >= 0], minlength=sides.shape[1])
        return np.array([sides @ forfeits, sides @ outcome.random_moves.sum(axis=0)])

    def _sides(self, place: int, other: int | None) -> np.ndarray:
        """Two masks over the places: those on this one's side, and those that it is measured by."""
        side = sides_of(self.conditions.rules)
        own = side == side[place]
        return np.array([own, ~own if other is None else side == other])


class Table(list[Row]):
    """The rows, in the order in which they are played."""

    def by(self, column: str) -> list[Table]:
        """The rows that share each value of an attribute, such as "agent", in order."""
        groups: dict[object, Table] = {}
        for row in self:
            groups.setdefault(getattr(row, column), Table()).append(row)
        return list(groups.values())

    def margins(self) -> Sample:
        """From a row for each seed, on the same deals."""
        margins, luck = zip(*(row.margins() for row in self), strict=True)
        return Sample(np.array(margins), luck=np.array(luck))

    def wins(self) -> Sample:
        return Sample(np.array([row.outcome.wins for row in self]), is_rate=True)

    @property
    def entrants(self) -> list[Entrant]:
        return list(dict.fromkeys(each for row in self for each in row.lineup))

    @property
    def usage(self) -> dict[str, int]:
        """The calls, tokens and refused answers of the agents that are language models."""
        usage = {name: sum(row.outcome.tally[name] for row in self) for name in USAGE}
        return usage if usage["calls"] else {}


def margins_of(
    totals: np.ndarray, forfeited: np.ndarray, rules: Rules, place: int, others: np.ndarray
) -> np.ndarray:
    """One place's total minus the mean of the others, which are a mask.

    Whoever forfeits a match loses every other round that it allows, and as heavily. Otherwise,
    giving up would cost less than bad play.
    """
    if rules.is_match and (forfeited >= 0).any():
        game = Game(rules, 0)
        game.forfeit()
        a_round = min(game.scores) + (rules.target or 0)
        totals = totals + _gave_up(forfeited, rules) * a_round * (rules.most_rounds - 1)
    return totals[..., place] - totals[..., others].sum(axis=-1) / others.sum()


def sides_of(rules: Rules) -> np.ndarray:
    """Each place's team, or else its own number."""
    return np.arange(rules.players) % (2 if rules.teams else rules.players)


def _gave_up(forfeited: np.ndarray, rules: Rules) -> np.ndarray:
    """For each game and place, whether its side forfeited."""
    side = sides_of(rules)
    return np.where(forfeited < 0, -1, side[forfeited])[..., None] == side
