"""`Games` of one, for the environments that take a plain action and show a `Game`."""

from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded

from rummy_env._compiler.closures import Closure
from rummy_env._support.checks import read_only, whole
from rummy_env.batch.kernels import observe_games
from rummy_env.engine.state import NONE, Array
from rummy_env.envs import common
from rummy_env.envs.games import Games
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game
from rummy_env.game.public_state import why_masked


class LoneGame(Games):
    """The batch logs its moves. Once someone has asked for the `game`, that follows each step."""

    _records = True

    def __init__(self, options: common.Options) -> None:
        super().__init__(1, options)
        self._seating["is_float32"], self.is_dealt = False, False
        self._live: Game | None = None
        self.round_ended = self.batch._results["ended"]
        # For a seat that is not to move: its encoder, its planes and an empty mask.
        self._watcher, planes = options.encoder(), np.zeros_like(self.batch._observations)
        self._watched = read_only(planes), read_only(np.zeros_like(self._seen[1]))
        self._seat, first = np.zeros(1, np.int64), self._parts[0].games
        self._look = Closure(observe_games, (), first, self.batch._states, self._seat, planes)

    def form(self) -> dict[str, Any]:
        form = self._players_form() if self.drivers else {}
        form |= {"keywords": self.options.keywords() | {"seat": self.fixed_seat}, "episode": None}
        if self.is_dealt:
            game, (seat, place, unpaid, *_) = self.batch._game(0), self.episodes.item()
            form["episode"] = {"seed": game.seed, "game": game, "pages": self.encoder._pages}
            if self.drivers:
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

    def deal(self, seed: Any, decks: Any) -> Array:
        """Start an episode, and give the observation."""
        seed = None if seed is None else common.deal_seed(seed)
        observations = self.reset(seed, {} if decks is None else {0: decks})
        self._live, self.is_dealt = None, True
        return observations[0]

    def step(self, action: Any) -> Array:
        """Check and play the learner's action, and any replies. Give the observation."""
        if type(action) is np.int64:  # the usual case, and `whole` would take a microsecond
            action = int(action)
        if type(action) is not int or not 0 <= action < self.encoder.num_actions:
            try:
                action = whole("an action", action, 0, self.encoder.num_actions - 1)
            except ValueError as error:
                raise IllegalMoveError(str(error)) from None
        if self._live is not None and self._live._bytes != self._followed:
            raise ResetNeeded("env.game has been played on: call reset(), and try moves on a copy")
        self._given[0] = action
        if self._accept.run(()) != NONE:
            reason = why_masked(self.game, action)
            raise IllegalMoveError(
                f"seat {self.game.to_play} cannot play action {action}: {reason}"
            )
        observations = self.play()
        if self._live is not None:
            self._follow()
        return observations[0]

    def watch(self, seat: int) -> tuple[Array, Array]:
        """The observation and the mask of a seat that is not to move."""
        self._seat[0], first, out = seat, self._parts[0].games, self._watcher._empty(1)
        self._look.run(())
        self._watcher._write(*self._watched, first, first, out)
        return self._watcher._finished(out)[0], np.zeros(self.encoder.num_actions, np.int8)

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
            self.batch._results[:] = game.round_end(len(game.round_scores))._scratch[0]  # type: ignore[index]
        self.is_dealt = True
        if is_playing or game.is_over:  # else an opponent failed in the middle of its turn
            self._resume(form["pages"], form.get("unpaid", 0))
        self._follow()

    def _follow(self) -> Game:
        self._live = self.batch._game(0)
        self._followed = bytes(self._live._bytes)
        return self._live
