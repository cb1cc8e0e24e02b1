"""A block of deals, each played from every seat: the unit of work that any process can do."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rummy_env import Batch, Rules
from rummy_env.agents import Fault
from rummy_env.text.exchanges import Exchange, recording, usage_of
from rummy_training.arena.entrants import Entrant, deal_seed, derived_seed
from rummy_training.arena.faults import AgentFaultError
from rummy_training.arena.outcome import FORFEIT, KeptGame, Outcome, margins_of
from rummy_training.arena.prices import PriceCounter
from rummy_training.arena.style import StyleCounter
from rummy_training.measure.luck import LuckCounter


@dataclass(frozen=True)
class Conditions:
    """All that a deal's outcome depends on, beside the agents."""

    rules: Rules
    seed: int
    on_illegal: str
    retries: int
    adjust_luck: bool
    keep_games: int
    price_moves: bool = False


@dataclass(frozen=True)
class Block:
    """The lineup is the agent and then an opponent for all other seats, or one for each.

    With teams the agent holds its whole side, unless a partner comes third in the lineup.

    Agents are seeded for the whole of `deals`, of which `part` is played.
    """

    lineup: tuple[Entrant, ...]
    conditions: Conditions
    deals: range
    part: range

    @property
    def is_named(self) -> bool:
        return all(each.is_named for each in self.lineup)

    def begin(self) -> Games:
        return Games(self)

    def split(self) -> list[Block]:
        """One block for each deal, if the agents are slow and that changes no game."""
        is_fast = all(each.batched for each in self.lineup)
        if is_fast or any(each.needs_whole_blocks for each in self.lineup):
            return [self]
        return [replace(self, part=range(deal, deal + 1)) for deal in self.deals]


class Stop(threading.Event):
    """Ends the blocks that other threads are playing. It does not reach other processes."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Stop, ()


def play_block(block: Block, stop: Stop | None = None) -> Outcome:
    games = block.begin()
    with one_torch_thread() if block.is_named else nullcontext():
        while games.playing.any():
            if stop is not None and stop.is_set():
                raise CancelledError
            games.step()
    return games.outcome()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Sums split among threads round differently, and could change a move."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def seating(players: int, seed: int, deal: int) -> np.ndarray:
    """How many seats after the agent each place sits at a mixed table.

    Each run of `players - 1` deals shifts one random order along, so that within it every opponent
    sits once in every position.
    """
    run, shift = divmod(deal, players - 1)
    order = sorted(range(1, players), key=lambda seat: derived_seed("seating", seed, run, seat))
    return np.array([0, *order[shift:], *order[:shift]])


class Games:
    """A block in play. Game `deal * players + seat` has the agent in that seat."""

    def __init__(self, block: Block) -> None:
        self.block, self.conditions = block, block.conditions
        rules, seed = block.conditions.rules, block.conditions.seed
        players = rules.players
        seeds = np.repeat([deal_seed(seed, deal) for deal in block.deals], players)
        self.deals = np.repeat(block.deals, players)
        self.playing = (self.deals >= block.part.start) & (self.deals < block.part.stop)
        self.rows = np.flatnonzero(self.playing)

        after = np.arange(players)
        # Which of the lineup plays in each place.
        self.sides = np.minimum(after, len(block.lineup) - 1)
        if rules.teams:
            self.sides = np.where(after % 2, 1, 2 * (after > 0) * (len(block.lineup) > 2))
        elif len(block.lineup) > 2:
            after = np.repeat([seating(players, seed, deal) for deal in block.deals], players, 0)
        self.seats = (np.arange(len(seeds))[:, None] + after) % players  # by place
        self.places = self.seats.argsort(axis=1)  # by seat

        self.drivers = []
        for side, entrant in enumerate(block.lineup):
            role = ("agent", "opponent", f"opponent {side}")[min(side, 2)]
            own_seed = derived_seed(role, seed, block.deals.start)
            self.drivers.append(entrant.driver(rules, own_seed))
            if (restart := entrant.restart_seed(own_seed)) is not None:
                self.drivers[-1].begin(self.rows, restart + self.rows)
        self.batch = Batch(
            rules,
            len(seeds),
            seeds,
            autoreset=False,
            record=True,
            on_illegal="forfeit",
            history=max(driver.history for driver in self.drivers),
        )

        self.style = StyleCounter(rules, self.seats[:, 0])
        is_adjusted = block.conditions.adjust_luck or block.conditions.price_moves
        self.luck = LuckCounter(rules, len(seeds), is_adjusted)
        guide = block.lineup[1].driver(rules, 0) if block.conditions.price_moves else None
        self.prices = PriceCounter(guide, seeds)
        self.random_moves = np.zeros(self.seats.shape, np.int64)
        self.lengths = np.zeros(len(seeds), np.int64)
        self.log: list[np.ndarray] = []
        self.exchanges: list[list[Exchange]] = [[] for _ in seeds]

    def choose(self) -> tuple[np.ndarray, list[int], np.ndarray]:
        """Each game's action, the games that are forfeited, and the movers' places."""
        batch, playing = self.batch, self.playing
        places = self.places[np.arange(len(batch)), batch.to_play]
        sides = np.where(playing, self.sides[places], -1)
        actions = np.zeros(len(batch), np.int64)
        forfeits = []
        for side in range(len(self.drivers)):
            faults = self._ask(side, np.flatnonzero(sides == side), actions)
            if self.conditions.on_illegal == "forfeit":
                forfeits += list(faults)
            elif faults and self.conditions.on_illegal == "raise":
                self._stop(side, *min(faults.items()))
            else:
                for row in faults:
                    actions[row] = self._random_action(row)
                    self.random_moves[row, places[row]] += 1
        return actions, forfeits, places

    def step(self) -> None:
        batch, playing = self.batch, self.playing
        actions, forfeits, places = self.choose()
        moves = actions.astype(np.int16)
        moves[forfeits] = FORFEIT
        if self.conditions.keep_games:
            self.log.append(moves)
        moved = playing & (moves != FORFEIT)
        self.luck.count(batch, actions, moved, places)
        is_ours = places % 2 == 0 if self.conditions.rules.teams else places == 0
        self.prices.count(batch, actions, playing & is_ours, self.lengths)

        piles = self.style.pile_sizes(batch.observations)
        _, done = batch.step(actions, where=playing)
        taken = piles - self.style.pile_sizes(batch.observations)
        own = moved & (places == 0)
        self.style.count_moves(actions[own], taken[own])
        self.style.count_rounds(batch.round_results)
        self.lengths += playing
        self.playing = playing & ~done

    def _ask(self, side: int, rows: np.ndarray, actions: np.ndarray) -> dict[int, Fault]:
        """Fill in one side's actions, and give the faults that outlast the retries."""
        faults: dict[int, Fault] = {}
        driver = self.drivers[side]
        for attempt in range(1 + self.conditions.retries):
            if attempt and side == 0:
                self.style.tally["retries"] += len(rows)
            for some in [rows] if driver.batched else rows[:, None]:
                with recording() as exchanges:
                    actions[some] = driver.actions(self.batch, some, faults)
                if exchanges:
                    self.exchanges[some[0]] += exchanges
                    self.style.tally.update(usage_of(exchanges) if side == 0 else {})
            if not faults:
                break
            rows = np.array(sorted(faults))
        return faults

    def _random_action(self, row: int) -> int:
        legal = np.flatnonzero(self.batch.masks[row])
        where = self.conditions.seed, self.deals[row], self.seats[row, 0], self.lengths[row]
        return int(legal[derived_seed("random move", *where) % len(legal)])

    def _stop(self, side: int, row: int, fault: Fault) -> None:
        game, name = self.batch.game(row), self.block.lineup[side].name
        where = int(self.deals[row]), game.to_play, game.to_json()
        raise AgentFaultError(name, fault.problem, *where) from fault.cause

    def outcome(self) -> Outcome:
        batch, rows, players = self.batch, self.rows, self.conditions.rules.players
        totals = np.take_along_axis(batch.final_scores[rows], self.seats[rows], axis=1)
        forfeited = batch.round_results["forfeited"][rows]
        teams = self.conditions.rules.teams
        winners = batch.winners[rows]
        sharing = winners[:, :2].sum(axis=1) if teams else winners.sum(axis=1)

        def by_deal(games: np.ndarray) -> np.ndarray:
            return games.reshape(len(self.block.part), players, *games.shape[1:])

        margins, log = margins_of(totals, 0, range(1, players, 1 + teams)), np.array(self.log)
        worst = np.argsort(margins, kind="stable")[: self.conditions.keep_games]
        return Outcome(
            totals=by_deal(totals),
            forfeited=by_deal(np.where(forfeited < 0, -1, self.places[rows, forfeited])),
            wins=by_deal(winners[np.arange(len(rows)), self.seats[rows, 0]] / sharing),
            random_moves=by_deal(self.random_moves[rows]).sum(axis=1),
            # Rounded, since a matrix product's last digits depend on what else was in the batch.
            luck=by_deal(self.luck.totals()[rows]).mean(axis=1).round(3),
            prices=by_deal(self.prices.totals[rows]).round(3),
            tally=self.style.tally,
            teams=teams,
            exchanges=tuple(each for game in self.exchanges for each in game),
            worst_games=tuple(
                KeptGame(
                    margin,
                    int(self.deals[row]),
                    row % players,
                    log[: self.lengths[row], row].tolist(),
                )
                for margin, row in zip(margins[worst].tolist(), rows[worst].tolist(), strict=True)
            ),
        )
