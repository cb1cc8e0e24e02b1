"""The moves of a batch's games, and the games that replaying them gives."""

from typing import Any

import numpy as np

from rummy_env.batch.kernels import MOST_MOVES
from rummy_env.engine.actions import GIVE_UP
from rummy_env.engine.state import Array
from rummy_env.game import Game
from rummy_env.game.log import Events, latest_of
from rummy_env.rules import Rules


class MoveLogs:
    """The kernel writes `actions` and `sizes`. With `recording` off, `actions` has no rows."""

    def __init__(self, rules: Rules, games: int, recording: bool) -> None:
        self._rules, self.recording = rules, recording
        self.actions = np.zeros((games * recording, MOST_MOVES), np.int16)
        self.sizes = np.zeros(games, np.int32)
        # Games that have been set or read, each with how much of its log it has played.
        self._replays: dict[int, tuple[Game, int]] = {}
        # For each slot's last finished game, a start or its seed, and the moves from there.
        self._finished: dict[int, tuple[Game | int, Array]] = {}

    def form(self) -> dict[str, Any]:
        """For a pickle."""
        return {
            "actions": self.actions[:, : self.sizes.max()],
            "sizes": self.sizes,
            "starts": self._replays,
            "finished": self._finished,
        }

    def restore(self, form: dict[str, Any]) -> None:
        self.actions = np.pad(np.ascontiguousarray(form["actions"]), ((0, 0), (0, MOST_MOVES)))
        self.sizes[:], self._finished = form["sizes"], dict(form["finished"])
        self._replays = {i: (game.copy(), played) for i, (game, played) in form["starts"].items()}

    def make_room(self) -> bool:
        """Leave room for one more step, and say whether `actions` is now another array."""
        is_full = self.recording and self.sizes.max() + MOST_MOVES > self.actions.shape[1]
        if is_full:
            self.actions = np.hstack([self.actions, np.zeros_like(self.actions)])
        return bool(is_full)

    def start_from(self, index: int, game: Game) -> None:
        self._replays[index], self.sizes[index] = (game, 0), 0

    def forget(self, dealt: Array) -> None:
        for index in dealt.tolist() if self._replays else ():
            self._replays.pop(index, None)

    def game(self, index: int, seed: int) -> Game:
        """The game in a slot. It is kept, so that each move is replayed only once."""
        game, played = self._replays.get(index, (None, 0))
        if game is None or game.seed != seed:  # a kernel has dealt the next one since
            game, played = Game(self._rules, seed), 0
        logged = int(self.sizes[index])
        self._replays[index] = _replayed(game, self.actions[index, played:logged]), logged
        return game

    def keep_finished(self, index: int, seed: int) -> None:
        start, played = self._replays.get(index) or (seed, 0)
        self._finished[index] = start, self.actions[index, played : self.sizes[index]].copy()

    def finished(self, index: int) -> Game:
        if index not in self._finished:
            raise ValueError(f"no finished game is kept in slot {index}; that needs record=True")
        start, actions = self._finished[index]
        game = start.copy() if isinstance(start, Game) else Game(self._rules, start)
        return _replayed(game, actions)


def events_in(ring: Array, kept: int, most: int) -> Events:
    """The latest events in a ring that keeps so many: the inverse of `history_v0.rewrite`."""
    count = int(ring[0])
    packed = (
        np.take(ring[1:], range(max(count - kept, 0), count), mode="wrap") if count else ring[:0]
    )
    events = [(each & 1023, each >> 10 & 7, each >> 13) for each in packed.tolist()]
    return latest_of((events, count < kept), most)


def _replayed(game: Game, actions: Array) -> Game:
    for action in actions.tolist():
        game.forfeit() if action == GIVE_UP else game._play(action)
    return game
