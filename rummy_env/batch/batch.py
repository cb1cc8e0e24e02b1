"""`Batch`, which checks every argument and then runs the kernels."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rummy_env._support import checks
from rummy_env._support.checks import MAX_SEED, fresh_seed, listed, read_only, switch, whole
from rummy_env._support.pickles import Pickled
from rummy_env._support.threads import share_out, split
from rummy_env.batch import kernels
from rummy_env.batch.logs import MoveLogs, events_in
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.legal import WORDS
from rummy_env.engine.reward import reward_mode
from rummy_env.engine.state import CARDS, NONE, OVER, RESULT, STATE, Array, new_states
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game
from rummy_env.game.public_state import why_masked
from rummy_env.game.view import View
from rummy_env.observation import history_v0
from rummy_env.observation.planes_v0 import layout
from rummy_env.rules import Rules, checked_rules

MAX_GAMES = 4_000_000
MAX_THREADS = 1024
_LEAST_PART = 2048  # the fewest games that repay waking a thread


class Batch(Pickled):
    """`num_games` games under the same rules. Game `i` depends on the seed and `i` alone.

    The arrays that attributes give are read-only and reused: copy what must outlive a step.

    Args:
        seed: One for the batch, one for each game, or None for fresh entropy.
        reward: "margin", "score" or "win".
        dense: Pay points as they are melded. A round's rewards have the same sum.
        skip_forced: Play a lone legal move unasked.
        autoreset: Deal a new game as soon as one ends.
        record: Log moves, so that `game(i)` has its history.
        on_illegal: "raise", which changes no game, or "forfeit", which ends the offender's.
        history: How many of each game's latest public events to keep.
    """

    _public_name = "rummy_env:Batch"
    _in_form = (
        "_rules", "_size", "_threads", "_arguments", "_forfeit", "_keywords", "_mode",
        "_every_game", "_states", "_legal", "_observations", "_masks", "_to_play", "_results",
        "_final_scores", "_streams", "_everywhere", "_decks", "_logs", "_events", "_rings",
        "_kept_events",
    )  # fmt: skip

    def __init__(
        self,
        rules: Rules | None = None,
        num_games: int = 1024,
        seed: ArrayLike | None = 0,
        *,
        threads: int = 1,
        reward: str = "margin",
        dense: bool = False,
        skip_forced: bool = False,
        autoreset: bool = True,
        record: bool = False,
        on_illegal: str = "raise",
        history: int = 0,
    ) -> None:
        rules = Rules() if rules is None else checked_rules(rules)
        if on_illegal not in ("raise", "forfeit"):
            raise ValueError(f"on_illegal must be 'raise' or 'forfeit', not {on_illegal!r}")
        self._rules = rules
        self._size = games = whole("num_games", num_games, 1, MAX_GAMES)
        self._threads = whole("threads", threads, 1, MAX_THREADS)
        self._arguments: tuple[Any, ...] = ()  # emptied whenever one of them is replaced
        self._keywords = {
            "reward": reward,
            "dense": switch("dense", dense),
            "skip_forced": switch("skip_forced", skip_forced),
            "autoreset": switch("autoreset", autoreset),
            "on_illegal": on_illegal,
        }
        self._mode, self._forfeit = reward_mode(reward, dense), on_illegal == "forfeit"
        self._states = new_states(rules, games)
        self._legal = np.zeros((games, WORDS), np.int64)
        self._observations = np.zeros((games, layout.observation_size(rules.players)), np.int8)
        self._masks = np.zeros((games, ACTIONS), np.bool_)
        self._to_play = np.zeros(games, np.int64)
        self._results = np.zeros(games, RESULT)
        self._final_scores = np.zeros((games, rules.players), np.int32)
        self._streams = np.zeros(games, np.int64)
        self._every_game, self._everywhere = np.arange(games), np.ones(games, np.bool_)
        # Empty until `set_game` brings a game with stacked decks.
        self._decks = np.zeros((games, 0, CARDS), np.int8)
        self._logs = MoveLogs(rules, games, switch("record", record))
        self._events = whole("history", history, 0, history_v0.MOST_EVENTS)
        self._rings, self._kept_events = history_v0.new_rings(games, self._events), self._events
        self.reset(fresh_seed() if seed is None else seed)

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"Batch({self._rules!r}, num_games={self._size})"

    def _form(self) -> dict[str, Any]:
        own = {"rules": self._rules, "num_games": self._size, "threads": self._threads}
        return {
            "keywords": own | self._keywords | {"record": self.records, "history": self._events},
            "states": self._states.tobytes(),
            "results": self._results.tobytes(),
            "final_scores": self._final_scores,
            "streams": self._streams,
            "decks": self._decks,
            "kept_events": self._kept_events,
            "events": self._rings,
            "logs": self._logs.form(),
        }

    def _restore(self, form: dict[str, Any]) -> None:
        Batch.__init__(self, **form["keywords"])
        self._set_states(np.frombuffer(form["states"], STATE))
        self._results[:] = np.frombuffer(form["results"], RESULT)
        self._final_scores[:], self._streams[:] = form["final_scores"], form["streams"]
        if form["decks"].size:
            self._decks = np.array(form["decks"], np.int8)
        if form["kept_events"]:
            self._keep_events(form["kept_events"])
            self._rings[:] = form["events"]
        self._logs.restore(form["logs"])
        self._arguments = ()

    @property
    def rules(self) -> Rules:
        """The rules of every game."""
        return self._rules

    @property
    def num_games(self) -> int:
        """How many games it holds."""
        return self._size

    @property
    def observations(self) -> NDArray[np.int8]:
        """(N, size): what each game's mover sees."""
        return read_only(self._observations)

    @property
    def masks(self) -> NDArray[np.bool_]:
        """(N, actions): the legal moves; none in a finished game."""
        return read_only(self._masks)

    @property
    def to_play(self) -> NDArray[np.int64]:
        """(N,): each game's mover, or its last one."""
        return read_only(self._to_play)

    @property
    def is_over(self) -> NDArray[np.bool_]:
        """(N,): the games that wait for `reset`. Under autoreset none does."""
        return self._states["phase"] == OVER

    @property
    def records(self) -> bool:
        """Whether moves are logged."""
        return self._logs.recording

    @property
    def winners(self) -> NDArray[np.bool_]:
        """(N, players): the seats that won, or shared the win, in the games that are over."""
        out = np.zeros(self._final_scores.shape, np.bool_)
        kernels.find_winners(self._states, out)
        return out

    @property
    def scores(self) -> NDArray[np.int32]:
        """(N, players): totals of finished rounds, in points."""
        return self._states["totals"][:, : self._rules.players].copy()

    @property
    def final_scores(self) -> NDArray[np.int32]:
        """(N, players): the totals with which each slot's latest finished game ended."""
        return read_only(self._final_scores)

    @property
    def round_results(self) -> NDArray[np.void]:
        """(N,) records of each slot's latest finished round.

        `ended` says that the last step finished it, and `ending` is an `Ending`. `went_out` and
        `forfeited` are seats, or -1. `melded`, `caught` and the round's `scores` are points, for
        eight seats.
        """
        return read_only(self._results)

    @property
    def legal_actions(self) -> NDArray[np.int64]:
        """(N, most): each game's legal actions in order, padded with -1."""
        out = np.full((self._size, kernels.list_games(self._legal, self._legal[:0])), -1, np.int64)
        kernels.list_games(self._legal, out)
        return out

    @property
    def states(self) -> NDArray[np.int8]:
        """(N, size): each mover's observation and then the hidden cards. For critics only."""
        return self._states_in(self._every_game)

    def observe(self, seats: ArrayLike) -> NDArray[np.int8]:
        """Fresh observations from one seat of every game, or from a seat for each."""
        chosen, out = self._checked_seats(seats), np.empty_like(self._observations)
        self._share(kernels.observe_games, self._every_game, self._states, chosen, out)
        return out

    def history(self, seats: ArrayLike | None = None) -> NDArray[np.int8]:
        """(N, history, 6): the latest public events. Seats count from each mover, or `seats`."""
        if not self._events:
            raise ValueError("no events are kept: give the keyword history=N")
        observers = self._to_play if seats is None else self._checked_seats(seats)
        return history_v0.read(self._rings, observers, self._rules.players, self._events)

    def sample_actions(self) -> NDArray[np.int64]:
        """A uniform legal action for each game, or -1 for a finished one."""
        out = np.empty(self._size, np.int64)
        self._share(kernels.sample_games, self._every_game, self._legal, self._streams, out)
        return out

    def step(
        self, actions: ArrayLike, where: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Play one action in each game, or in those that the booleans `where` choose.

        Returns rewards by seat, (N, players), and whether each episode ended, (N,). If any action
        is refused, no game changes.
        """
        ids, chosen = checks.integers("actions", actions, self._size), self._chosen(where)
        refused = kernels.first_refused(self._states, self._legal, ids, chosen, self._forfeit)
        if refused != NONE:
            raise self._refusal(refused, int(np.asarray(actions)[refused]))
        if where is not None:
            self._results["ended"] = False
        games = self._every_game if where is None else chosen.nonzero()[0]
        rewards, done = self._run(games, kernels.STEP, ids)
        self._keep_finished(done)
        return rewards, done

    def play_out(
        self, where: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Play uniform legal moves to the end of each game, making no observations on the way.

        Returns the rewards by seat from here on, and how many moves each game took.
        """
        playing = self._chosen(where) & ~self.is_over
        finishing, moves = playing.copy(), np.zeros(self._size, np.int64)
        total = np.zeros((self._size, self._rules.players), np.float32)
        while playing.any():
            rewards, done = self._run(playing.nonzero()[0], kernels.PLAY_OUT, moves)
            total += rewards
            playing &= ~done
        self._results["ended"] = finishing
        self._keep_finished(finishing)
        return total, moves

    def reset(self, seed: ArrayLike | None = None, where: ArrayLike | None = None) -> None:
        """Deal new games everywhere, or where the booleans `where` choose.

        `seed` is one number for the batch, or one for each game, which is then dealt as
        `Game(rules, seed)` is. Without it, each game takes the next seed of its own series.
        """
        games = self._chosen(where).nonzero()[0]
        if seed is None:
            kernels.next_episodes(games, self._states)
        else:
            seeds = checks.each("seed", seed, self._size, MAX_SEED)
            kernels.seed_games(games, self._states, self._streams, seeds, np.ndim(seed) == 0)
        self._logs.forget(games)
        self._run(games, kernels.RESTART, self._to_play)

    def game(self, index: int) -> Game:
        """A copy of one game. It has its history only if the batch records.

        Otherwise its `recent_events` are those that the batch keeps, and more are refused.
        """
        return self._game(index).copy()

    def final_game(self, index: int) -> Game:
        """A copy of the game that last finished in a slot of a batch that records."""
        index = whole("index", index, 0, self._size - 1)
        is_over = self._states["phase"][index] == OVER
        return self.game(index) if is_over else self._logs.finished(index)

    def view(self, index: int, seat: int | None = None) -> View:
        """What a seat of one game may know; by default the mover. History is as for `game`."""
        game = self._game(index)
        return game.view(game.to_play if seat is None else seat)

    def set_game(self, index: int, game: Game) -> None:
        """Put a copy of `game` in one slot."""
        self.set_games([game], index)

    def set_games(self, games: Sequence[Game], index: int = 0) -> None:
        """Put copies of `games` in the slots from `index` on."""
        games = listed("games", games, self._size)
        index = whole("index", index, 0, self._size - len(games))
        for game in games:
            if not isinstance(game, Game):
                raise TypeError(f"game must be a Game, not {type(game).__name__}")
            if game.rules != self._rules:
                raise ValueError(f"the game has {game.rules}, but the batch has {self._rules}")
            if game.is_over and self._keywords["autoreset"]:
                raise ValueError("the game is over, and a batch with autoreset holds no such game")
        kept = self._kept_events
        events = [game._latest_events(kept) for game in games] if kept else []
        for slot, game in enumerate(games, index):
            self._stack(slot, game._decks)
            if self.records:
                self._logs.start_from(slot, game.copy())
        self._set_states(np.frombuffer(b"".join(game._bytes for game in games), STATE), index)
        for slot, latest in enumerate(events, index):
            history_v0.rewrite(self._rings[slot], latest)

    def start_recording(self) -> None:
        """Log moves from now on. The history of a game in progress starts here."""
        if not self.records:
            logs = MoveLogs(self._rules, self._size, recording=True)
            for index in range(self._size):
                logs.start_from(index, self._game(index))
            self._logs = logs
            self._arguments = ()

    def _keep_events(self, events: int) -> None:
        """Keep at least so many from now on, for an agent. `history` gives no more than before."""
        if events > self._kept_events:
            self._rings = history_v0.lengthened(self._rings, self._size, events)
            self._kept_events = events
            self._arguments = ()

    def _states_in(self, games: Array) -> Array:
        """As `states`, but only the rows of these games are filled."""
        out = np.empty((self._size, layout.state_size(self._rules.players)), np.int8)
        self._share(kernels.critic_states, games, self._states, out)
        return out

    def _history(self, games: Array, seats: Array, events: int) -> Array:
        return history_v0.read(self._rings[games], seats, self._rules.players, events)

    def _keep_finished(self, done: Array) -> None:
        """Under autoreset, a batch that records deals here, once it has kept the logs."""
        if self._keywords["autoreset"] and self.records and done.any():
            for index in done.nonzero()[0].tolist():
                self._logs.keep_finished(index, int(self._states["seed"][index]))
            self.reset(None, done)

    def _game(self, index: int) -> Game:
        index = whole("index", index, 0, self._size - 1)
        if not self.records:
            decks = self._decks[index]
            state = self._states[index : index + 1]
            game = Game._from_state(self._rules, state, decks=decks[decks[:, 0] != NONE])
            ring = self._rings[index].copy() if self._kept_events else np.zeros(1, np.int32)
            game._earlier = functools.partial(events_in, ring, self._kept_events)
            return game
        return self._logs.game(index, int(self._states["seed"][index]))

    def _set_states(self, states: Array, index: int = 0) -> None:
        """Take trusted records, which is far faster than making a `Game` of each."""
        self._states[index : index + len(states)] = states
        self._run(self._every_game[index : index + len(states)], kernels.REFRESH, self._to_play)

    def _run(self, games: Array, task: int, actions: Array) -> tuple[Array, Array]:
        """Do a task of `step_games`. Give every game's rewards, and whether it ended."""
        self._make_room()
        outcome = np.zeros(self._final_scores.shape, np.float32), np.zeros(self._size, np.bool_)
        self._share(kernels.step_games, games, task, actions, *outcome, *self._buffers())
        return outcome

    def _share(self, kernel: Callable[..., None], games: Array, *arguments: Any) -> None:
        if self._threads == 1:
            kernel(games, *arguments)
        else:
            parts = split(self._threads, len(games), _LEAST_PART)
            share_out(self._threads, lambda part: kernel(games[part], *arguments), parts)

    def _make_room(self) -> None:
        if self._logs.make_room():
            self._arguments = ()

    def _buffers(self) -> tuple[Any, ...]:
        """The last arguments of `kernels.step_games`: all that belongs to this batch."""
        if not self._arguments:
            games = self._states, self._legal, self._streams
            seen = self._observations, self._masks.view(np.int8), self._to_play
            kept = self._results, self._final_scores, self._decks
            logs = self._logs.actions, self._logs.sizes, self._rings
            flags = self._keywords["dense"], self._keywords["skip_forced"]
            options = self._mode, *flags, self._keywords["autoreset"] and not self.records
            self._arguments = *games, *seen, *kept, *logs, *options
        return self._arguments

    def _stack(self, index: int, decks: Array) -> None:
        if (missing := len(decks) - self._decks.shape[1]) > 0:
            self._decks = np.pad(self._decks, ((0, 0), (0, missing), (0, 0)), constant_values=NONE)
            self._arguments = ()
        self._decks[index] = NONE
        self._decks[index, : len(decks)] = decks

    def _refusal(self, index: int, action: int) -> ValueError:
        if self._states["phase"][index] == OVER:
            return IllegalMoveError(f"game {index} is over: reset it, or leave it out with where=")
        if not 0 <= action < ACTIONS:
            return IllegalMoveError(
                f"game {index}: action {action} is out of range (0 to {ACTIONS - 1})"
            )
        reason = why_masked(self.game(index), action)
        return IllegalMoveError(f"game {index}: action {action} is illegal: {reason}")

    def _checked_seats(self, seats: ArrayLike) -> Array:
        return checks.each("seats", seats, self._size, self._rules.players - 1)

    def _chosen(self, where: ArrayLike | None) -> Array:
        return self._everywhere if where is None else checks.booleans(where, self._size)
