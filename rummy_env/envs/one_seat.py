"""The Gymnasium environment: one seat learns, and agents fill the others."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from rummy_env.agents import Driver
from rummy_env.encoding import Encoder
from rummy_env.engine.deal import next_seed
from rummy_env.engine.rng import draw_seating
from rummy_env.engine.state import NONE, Array
from rummy_env.envs import common, opponents
from rummy_env.envs.lone_game import LoneGame
from rummy_env.game import Game


class RummyEnv(gymnasium.Env[Array, Any]):
    """A step plays the learner's move, and then the others' until it is to move again.

    Args:
        rules: A `Rules`, a preset's name or a file.
        opponent: A scripted agent's name, an agent, or a list to draw from for each episode.
        seat: The learner's seat; by default drawn for each episode.
        reward: "margin", "score" or "win".
        dense: Pay points as they are melded. A round's rewards have the same sum.
        on_illegal: "forfeit", which ends the episode and warns once, or "raise".
        render_mode: None, "ansi", "human" or "rgb_array".
        **fields: `encoding`, `dtype`, `history`, and fields of `Rules` such as `players=3`.
    """

    metadata = {"render_modes": common.RENDER_MODES, "render_fps": common.RENDER_FPS}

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
        **fields: Any,
    ) -> None:
        self._options = common.Options(rules, reward, dense, on_illegal, fields)
        self.render_mode = common.checked_render_mode(render_mode)
        self.rules = self._options.rules
        self.observation_space = self._options.observation_space()
        self.action_space = self._options.action_space()
        self._encoder = self._options.encoder()
        self._fixed_seat = opponents.checked_seat(seat, self.rules)
        self._episode: _Episode | None = None
        self._playing = self._warned = False
        self.set_opponent(opponent)

    @property
    def game(self) -> Game:
        """The game in progress, with every card in sight. To try moves, play on a `copy()`."""
        return self._current().game

    @property
    def seat(self) -> int:
        """The learner's seat in this episode."""
        return self._current().seat

    def set_opponent(self, opponent: opponents.Opponent) -> None:
        """Change the opponent, from the next episode."""
        self._opponents = opponents.checked_opponents(opponent, self.rules)

    def action_masks(self) -> Array:
        """Booleans: the legal actions. There are none once the episode is over."""
        episode = self._current()
        return episode.observe(episode.seat)[1].view(np.bool_)

    def history(self) -> Array:
        """(history, 6): the latest public events, with seats counted from the learner's."""
        return self._current().history(self.seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Deal `Game(rules, seed, options["decks"])`. With no seed, go on from the last one."""
        deal = common.episode_seed(seed, self._episode.game if self._episode else None)
        decks = common.stacked_decks(options)
        given = None if seed is None else deal
        for _ in range(opponents.MOST_DEALS):
            game = Game(self.rules, deal, decks)
            self._playing = False  # an opponent's streams and memory now belong to the new game
            episode = _Episode(
                game, self._options, self._encoder, self._fixed_seat, self._opponents
            )
            episode.let_opponents_play()
            if not game.is_over or decks is not None:
                break
            deal = next_seed(deal)
        if game.is_over:
            raise opponents.no_first_move(stacked=decks is not None)
        super().reset(seed=given)
        self._encoder.restart()
        self._episode, self._playing = episode, True
        return self._report(episode)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        episode = self._current()
        if not self._playing:
            raise ResetNeeded("the episode is over: call reset() first")
        episode.collect(episode.step(action))
        self._playing = False  # stays so if an opponent raises
        episode.let_opponents_play()
        self._playing = not episode.game.is_over
        reward, episode.unpaid = episode.unpaid, 0.0
        observation, info = self._report(episode)
        if info["forfeited"] and not self._warned:
            self._warned = True
            opponents.warn_of_forfeit()
        return observation, reward, not self._playing, False, info

    def render(self) -> Any:
        """The table as the learner sees it."""
        return common.render(self.game, self.seat, self.render_mode)

    def _current(self) -> "_Episode":
        if self._episode is None:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._episode

    def _report(self, episode: "_Episode") -> tuple[Array, dict[str, Any]]:
        game, seat = episode.game, episode.seat
        if self.render_mode == "human":
            self.render()
        observation, mask = episode.observe(seat)
        return observation, {
            "action_mask": mask,
            "seat": seat,
            "scores": episode.scores.copy(),
            "forfeited": game.is_over and game.forfeited is not None,
            **episode.outcome,
        }


class _Episode(LoneGame):
    """A game, the learner's place in it and the agent in the other places."""

    def __init__(
        self,
        game: Game,
        options: common.Options,
        encoder: Encoder,
        seat: int,
        choices: tuple[Driver, ...],
    ) -> None:
        super().__init__(game, options, encoder)
        players, seed = game.rules.players, game.seed
        self.seat, choice = draw_seating(seed, seat, players, len(choices))
        self.opponent = choices[choice]
        self.unpaid, self._rounds = 0.0, 0
        self.scores = np.zeros(players, np.int32)
        self.outcome = {"melded": 0, "caught": 0, "went_out": NONE}
        self.opponent.begin([0], [seed])

    def collect(self, rewards: list[float] | None) -> None:
        if rewards is None:
            return
        self.unpaid += rewards[self.seat]
        if len(self.game.round_scores) > self._rounds:
            self._rounds += 1
            self.scores = np.array(self.game.scores, np.int32)
            result = self.game._scratch[0][0]  # type: ignore[index]
            self.outcome = {key: int(result[key][self.seat]) for key in ("melded", "caught")}
            self.outcome["went_out"] = int(result["went_out"])

    def let_opponents_play(self) -> None:
        game = self.game
        while game.to_play != self.seat and not game.is_over:
            self.collect(self.play(self.opponent.action(game)))
