"""A block of deals, each played from every seat: the unit of work that any process can do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rummy_env import Batch, Game, Rules
from rummy_training.arena.asking import Faults, ask_batch, ask_each, why_illegal
from rummy_training.arena.entrants import Entrant, deal_seed, derived_seed
from rummy_training.arena.faults import AgentFaultError
from rummy_training.arena.style import Scorer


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
    tables = _Tables(block)
    while tables.playing.any():
        tables.step()
    return tables.outcome()


class _Tables:
    """A block in play. Game `deal * players + seat` has the agent in that seat."""

    def __init__(self, block: Block) -> None:
        rules, players = block.rules, block.rules.players
        seeds = np.repeat([deal_seed(block.seed, deal) for deal in block.deals], players)
        self.block = block
        self.batch = Batch(
            rules,
            len(seeds),
            seeds,
            reward="win",
            autoreset=False,
            record=True,
            on_illegal="forfeit",
        )
        self.seats = np.arange(len(seeds)) % players
        self.playing = np.ones(len(seeds), np.bool_)
        self.first = np.ones(len(seeds) * players, np.bool_)
        self.wins = np.zeros(len(seeds))
        self.scorer = Scorer(rules, self.seats)
        self.sides = [
            (entrant, entrant.agent(rules, derived_seed(side, block.seed, block.deals.start)))
            for side, entrant in (("agent", block.agent), ("opponent", block.opponent))
        ]
        # A view carries its history, which a batch could only give by replaying the game.
        is_batched = block.agent.batched and block.opponent.batched
        self.games = [] if is_batched else [Game(rules, seed) for seed in seeds.tolist()]

    def step(self) -> None:
        batch, live = self.batch, np.flatnonzero(self.playing)
        is_agents = batch.to_play[live] == self.seats[live]
        actions = np.zeros(len(batch), np.int64)
        is_legal = np.ones(len(batch), np.bool_)
        for side, rows in enumerate((live[is_agents], live[~is_agents])):
            if len(rows):
                actions[rows], is_legal[rows] = self._ask(side, rows)
        self.first[live * batch.rules.players + batch.to_play[live]] = False

        piles = self.scorer.pile_sizes(batch.observations)
        rewards, done = batch.step(actions, where=self.playing)
        moved = live[is_agents & is_legal[live]]
        taken = piles - self.scorer.pile_sizes(batch.observations)
        self.scorer.count_moves(actions[moved], taken[moved])
        self.scorer.count_rounds(batch.round_results)
        if done.any():
            # The winners are the seats that the engine pays most, and they share the win.
            won = np.isclose(rewards[done], rewards[done].max(axis=1, keepdims=True), atol=1e-4)
            self.wins[done] = won[np.arange(len(won)), self.seats[done]] / won.sum(axis=1)
            self.playing &= ~done
        if self.games:
            for row in np.flatnonzero(self.playing).tolist():
                self.games[row].play(self.games[row].move(int(actions[row])))

    def _ask(self, side: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One side's actions, and which are legal. The others make the engine forfeit the game."""
        entrant, agent = self.sides[side]
        masks = self.batch.masks
        faults: Faults = {}
        if entrant.batched:
            actions = ask_batch(agent, self.batch, rows, self.first, faults)
        else:
            actions = ask_each(agent, self.games, rows, faults)
        is_legal = (actions >= 0) & (actions < masks.shape[1])
        is_legal[is_legal] = masks[rows[is_legal], actions[is_legal]]
        if faults:
            is_legal &= ~np.isin(rows, list(faults))
        if not is_legal.all():
            if not self.block.forfeit:
                place = int(np.argmin(is_legal))
                self._stop(entrant, int(rows[place]), int(actions[place]), faults)
            actions[~is_legal] = masks[rows[~is_legal]].argmin(axis=1)
        return actions, is_legal

    def _stop(self, entrant: Entrant, row: int, action: int, faults: Faults) -> None:
        game = self.batch.game(row)
        problem, cause = faults.get(row) or (why_illegal(game, action), None)
        deal = self.block.deals[row // game.rules.players]
        raise AgentFaultError(entrant.name, problem, deal, game.to_play, game.to_json()) from cause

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
        worst = np.argsort(margins, kind="stable")[: self.block.keep].tolist()
        return Outcome(
            margins=margins.reshape(-1, players),
            wins=self.wins.reshape(-1, players),
            ahead=ahead.reshape(-1, players),
            tally=self.scorer.tally,
            forfeits=int(np.sum(forfeited == self.seats)),
            opponent_forfeits=int(np.sum((forfeited >= 0) & (forfeited != self.seats))),
            worst_games=tuple(self._saved(row, float(margins[row])) for row in worst),
        )

    def _saved(self, row: int, margin: float) -> SavedGame:
        deal, seat = divmod(row, self.block.rules.players)
        return SavedGame(margin, self.block.deals[deal], seat, self.batch.game(row).to_json())
