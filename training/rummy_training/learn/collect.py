"""Playing games to learn from."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from rummy_env import Batch, Rules, spec
from rummy_env.encoding.features_v1 import (
    Draws,
    Positions,
    describe,
    describe_draws,
    describe_hidden,
)
from rummy_env.encoding.features_v1.hidden import HIDDEN_WIDTH
from rummy_env.encoding.planes_v0 import layout
from rummy_env.engine.actions import DRAW_AT
from rummy_env.engine.state import SEATS, Array
from rummy_env.envs.opponents import ask, ask_batch, is_batched
from rummy_training.learn.config import Config
from rummy_training.loading import load_agent
from rummy_training.models.critics import COMPANY
from rummy_training.models.network import Judgement, Network, best_moves

# Who fills a game's other seats. Numbers from AGENT up index `Config.opponents`.
SELF, SNAPSHOT, AGENT = range(COMPANY)
# Moves less likely than this are not learned from: their gradients are as small, and most are so.
_LEAST_CHANCE = 0.002


class Stopwatch:
    """Seconds spent on each kind of work."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, work: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[work] += time.perf_counter() - start


@dataclass
class Rollout:
    """Arrays over (step, game). Seats are numbered as at the table."""

    positions: list[Positions]  # for each step, of the games that are `learning`
    draws: list[Draws]  # for each step, of the games that are `drawing`
    hidden: Array
    players: Array
    movers: Array
    learning: Array  # the policy in training made this move
    drawing: Array  # the move drew a card from the stock
    luck: Array  # what that card was worth to its drawer, beyond the average
    picks: Array  # the move's row in its step's positions
    log_probs: Array
    values: Array  # for each seat
    rewards: Array  # for each seat
    ends: Array  # no later reward depends on this move

    @classmethod
    def empty(cls, steps: int, games: int) -> "Rollout":
        def zeros(dtype: type, *shape: int) -> Array:
            return np.zeros((steps, games, *shape), dtype)

        return cls(
            positions=[],
            draws=[],
            hidden=zeros(np.float32, HIDDEN_WIDTH + COMPANY),
            players=zeros(np.int64),
            movers=zeros(np.int64),
            learning=zeros(np.bool_),
            drawing=zeros(np.bool_),
            luck=zeros(np.float32),
            picks=zeros(np.int64),
            log_probs=zeros(np.float32),
            values=zeros(np.float32, SEATS),
            rewards=zeros(np.float32, SEATS),
            ends=zeros(np.bool_),
        )


class Table:
    """The games with one number of players, and who sits in them."""

    def __init__(self, config: Config, rules: Rules, games: slice, seed: int) -> None:
        size = games.stop - games.start
        self.games = games
        dense = config.reward == "margin"
        self.batch = Batch(rules, size, seed, reward=config.reward, dense=dense, skip_forced=True)
        self.agents = [load_agent(name, rules, seed) for name in config.opponents]
        index = np.arange(size)
        self.seats = index % rules.players
        self.company = np.full(size, SELF)
        with_agents = round(size * config.opponent_share)
        self.company[: with_agents + round(size * config.snapshot_share)] = SNAPSHOT
        # In runs of `players` games, so that each agent meets the learner in every seat.
        turns = index[:with_agents] // rules.players
        self.company[:with_agents] = AGENT + turns % max(len(self.agents), 1)
        self.unmoved = np.ones((size, rules.players), np.bool_)

    def move_agents(self, actions: Array) -> None:
        batch = self.batch
        waiting = batch.to_play != self.seats
        for number, agent in enumerate(self.agents):
            rows = np.flatnonzero(waiting & (self.company == AGENT + number))
            seats = batch.to_play[rows]
            if not is_batched(agent):
                actions[rows] = [ask(agent, batch.game(row)) for row in rows.tolist()]
            elif len(rows):
                slots, first = rows * batch.rules.players + seats, self.unmoved[rows, seats]
                seen, masks = batch.observations[rows], batch.masks[rows]
                actions[rows] = ask_batch(agent, seen, masks, slots, first)
            self.unmoved[rows, seats] = False


class Collector:
    """Keeps games running from one rollout to the next."""

    def __init__(self, config: Config, random: np.random.Generator, watch: Stopwatch) -> None:
        self._config, self._random, self._watch = config, random, watch
        shares = Counter(config.table_rules)
        edges = np.cumsum([0, *shares.values()]) * config.games // shares.total()
        self._tables = [
            Table(config, rules, slice(int(start), int(stop)), int(random.integers(2**63)))
            for rules, start, stop in zip(shares, edges, edges[1:], strict=False)
        ]
        # Smaller tables' observations are padded with zeros.
        largest = spec(max(shares, key=lambda rules: rules.players))
        self._observations = np.zeros((config.games, largest.observation_size), np.int8)
        self._masks = np.zeros((config.games, largest.num_actions), np.bool_)
        self._rollout = Rollout.empty(config.rollout, config.games)
        self._seats = np.concatenate([table.seats for table in self._tables])
        self._company = np.concatenate([table.company for table in self._tables])
        self._rollout.hidden[..., HIDDEN_WIDTH:] = np.eye(COMPANY)[np.minimum(self._company, AGENT)]
        for table in self._tables:
            self._rollout.players[:, table.games] = table.batch.rules.players

    @torch.inference_mode()
    def collect(self, network: Network, snapshot: Network) -> Rollout:
        """Make `Config.rollout` moves in every game. The arrays are reused by the next call."""
        actions = np.zeros(self._config.games, np.int64)
        self._rollout.positions.clear()
        self._rollout.draws.clear()
        for step in range(self._config.rollout):
            with self._watch("engine"):
                states = self._look(step)
            with self._watch("inference"):
                self._choose(step, network, snapshot, states, actions)
            with self._watch("engine"):
                self._play(step, actions)
            with self._watch("inference"):
                self._weigh_luck(step, network, states, actions)
        return self._rollout

    def _look(self, step: int) -> list[Array]:
        """Gather what the movers see, and give each table's states."""
        out = self._rollout
        for table in self._tables:
            seen = table.batch.observations
            self._observations[table.games, : seen.shape[1]] = seen
            self._masks[table.games] = table.batch.masks
            out.movers[step, table.games] = table.batch.to_play
        out.learning[step] = (self._company == SELF) | (out.movers[step] == self._seats)
        return [table.batch.states for table in self._tables]

    def _choose(
        self, step: int, network: Network, snapshot: Network, states: list[Array], actions: Array
    ) -> None:
        out = self._rollout
        if self._config.all_seeing:
            for table, own in zip(self._tables, states, strict=True):
                rows = np.flatnonzero(out.learning[step, table.games])
                out.hidden[step, table.games][rows, :HIDDEN_WIDTH] = describe_hidden(own, rows)
        rows = np.flatnonzero(~out.learning[step] & (self._company == SNAPSHOT))
        if len(rows):
            positions, _, moves = self._sample(snapshot, rows)
            actions[rows] = positions.actions[moves]

        rows = np.flatnonzero(out.learning[step])
        positions, (log_probs, context), moves = self._sample(network, rows)
        actions[rows] = positions.actions[moves]
        chances = log_probs.exp().cpu().numpy()
        kept = chances >= _LEAST_CHANCE
        kept[moves] = True
        out.positions.append(positions.only(kept))
        out.picks[step, rows] = kept.cumsum()[moves] - 1
        totals = np.bincount(positions.move_positions, chances * kept, len(rows))
        out.log_probs[step, rows] = log_probs.cpu().numpy()[moves] - np.log(totals)
        hidden = torch.from_numpy(out.hidden[step, rows]).to(context.device)
        seats = clockwise(out.movers[step, rows], out.players[step, rows])
        out.values[step, rows[:, None], seats] = network.critic(context, hidden).cpu().numpy()

    def _sample(self, player: Network, rows: Array) -> tuple[Positions, Judgement, Array]:
        positions = describe(self._observations, self._masks, rows)
        judged = player(positions)
        log_probs = judged.log_probs.cpu().numpy()
        if not np.isfinite(log_probs).all():
            raise FloatingPointError("the policy's probabilities are no longer numbers")
        # The best move after adding Gumbel noise is a sample of the policy.
        noisy = log_probs + self._random.gumbel(size=len(log_probs))
        return positions, judged, best_moves(noisy, positions)

    def _weigh_luck(self, step: int, network: Network, states: list[Array], actions: Array) -> None:
        out, parts = self._rollout, []
        for table, own in zip(self._tables, states, strict=True):
            drawing = (actions[table.games] == DRAW_AT) & (own[:, layout.STOCK_SIZE] > 0)
            out.drawing[step, table.games] = drawing = drawing & self._config.remove_luck
            parts.append(describe_draws(own, np.flatnonzero(drawing)))
        out.draws.append(Draws(*map(np.concatenate, zip(*parts, strict=True))))
        out.luck[step] = 0
        out.luck[step, out.drawing[step]] = network.luck(out.draws[step]).cpu().numpy()

    def _play(self, step: int, actions: Array) -> None:
        out = self._rollout
        for table in self._tables:
            batch, games = table.batch, table.games
            table.move_agents(actions[games])
            rewards, done = batch.step(actions[games])
            table.unmoved[done] = True
            out.rewards[step, games, : batch.rules.players] = rewards
            # A round's play does not change the margins of later rounds, but does change who wins.
            whole_match = self._config.reward == "win"
            out.ends[step, games] = done if whole_match else batch.round_results["ended"]


def clockwise(movers: Array, players: Array) -> Array:
    """(N, SEATS): the seat at each place from the mover. Places beyond the table stay put."""
    places, players = np.arange(SEATS), players[:, None]
    return np.where(places < players, (movers[:, None] + places) % players, places)
