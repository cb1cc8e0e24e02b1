"""Playing games to learn from."""

import copy
import math
from collections import deque
from collections.abc import Callable
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array

from rummy_env import Rules, spec
from rummy_env.agents.networks.agent import CompiledNetwork
from rummy_env.features import clues_v1 as clues
from rummy_env.features import features_v1 as features
from rummy_env.features.features_v1 import HIDDEN, Draws, Positions
from rummy_env.observation import history_v0
from rummy_training.learn.config import Config
from rummy_training.learn.games import AGENT, SELF, SNAPSHOT, Games, random_games
from rummy_training.models.critics import OPPONENT_KINDS, SEATS
from rummy_training.models.devices import to_device
from rummy_training.models.network import Network, best_moves
from rummy_training.models.reading_network import AdaptiveNetwork, ReadingNetwork, RulesNetwork

# Most moves are less likely than this. Their gradients are tiny, so an update leaves them out.
_LEAST_PROBABILITY = 0.002
# The share of all positions that teach the beliefs, and about the most in one step.
# Those of one game are much alike.
_EXAMPLE_SHARE, _MOST_EXAMPLES = 0.08, 160
# How many random rules a shard plays at once. Each lasts for so many rollouts.
_RANDOM_TABLES = 8


# From observations, masks, history, and rows with their rules: the positions, each move's
# probability, and the contexts, as an array or a tensor.
Actor = Callable[[Array, Array, Array, Array, Rules], tuple[Positions, Array, Any]]

# Above this the weights do not fit in a core's cache, and torch's matrix products are faster.
_MOST_COMPILED_WEIGHTS = 400_000
_COMPILED = Network, ReadingNetwork, RulesNetwork, AdaptiveNetwork


def compiled(network: Network, rules: Rules) -> CompiledNetwork | None:
    """The network's present weights in compiled code, if that suits it."""
    weights = network.state_dict()
    is_large = sum(weight.numel() for weight in weights.values()) > _MOST_COMPILED_WEIGHTS
    if is_large or type(network) not in _COMPILED:
        return None
    arrays = {name: weight.cpu().numpy() for name, weight in weights.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise FloatingPointError("the weights are no longer numbers")
    return CompiledNetwork(arrays, rules)


def actor_for(network: Network) -> Actor:
    """A network's probabilities while it plays, by the fastest means that suit it."""
    if network.card.weight.is_cpu and (agent := compiled(network, Rules())):
        return agent.score

    # Beliefs are read in compiled code, so their weights leave the device once and not each step.
    reader = copy.deepcopy(network).cpu() if network.reads_events else network

    def in_torch(*given: Any) -> tuple[Positions, Array, Any]:
        positions = reader.under(given[-1]).describe(*given[:-1])
        log_probs, contexts = network(positions)
        probabilities = np.exp(log_probs.cpu().numpy())
        if not np.isfinite(probabilities).all():
            raise FloatingPointError("the policy's probabilities are no longer numbers")
        return positions, probabilities, contexts

    return in_torch


class Rollout:
    """Arrays over (step, game), which are zero past a budget's end. Seats keep their numbers."""

    def __init__(self, steps: int, games: int) -> None:
        def zeros(dtype: type, *shape: int) -> Array:
            return np.zeros((steps, games, *shape), dtype)

        self.groups = [slice(games)]  # the games under each set of rules
        self.teams = np.zeros(games, np.bool_)
        self.decisions = 0  # the moves that the policy in training has played
        self.positions: list[Positions] = []  # for each step, of the games that are `learning`
        self.likely: list[Array] = []  # for each step, which of those moves are learned from
        self.draws: list[Draws] = []  # for each step, of the games that are `drawing`
        self.taught: list[Array] = []  # for each step, any teacher's probabilities for those moves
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


class Collector:
    """Keeps one shard's games running from one rollout to the next."""

    def __init__(
        self, config: Config, shard: int, shards: int, random: np.random.Generator, events: int
    ) -> None:
        self._config, self._random, self._events = config, random, events
        shares = config.games_in_shard(shard, shards)
        shares = dict(sorted(shares.items(), key=lambda each: str(each[0].house_rules)))
        edges = np.cumsum([0, *map(len, shares.values())]).tolist()
        self.groups = [
            Games(config, rules, own, slice(*ends), self._seed(), events)
            for (rules, own), ends in zip(shares.items(), pairwise(edges), strict=True)
        ]
        self._size = edges[-1] + len(range(shard, config.random_games, shards))
        edges = np.unique(np.linspace(edges[-1], self._size, _RANDOM_TABLES + 1, dtype=int))
        self._first_random = len(self.groups)
        for ends in pairwise(edges.tolist()):
            self.groups.append(random_games(config, slice(*ends), self._seed(), events))
        # Of the latest: the learner's reward, its decisions and whom it faced.
        self.episodes: deque[Array] = deque(maxlen=max(1, 1000 * self._size // config.games))
        self._opponents = np.concatenate([games.opponents for games in self.groups])
        self._history = np.zeros((self._size, events, len(history_v0.COLUMNS)), np.int8)
        # Observations of fewer players are padded with zeros.
        most = SEATS if config.random_share else max(rules.players for rules in shares)
        largest = spec(Rules(players=most))
        self._observations = np.zeros((self._size, largest.observation_size), np.int8)
        self._masks = np.zeros((self._size, largest.num_actions), np.bool_)
        self._draw = np.argmax(largest.action_kinds == largest.kinds.index("draw"))
        self._stock_size = largest.state["stock_size"].slice.start

    def draw_rules(self, turn: int) -> None:
        """Deal new games, under new rules, at the random table whose turn it is."""
        if tables := len(self.groups) - self._first_random:
            place = self._first_random + turn % tables
            rows = self.groups[place].rows
            self.groups[place] = random_games(self._config, rows, self._seed(), self._events)
            self._observations[rows] = 0

    def _seed(self) -> int:
        return int(self._random.integers(2**63))

    @torch.inference_mode()
    def collect(
        self,
        network: Network,
        actors: tuple[Actor, Actor],
        ends: Callable[[int, int], bool] | None = None,
    ) -> Rollout:
        """Make `Config.rollout` moves in every game.

        `actors` play for the network and for a snapshot. `ends` may cut it short, given the
        decisions made and about how many are still to come. Its last step is then not played, and
        only values the moves before.
        """
        config, device = self._config, network.card.weight.device
        out = Rollout(config.rollout, self._size)
        out.groups = [games.rows for games in self.groups]
        # Features are made for neighbouring games under the same house rules at once.
        houses = groupby(self.groups, lambda games: games.batch.rules.house_rules)
        self._houses = [(last.batch.rules, last.rows.stop) for _, (*_, last) in houses]
        out.hidden[..., len(HIDDEN) :] = np.eye(OPPONENT_KINDS)[np.minimum(self._opponents, AGENT)]
        values, luck = [], []
        for step in range(config.rollout):
            states = self._observe(out, step)
            actions, contexts = self._choose(out, step, *actors)
            hidden = to_device(out.hidden[step, out.learning[step]], device)
            values.append(network.critic(torch.as_tensor(contexts), hidden))
            if ends and ends(out.decisions, len(hidden) * (config.rollout - step)):
                break
            out.decisions += len(hidden)
            self._play(out, step, states, actions)
            luck.append(network.luck(out.draws[step]))

        # Play needs neither of these, so they leave the device once.
        steps, games = out.learning.nonzero()
        seats = clockwise(out.movers[steps, games], out.players[steps, games])
        out.values[steps[:, None], games[:, None], seats] = torch.cat(values).cpu().numpy()
        out.luck[out.drawing] = torch.cat(luck).cpu().numpy()
        return out

    def _observe(self, out: Rollout, step: int) -> list[Array]:
        """Gather what the movers and the critic see, and return each group's states."""
        states, examples = [games.batch.states for games in self.groups], []
        for games, own in zip(self.groups, states, strict=True):
            batch, rows = games.batch, games.rows
            self._observations[rows, : batch.observations.shape[1]] = batch.observations
            self._masks[rows], out.teams[rows] = batch.masks, batch.rules.teams
            out.movers[step, rows], out.players[:, rows] = batch.to_play, batch.rules.players
            out.learning[step, rows] = learning = (games.opponents == SELF) | games.is_learners()
            if self._config.all_seeing:
                hidden = features.describe_hidden(own, np.flatnonzero(learning), rules=batch.rules)
                out.hidden[step, rows][learning, : len(HIDDEN)] = hidden
            if self._events:
                self._history[rows] = history = batch.history()[:, -self._events :]
                share = min(_EXAMPLE_SHARE, _MOST_EXAMPLES / self._config.games)
                some = self._random.permutation(len(own))[: math.ceil(share * len(own))]
                given = own[some], history[some], None, self._seed()
                examples.append(clues.describe_examples(*given, rules=batch.rules))
        if examples:
            out.examples.append(_concatenated(examples))
        return states

    def _choose(
        self, out: Rollout, step: int, learner: Actor, snapshot: Actor
    ) -> tuple[Array, Any]:
        """The actions of both policies, and the contexts of the learner's positions."""
        actions = np.zeros(self._size, np.int64)
        if len(rows := np.flatnonzero(~out.learning[step] & (self._opponents == SNAPSHOT))):
            positions, _, _, picks = self._sample(snapshot, rows)
            actions[rows] = positions.actions[picks]

        rows = np.flatnonzero(out.learning[step])
        positions, probabilities, contexts, picks = self._sample(learner, rows)
        actions[rows] = positions.actions[picks]
        likely = probabilities >= _LEAST_PROBABILITY
        likely[picks] = True
        if self._config.teacher:
            taught = np.concatenate([games.teach(out.learning[step]) for games in self.groups])
            out.taught.append(taught[positions.move_positions, positions.actions])
            likely |= out.taught[step] >= _LEAST_PROBABILITY
        out.positions.append(positions)
        out.likely.append(likely)
        out.picks[step, rows] = picks
        totals = np.bincount(positions.move_positions, probabilities * likely, len(rows))
        out.log_probs[step, rows] = np.log(probabilities[picks] / totals)
        return actions, contexts

    def _sample(self, actor: Actor, rows: Array) -> tuple[Positions, Array, Any, Array]:
        """What the actor gives, and a move for each position by Gumbel-max sampling."""
        seen = self._observations, self._masks, self._history
        rules, stops = zip(*self._houses, strict=True)
        by_house = zip(np.split(rows, np.searchsorted(rows, stops[:-1])), rules, strict=True)
        parts = [actor(*seen, own, house) for own, house in by_house]
        positions, probabilities, contexts = parts[0]
        if parts[1:]:
            positions = Positions.joined([part[0] for part in parts])
            probabilities = np.concatenate([part[1] for part in parts])
            contexts = torch.cat([torch.as_tensor(part[2]) for part in parts])
        keys = probabilities / self._random.standard_exponential(len(probabilities))
        return positions, probabilities, contexts, best_moves(keys, positions)

    def _play(self, out: Rollout, step: int, states: list[Array], actions: Array) -> None:
        draws = []
        for games, own in zip(self.groups, states, strict=True):
            batch, rows = games.batch, games.rows
            rewards, done = games.step(actions[rows], self.episodes)
            out.rewards[step, rows, : batch.rules.players] = rewards
            # A round's play does not change the margins of later rounds, but does change who wins.
            whole_match = self._config.reward == "win"
            out.ends[step, rows] = done if whole_match else batch.round_results["ended"]
            drawing = (actions[rows] == self._draw) & (own[:, self._stock_size] > 0)
            out.drawing[step, rows] = drawing = drawing & self._config.remove_luck
            draws.append(features.describe_draws(own, np.flatnonzero(drawing), rules=batch.rules))
        out.draws.append(_concatenated(draws))


def _concatenated(parts: list[Any]) -> Any:
    """Named tuples of arrays, as one."""
    return parts[0]._make(map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]


def clockwise(movers: Array, players: Array) -> Array:
    """(N, SEATS): the seat at each place from the mover. Unused places stay put."""
    places, players = np.arange(SEATS), players[:, None]
    return np.where(places < players, (movers[:, None] + places) % players, places)
