"""Playing games to learn from."""

import copy
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable

import numpy as np
import torch
from numpy import ndarray as Array

from rummy_env import spec
from rummy_env.features import clues_v1 as clues
from rummy_env.features import features_v1 as features
from rummy_env.features.features_v1 import HIDDEN, Draws, Positions
from rummy_env.observation import history_v0
from rummy_training.learn.acting import Actor
from rummy_training.learn.config import Config
from rummy_training.learn.games import AGENT, SELF, SNAPSHOT, Games
from rummy_training.models.critics import OPPONENT_KINDS, SEATS
from rummy_training.models.network import Network, best_moves

# Moves less likely than this are not learned from: their gradients are as small, and most are so.
_LEAST_CHANCE = 0.002
# The share of all positions that teach the beliefs. Those of one game are much alike.
_EXAMPLE_SHARE = 0.08


class Stopwatch:
    """Seconds spent on each kind of work."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._since = time.perf_counter()

    def restart(self) -> None:
        self._since = time.perf_counter()

    def lap(self, work: str) -> None:
        """Count the time since the last lap as this work."""
        before, self._since = self._since, time.perf_counter()
        self.seconds[work] += self._since - before


class Rollout:
    """Arrays over (step, game). Seats keep their numbers in the game."""

    def __init__(self, steps: int, games: int, teams: bool = False) -> None:
        def zeros(dtype: type, *shape: int) -> Array:
            return np.zeros((steps, games, *shape), dtype)

        self.teams = teams
        self.decisions = 0  # the moves that the policy in training has played
        self.positions: list[Positions] = []  # for each step, of the games that are `learning`
        self.likely: list[Array] = []  # for each step, which of those moves are learned from
        self.draws: list[Draws] = []  # for each step, of the games that are `drawing`
        self.taught: list[Array] = []  # for each step, any teacher's chances for those moves
        self.examples: list[clues.Examples] = []  # for each step, if beliefs are learned
        self.hidden = zeros(np.float32, len(HIDDEN) + OPPONENT_KINDS)
        self.players = zeros(np.int64)
        self.movers = zeros(np.int64)
        self.learning = zeros(np.bool_)  # the policy in training made this move
        self.drawing = zeros(np.bool_)  # the move drew a card from the stock
        self.luck = zeros(np.float32)  # the control variate for that card
        self.picks = zeros(np.int64)  # the move's row in its step's positions
        self.log_probs = zeros(np.float32)
        self.values = zeros(np.float32, SEATS)
        self.rewards = zeros(np.float32, SEATS)
        self.ends = zeros(np.bool_)  # no later reward depends on this move

    def until(self, step: int) -> "Rollout":
        """The steps up to this one, which is not played: it only values the moves before."""
        for outcome in (self.drawing, self.luck, self.rewards, self.ends):
            outcome[step] = 0
        short = copy.copy(self)
        for name, steps in vars(self).items():
            if isinstance(steps, Array):
                setattr(short, name, steps[: step + 1])
        return short

    def clear(self) -> None:
        self.decisions = 0
        for steps in (self.positions, self.likely, self.draws, self.taught, self.examples):
            steps.clear()


class Collector:
    """Keeps one shard's games running from one rollout to the next."""

    def __init__(
        self, config: Config, shard: int, shards: int, random: np.random.Generator, events: int
    ) -> None:
        self._config, self._random, self.watch = config, random, Stopwatch()
        shares = config.games_in_shard(shard, shards)
        self._size = sum(map(len, shares.values()))
        # Of the latest: the learner's reward, its decisions and whom it faced.
        self.episodes: deque[Array] = deque(maxlen=max(1, 1000 * self._size // config.games))
        edges = np.cumsum([0, *map(len, shares.values())]).tolist()
        self._groups = [
            Games(config, rules, own, slice(start, stop), int(random.integers(2**63)), events)
            for (rules, own), start, stop in zip(shares.items(), edges, edges[1:], strict=False)
        ]
        self._history = np.zeros((self._size, events, len(history_v0.COLUMNS)), np.int8)
        # Observations of fewer players are padded with zeros.
        largest = spec(max(shares, key=lambda rules: rules.players))
        self._observations = np.zeros((self._size, largest.observation_size), np.int8)
        self._masks = np.zeros((self._size, largest.num_actions), np.bool_)
        self._draw = np.argmax(largest.action_kinds == largest.kinds.index("draw"))
        self._stock_size = largest.state["stock_size"].slice.start
        self._rollout = Rollout(config.rollout, self._size, config.rules.teams)
        self._opponents = np.concatenate([games.opponents for games in self._groups])
        kinds = np.minimum(self._opponents, AGENT)
        self._rollout.hidden[..., len(HIDDEN) :] = np.eye(OPPONENT_KINDS)[kinds]
        for games in self._groups:
            self._rollout.players[:, games.rows] = games.batch.rules.players

    @torch.inference_mode()
    def collect(
        self,
        network: Network,
        actors: tuple[Actor, Actor],
        ends: Callable[[int, int], bool] | None = None,
    ) -> Rollout:
        """Make `Config.rollout` moves in every game. The arrays are reused by the next call.

        `actors` play for the network and for a snapshot. `ends` may cut it short, given the
        decisions made and about how many are still to come.
        """
        out, actions = self._rollout, np.zeros(self._size, np.int64)
        out.clear()
        self.watch.restart()
        for step in range(self._config.rollout):
            states = self._look(step)
            self.watch.lap("engine")
            self._choose(step, network, actors, states, actions)
            self.watch.lap("inference")
            deciding = int(out.learning[step].sum())
            if ends and ends(out.decisions, deciding * (self._config.rollout - step)):
                return out.until(step)
            out.decisions += deciding
            self._play(step, actions)
            self.watch.lap("engine")
            self._rate_draws(step, network, states, actions)
            self.watch.lap("inference")
        return out

    def agents_met(self) -> list[int]:
        """The places in `Config.members` of those that have any game."""
        return [kind - AGENT for kind in np.unique(self._opponents).tolist() if kind >= AGENT]

    def is_thread_safe(self) -> bool:
        """Whether its agents may play while another shard's do."""
        drivers = (each for games in self._groups for each in (*games.drivers, games.teacher))
        return all(driver.is_thread_safe for driver in drivers if driver)

    def _look(self, step: int) -> list[Array]:
        """Gather what the movers see, and give each group's states."""
        out = self._rollout
        for games in self._groups:
            seen = games.batch.observations
            self._observations[games.rows, : seen.shape[1]] = seen
            self._masks[games.rows] = games.batch.masks
            out.movers[step, games.rows] = games.batch.to_play
            out.learning[step, games.rows] = (games.opponents == SELF) | games.is_learners()
        states = [games.batch.states for games in self._groups]
        if self._history.size:
            out.examples.append(self._read_events(states))
        return states

    def _read_events(self, states: list[Array]) -> clues.Examples:
        parts = []
        for games, own in zip(self._groups, states, strict=True):
            history = self._history[games.rows]
            history[:] = games.batch.history()[:, -history.shape[1] :]
            rows = self._random.permutation(len(own))[: math.ceil(_EXAMPLE_SHARE * len(own))]
            seed = self._random.integers(2**63)
            parts.append(
                clues.describe_examples(
                    own[rows], history[rows], None, int(seed), rules=self._config.rules
                )
            )
        return clues.Examples(*map(np.concatenate, zip(*parts, strict=True)))

    def _choose(
        self,
        step: int,
        network: Network,
        actors: tuple[Actor, Actor],
        states: list[Array],
        actions: Array,
    ) -> None:
        out, (learner, snapshot) = self._rollout, actors
        if self._config.all_seeing:
            for games, own in zip(self._groups, states, strict=True):
                rows = np.flatnonzero(out.learning[step, games.rows])
                hidden_rows = features.describe_hidden(own, rows, rules=self._config.rules)
                out.hidden[step, games.rows][rows, : len(HIDDEN)] = hidden_rows
        rows = np.flatnonzero(~out.learning[step] & (self._opponents == SNAPSHOT))
        if len(rows):
            positions, _, _, moves = self._sample(snapshot, rows)
            actions[rows] = positions.actions[moves]

        rows = np.flatnonzero(out.learning[step])
        positions, chances, context, moves = self._sample(learner, rows)
        actions[rows] = positions.actions[moves]
        kept = chances >= _LEAST_CHANCE
        kept[moves] = True
        if self._config.teacher:
            out.taught.append(self._teach(step)[positions.move_positions, positions.actions])
            kept |= out.taught[step] >= _LEAST_CHANCE
        out.positions.append(positions)
        out.likely.append(kept)
        out.picks[step, rows] = moves
        totals = np.bincount(positions.move_positions, chances * kept, len(rows))
        out.log_probs[step, rows] = np.log(chances[moves] / totals)
        hidden = torch.from_numpy(out.hidden[step, rows]).to(context.device)
        seats = clockwise(out.movers[step, rows], out.players[step, rows])
        out.values[step, rows[:, None], seats] = network.critic(context, hidden).cpu().numpy()

    def _teach(self, step: int) -> Array:
        """The teacher's chance for every action, in the games that are learning."""
        learning = self._rollout.learning[step]
        return np.concatenate(
            [
                games.teacher.evaluate(games.batch, np.flatnonzero(learning[games.rows]))[0]
                for games in self._groups
                if games.teacher
            ]
        )

    def _sample(self, actor: Actor, rows: Array) -> tuple[Positions, Array, torch.Tensor, Array]:
        positions, chances, context = actor(self._observations, self._masks, self._history, rows)
        # The first to arrive, of waits that are exponential at these rates, is a fair sample.
        speeds = chances / self._random.standard_exponential(len(chances))
        return positions, chances, context, best_moves(speeds, positions)

    def _rate_draws(self, step: int, network: Network, states: list[Array], actions: Array) -> None:
        out, parts = self._rollout, []
        for games, own in zip(self._groups, states, strict=True):
            drawing = (actions[games.rows] == self._draw) & (own[:, self._stock_size] > 0)
            out.drawing[step, games.rows] = drawing = drawing & self._config.remove_luck
            parts.append(
                features.describe_draws(own, np.flatnonzero(drawing), rules=self._config.rules)
            )
        out.draws.append(Draws(*map(np.concatenate, zip(*parts, strict=True))))
        out.luck[step] = 0
        out.luck[step, out.drawing[step]] = network.luck(out.draws[step]).cpu().numpy()

    def _play(self, step: int, actions: Array) -> None:
        out = self._rollout
        for games in self._groups:
            batch, rows = games.batch, games.rows
            rewards, done = games.step(actions[rows], self.episodes)
            out.rewards[step, rows, : batch.rules.players] = rewards
            # A round's play does not change the margins of later rounds, but does change who wins.
            whole_match = self._config.reward == "win"
            out.ends[step, rows] = done if whole_match else batch.round_results["ended"]


def clockwise(movers: Array, players: Array) -> Array:
    """(N, SEATS): the seat at each place from the mover. Unused places stay put."""
    places, players = np.arange(SEATS), players[:, None]
    return np.where(places < players, (movers[:, None] + places) % players, places)
