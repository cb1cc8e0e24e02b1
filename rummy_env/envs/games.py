"""The games behind every environment, whether it has one or many."""

import functools
import itertools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded

from rummy_env._compiler.closures import Closure
from rummy_env._support.checks import MAX_SEED, each, fresh_seed, integers, listed, read_only, whole
from rummy_env._support.threads import share_out, split
from rummy_env.agents import Driver
from rummy_env.batch.batch import MAX_GAMES, MAX_THREADS, Batch
from rummy_env.batch.kernels import next_episodes, observe_games, step_games
from rummy_env.encoding import Encoder
from rummy_env.engine.state import NONE, Array
from rummy_env.envs import common, kernels, opponents
from rummy_env.envs.kernels import DEAL, EPISODE, GO_ON, LEARNER, MOVE, SEAT, SETTINGS
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game
from rummy_env.game.public_state import why_masked

INFO = "seat", "opponent", "melded", "caught", "went_out", "skipped", "skipped_reward", "forfeited"
_LEAST_PART = 128  # the fewest games that repay waking a thread
_FIRST = np.zeros(1, np.int64)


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
        self.batch = batch or Batch(
            self.rules, size, fresh_seed(), reward=options.reward, dense=options.dense,
            autoreset=False, record=self._records, on_illegal=options.on_illegal,
            history=options.history,
        )  # fmt: skip
        self.episodes, self.tasks = np.zeros(size, EPISODE), np.full(size, LEARNER, np.int32)
        self.columns = {name: self.episodes[name] for name in EPISODE.names or ()}
        self.columns["seat"][:], self.is_over = NONE, self.columns["is_over"]
        self._told = self.episodes[list(INFO)]
        self.scores = self.batch._states["totals"][:, : self.rules.players]
        self.masks = self.encoder._masks if len(self.encoder._masks) else self.batch._masks
        self.actions, self.rewards = np.zeros(size, np.int64), np.zeros(self.scores.shape, "f4")
        # Every opponent that is on offer or still in a game. An episode has its place in this list.
        self.drivers: list[Driver] = []
        self.lineup, self.slots = opponents.Lineup(None, [], ()), opponents.Slots(size)
        self.partner: Driver | None = None
        self._agents: list[Driver] = []  # the drivers, and then any partner
        self.is_ready = self.has_warned = False
        self._settings = np.array([(NONE, NONE, True)], SETTINGS)
        self._seen = self.batch.observations, read_only(self.batch._masks.view(np.int8))
        self._every_game, self._parts = np.arange(size), split(self.threads, size, _LEAST_PART)
        # For each thread's part, its closure of `kernels.play` and the replies in that.
        self._loops: list[tuple[Closure, Any]] = []
        self._bound_to: Any = None  # the batch's buffers that those hold
        self._given, self._acting = np.zeros(size, np.int64), np.ones(size, np.bool_)
        self._accept = Closure(
            kernels.accept, (), self._given, self._acting, self.actions, self.tasks,
            self.batch._states, self.batch._legal, self.batch._forfeit, self.encoder._actions,
            self.encoder._pages, self.rewards,
        )  # fmt: skip
        # glibc keeps as much freed memory as twice the largest block (to 32 MB) that it has seen
        # freed. Without this it gives back each step's fresh arrays, and faults them in anew.
        np.empty(min(16 * self.batch._observations.nbytes, 30_000_000), np.int8)

    def __reduce__(self) -> Any:
        """For a user's subclass of an environment, which pickles its attributes itself."""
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
        return None if (seat := self._settings["seat"].item()) == NONE else seat

    @fixed_seat.setter
    def fixed_seat(self, seat: int | None) -> None:
        last = self.rules.players - 1
        self._settings["seat"] = NONE if seat is None else whole("seat", seat, 0, last)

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
        self._settings["partner"] = len(self.drivers) if self.partner else NONE
        if not all(driver.batched for driver in self._agents):
            self.batch.start_recording()  # views have a history
        self.batch._keep_events(max(driver.history for driver in self._agents))

    def deal(self, seeds: Any, decks: Mapping[int, Any], where: Array | None = None) -> None:
        """Start episodes, from a seed for each or `seeds + i`. None goes on from the last."""
        if where is not None:
            self.check_ready()
            decks = {i: decks[i] for i in decks if where[i]}
        games = self._every_game if where is None else where.nonzero()[0]
        given, states = None if seeds is None else self._checked_seeds(seeds), self.batch._states
        for stacked in decks.values():
            Game(self.rules, 0, stacked)  # a bad deck is refused before any game changes
        next_episodes(games, states)
        if given is not None:
            seeded = games[given[games] != NONE]
            states["seed"][seeded] = given[seeded]
        self.batch._logs.forget(games)
        self.tasks[games] = DEAL
        for i, stacked in decks.items():
            self.batch.set_game(i, Game(self.rules, states["seed"][i], stacked))
            self.tasks[i] = SEAT
        self.play()
        if decks and self.columns["skipped"][list(decks)].any():
            self.is_ready = False
            raise opponents.no_first_move(stacked=True)

    def accept(self, actions: Any, dealing: Array | bool = False) -> None:
        """Check the learner's actions and set them to be played, but for the games `dealing`."""
        self.check_ready()
        self._given[:] = integers("actions", actions, self.size)
        np.invert(dealing, out=self._acting)
        if (refused := self._accept()) != NONE:
            action, last = int(np.asarray(actions)[refused]), self.encoder.num_actions - 1
            if 0 <= action <= last:
                raise self.batch._refusal(refused, action)
            raise IllegalMoveError(f"game {refused}: action {action} is out of range (0 to {last})")

    def play(self, out: Array | None = None) -> None:
        """Do each game's task, and the others' moves up to the learner's. Write what it sees."""
        self.is_ready = False  # it stays so if an opponent raises
        parts: Sequence[int] = range(len(self._parts))
        while parts:
            if self._bound_to is not self.batch._arguments:
                self._bind()
            if len(parts) > 1 or out is not None:
                needs = share_out(self.threads, functools.partial(self._play_part, out), parts)
                parts = list(itertools.compress(parts, needs))
            elif not self._loops[parts[0]][0]():  # the same, a microsecond sooner
                break
            if parts:
                self._do_python_tasks()
        self.is_ready = True

    def play_and_observe(self) -> Array:
        """As `play`, giving a fresh array of observations."""
        self.play(out := self.encoder._empty(self.size))
        return out.astype(self.options.dtype, copy=False)

    def observe(self, games: Array) -> Array:
        """The same for a few games, which have been dealt since."""
        self.encoder._write(*self._seen, games, games, out := self.encoder._empty(len(games)))
        return out.astype(self.options.dtype, copy=False)

    def info(self, index: int) -> dict[str, Any]:
        """One game's info but its mask."""
        info = dict(zip(INFO, self._told.item(index), strict=True))
        info["opponent"], info["scores"] = self.names[info["opponent"]], self.scores[index].copy()
        return info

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

    def _play_part(self, out: Array | None, part: int) -> bool:
        """Say whether the part needs Python."""
        if not (needs_python := self._loops[part][0]()) and out is not None:
            games = self._every_game[rows := self._parts[part]]
            self.encoder._write(*self._seen, games, games, out[rows])
        return bool(needs_python)

    def _do_python_tasks(self) -> None:
        """Do what the kernel cannot. Each agent is asked for one move in all its games."""
        tasks = set(self.tasks.tolist()) - {LEARNER}
        # Games that wait for the log catch up first, or its size would order an agent's moves.
        for task in [kernels.MAKE_ROOM] if kernels.MAKE_ROOM in tasks else sorted(tasks):
            games = (self.tasks == task).nonzero()[0]
            if task >= 0:
                self.actions[games] = self._agents[task].actions(self.batch, games)
            elif task == kernels.BEGIN:
                self._begin(games)
            elif task == kernels.MAKE_ROOM:
                self.batch._make_room()
            else:
                raise opponents.no_first_move(stacked=False)
            self.tasks[games] = MOVE if task >= 0 else GO_ON

    def _begin(self, games: Array) -> None:
        """Tell the agents that may keep a memory that these games have been dealt."""
        for place, driver in enumerate(self._agents):
            if not driver.is_thread_safe:
                is_partner = driver is self.partner
                own = games if is_partner else games[self.columns["opponent"][games] == place]
                if len(own):
                    self.slots.claim(driver)
                    driver.begin(own, self.batch._states["seed"][own])

    def _bind(self) -> None:
        """Make each part's closures, for the agents and the batch's buffers as they are."""
        batch, agents, is_greedy = self.batch, np.zeros(0, np.int64), np.zeros(1, np.bool_)
        buffers, done = batch._buffers(), np.zeros(self.size, np.bool_)
        step = Closure(step_games, (self.actions, 0), self.actions, self.rewards, done, *buffers)
        offered = np.array([self.drivers.index(driver) for driver in self.lineup.drivers], np.int64)
        edges = np.array(self.lineup.edges, np.int64)
        arrays: Any = batch._states, batch._results, batch._observations, self._seen[1]
        arrays += batch._logs.actions, batch._logs.sizes
        self._loops, replies = [], None
        for games in (self._every_game[rows] for rows in self._parts):
            if self.drivers:
                from rummy_env.agents.replies import Replies  # sets up all agents' kernels

                replies = Replies(self._agents, batch, self.actions)
                agents, is_greedy = replies.addresses, replies.is_greedy
            play = Closure(
                kernels.play, (), games, np.empty(len(games) + 1, np.int64), step, agents,
                is_greedy, offered, edges, self._settings, self.episodes, self.tasks,
                self.rewards, self.encoder._pages, arrays,
            )  # fmt: skip
            self._loops.append((play, replies))
        self._bound_to = buffers

    def _checked_seeds(self, seeds: Any) -> Array:
        if isinstance(seeds, int) or np.ndim(seeds) == 0:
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
            "lineup": self.lineup._asdict(),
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

    def _resume(self, pages: Any, unpaid: Any) -> None:
        """Take up the games that the batch holds, none of which waits for an opponent."""
        self.encoder._pages[:], self.tasks[:] = 0 if pages is None else pages, GO_ON
        self.play_and_observe()  # a menu's actions are those of its latest observations
        self.columns["unpaid"][:] = unpaid


class LoneGame(Games):
    """For the environments that take a plain action and show a `Game`.

    The batch logs its moves. Once someone has asked for the `game`, that follows each step.
    """

    _records = True

    def __init__(self, options: common.Options) -> None:
        super().__init__(1, options)
        self._settings["in_float32"], self.is_dealt = False, False
        self._live: Game | None = None
        self.round_ended, self.to_play = self.batch._results["ended"], self.batch._to_play
        self.mask = self.masks[0].view(np.int8)
        self._row, self._encode = _observer(self.encoder, *self._seen)

    def form(self) -> dict[str, Any]:
        form = self._players_form() if self.drivers else {}
        form |= {"keywords": self.options.keywords() | {"seat": self.fixed_seat}, "episode": None}
        if self.is_dealt:
            self._check_untouched()
            game = self.batch._game(0)
            form["episode"] = {"seed": game.seed, "game": game, "pages": self.encoder._pages}
            if self.drivers:
                seat, place, unpaid = self.episodes[["seat", "opponent", "unpaid"]].item()
                form["episode"] |= {"seat": seat, "opponent": self.drivers[place], "unpaid": unpaid}
        return form | {"playing": self.is_ready and not self.is_over.item()}

    @classmethod
    def restored(cls, form: dict[str, Any]) -> Self:
        lone, episode = cls(common.Options.of(form["keywords"])), form["episode"]
        if "lineup" in form:
            seated = ([episode["opponent"]], 0, episode["seat"]) if episode else ([], 0, 0)
            lone._restore_players(form, *seated)
        if episode:
            lone.resume(episode, form.get("playing", True))
        return lone

    @property
    def game(self) -> Game:
        if not self.is_dealt:
            raise ResetNeeded("there is no game yet: call reset() first")
        if self._live is None or not self.is_ready:
            return self._follow()
        return self._live

    def start(self, seed: Any, decks: Any) -> None:
        """Deal an episode."""
        seed = None if seed is None else common.deal_seed(seed)
        self.deal(seed, {} if decks is None else {0: decks})
        self._live, self.is_dealt = None, True
        self._encode()

    def step(self, action: Any) -> None:
        """Check and play the learner's action, and any replies."""
        if type(action) is np.int64:  # the usual case, and `whole` would take a microsecond
            action = int(action)
        if type(action) is not int or not 0 <= action < self.encoder.num_actions:
            try:
                action = whole("an action", action, 0, self.encoder.num_actions - 1)
            except ValueError as error:
                raise IllegalMoveError(str(error)) from None
        self._check_untouched()
        self._given[0] = action
        if self._accept() != NONE:
            seat, reason = self.to_play.item(), why_masked(self.game, action)
            raise IllegalMoveError(f"seat {seat} cannot play action {action}: {reason}")
        self.play()
        self._encode()
        if self._live is not None:
            self._follow()

    def observation(self) -> Array:
        """The learner's, or where it holds every seat the mover's."""
        return self._row.astype(self.options.dtype)

    def seen_by(self, seat: int) -> tuple[Array, Array]:
        """Any seat's observation and int8 mask, where the learner holds them all."""
        if seat == self.to_play.item():
            return self._row.astype(self.options.dtype), self.mask.copy()
        watcher, look, row, encode = self._watching
        watcher[0] = seat
        look()
        encode()
        return row.astype(self.options.dtype), np.zeros(len(self.mask), np.int8)

    def resume(self, form: dict[str, Any], is_playing: bool = True) -> None:
        """Go on from a form's episode. Earlier releases kept the actions in place of the game."""
        game = form["game"] or Game(self.rules, form["seed"])
        for action in form.get("actions", ()):
            game._play(action)
        if form.get("forfeited"):
            game.forfeit()
        self.batch.set_game(0, game)
        self.batch._logs.start_from(0, game)
        if game.round_scores:  # a game does not keep the last round's result, so play that again
            ending: Any = game.round_end(len(game.round_scores))
            self.batch._results[:] = ending._scratch[0]
        self.is_dealt = True
        if is_playing or game.is_over:  # else an opponent failed in the middle of its turn
            self._resume(form["pages"], form.get("unpaid", 0))
            self._encode()
        self._follow()

    @functools.cached_property
    def _watching(self) -> tuple[Any, ...]:
        """For a seat that is not to move: its number, a closure for its planes, and an observer."""
        seat, planes = np.zeros(1, np.int64), np.zeros_like(self._seen[0])
        look = Closure(observe_games, (), _FIRST, self.batch._states, seat, planes)
        no_moves = read_only(np.zeros_like(self._seen[1]))
        return seat, look, *_observer(self.options.encoder(), read_only(planes), no_moves)

    def _do_python_tasks(self) -> None:
        """With one game, an agent's move needs no arrays of tasks."""
        if (task := self.tasks.item()) < 0:
            return super()._do_python_tasks()
        driver, batch = self._agents[task], self.batch
        move = driver.actions(batch, _FIRST)[0] if driver.batched else driver.action(batch._game(0))
        self.actions[0], self.tasks[0] = move, MOVE

    def _check_untouched(self) -> None:
        if self._live is not None and self.is_ready and self._live._bytes != self._followed:
            raise ResetNeeded("env.game has been played on: call reset(), and try moves on a copy")

    def _follow(self) -> Game:
        self._live = self.batch._game(0)
        self._followed = bytes(self._live._bytes)
        return self._live


def _observer(encoder: Encoder, planes: Array, masks: Array) -> tuple[Array, Callable[[], None]]:
    """A row that holds the observation, and a function that brings it up to date."""
    if type(encoder) is Encoder:
        return planes[0], lambda: None
    out = encoder._empty(1)
    return out[0], functools.partial(encoder._write, planes, masks, _FIRST, _FIRST, out)
