"""A block of deals, each played from every seat: the unit of work that any process can do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rummy_env import Batch, Ending, spec
from rummy_env.agents import Driver
from rummy_env.agents.driver import Fault
from rummy_env.agents.pricing import gains_on_guide
from rummy_env.text.exchanges import Exchange, recording, usage_of
from rummy_training.measure.deals import Conditions, deal_seed, derived_seed
from rummy_training.measure.entrants import Entrant
from rummy_training.measure.luck import TERMS, luck_of_draws
from rummy_training.measure.table import FORFEIT, KeptGame, Outcome, margins_of, sides_of

_IDLE = -2  # in place of an action, for a game that is not being played


class AgentFaultError(ValueError):
    """An agent raised or played illegally.

    `Game.from_json(error.record)` is the game at the decision that it failed.
    """

    def __init__(self, agent: str, problem: str, deal: int, seat: int, record: str) -> None:
        super().__init__(f"agent {agent!r}, in seat {seat} of deal {deal}, {problem}")
        self.agent, self.problem, self.deal, self.seat = agent, problem, deal, seat
        self.record = record

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.agent, self.problem, self.deal, self.seat, self.record)


@dataclass(frozen=True, eq=False)
class Block:
    """Some deals of a row. Agents are seeded for all of `deals`, of which `part` is played.

    Blocks in different threads use the same slots of a batched agent, so they cannot share its
    memory: with `copies_agents`, each plays its own copy.
    """

    kind: type[Games]
    lineup: tuple[Entrant, ...]
    conditions: Conditions
    deals: range
    part: range
    copies_agents: bool = False

    @property
    def is_named(self) -> bool:
        return all(each.is_named for each in self.lineup)

    def split(self) -> list[Block]:
        """One block for each deal, if the agents are slow and that changes no game."""
        # A user's factory gets one seed for a block, so each game may depend on the others.
        has_factory = any(each.is_named and each.may_remember for each in self.lineup)
        if has_factory or all(each.batched for each in self.lineup):
            return [self]
        return [replace(self, part=range(deal, deal + 1)) for deal in self.part]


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
        seeds = self.seeds()
        self.deals = np.repeat(block.deals, players)
        self.wanted = (self.deals >= block.part.start) & (self.deals < block.part.stop)

        after = np.arange(players)
        # Which of the lineup plays in each place.
        self.sides = np.minimum(after, len(block.lineup) - 1)
        if rules.teams:
            self.sides = np.where(after % 2, 1, 2 * (after > 0) * (len(block.lineup) > 2))
        elif len(block.lineup) > 2:
            after = np.repeat([seating(players, seed, deal) for deal in block.deals], players, 0)
        self.seats = (np.arange(len(seeds))[:, None] + after) % players  # by place
        self.places = self.seats.argsort(axis=1)  # by seat

        self.seat_agents(seating=0)
        history = max(driver.history for driver in self.drivers)
        options: dict[str, Any] = {"autoreset": False, "record": True, "on_illegal": "forfeit"}
        self.batch = Batch(rules, len(seeds), seeds, history=history, **options)
        self._seeds, self._layout, is_priced = seeds, spec(rules), block.conditions.price_moves
        kinds = np.array(self._layout.kinds)[self._layout.action_kinds]
        self._is_draw, self._is_take = kinds == "draw", kinds == "take"
        self._guide = block.lineup[1].driver(rules, 0) if is_priced else None
        self.prices = np.zeros((len(seeds), int(is_priced)))
        self.rounds = np.zeros((len(seeds), rules.rounds or 0))
        self._rounds_played = np.zeros(len(seeds), np.int64)
        has_luck = block.conditions.adjust_luck or is_priced
        self.luck = np.zeros((len(seeds), players, TERMS * has_luck))
        self.tally: Counter[str] = Counter()
        self.random_moves = np.zeros(self.seats.shape, np.int64)
        self.lengths = np.zeros(len(seeds), np.int64)
        self.log: list[np.ndarray] = []
        self.exchanges: list[list[Exchange]] = [[] for _ in seeds]

    def seeds(self) -> np.ndarray:
        """Each game's. The games of a deal share one."""
        rules, seed = self.conditions.rules, self.conditions.seed
        return np.repeat([deal_seed(seed, deal) for deal in self.block.deals], rules.players)

    def steps(self) -> Iterator[None]:
        """Play, pausing after each move.

        An agent that may remember gets one seating at a time. Side by side, one game of a deal
        would show it the hand that its opponent holds in another.
        """
        seatings = [self.wanted]
        if any(each.may_remember for each in self.block.lineup):
            seatings = [self.wanted & (self.seats[:, 0] == k) for k in range(len(self.sides))]
        for number, playing in enumerate(seatings):
            if number:
                self.seat_agents(number)
            while playing.any():
                playing = self._step(playing)
                yield

    def seat_agents(self, seating: int) -> None:
        """Give each place its driver. A user's factory makes an agent for each seat."""
        rules, games = self.conditions.rules, np.flatnonzero(self.wanted)
        self.drivers: list[Driver] = []
        for place, side in enumerate(self.sides.tolist()):
            entrant, first = self.block.lineup[side], self.sides.tolist().index(side)
            role = ("agent", "opponent", f"opponent {side}")[min(side, 2)]
            seed = derived_seed(role, self.conditions.seed, self.block.deals.start)
            if entrant.is_named and entrant.may_remember:
                seed = derived_seed(seed, seating, place) if seating or first < place else seed
            elif first < place:
                self.drivers.append(self.drivers[first])
                continue
            is_copied = self.block.copies_agents and entrant.batched
            self.drivers.append(entrant.driver(rules, seed, is_copied))
            # An object's chance restarts, so that no block depends on another.
            if not entrant.is_named and (entrant.identity or entrant.sampled or is_copied):
                if entrant.identity and not entrant.sampled:  # objects with other seeds differ
                    seed = derived_seed(seed, entrant.identity)
                self.drivers[-1].begin(games, seed + games)

    def choose(self, playing: np.ndarray) -> tuple[np.ndarray, list[int], np.ndarray]:
        """Each game's action, the games that are forfeited, and the movers' places."""
        places = self.places[np.arange(len(playing)), self.batch.to_play]
        actions, forfeits = np.zeros(len(playing), np.int64), []
        for driver in dict.fromkeys(self.drivers):
            holds = np.array([each is driver for each in self.drivers])
            side = self.sides[holds.argmax()]
            faults = self._ask(driver, side == 0, np.flatnonzero(playing & holds[places]), actions)
            for row, fault in sorted(faults.items()):
                if self.conditions.on_illegal == "raise":
                    game, name = self.batch.game(row), self.block.lineup[side].name
                    where = int(self.deals[row]), game.to_play, game.to_json()
                    raise AgentFaultError(name, fault.problem, *where) from fault.cause
                if self.conditions.on_illegal == "forfeit":
                    forfeits.append(row)
                else:
                    actions[row] = self._random_action(row)
                    self.random_moves[row, places[row]] += 1
        return actions, forfeits, places

    def outcome(self) -> Outcome:
        batch, rules, rows = self.batch, self.conditions.rules, np.flatnonzero(self.wanted)
        totals = np.take_along_axis(batch.final_scores[rows], self.seats[rows], axis=1)
        forfeited, winners = batch.round_results["forfeited"][rows], batch.winners[rows]
        sharing = winners[:, : 2 if rules.teams else None].sum(axis=1).clip(1)
        forfeited = np.where(forfeited < 0, -1, self.places[rows, forfeited])
        margins = margins_of(totals, forfeited, rules, 0, sides_of(rules) > 0)
        log, worst = np.array(self.log), []
        for place in np.argsort(margins, kind="stable")[: self.conditions.keep_games]:
            row = int(rows[place])
            actions = log[log[:, row] != _IDLE, row].tolist()
            deal, seat = int(self.deals[row]), row % rules.players
            worst.append(KeptGame(float(margins[place]), deal, seat, actions))
        return Outcome(
            totals=self.by_deal(totals),
            forfeited=self.by_deal(forfeited),
            wins=self.by_deal(winners[np.arange(len(rows)), self.seats[rows, 0]] / sharing),
            random_moves=self.by_deal(self.random_moves[rows]).sum(axis=1),
            # Rounded, to keep the lines of a journal short.
            luck=self.by_deal(self.luck[rows]).mean(axis=1).round(3),
            prices=self.by_deal(self.prices[rows]).round(3),
            rounds=self.by_deal(self.rounds[rows]).round(3),
            tally=self.tally,
            worst_games=tuple(worst),
            exchanges=tuple(each for game in self.exchanges for each in game),
        )

    def by_deal(self, games: np.ndarray) -> np.ndarray:
        return games.reshape(len(self.block.part), len(self.sides), *games.shape[1:])

    def _step(self, playing: np.ndarray) -> np.ndarray:
        """Make one move in these games, and give those that go on."""
        batch, rules = self.batch, self.conditions.rules
        actions, forfeits, places = self.choose(playing)
        moves = np.where(playing, actions, _IDLE)
        moves[forfeits] = FORFEIT
        if self.conditions.keep_games:
            self.log.append(moves.astype(np.int16))
        if self.luck.size:
            is_drawing = (moves >= 0) & self._is_draw[actions] & (self._seen("stock_size") > 0)
            games = np.flatnonzero(is_drawing)
            self.luck[games, places[games]] += luck_of_draws(batch, games, rules)
        if self._guide is not None:
            self._count_prices(self._guide, playing & (sides_of(rules)[places] == 0), actions)
        piles = self._seen("pile_size")
        _, done = batch.step(actions, where=playing)
        own = (moves >= 0) & (places == 0)
        self._count_style(actions[own], (piles - self._seen("pile_size"))[own])
        if rules.rounds:
            games = np.flatnonzero(batch.round_results["ended"])
            scores = np.take_along_axis(batch.round_results["scores"][games], self.seats[games], 1)
            margins = scores[:, 0] - scores[:, sides_of(rules) > 0].mean(axis=1)
            self.rounds[games, self._rounds_played[games]] = margins
            self._rounds_played[games] += 1
        self.lengths += playing
        return playing & ~done

    def _seen(self, field: str) -> np.ndarray:
        column = self._layout.observation[field].slice.start
        return self.batch.observations[:, column].astype(np.int64)

    def _count_prices(self, guide: Driver, own: np.ndarray, actions: np.ndarray) -> None:
        """If the opponent played every seat, the seats' margins on a deal would add up to nothing.

        So the agent's expected margin is the expected sum of what each of its moves gains on the
        opponent's choice there, when the opponent plays on from both: the performance difference
        lemma.
        """
        games = np.flatnonzero(own)
        seeds = [derived_seed("price", self._seeds[game], self.lengths[game]) for game in games]
        self.prices[games, 0] += gains_on_guide(guide, self.batch, games, actions[games], seeds)

    def _count_style(self, actions: np.ndarray, taken: np.ndarray) -> None:
        """The agent's moves, by how much each shrank the pile, and any rounds that have ended."""
        is_take, results = self._is_take[actions], self.batch.round_results
        games = np.flatnonzero(results["ended"] & (results["ending"] != Ending.FORFEIT))
        seats = self.seats[games, 0]
        counted = {
            "turns": is_take | self._is_draw[actions],
            "pickups": is_take,
            "cards taken": taken[is_take],
            "rounds": results["ended"][games],
            "went out": results["went_out"][games] == seats,
            "capped": results["ending"][games] == Ending.TURN_CAP,
            "melded": results["melded"][games, seats],
            "caught": results["caught"][games, seats],
        }
        self.tally.update({name: int(each.sum()) for name, each in counted.items()})

    def _ask(
        self, driver: Driver, is_agent: bool, rows: np.ndarray, actions: np.ndarray
    ) -> dict[int, Fault]:
        """Fill in one driver's actions, and give the faults that outlast the retries."""
        faults: dict[int, Fault] = {}
        for attempt in range(1 + self.conditions.retries):
            if attempt and is_agent:
                self.tally["retries"] += len(rows)
            for some in [rows] if driver.batched else rows[:, None]:
                with recording() as exchanges:
                    actions[some] = driver.actions(self.batch, some, faults)
                if exchanges:
                    self.exchanges[some[0]] += exchanges
                    self.tally.update(usage_of(exchanges) if is_agent else {})
            if not faults:
                break
            rows = np.array(sorted(faults))
        return faults

    def _random_action(self, row: int) -> int:
        legal = np.flatnonzero(self.batch.masks[row])
        where = self.conditions.seed, self.deals[row], self.seats[row, 0], self.lengths[row]
        return int(legal[derived_seed("random move", *where) % len(legal)])
