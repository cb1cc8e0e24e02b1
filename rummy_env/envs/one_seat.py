"""The Gymnasium environment: one seat learns, and agents fill the others."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from rummy_env.engine.deal import next_seed
from rummy_env.engine.state import Array
from rummy_env.envs import common, opponents
from rummy_env.envs.episode import Episode
from rummy_env.envs.keywords import HasKeywords
from rummy_env.envs.slots import Slots
from rummy_env.game import Game


class RummyEnv(HasKeywords, gymnasium.Env[Array, Any]):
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
    _public_name = "rummy_env.envs.one_seat:RummyEnv"
    _in_form = (
        "_options", "_encoder", "_fixed_seat", "_episode", "_playing", "_warned", "_lineup",
        "_slots", "_mask", "_partner",
    )  # fmt: skip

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
        self._options = common.Options(rules, reward, dense, on_illegal, fields)
        self.render_mode = common.checked_render_mode(render_mode)
        self.observation_space = self._options.observation_space()
        self.action_space = self._options.action_space()
        self._encoder = self._options.encoder()
        self._fixed_seat = opponents.checked_seat(seat, self._options.rules)
        self._episode: Episode | None = None
        self._playing = self._warned = False
        self._slots = Slots(1)
        self._partner = opponents.partner_driver(partner, self._options.rules)
        self.set_opponent(opponent)

    @property
    def game(self) -> Game:
        """The game in progress, with every card in sight. To try moves, play on a `copy()`."""
        return self._current().game

    @property
    def seat(self) -> int:
        """The learner's seat in this episode. Set it, or None to draw it, from the next episode."""
        if self._episode is None:
            return opponents.seat_keyword(self._fixed_seat)  # type: ignore[return-value]
        return self._episode.seat

    @seat.setter
    def seat(self, seat: int | None) -> None:
        self._fixed_seat = opponents.checked_seat(seat, self._options.rules)

    @property
    def opponent(self) -> opponents.Opponent:
        """Who plays from the next episode. Setting it is `set_opponent`."""
        return self._lineup.given

    @opponent.setter
    def opponent(self, opponent: opponents.Opponent) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: opponents.Opponent) -> None:
        """Change the opponent, from the next episode."""
        self._lineup = opponents.Lineup.of(opponent, self._options.rules)

    def action_masks(self) -> Array:
        """Booleans: the legal actions. There are none once the episode is over."""
        episode = self._current()
        if episode.is_live:  # its owner may have played on it
            return episode.observe(episode.seat)[1].view(np.bool_)
        return np.frombuffer(bytearray(self._mask), np.bool_)

    def history(self) -> Array:
        """(history, 6): the latest public events, with seats counted from the learner's."""
        return self._current().history(self.seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Deal `Game(rules, seed, options["decks"])`. With no seed, go on from the last one."""
        deal = common.episode_seed(seed, self._episode)
        decks = common.stacked_decks(options)
        given = None if seed is None else common.checked_seed(seed)
        for _ in range(opponents.MOST_DEALS):
            episode = Episode(self._options, self._encoder, deal, decks)
            self._playing = False  # an opponent's streams and memory now belong to the new game
            episode.seat_players(self._fixed_seat, self._lineup, self._partner, self._slots)
            game = episode.position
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
        self._playing = not episode.position.is_over
        reward, episode.unpaid = episode.unpaid, 0.0
        observation, info = self._report(episode)
        if info["forfeited"] and not self._warned:
            self._warned = True
            opponents.warn_of_forfeit()
        return observation, reward, not self._playing, False, info

    def render(self) -> Any:
        """The table as the learner sees it."""
        return common.render(self.game, self.seat, self.render_mode)

    def close(self) -> None:
        self._slots.holding.clear()

    def _keywords(self) -> common.Options:
        return self._options

    def _form(self) -> dict[str, Any]:
        seat = opponents.seat_keyword(self._fixed_seat)
        return {
            "keywords": self._options.keywords() | {"seat": seat},
            "lineup": self._lineup.form(),
            "partner": self._partner,
            "episode": self._episode and self._episode.form(),
            "holding_slots": list(self._slots.holding),
            "playing": self._playing,
            "warned": self._warned,
        }

    def _restore(self, form: dict[str, Any]) -> None:
        self._options = common.Options.of(form["keywords"])
        self._encoder, self._episode = self._options.encoder(), None
        self._fixed_seat = opponents.checked_seat(form["keywords"]["seat"], self._options.rules)
        self._lineup = opponents.Lineup(**form["lineup"])
        self._partner = form.get("partner")
        self._slots = Slots(1, form["holding_slots"])
        self._playing, self._warned = form["playing"], form["warned"]
        if form["episode"]:
            self._episode = Episode.restored(self._options, self._encoder, form["episode"])
            self._mask = self._episode.observe(self._episode.seat)[1].tobytes()

    def _current(self) -> Episode:
        if self._episode is None:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._episode

    def _report(self, episode: Episode) -> tuple[Array, dict[str, Any]]:
        game, seat = episode.position, episode.seat
        if self.render_mode == "human":
            self.render()
        observation, mask = episode.observe(seat)
        self._mask = mask.tobytes()
        return observation, {
            "action_mask": mask,
            "seat": seat,
            "opponent": episode.opponent.name,
            "scores": episode.scores.copy(),
            "forfeited": game.is_over and game.forfeited is not None,
            **episode.outcome,
        }
