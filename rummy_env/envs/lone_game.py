"""One game as the environments play it: checked actions in, encoded observations out."""

from typing import Any

import numpy as np

from rummy_env.batch import why_masked
from rummy_env.checks import whole
from rummy_env.encoding import NO_MOVE, history_v0
from rummy_env.engine.play import GIVE_UP
from rummy_env.engine.state import NONE, Array
from rummy_env.envs.common import Options
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game


class LoneGame:
    """An episode's game, with its encoder and its latest events."""

    def __init__(self, game: Game, options: Options, encoder: Any) -> None:
        self.game, self._options, self._encoder = game, options, encoder
        self._rings = history_v0.new_rings(1, options.history) if options.history else None
        if self._rings is not None:
            history_v0.note_in_game(self._rings[0], game._state, NONE)

    def observe(self, seat: int) -> tuple[Array, Array]:
        """A seat's observation and its int8 mask."""
        return self._encoder._observe(self.game._state, self.game._legal, seat)

    def history(self, seat: int) -> Array:
        if self._rings is None:
            raise ValueError("no events are kept: make the environment with history=N")
        out = np.empty((1, self._options.history, len(history_v0.COLUMNS)), np.int8)
        history_v0.write_history(self._rings, np.array([seat]), self.game.rules.players, out)
        return out[0]

    def step(self, action: Any) -> list[float] | None:
        """Check and play a learner's action. Return each seat's reward, if any is due."""
        game, encoder = self.game, self._encoder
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
            return self.play(action)
        if self._options.on_illegal == "forfeit":
            return game._step(GIVE_UP, self._options.mode, self._options.dense)
        reason = why_masked(game, action)
        raise IllegalMoveError(f"seat {game.to_play} cannot play action {action}: {reason}")

    def play(self, action: int) -> list[float] | None:
        """Play one of the game's own actions, known to be legal."""
        game, options = self.game, self._options
        if self._rings is None:
            return game._play(action, options.mode, options.dense)
        history_v0.note_in_game(self._rings[0], game._state, action)
        rounds = len(game.round_scores)
        rewards = game._play(action, options.mode, options.dense)
        if len(game.round_scores) > rounds and not game.is_over:
            history_v0.note_in_game(self._rings[0], game._state, NONE)
        return rewards
