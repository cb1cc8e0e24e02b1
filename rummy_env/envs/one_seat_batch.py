"""One seat in each of many games: what the two vector environments share."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded

from rummy_env._support.checks import MAX_SEED, fresh_seed, listed, read_only, whole
from rummy_env._support.threads import share_out, split
from rummy_env.agents import Driver
from rummy_env.agents.base import PolicyValueAgent
from rummy_env.agents.turns import NO_ACTION
from rummy_env.batch import Batch, kernels
from rummy_env.batch.batch import MAX_GAMES, MAX_THREADS
from rummy_env.encoding import NO_MOVE
from rummy_env.engine.state import NONE, Array
from rummy_env.envs import common, opponents
from rummy_env.envs.kernels import group_by_agent, observe_chosen, read_outcomes, take_seats
from rummy_env.envs.slots import Slots
from rummy_env.game import Game

_LEAST_PART = 64  # the fewest games against a network that repay a thread


class OneSeatBatch:
    """A `Batch` in which every unfinished game waits for the learner. It never deals unasked.

    Game `i` goes exactly as the one-seat environment would from the same seed.
    """

    def __init__(
        self,
        size: int,
        options: common.Options,
        opponent: opponents.Opponent,
        seat: int | None,
        threads: int = 1,
        partner: opponents.Opponent | None = None,
    ) -> None:
        self.size = size = whole("num_envs", size, 1, MAX_GAMES)
        self.threads = whole("threads", threads, 1, MAX_THREADS)
        self.options, self.rules = options, (rules := options.rules)
        self.fixed_seat = opponents.checked_seat(seat, rules)
        lineup = opponents.Lineup.of(opponent, rules)
        self.partner = opponents.partner_driver(partner, rules)
        self._batch = Batch(
            rules,
            size,
            fresh_seed(),
            reward=options.reward,
            dense=options.dense,
            autoreset=False,
            on_illegal=options.on_illegal,
            history=options.history,
        )
        self.seats = np.zeros(size, np.int64)
        self.is_over = np.zeros(size, np.bool_)
        # Every agent that is on offer or still in a game, and each game's place in that list.
        self._agents: list[Driver] = []
        self._agent_at = np.zeros(size, np.int64)
        self._offer(lineup)
        self._encoder = options.encoder(size)
        self._unpaid = np.zeros((size, rules.players), np.float32)
        self._every_game = np.arange(size)
        self._ready = self._warned = False
        self.slots = Slots(size)
        # glibc keeps as much freed memory as twice the largest block (to 32 MB) that it has seen
        # freed. Without this it gives back each step's fresh arrays, and faults them in anew.
        np.empty(min(4 * self._batch._observations.nbytes, 30_000_000), np.int8)

    def form(self) -> dict[str, Any]:
        """For a pickle."""
        own = {"num_envs": self.size, "seat": opponents.seat_keyword(self.fixed_seat)}
        own["threads"] = self.threads
        return {
            "keywords": self.options.keywords() | own,
            "batch": self._batch,
            "lineup": self.lineup.form(),
            "partner": self.partner,
            "drivers": self._agents,
            "holding_slots": list(self.slots.holding),
            "driver_at": self._agent_at,
            "seats": self.seats,
            "unpaid": self._unpaid,
            "pages": self._encoder._pages,
            "ready": self._ready,
            "warned": self._warned,
        }

    @classmethod
    def restored(cls, form: dict[str, Any]) -> Self:
        keywords = form["keywords"]
        seated = cls(keywords["num_envs"], common.Options.of(keywords), "greedy", keywords["seat"])
        seated.threads, seated.partner = keywords.get("threads", 1), form.get("partner")
        seated._batch, seated._agents = form["batch"], form["drivers"]
        seated._agent_at[:], seated.seats[:] = form["driver_at"], form["seats"]
        seated._unpaid[:], seated.is_over[:] = form["unpaid"], seated._batch.is_over
        seated._ready, seated._warned = form["ready"], form["warned"]
        seated.slots.holding.update(form["holding_slots"])
        seated._offer(opponents.Lineup(**form["lineup"]), keep_all=True)
        if form["pages"] is not None:
            seated._encoder._pages = np.array(form["pages"], np.int64)
        seated.observations()  # a menu's actions are those of its latest observations
        return seated

    def set_opponent(self, opponent: opponents.Opponent) -> None:
        self._offer(opponents.Lineup.of(opponent, self.rules))

    def reset(
        self,
        seeds: int | Sequence[int | None] | None,
        decks: Mapping[int, Any],
        where: Array | None = None,
    ) -> None:
        """Start episodes. One seed gives game `i` that plus `i`; None goes on from the last."""
        if where is not None:
            self.check_ready()
        where = np.ones(self.size, np.bool_) if where is None else where
        given = self._checked_seeds(seeds)
        for stacked in decks.values():
            Game(self.rules, 0, stacked)  # a bad deck is refused before any game changes
        self._ready = False
        self._batch.reset(None, where & (given == NONE))
        self._batch.reset(np.maximum(given, 0), where & (given != NONE))
        self._begin(where, {i: stacked for i, stacked in decks.items() if where[i]})

    def deal_next(self, where: Array) -> None:
        """Start the next episode in these games."""
        self._ready = False
        self._batch.reset(None, where)
        self._begin(where, {})

    def step(self, actions: Any, dealing: Array | None = None) -> Array:
        """Play the learner's actions and the replies to them. Return the learner's rewards.

        The games that `dealing` chooses start their next episode instead.
        """
        self.check_ready()
        where = None if dealing is None else ~dealing
        return self.play(*self._decoded(actions, where), dealing)

    def play(self, actions: Any, moving: Array | None, dealing: Array | None = None) -> Array:
        """As `step`, given the game's own actions for the games that are `moving`."""
        ids, chosen = self._batch._accepted(actions, moving)
        self._ready = False  # stays so if an opponent raises
        if dealing is None:
            self._play(chosen.nonzero()[0], ids.copy())
            paid = self._unpaid[self._every_game, self.seats]
            self._unpaid.fill(0)
        else:
            self._batch.reset(None, dealing)
            self._begin(dealing, {}, chosen, np.where(dealing, NO_ACTION, ids))
            paid = np.where(dealing, np.float32(0), self._unpaid[self._every_game, self.seats])
            self._unpaid[~dealing] = 0
        self._ready = True
        if not self._warned and (self._batch._states["forfeited"][self.is_over] != NONE).any():
            self._warned = True
            opponents.warn_of_forfeit()
        return paid

    def observations(self) -> Array:
        """A fresh array of what the learner sees."""
        self._show_learner(self.is_over.nonzero()[0])
        return self._encoder._of_batch(*self._seen(), None, self.threads)

    def last_observations(self, games: Array) -> Array:
        """The same for a few games, before they are dealt anew."""
        self._show_learner(games)
        planes, masks = (read_only(rows[games]) for rows in self._seen())
        return self._encoder._of_batch(planes, masks, games)

    def infos(self, games: Array) -> dict[str, Array]:
        """The one-seat environment's info, less its mask, with a row for each of these games.

        An opponent is its place in `names`.
        """
        scores = np.empty((len(games), self.rules.players), np.int32)
        outcomes = np.empty((5, len(games)), np.int64)
        read_outcomes(
            self._batch._states, self._batch._results, self.seats, games, scores, outcomes
        )
        infos = dict(zip(("seat", "melded", "caught", "went_out"), outcomes, strict=False))
        places = self._agent_at.take(games)
        return infos | {"opponent": places, "scores": scores, "forfeited": outcomes[4] != 0}

    def history(self) -> Array:
        self.check_ready()
        return self._batch.history(self.seats)

    def states(self) -> Array:
        self.check_ready()
        return self._batch.states

    def masks(self) -> Array:
        self.check_ready()
        return self._encoder._masks_of(self._batch._legal)

    def render(self, index: int, mode: str | None) -> Any:
        self.check_ready()
        return common.render(self._batch.game(index), int(self.seats[index]), mode)

    def check_ready(self) -> None:
        if not self._ready:
            raise ResetNeeded("there are no games in progress: call reset() first")

    def _seen(self) -> tuple[Array, Array]:
        return self._batch.observations, self._batch.masks.view(np.int8)

    def _show_learner(self, games: Array) -> None:
        """Where a game is over, the batch shows its last mover's view."""
        if len(games):
            observe_chosen(self._batch._states, self.seats, games, self._batch._observations)

    def _decoded(self, actions: Any, where: Array | None) -> tuple[Any, Array | None]:
        """The game's actions, and the games in which the learner's actions make a move."""
        ids = self._encoder.decode(actions, where)
        return ids, where if ids is actions else ids != NO_MOVE

    def _is_compiled(self, driver: Driver) -> bool:
        return driver.is_thread_safe and not self._batch.records and self.partner is None

    def _checked_seeds(self, seeds: Any) -> Array:
        if seeds is None:
            return np.full(self.size, NONE)
        if np.ndim(seeds) == 0:
            first = common.checked_seed(seeds)
            if first + self.size <= MAX_SEED:
                return first + self._every_game
            seeds = range(first, first + self.size)
        each = listed("seed", seeds, self.size)
        if len(each) != self.size:
            raise ValueError(f"a list of seeds needs {self.size} entries, not {len(each)}")
        return np.array([NONE if s is None else common.deal_seed(s) for s in each])

    def _offer(self, lineup: opponents.Lineup, keep_all: bool = False) -> None:
        """Draw from these agents from now on, and let go of those that no game needs."""
        self.lineup, choices = lineup, lineup.drivers
        seated = np.unique(self._agent_at).tolist() if self._agents else []
        if keep_all:  # and so their numbers in the infos
            seated = list(range(len(self._agents)))
        needed = {id(agent): agent for agent in [*(self._agents[k] for k in seated), *choices]}
        places = {key: place for place, key in enumerate(needed)}
        if seated:
            self._agent_at = np.searchsorted(seated, self._agent_at)
        self._agents = list(needed.values())
        self.names = np.array([driver.name for driver in self._agents], object)
        everyone = [*choices, *filter(None, [self.partner])]
        if not all(driver.batched for driver in everyone):
            self._batch.start_recording()  # views have a history
        self._batch._keep_events(max(driver.history for driver in everyone))
        self._offered = np.array([places[id(agent)] for agent in choices])

    def _begin(
        self, where: Array, decks: Mapping[int, Any], moving: Any = False, actions: Any = NO_ACTION
    ) -> None:
        """Seat the players at games just dealt, and play up to the learner's first move.

        The games that are `moving` take their `actions` in the same pass.
        """
        self._encoder.restart(where)
        for _ in range(opponents.MOST_DEALS):
            self._seat_players(where.nonzero()[0], decks)
            self._play((where | moving).nonzero()[0], np.full(self.size, actions))
            where = where & self.is_over
            if not np.count_nonzero(where):
                self._ready = True
                return
            if any(where[i] for i in decks):
                raise opponents.no_first_move(stacked=True)
            decks, moving, actions = {}, False, NO_ACTION
            self._batch.reset(None, where)
        raise opponents.no_first_move(stacked=False)

    def _seat_players(self, games: Array, decks: Mapping[int, Any]) -> None:
        states = self._batch._states
        by_game = self.seats, self._agent_at, self.is_over, self._unpaid
        take_seats(games, states, self.fixed_seat, self._offered, self.lineup.edges, *by_game)
        for i, stacked in decks.items():
            self._batch.set_game(i, Game(self.rules, states["seed"][i], stacked))
        if all(map(self._is_compiled, self._agents)):
            return
        partners = [(self.partner, games)] if self.partner else []
        for driver, own in self._by_agent(games) + partners:
            if not self._is_compiled(driver):
                self.slots.claim(driver)
                driver.begin(own, states["seed"][own])

    def _by_agent(self, games: Array) -> list[tuple[Driver, Array]]:
        """The agents that play in these games, each with its own."""
        if len(self._agents) == 1:
            return [(self._agents[0], games)] if len(games) else []
        grouped, edges = np.empty_like(games), np.zeros(len(self._agents) + 1, np.int64)
        group_by_agent(games, self._agent_at, grouped, edges)
        spans = zip(self._agents, itertools.pairwise(edges.tolist()), strict=True)
        return [(driver, grouped[start:stop]) for driver, (start, stop) in spans if start < stop]

    def _play(self, games: Array, actions: Array) -> None:
        """In these games play the learner's action, if it has one, and then all the replies."""
        from rummy_env.agents.replies import play_replies  # sets up the networks' kernels

        networks, scripts, asked = [], [], []
        for driver, own in self._by_agent(games):
            if not self._is_compiled(driver):
                asked.append(own)
            elif isinstance(driver.agent, PolicyValueAgent):
                networks.append((driver, own))
            else:
                scripts.append((driver, own))
        threads = self.threads if self.size >= 4 * _LEAST_PART else 1
        # Each part costs some Python, so networks stay whole while every thread can have one. The
        # scripts are quick, and fill the gaps at the end.
        uncut = len(networks) // threads * threads
        parts = networks[:uncut] + [
            (driver, own[part])
            for least, group in ((_LEAST_PART, networks[uncut:]), (4 * _LEAST_PART, scripts))
            for driver, own in group
            for part in split(threads, len(own), least)
        ]
        more = self.seats, self._unpaid, self.is_over
        share_out(
            threads, lambda part: play_replies(part[0], part[1], self._batch, actions, more), parts
        )
        if asked:
            self._ask_in_turn(np.bincount(np.concatenate(asked), minlength=self.size) > 0, actions)

    def _ask_in_turn(self, asked: Array, actions: Array) -> None:
        """Other agents are asked on the caller's thread, for one move in all their games."""
        moving = asked & (actions != NO_ACTION)
        while True:
            if moving.any():
                rewards, done = self._batch._run(kernels.STEP, actions, moving)
                self._unpaid += rewards
                self.is_over |= done
            moving = asked & (self._batch._to_play != self.seats) & ~self.is_over
            if not moving.any():
                return
            opposed = moving
            if self.partner:
                opposed = moving & ((self._batch._to_play - self.seats) % 2 == 1)
                own = (moving & ~opposed).nonzero()[0]
                actions[own] = self.partner.actions(self._batch, own)
            for driver, own in self._by_agent(opposed.nonzero()[0]):
                actions[own] = driver.actions(self._batch, own)
