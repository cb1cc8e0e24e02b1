"""`Games` of one, for the environments that take a plain action and show a `Game`."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded

from rummy_env._compiler.closures import Closure
from rummy_env._support.checks import read_only, whole
from rummy_env.batch.kernels import observe_games
from rummy_env.encoding import Encoder
from rummy_env.engine.state import NONE, Array
from rummy_env.envs import common
from rummy_env.envs.games import Games
from rummy_env.envs.kernels import MOVE
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game
from rummy_env.game.public_state import why_masked

_FIRST = np.zeros(1, np.int64)


def _observer(encoder: Encoder, planes: Array, masks: Array) -> tuple[Array, Callable[[], None]]:
    """A row that holds the observation, and a function that brings it up to date."""
    if type(encoder) is Encoder:
        return planes[0], lambda: None
    out = encoder._empty(1)
    return out[0], functools.partial(encoder._write, planes, masks, _FIRST, _FIRST, out)


class LoneGame(Games):
    """The batch logs its moves. Once someone has asked for the `game`, that follows each step."""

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
        if self._live is not None:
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
        if self.is_ready and self._live is not None and self._live._bytes != self._followed:
            raise ResetNeeded("env.game has been played on: call reset(), and try moves on a copy")

    def _follow(self) -> Game:
        self._live = self.batch._game(0)
        self._followed = bytes(self._live._bytes)
        return self._live
