"""A block of deals, each played from every seat: the unit of work that any process can do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rummy_env import Batch, Game, Rules
from rummy_env.agents import Fault
from rummy_training.arena.entrants import Entrant, deal_seed, derived_seed
from rummy_training.arena.faults import AgentFaultError
from rummy_training.arena.style import StyleCounter


@dataclass(frozen=True)
class Block:
    """`agent` takes one seat and `opponent` the others. The `keep` worst games are recorded."""

    agent: Entrant
    opponent: Entrant
    rules: Rules
    seed: int
    deals: range
    forfeit: bool
    keep: int

    @property
    def is_portable(self) -> bool:
        return self.agent.is_portable and self.opponent.is_portable


@dataclass(frozen=True, order=True)
class SavedGame:
    """One of the agent's games: its margin, the deal's number and its seat."""

    margin: float
    deal: int
    seat: int
    record: str = field(repr=False)

    def game(self) -> Game:
        return Game.from_json(self.record)


@dataclass(frozen=True)
class Outcome:
    """The arrays are (deals, the agent's seat). `ahead` is the share of the others that it beat."""

    margins: np.ndarray
    wins: np.ndarray
    ahead: np.ndarray
    tally: Counter[str]
    forfeits: int
    opponent_forfeits: int
    worst_games: tuple[SavedGame, ...]

    @classmethod
    def joined(cls, parts: Sequence[Outcome], keep: int = 0) -> Outcome:
        tally: Counter[str] = Counter()
        for part in parts:
            tally.update(part.tally)
        return cls(
            margins=np.concatenate([part.margins for part in parts]),
            wins=np.concatenate([part.wins for part in parts]),
            ahead=np.concatenate([part.ahead for part in parts]),
            tally=tally,
            forfeits=sum(part.forfeits for part in parts),
            opponent_forfeits=sum(part.opponent_forfeits for part in parts),
            worst_games=tuple(sorted(game for part in parts for game in part.worst_games)[:keep]),
        )


def play_block(block: Block) -> Outcome:
    games = _Games(block)
    while not games.batch.is_over.all():
        games.step()
    return games.outcome()


class _Games:
    """A block in play. Game `deal * players + seat` has the agent in that seat."""

    def __init__(self, block: Block) -> None:
        rules, players = block.rules, block.rules.players
        seeds = np.repeat([deal_seed(block.seed, deal) for deal in block.deals], players)
        self.block = block
        self.batch = Batch(
            rules, len(seeds), seeds, autoreset=False, record=True, on_illegal="forfeit"
        )
        self.seats = np.arange(len(seeds)) % players
        self.style = StyleCounter(rules, self.seats)
        self.sides = [
            (entrant.name, entrant.driver(rules, derived_seed(side, block.seed, block.deals.start)))
            for side, entrant in (("agent", block.agent), ("opponent", block.opponent))
        ]

    def step(self) -> None:
        batch, playing = self.batch, ~self.batch.is_over
        is_agents = playing & (batch.to_play == self.seats)
        actions = np.zeros(len(batch), np.int64)
        faults: dict[int, Fault] = {}
        for (name, driver), moves in zip(self.sides, (is_agents, playing ^ is_agents), strict=True):
            actions[moves] = driver.actions(batch, np.flatnonzero(moves), faults)
            if faults and not self.block.forfeit:
                self._stop(name, *min(faults.items()))
        is_agents[list(faults)] = False

        piles = self.style.pile_sizes(batch.observations)
        batch.step(actions, where=playing)
        taken = piles - self.style.pile_sizes(batch.observations)
        self.style.count_moves(actions[is_agents], taken[is_agents])
        self.style.count_rounds(batch.round_results)

    def _stop(self, name: str, row: int, fault: Fault) -> None:
        game = self.batch.game(row)
        deal, seat = self.block.deals[row // game.rules.players], game.to_play
        raise AgentFaultError(name, fault.problem, deal, seat, game.to_json()) from fault.cause

    def outcome(self) -> Outcome:
        players, rows = self.block.rules.players, np.arange(len(self.batch))
        totals = self.batch.final_scores.astype(np.float64)
        own = totals[rows, self.seats]
        margins = own - (totals.sum(axis=1) - own) / (players - 1)
        forfeited = self.batch.round_results["forfeited"]
        # Whoever forfeits finishes last, whatever the totals.
        totals[forfeited[:, None] == np.arange(players)] = -np.inf
        own = totals[rows, self.seats][:, None]
        ahead = ((own > totals).sum(axis=1) + ((own == totals).sum(axis=1) - 1) / 2) / (players - 1)
        winners = self.batch.winners
        worst = np.argsort(margins, kind="stable")[: self.block.keep].tolist()
        return Outcome(
            margins=margins.reshape(-1, players),
            wins=(winners[rows, self.seats] / winners.sum(axis=1)).reshape(-1, players),
            ahead=ahead.reshape(-1, players),
            tally=self.style.tally,
            forfeits=int(np.sum(forfeited == self.seats)),
            opponent_forfeits=int(np.sum((forfeited >= 0) & (forfeited != self.seats))),
            worst_games=tuple(self._saved(row, float(margins[row])) for row in worst),
        )

    def _saved(self, row: int, margin: float) -> SavedGame:
        deal, seat = divmod(row, self.block.rules.players)
        return SavedGame(margin, self.block.deals[deal], seat, self.batch.game(row).to_json())
