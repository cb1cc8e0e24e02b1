"""The learner's games under one set of rules, and the agents that play in them."""

from collections import deque
from random import Random

import numpy as np
from numpy import ndarray as Array

from rummy_env import Batch, Rules
from rummy_env.agents import Driver, ValueAgent
from rummy_env.features.features_v2 import match_bonus
from rummy_env.random_rules import random_rules
from rummy_training.learn.config import Config
from rummy_training.loading import load_agent
from rummy_training.models.critics import OPPONENT_KINDS

# Who fills a game's other seats. Numbers from AGENT up index `Config.members`.
SELF, SNAPSHOT, AGENT = range(OPPONENT_KINDS)


class Games:
    """The `rows` of a shard that play under `rules`.

    `own` says which of the run's games under those rules they are. The network reads `events`.
    """

    def __init__(
        self, config: Config, rules: Rules, own: range, rows: slice, seed: int, events: int
    ) -> None:
        size, self.rows = len(own), rows
        self.drivers = [
            Driver(
                load_agent(name, rules, seed, sample=config.sample_opponents), rules, "the opponent"
            )
            for name, _ in config.members
        ]
        self.teacher = _teacher(config.teacher, rules, seed) if config.teacher else None
        players = [*self.drivers, *filter(None, [self.teacher])]
        self.is_thread_safe = all(driver.is_thread_safe for driver in players)
        self.batch = Batch(
            rules,
            size,
            seed,
            reward="win" if config.reward == "win" else "margin",
            dense=config.reward != "win",
            history=max([events, *(driver.history for driver in players)]),
            skip_forced=True,
            record=not all(driver.batched for driver in self.drivers),
        )
        self._for_match = config.reward == "match" and rules.target
        self.seats, self.opponents = np.array(own) % rules.players, _opponents(config, rules)[own]
        self._episodes = np.zeros((size, 2))  # the reward and the decisions so far, of `seats`

    def is_learners(self) -> Array:
        """Whether each mover is the learner's seat or, with teams, its partner."""
        after = self.batch.to_play - self.seats
        return (after % 2 if self.batch.rules.teams else after) == 0

    def teach(self, learning: Array) -> Array:
        """The teacher's probabilities, in those of these games that are `learning` in the shard."""
        assert self.teacher
        return self.teacher.evaluate(self.batch, np.flatnonzero(learning[self.rows]))[0]

    def step(self, actions: Array, episodes: deque[Array]) -> tuple[Array, Array]:
        """Fill in the agents' actions and play them all. Finished episodes join `episodes`."""
        batch = self.batch
        waiting = ~self.is_learners()
        for number, driver in enumerate(self.drivers):
            rows = np.flatnonzero(waiting & (self.opponents == AGENT + number))
            actions[rows] = driver.actions(batch, rows)
        before, is_own = batch.scores, batch.to_play == self.seats
        rewards, done = batch.step(actions)
        if self._for_match and (ended := batch.round_results["ended"]).any():
            after = np.where(done[:, None], batch.final_scores, batch.scores)
            rewards[ended] += match_bonus(batch.rules, before[ended], after[ended], done[ended])
        for driver in self.drivers:
            driver.begin(np.flatnonzero(done))
        self._episodes += np.column_stack([rewards[np.arange(len(done)), self.seats], is_own])
        episodes.extend(np.column_stack([self._episodes[done], self.opponents[done]]))
        self._episodes[done] = 0
        return rewards, done


def random_games(config: Config, rows: slice, seed: int, events: int) -> Games:
    """Self-play under rules that the seed draws, in single rounds: a match would outlast them."""
    rules = random_rules(Random(seed), target=None, rounds=None, max_turns=config.rules.max_turns)
    alone = Config(
        rules=rules,
        games=config.games,
        reward=config.reward,
        opponents=(),
        opponent_share=0,
        snapshot_share=0,
    )
    return Games(alone, rules, range(rows.stop - rows.start), rows, seed, events)


def _opponents(config: Config, rules: Rules) -> Array:
    """For all the games under these rules, so that the shards change nobody's share."""
    size = config.games_by_rules[rules]
    opponents, with_agents = np.full(size, SELF), round(size * config.opponent_share)
    opponents[: with_agents + round(size * config.snapshot_share)] = SNAPSHOT
    # In runs of `players` games, so that each agent meets the learner in every seat.
    turns = np.arange(with_agents) // rules.players
    opponents[:with_agents] = AGENT + _in_turn(config, with_agents)[turns]
    return opponents


def _in_turn(config: Config, turns: int) -> Array:
    """An opponent for each turn, such that the first so many always come close to the shares."""
    due = np.arange(0.5, turns)[:, None] / [share for _, share in config.members]
    return due.argsort(None, stable=True)[:turns] % max(len(config.members), 1)


def _teacher(name: str, rules: Rules, seed: int) -> Driver:
    agent = load_agent(name, rules, seed)
    if not isinstance(agent, ValueAgent):
        raise ValueError(f"{name} cannot be a teacher: it has no evaluate_batch, as networks do")
    return Driver(agent, rules, "the teacher")
