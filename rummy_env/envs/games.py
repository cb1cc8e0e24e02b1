"""The games behind every environment, whether it has one or many."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded

from rummy_env._compiler.closures import Closure
from rummy_env._support.checks import MAX_SEED, fresh_seed, listed, read_only, whole
from rummy_env._support.threads import share_out, split
from rummy_env.agents import Driver
from rummy_env.batch.arguments import each, integers
from rummy_env.batch.batch import MAX_GAMES, MAX_THREADS, Batch
from rummy_env.batch.kernels import step_games
from rummy_env.engine.state import NONE, Array
from rummy_env.envs import common, kernels, opponents
from rummy_env.envs.kernels import DEAL, EPISODE, LEARNER, MOVE, REPORT, SEAT, SEATING, STUCK
from rummy_env.envs.slots import Slots
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game

INFO = "seat", "opponent", "melded", "caught", "went_out", "skipped", "skipped_reward", "forfeited"
_LEAST_PART = 128  # the fewest games that repay waking a thread


@dataclass
class _Part:
    """The games that one thread plays."""

    rows: slice
    games: Array
    play: Any = None  # the closure of `kernels.play`
    replies: Any = None  # whose closures that one calls


class Games:
    """A `Batch` in which every unfinished game waits for the learner. It never deals unasked.

    The learner holds every seat until it is offered opponents. Game `i` goes as it would alone.
    """

    _records = False

    def __init__(
        self, size: int, options: common.Options, threads: int = 1, batch: Batch | None = None
    ) -> None:
        self.size = size = whole("num_envs", size, 1, MAX_GAMES)
        self.threads = whole("threads", threads, 1, MAX_THREADS)
        self.options, self.rules, self.encoder = options, options.rules, options.encoder(size)
        keywords = {
            key: getattr(options, key) for key in ("reward", "dense", "on_illegal", "history")
        }
        self.batch = batch or Batch(
            self.rules, size, fresh_seed(), autoreset=False, record=self._records, **keywords
        )
        self.episodes, self.tasks = np.zeros(size, EPISODE), np.full(size, LEARNER, np.int32)
        self.columns = {name: self.episodes[name] for name in EPISODE.names or ()}
        self.columns["seat"][:], self.is_over = NONE, self.columns["is_over"]
        self.scores = self.batch._states["totals"][:, : self.rules.players]
        self.masks = self.encoder._masks if len(self.encoder._masks) else self.batch._masks
        self.actions, self.rewards = np.zeros(size, np.int64), np.zeros(self.scores.shape, "f4")
        # Every opponent that is on offer or still in a game. An episode has its place in this list.
        self.drivers: list[Driver] = []
        self.lineup, self.slots = opponents.Lineup(None, [], []), Slots(size)
        self.partner: Driver | None = None
        self._agents: list[Driver] = []  # the drivers, and then any partner
        self.is_ready = self.has_warned = False
        self._seating = np.array([(NONE, NONE, True)], SEATING)
        self._seen = self.batch.observations, read_only(self.batch._masks.view(np.int8))
        self._parts = [
            _Part(rows, np.arange(size)[rows]) for rows in split(self.threads, size, _LEAST_PART)
        ]
        self._bound_to: Any = None  # the batch's buffers that the parts' closures hold
        self._given, self._acting = np.zeros(size, np.int64), np.ones(size, np.bool_)
        self._accept = Closure(
            kernels.accept, (), self._given, self._acting, self.actions, self.tasks,
            self.batch._states, self.batch._legal, self.batch._forfeit, self.encoder._actions,
            self.encoder._pages,
        )  # fmt: skip
        # glibc keeps as much freed memory as twice the largest block (to 32 MB) that it has seen
        # freed. Without this it gives back each step's fresh arrays, and faults them in anew.
        np.empty(min(16 * self.batch._observations.nbytes, 30_000_000), np.int8)

    def __reduce__(self) -> Any:
        return self.restored, (self.form(),)

    def form(self) -> dict[str, Any]:
        """For a pickle."""
        own = {"num_envs": self.size, "seat": self.fixed_seat, "threads": self.threads}
        unpaid = np.zeros_like(self.rewards)
        unpaid[range(self.size), self.columns["seat"]] = self.columns["unpaid"]
        return self._players_form() | {
            "keywords": self.options.keywords() | own,
            "batch": self.batch,
            "drivers": self.drivers,
            "driver_at": self.columns["opponent"].copy(),
            "seats": self.columns["seat"].copy(),
            "unpaid": unpaid,
            "pages": self.encoder._pages,
            "ready": self.is_ready,
        }

    @classmethod
    def restored(cls, form: dict[str, Any]) -> Self:
        keywords, seats = form["keywords"], form["seats"]
        options = common.Options.of(keywords)
        games = cls(keywords["num_envs"], options, keywords.get("threads", 1), form["batch"])
        games._restore_players(form, form["drivers"], form["driver_at"], seats)
        if form["ready"]:
            games._resume(form["pages"], form["unpaid"][range(games.size), seats])
        return games

    @property
    def fixed_seat(self) -> int | None:
        """The learner's seat from each next episode, or None to draw it."""
        return None if (seat := self._seating["seat"].item()) == NONE else seat

    @fixed_seat.setter
    def fixed_seat(self, seat: int | None) -> None:
        last = self.rules.players - 1
        self._seating["seat"] = NONE if seat is None else whole("seat", seat, 0, last)

    def seat_players(self, opponent: Any, seat: int | None, partner: Any) -> None:
        self.fixed_seat, self.partner = seat, opponents.partner_driver(partner, self.rules)
        self.offer(opponents.Lineup.of(opponent, self.rules))

    def offer(self, lineup: opponents.Lineup, keep_all: bool = False) -> None:
        """Draw from these agents from now on, and let go of those that no game needs."""
        places = self.columns["opponent"]
        seated = np.arange(len(self.drivers)) if keep_all or not self.drivers else np.unique(places)
        places[:] = np.searchsorted(seated, places)
        needed = [*(self.drivers[k] for k in seated), *lineup.drivers]
        self.lineup, self.drivers, self._bound_to = lineup, list(dict.fromkeys(needed)), None
        self.names = tuple(driver.name for driver in self.drivers)
        self._agents = [*self.drivers, *filter(None, [self.partner])]
        self._seating["partner"] = len(self.drivers) if self.partner else NONE
        if not all(driver.batched for driver in self._agents):
            self.batch.start_recording()  # views have a history
        self.batch._keep_events(max(driver.history for driver in self._agents))

    def reset(
        self,
        seeds: int | Sequence[int | None] | None,
        decks: Mapping[int, Any],
        where: Array | None = None,
    ) -> Array:
        """Start episodes, and observe. One seed gives game `i` that plus `i`; None goes on."""
        if where is not None:
            self.check_ready()
        if seeds is None and not decks:
            self.tasks[slice(None) if where is None else where] = DEAL
            return self.play()
        where = np.ones(self.size, np.bool_) if where is None else where
        given, decks = self._checked_seeds(seeds), {i: decks[i] for i in decks if where[i]}
        for stacked in decks.values():
            Game(self.rules, 0, stacked)  # a bad deck is refused before any game changes
        if (unseeded := where & (given == NONE)).any():
            self.batch.reset(None, unseeded)
        self.batch.reset(np.maximum(given, 0), where & ~unseeded)
        for i, stacked in decks.items():
            self.batch.set_game(i, Game(self.rules, self.batch._states["seed"][i], stacked))
        self.tasks[where] = SEAT
        observations = self.play()
        if any(self.columns["skipped"][i] for i in decks):
            self.is_ready = False
            raise opponents.no_first_move(stacked=True)
        return observations

    def accept(self, actions: Any, dealing: Array | bool = False) -> None:
        """Check the learner's actions and set them to be played, but for the games `dealing`."""
        self.check_ready()
        self._given[:], self._acting[:] = (
            integers("actions", actions, self.size),
            np.invert(dealing),
        )
        if (refused := self._accept.run(())) != NONE:
            action, last = int(np.asarray(actions)[refused]), self.encoder.num_actions - 1
            if 0 <= action <= last:
                raise self.batch._refusal(refused, action)
            raise IllegalMoveError(f"game {refused}: action {action} is out of range (0 to {last})")

    def play(self, observe: bool = True) -> Array:
        """Do each game's task, and the others' moves up to the learner's. Give what it sees."""
        self.is_ready = False  # stays so if an opponent raises
        out, parts = self.encoder._empty(self.size * observe), self._parts
        while True:
            if self._bound_to is not self.batch._arguments:
                self._bind()
            if len(parts) == 1:  # the same, a microsecond sooner
                parts = self._play_part(out, parts[0])
            else:
                parts = sum(
                    share_out(self.threads, functools.partial(self._play_part, out), parts), []
                )
            if not parts:
                self.is_ready = True
                return self.encoder._finished(out)
            self._ask_agents()

    def deal_next(self, games: Array, observations: Array, task: int = DEAL) -> None:
        """Start the next episode in these games, and write their rows of the observations."""
        self.tasks[games] = task
        self.play(observe=False)
        self.encoder._write(*self._seen, games, games, out := self.encoder._empty(len(games)))
        observations[games] = self.encoder._finished(out)

    def info(self, index: int) -> dict[str, Any]:
        """One game's info but its mask."""
        seat, place, _, _, melded, caught, went_out, skipped, reward, _, forfeited, *_ = (
            self.episodes.item(index)
        )
        return {
            "seat": seat,
            "opponent": self.names[place],
            "scores": self.scores[index].copy(),
            "forfeited": forfeited,
            "melded": melded,
            "caught": caught,
            "went_out": went_out,
            "skipped": skipped,
            "skipped_reward": reward,
        }

    def infos(self) -> dict[str, Array]:
        """The same for all games, in fresh arrays. An opponent is its place in `names`."""
        return {name: self.columns[name].copy() for name in INFO} | {"scores": self.scores.copy()}

    def warn_of_forfeits(self) -> None:
        if not self.has_warned and np.count_nonzero(self.columns["forfeited"]):
            self.has_warned = True
            warnings.warn(
                "an illegal action forfeited the episode. Choose among action_masks(), or pass "
                "on_illegal='raise' to find the cause. This is said once",
                stacklevel=3,
            )

    def check_ready(self) -> Self:
        if not self.is_ready:
            raise ResetNeeded("there is no game in progress: call reset() first")
        return self

    def _play_part(self, out: Array, part: _Part) -> list[_Part]:
        """Give the part back if it needs Python."""
        if part.play.run(()):
            return [part]
        if len(out):
            self.encoder._write(*self._seen, part.games, part.games, out[part.rows])
        return []

    def _ask_agents(self) -> None:
        """Do what the kernel cannot. Each agent is asked for one move in all its games."""
        self.batch._make_room()
        if np.count_nonzero(is_new := self.columns["is_new"]):
            for place, driver in enumerate(self._agents):
                is_seated = driver is self.partner or self.columns["opponent"] == place
                if not driver.is_thread_safe and len(games := (is_new & is_seated).nonzero()[0]):
                    self.slots.claim(driver)
                    driver.begin(games, self.batch._states["seed"][games])
            is_new[:] = False
        if np.count_nonzero(self.tasks == STUCK):
            raise opponents.no_first_move(stacked=False)
        for place, driver in enumerate(self._agents):
            if len(games := (self.tasks == place).nonzero()[0]):
                self.actions[games], self.tasks[games] = driver.actions(self.batch, games), MOVE

    def _bind(self) -> None:
        """Make each part's closures, for the agents and the batch's buffers as they are."""
        batch, agents, is_greedy = self.batch, np.zeros(0, np.int64), np.zeros(1, np.bool_)
        self._bound_to, done = batch._buffers(), np.zeros(self.size, np.bool_)
        example = self.actions, 0
        step = Closure(step_games, example, self.actions, self.rewards, done, *self._bound_to)
        offered = np.array([self.drivers.index(driver) for driver in self.lineup.drivers], np.int64)
        arrays = batch._states, batch._results, batch._observations, self._seen[1]
        arrays += batch._logs.actions, batch._logs.sizes
        for part in self._parts:
            if self.drivers:
                from rummy_env.agents.replies import Replies  # sets up all agents' kernels

                part.replies = Replies(self._agents, batch, self.actions)
                agents, is_greedy = part.replies.addresses, part.replies.is_greedy
            part.play = Closure(
                kernels.play, (), part.games, np.empty(len(part.games) + 1, np.int64), step, agents,
                is_greedy, offered, self.lineup.edges, self._seating, self.episodes, self.tasks,
                self.rewards, self.encoder._pages, arrays,
            )  # fmt: skip

    def _checked_seeds(self, seeds: Any) -> Array:
        if seeds is None:
            return np.full(self.size, NONE)
        if np.ndim(seeds) == 0:
            first = common.checked_seed(seeds)
            if first + self.size <= MAX_SEED:
                return np.arange(first, first + self.size)
            seeds = range(first, first + self.size)
        elif getattr(seeds, "dtype", None) == np.int64 and seeds.shape == (self.size,):
            return each("seed", seeds, self.size, MAX_SEED)
        given = listed("seed", seeds, self.size)
        if len(given) != self.size:
            raise ValueError(f"a list of seeds needs {self.size} entries, not {len(given)}")
        return np.array([NONE if s is None else common.deal_seed(s) for s in given])

    def _players_form(self) -> dict[str, Any]:
        return {
            "lineup": self.lineup.form(),
            "partner": self.partner,
            "holding_slots": list(self.slots.holding),
            "warned": self.has_warned,
        }

    def _restore_players(self, form: dict[str, Any], drivers: Any, places: Any, seats: Any) -> None:
        self.fixed_seat, self.partner = form["keywords"]["seat"], form.get("partner")
        self.drivers, self.has_warned = list(drivers), form["warned"]
        self.columns["opponent"][:], self.columns["seat"][:] = places, seats
        self.slots.holding.update(form["holding_slots"])
        self.offer(opponents.Lineup(**form["lineup"]), keep_all=True)  # and so their numbers

    def _resume(self, pages: Any, unpaid: Any) -> Array:
        """Take up the games that the batch holds, none of which waits for an opponent."""
        self.encoder._pages[:], self.tasks[:] = 0 if pages is None else pages, REPORT
        observations = self.play()
        self.columns["unpaid"][:] = unpaid
        return observations
