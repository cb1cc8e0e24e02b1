"""What some deals came to, game by game."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rummy_env import Game, Rules
from rummy_env.text.exchanges import USAGE, Exchange
from rummy_training.arena.entrants import deal_seed
from rummy_training.arena.intervals import mean_interval
from rummy_training.arena.luck import corrections
from rummy_training.reports.results import SavedGame

FORFEIT = -1  # in place of an action


class KeptGame(NamedTuple):
    """A game that may prove one of the worst. Writing a record costs more than playing it."""

    margin: float
    deal: int
    seat: int
    actions: list[int]

    def saved(self, rules: Rules, seed: int, names: Sequence[str]) -> SavedGame:
        """`names` are clockwise from the agent."""
        game = Game(rules, deal_seed(seed, self.deal))
        game.names = [names[seat - self.seat] for seat in range(rules.players)]
        game.notes["evaluated_seat"] = self.seat
        for action in self.actions:
            game.forfeit() if action == FORFEIT else game.play(game.move(action))
        return SavedGame(self.margin, self.deal, self.seat, game.to_json())


class Duel(NamedTuple):
    """One player against some others. `margins` and `ahead` are (deals, games a deal).

    `ahead` is the share of the others that it beat, and `luck` is what to take off each deal's
    mean margin. The counts are the player's, and then the others' together.
    """

    margins: np.ndarray
    ahead: np.ndarray
    luck: np.ndarray
    forfeits: np.ndarray
    random_moves: np.ndarray

    def figures(self) -> dict[str, Any]:
        """The fields that a `Result` and a `Pairing` share."""
        return {
            "games": self.margins.size,
            "margin": float(self.margins.mean() - self.luck.mean()),
            "margin_ci": mean_interval(self.margins, self.luck),
            "raw_margin": float(self.margins.mean()),
            "raw_margin_ci": mean_interval(self.margins),
            "forfeits": int(self.forfeits[0]),
            "opponent_forfeits": int(self.forfeits[1]),
            "random_moves": int(self.random_moves[0]),
            "opponent_random_moves": int(self.random_moves[1]),
        }

    def reversed(self) -> Duel:
        counts = self.forfeits[::-1], self.random_moves[::-1]
        return Duel(0 - self.margins, 1 - self.ahead, 0 - self.luck, *counts)

    @classmethod
    def pooled(cls, duels: Sequence[Duel]) -> Duel:
        """Several duels of one pair, on the deals that all of them played."""
        deals = min(len(each.margins) for each in duels)
        return cls(
            np.hstack([each.margins[:deals] for each in duels]),
            np.hstack([each.ahead[:deals] for each in duels]),
            np.mean([each.luck[:deals] for each in duels], axis=0),
            np.sum([each.forfeits for each in duels], axis=0),
            np.sum([each.random_moves for each in duels], axis=0),
        )


@dataclass(frozen=True)
class Outcome:
    """Players are numbered by their place in the lineup, the agent's being 0.

    Attributes:
        totals: (deals, the agent's seat, places): final totals.
        forfeited: (deals, the agent's seat): the place that forfeited, or -1.
        wins: (deals, the agent's seat): the agent's share of the win.
        random_moves: (deals, places): moves that were drawn at random after a fault.
        luck: (deals, places, terms): a game's luck of the draws; no terms unless it was asked for.
        prices: (deals, the agent's seat, 1): its moves' prices added up; empty unless asked for.
        tally: Counts of how the agent played.
        teams: Whether the even places are the agent's side.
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
    teams: bool = False

    ARRAYS = ("totals", "forfeited", "wins", "random_moves", "luck", "prices")

    def __len__(self) -> int:
        return len(self.totals)

    @classmethod
    def joined(cls, parts: Sequence[Outcome], keep: int = 0) -> Outcome:
        tally: Counter[str] = Counter()
        for part in parts:
            tally.update(part.tally)
        worst = heapq.nsmallest(keep, (game for part in parts for game in part.worst_games))
        arrays = {name: np.concatenate([getattr(p, name) for p in parts]) for name in cls.ARRAYS}
        exchanges = tuple(each for part in parts for each in part.exchanges)
        return cls(
            **arrays,
            tally=tally,
            worst_games=tuple(worst),
            exchanges=exchanges,
            teams=parts[0].teams,
        )

    @property
    def usage(self) -> dict[str, int]:
        return {name: self.tally[name] for name in USAGE if self.tally["calls"]}

    def duel(self, place: int = 0, others: Sequence[int] | None = None) -> Duel:
        """By default the agent, with any partners, against everyone else."""
        places = np.arange(self.totals.shape[2])
        side = places % 2 if self.teams else places
        rest = list(places[side != side[place]] if others is None else others)
        margins = margins_of(self.totals, place, rest)
        # Whoever forfeits finishes last, whatever the totals.
        gave_up = np.where(self.forfeited < 0, -1, side[self.forfeited])
        ranked = np.where(gave_up[..., None] == side, -np.inf, self.totals)
        own, theirs = ranked[..., [place]], ranked[..., rest]
        ahead = ((own > theirs).sum(axis=2) + (own == theirs).sum(axis=2) / 2) / len(rest)
        sides = np.array([side == side[place], np.isin(places, rest)])
        results = margins.mean(axis=1)
        estimates = self.prices.mean(axis=(1, 2)) if self.prices.size else results
        # The results and the prices estimate the same margin, so their difference is luck too.
        gaps = [results - estimates] * bool(self.prices.size)
        shares = sides[0] - sides[1] / (1 if self.teams else len(rest))
        luck = corrections(estimates, self.luck, shares, *gaps)
        return Duel(
            margins,
            ahead,
            results - estimates + luck,
            sides @ (self.forfeited[..., None] == places).sum(axis=(0, 1)),
            sides @ self.random_moves.sum(axis=0),
        )


def margins_of(totals: np.ndarray, place: int, others: Sequence[int]) -> np.ndarray:
    return totals[..., place] - totals[..., others].sum(axis=-1) / len(others)
