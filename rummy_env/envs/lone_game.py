"""One game as the environments play it: checked actions in, encoded observations out."""

from typing import Any, Self

import numpy as np

from rummy_env._support.checks import whole
from rummy_env.encoding import NO_MOVE
from rummy_env.engine.play import GIVE_UP
from rummy_env.engine.state import NONE, Array
from rummy_env.envs.common import Options
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game
from rummy_env.game.public_state import why_masked
from rummy_env.observation import history_v0


class _Unlogged(Game):
    """A game that keeps no log, which is most of the cost of a move."""

    def _log_deal(self) -> None:
        pass


class LoneGame:
    """An episode's game, with its encoder and its latest events.

    Until someone asks for `game`, only the action ids are kept, and `position` has no history.
    """

    def __init__(self, options: Options, encoder: Any, seed: int, decks: Any) -> None:
        self._options, self._encoder, self.seed = options, encoder, seed
        self.position: Game = (_Unlogged if decks is None else Game)(options.rules, seed, decks)
        self._actions: list[int] | None = [] if decks is None else None
        self._rings = history_v0.new_rings(1, options.history) if options.history else None
        if self._rings is not None:
            history_v0.note_in_game(self._rings[0], self.position._state, NONE)

    def form(self) -> dict[str, Any]:
        """For a pickle: the game if it is live, else its actions."""
        form = {"seed": self.seed, "pages": self._encoder._pages}
        if self.is_live:
            return form | {"game": self.position}
        forfeited = self.position.forfeited is not None
        return form | {"game": None, "actions": self._actions, "forfeited": forfeited}

    @classmethod
    def restored(cls, options: Options, encoder: Any, form: dict[str, Any]) -> Self:
        lone = cls(options, encoder, form["seed"], None)
        if form["pages"] is not None:
            encoder._pages = np.array(form["pages"], np.int64)
        if form["game"] is not None:
            lone.position, lone._actions = form["game"], None
            return lone
        for action in form["actions"]:
            lone.play(action)
        if form["forfeited"]:
            lone.position.forfeit()
        return lone

    @property
    def game(self) -> Game:
        """The whole game, which is live from now on."""
        if self._actions is not None:
            game = Game(self._options.rules, self.seed)
            for action in self._actions:
                game._play(action)
            if self.position.forfeited is not None:
                game.forfeit()
            self.position, self._actions = game, None
        return self.position

    @property
    def is_live(self) -> bool:
        return self._actions is None

    def observe(self, seat: int) -> tuple[Array, Array]:
        """A seat's observation and its int8 mask."""
        return self._encoder._observe(self.position._state, self.position._legal, seat)

    def history(self, seat: int) -> Array:
        if self._rings is None:
            raise ValueError("no events are kept: make the environment with history=N")
        players, events = self._options.rules.players, self._options.history
        if self.is_live:  # its owner may have played on it
            return self.position.view(seat).recent_events(events)
        return history_v0.read(self._rings, np.array([seat]), players, events)[0]

    def step(self, action: Any) -> list[float] | None:
        """Check and play a learner's action. Return each seat's reward, if any is due."""
        game, encoder = self.position, self._encoder
        if type(action) is np.int64:  # the usual case, and `whole` would take a microsecond
            action = int(action)
        if type(action) is not int or not 0 <= action < encoder.num_actions:
            try:
                action = whole("an action", action, 0, encoder.num_actions - 1)
            except ValueError as error:
                raise IllegalMoveError(str(error)) from None
        action = encoder._decode(game._state, game._legal, action)
        if action == NO_MOVE:
            return None
        if game._allows(action):
            return self._play_learners(action)
        if self._options.on_illegal == "forfeit":
            return game._step(GIVE_UP, self._options.mode, self._options.dense)
        reason = why_masked(game, action)
        raise IllegalMoveError(f"seat {game.to_play} cannot play action {action}: {reason}")

    def play(self, action: int) -> list[float] | None:
        """Play one of the game's own actions, known to be legal."""
        game, options = self.position, self._options
        if self._actions is None:
            return game._play(action, options.mode, options.dense)
        if self._rings is not None:
            history_v0.note_in_game(self._rings[0], game._state, action)
            rounds = len(game.round_scores)
        self._actions.append(action)
        rewards = game._step(action, options.mode, options.dense)
        if self._rings is not None and len(game.round_scores) > rounds and not game.is_over:
            history_v0.note_in_game(self._rings[0], game._state, NONE)
        return rewards

    def _play_learners(self, action: int) -> list[float] | None:
        return self.play(action)
