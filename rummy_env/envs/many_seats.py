"""What the two vector environments offer alike, on one `OneSeatBatch`."""

from typing import Any

from rummy_env.engine.state import Array
from rummy_env.envs import common, opponents
from rummy_env.envs.one_seat_batch import OneSeatBatch


class ManySeats:
    """Each library's base class gives the rest."""

    def _seat_games(
        self, size: int, options: common.Options, opponent: Any, seat: Any, render_mode: Any
    ) -> None:
        self.render_mode = common.checked_render_mode(render_mode)
        self.rules = options.rules
        self._seated = OneSeatBatch(size, options, opponent, seat)
        self.num_envs = self._seated.size

    def set_opponent(self, opponent: opponents.Opponent) -> None:
        """Change the opponent, from each game's next episode."""
        self._seated.set_opponent(opponent)

    def action_masks(self) -> Array:
        """Booleans, (num_envs, actions): the legal actions. A finished game has none."""
        return self._seated.masks()

    def history(self) -> Array:
        """(num_envs, history, 6): the latest public events. Seats count from the learner's."""
        return self._seated.history()

    def states(self) -> Array:
        """(num_envs, size): the planes and then the hidden cards. A target, never an input."""
        return self._seated.states()
