"""The Gymnasium environment: one seat learns, and agents fill the others."""

from typing import Any

import gymnasium
from gymnasium.error import ResetNeeded

from rummy_env.engine.state import Array
from rummy_env.envs import common, opponents
from rummy_env.envs.games import Games, LoneGame
from rummy_env.game import Game


class OneSeatBase(common.EnvBase):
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


class RummyEnv(OneSeatBase, gymnasium.Env[Array, Any]):
    """A step plays the learner's move, and then the others' until it is to move again.

    Args:
        rules: A `Rules`, a preset's name or a file.
        opponent: A name or an agent; or, to draw from for each episode, a pool's name, a list or a
            dict of weights.
        seat: The learner's seat; by default drawn for each episode.
        reward: "margin", "score" or "win".
        dense: Pay points as they are melded. A round's rewards have the same sum.
        on_illegal: "forfeit", which ends the episode and warns once, or "raise".
        render_mode: None, "ansi", "human" or "rgb_array".
        partner: With teams, who holds the other seats of the learner's side, in any form that
            `opponent` takes. By default the opponent's agent does.
        **fields: `encoding`, `dtype`, `history`, and fields of `Rules` such as `players=3`.
    """

    metadata = {"render_modes": common.RENDER_MODES, "render_fps": common.RENDER_FPS}
    _public_name, _in_form = "rummy_env.envs.one_seat:RummyEnv", ("_games",)
    _games: LoneGame

    def __init__(
        self,
        rules: common.RulesSource = None,
        *,
        opponent: opponents.Opponent = "greedy",
        seat: int | None = None,
        reward: str = "margin",
        dense: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        partner: opponents.Opponent | None = None,
        **fields: Any,
    ) -> None:
        options = common.Options(rules, reward, dense, on_illegal, **fields)
        self._games, self.render_mode = LoneGame(options), common.checked_render_mode(render_mode)
        self._games.seat_players(opponent, seat, partner)
        self.observation_space = options.observation_space()
        self.action_space = options.action_space()

    @property
    def game(self) -> Game:
        """The game in progress, with every card in sight. To try moves, play on a `copy()`."""
        return self._games.game

    @property
    def seat(self) -> Any:
        """The learner's seat in this episode. Set it, or None to draw it, from the next episode."""
        return (
            self._games.columns["seat"].item() if self._games.is_dealt else self._games.fixed_seat
        )

    @seat.setter
    def seat(self, seat: int | None) -> None:
        self._games.fixed_seat = seat

    def action_masks(self) -> Array:
        """Booleans: the legal actions. There are none once the episode is over."""
        return self._games.check_ready().masks[0].copy()

    def history(self) -> Array:
        """(history, 6): the latest public events, with seats counted from the learner's."""
        return self._games.check_ready().batch.history(self.seat)[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Deal `Game(rules, seed, options["decks"])`. With no seed, go on from the last one."""
        self._games.start(seed, common.stacked_decks(options))
        super().reset(seed=None if seed is None else common.checked_seed(seed))
        return self._games.observation(), self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        games = self._games
        if games.check_ready().is_over.item():
            raise ResetNeeded("the episode is over: call reset() first")
        games.step(action)
        if is_over := games.is_over.item():
            games.warn_of_forfeits()
        return games.observation(), games.columns["reward"].item(), is_over, False, self._info()

    def render(self) -> Any:
        """The table as the learner sees it."""
        return common.render(self.game, self.seat, self.render_mode)

    def close(self) -> None:
        self._games.slots.holding.clear()

    def _form(self) -> dict[str, Any]:
        return self._games.form()

    def _restore(self, form: dict[str, Any]) -> None:
        self._games = LoneGame.restored(form)

    def _info(self) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        info = self._games.info(0)
        info["action_mask"] = self._games.mask.copy()
        return info
