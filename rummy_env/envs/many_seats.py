"""What the two vector environments offer alike, on one `OneSeatBatch`."""

from typing import Any

from rummy_env.engine.state import Array
from rummy_env.envs import common, opponents
from rummy_env.envs.keywords import HasKeywords
from rummy_env.envs.one_seat_batch import OneSeatBatch


class ManySeats(HasKeywords):
    """Each library's base class gives the rest."""

    def _seat_games(
        self,
        size: int,
        options: common.Options,
        opponent: Any,
        seat: Any,
        render_mode: Any,
        threads: int,
        partner: Any,
    ) -> None:
        self.render_mode = common.checked_render_mode(render_mode)
        self._seated = OneSeatBatch(size, options, opponent, seat, threads, partner)
        self.num_envs = self._seated.size

    @property
    def seat(self) -> Array:
        """The learner's seat in each game. Set one, or None to draw it, from each next episode."""
        return self._seated.seats.copy()

    @seat.setter
    def seat(self, seat: Any) -> None:
        self._seated.fixed_seat = opponents.checked_seat(seat, self._seated.rules)

    @property
    def opponent(self) -> opponents.Opponent:
        """Who plays from each game's next episode. Setting it is `set_opponent`."""
        return self._seated.lineup.given

    @opponent.setter
    def opponent(self, opponent: opponents.Opponent) -> None:
        self.set_opponent(opponent)

    @property
    def threads(self) -> int:
        """How many share the games. No result depends on it."""
        return self._seated.threads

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

    def _set_for_all(self, name: str, value: Any) -> None:
        if name not in ("opponent", "seat", "render_mode"):
            raise AttributeError(
                f"setting {name!r} would have no effect; opponent, seat and render_mode can be set"
            )
        setattr(self, name, common.checked_render_mode(value) if name == "render_mode" else value)

    def _keywords(self) -> common.Options:
        return self._seated.options

    def _form(self) -> dict[str, Any]:
        return self._seated.form()

    def _restore(self, form: dict[str, Any]) -> None:
        self._seated = OneSeatBatch.restored(form)
