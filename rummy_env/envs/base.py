"""What the environments offer alike. Each library's own base class gives the rest."""

from typing import Any, Self

from rummy_env._support.pickles import Pickled, name_of
from rummy_env.engine.state import Array
from rummy_env.envs import common, opponents
from rummy_env.envs.games import Games
from rummy_env.options import OPTIONS
from rummy_env.rules import Rules

KEYWORDS = "rules", "reward", "dense", "on_illegal", "encoding", "partner", *OPTIONS


class EnvBase(Pickled):
    """Its keywords are attributes, which refuse a change that would have no effect."""

    rules: Rules
    _games: Any

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))  # shallow, as for any object
        return twin


def _keyword(name: str) -> property:
    def read(env: EnvBase) -> Any:
        if name in vars(env):
            return vars(env)[name]
        options = env._games.options
        if name == "encoding":
            return options.encoding.name
        if name == "partner":
            return env._games.partner and env._games.partner.agent
        return getattr(options if hasattr(options, name) else options.rules, name)

    def write(env: EnvBase, value: Any) -> None:
        if not isinstance(name_of(type(env)), str):  # a subclass may have its own use for the name
            vars(env)[name] = value
        elif value != read(env):
            raise AttributeError(f"{name} is fixed: make a new environment to change it")

    return property(read, write)


for _name in KEYWORDS:
    setattr(EnvBase, _name, _keyword(_name))


class OneSeatBase(EnvBase):
    """One seat of each game learns, and agents fill the others."""

    _games: Games

    @property
    def opponent(self) -> opponents.Opponent:
        """Who plays from each game's next episode. Setting it is `set_opponent`."""
        return self._games.lineup.given

    @opponent.setter
    def opponent(self, opponent: opponents.Opponent) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: opponents.Opponent) -> None:
        """Change the opponent, from each game's next episode."""
        self._games.offer(opponents.Lineup.of(opponent, self._games.rules))


class VectorBase(OneSeatBase):
    """Many one-seat environments, on one `Batch`."""

    def __init__(
        self,
        num_envs: int,
        rules: common.RulesSource,
        *,
        opponent: opponents.Opponent = "greedy",
        seat: int | None = None,
        partner: opponents.Opponent | None = None,
        render_mode: str | None = None,
        threads: int = 1,
        **keywords: Any,
    ) -> None:
        self._games = Games(num_envs, common.Options(rules, **keywords), threads)
        self._games.seat_players(opponent, seat, partner)
        self.num_envs, self.render_mode = self._games.size, common.checked_render_mode(render_mode)

    @property
    def seat(self) -> Array:
        """The learner's seat in each game. Set one, or None to draw it, from each next episode."""
        return self._games.columns["seat"].clip(0)

    @seat.setter
    def seat(self, seat: Any) -> None:
        self._games.fixed_seat = seat

    @property
    def threads(self) -> int:
        """How many share the games. No result depends on it."""
        return self._games.threads

    def action_masks(self) -> Array:
        """Booleans, (num_envs, actions): the legal actions. A finished game has none."""
        return self._games.check_ready().masks.copy()

    def history(self) -> Array:
        """(num_envs, history, 6): the latest public events. Seats count from the learner's."""
        return self._games.check_ready().batch.history(self.seat)

    def states(self) -> Array:
        """(num_envs, size): the planes and then the hidden cards. A target, never an input."""
        return self._games.check_ready().batch.states

    def _render(self, index: int, mode: str | None) -> Any:
        game = self._games.check_ready().batch.game(index)
        return common.render(game, int(self._games.columns["seat"][index]), mode)

    def _set_for_all(self, name: str, value: Any) -> None:
        if name not in ("opponent", "seat", "render_mode"):
            raise AttributeError(
                f"setting {name!r} would have no effect; opponent, seat and render_mode can be set"
            )
        setattr(self, name, common.checked_render_mode(value) if name == "render_mode" else value)
