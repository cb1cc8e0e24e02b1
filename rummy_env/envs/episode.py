"""One episode of the one-seat environment."""

import bisect
import threading
from typing import Any, Self

import numpy as np

from rummy_env.agents import Driver
from rummy_env.agents.scripts.greedy import Greedy
from rummy_env.agents.turns import NO_ACTION, turns_in_game
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.rng import draw_seating
from rummy_env.engine.state import NONE, RESULT, SEATS
from rummy_env.envs.lone_game import LoneGame
from rummy_env.envs.opponents import Lineup
from rummy_env.envs.slots import Slots
from rummy_env.observation.history_v0 import new_rings
from rummy_env.observation.planes_v0.layout import observation_size


class Episode(LoneGame):
    """A game, the learner's place in it and the agent in the other places."""

    def seat_players(self, seat: int, lineup: Lineup, partner: Driver | None, slots: Slots) -> None:
        """Draw the seat and the opponent, and play up to the learner's first move."""
        seat, ticket = draw_seating(self.seed, seat, self._options.rules.players, lineup.edges[-1])
        self._seat(seat, lineup.drivers[bisect.bisect(lineup.edges, ticket)], partner)
        for driver in () if self._is_greedy else filter(None, (self.opponent, partner)):
            slots.claim(driver)
            driver.begin([0], [self.seed])
        self.let_opponents_play()

    def form(self) -> dict[str, Any]:
        names = "seat", "opponent", "partner", "unpaid", "outcome"
        return super().form() | {name: getattr(self, name) for name in names}

    @classmethod
    def restored(cls, options: Any, encoder: Any, form: dict[str, Any]) -> Self:
        episode = super().restored(options, encoder, form)
        episode._seat(form["seat"], form["opponent"], form.get("partner"))
        episode.unpaid, episode.scores[:] = form["unpaid"], episode.position.scores
        if form["outcome"] is not None:
            episode.outcome = form["outcome"]
        elif (game := episode.game).round_scores:  # it was not kept, so play that round again
            last: Any = game.round_end(len(game.round_scores))._scratch
            episode._note_round(last[0][0])
        return episode

    def _seat(self, seat: int, opponent: Driver, partner: Driver | None) -> None:
        self.seat, self.opponent, self.partner, self.unpaid = seat, opponent, partner, 0.0
        self.scores = np.zeros(self._options.rules.players, np.int32)
        self.outcome = {"melded": 0, "caught": 0, "went_out": NONE}
        is_greedy = type(opponent.agent) is Greedy and opponent.is_thread_safe
        self._is_greedy = is_greedy and self._rings is None and partner is None

    def collect(self, rewards: list[float] | None) -> None:
        if rewards is not None:
            self.unpaid += rewards[self.seat]
            result: Any = self.position._scratch
            if result[0]["ended"].item():
                self._note_round(result[0][0])

    def let_opponents_play(self) -> None:
        while self.position.to_play != self.seat and not self.position.is_over:
            if self._is_greedy and self._actions is not None:
                self._play_learners(NO_ACTION)
            else:
                is_ours = (self.position.to_play - self.seat) % 2 == 0
                driver = self.partner if self.partner and is_ours else self.opponent
                game = self.game if driver.history or not driver.batched else self.position
                self.collect(self.play(driver.action(game)))

    def _play_learners(self, action: int) -> list[float] | None:
        if not self._is_greedy or self._actions is None:
            return self.play(action)
        game, options, room = self.position, self._options, _ROOM.arrays
        moves, paid, ended = turns_in_game(
            game._state,
            game._legal,
            game._decks,
            action,
            self.seat,
            options.mode,
            options.dense,
            room,
        )
        self._actions += room[-1][:moves].tolist()
        self.unpaid += paid
        if ended:
            self._note_round(room[0][0])
        return None

    def _note_round(self, result: Any) -> None:
        self.scores = np.array(self.position.scores, np.int32)
        self.outcome = {key: int(result[key][self.seat]) for key in ("melded", "caught")}
        self.outcome["went_out"] = int(result["went_out"])


class _Room(threading.local):
    """Each thread's scratch space for `turns_in_game`."""

    def __init__(self) -> None:
        seen = np.zeros(observation_size(SEATS), np.int8), np.zeros(ACTIONS, np.int8)
        self.arrays = (
            np.zeros(1, RESULT),
            np.zeros(SEATS, np.float32),
            *seen,
            new_rings(0, 0),
            np.zeros(64, np.int64),
        )


_ROOM = _Room()
