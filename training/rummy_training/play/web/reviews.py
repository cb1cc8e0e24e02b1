"""A round's review, worked out in the background while the player looks."""

import threading
from concurrent.futures import CancelledError
from contextlib import suppress

from rummy_training.play import words
from rummy_training.play.live_game import LiveGame
from rummy_training.play.page_data import Data, move_data
from rummy_training.play.review import ReviewedMove, review
from rummy_training.play.web.shown import position_data


class RoundReview:
    def __init__(self, live: LiveGame, number: int) -> None:
        self._frames = live.frames_of_round(number)
        if not self._frames or self._frames[-1].scene.to_play is not None:
            raise ValueError("only a finished round can be reviewed")
        self._game, self._seat, self._number = live.game.copy(), live.seat, number
        self._mistakes: list[Data] = []
        self._progress, self._is_stopped = (0, 0), False
        self._notes: tuple[str, ...] | None = None  # stays None if the review fails
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def data(self) -> Data:
        is_done = not self._thread.is_alive()  # read first, so that a finished list is whole
        return {
            "ending": position_data(self._frames),
            "is_done": is_done,
            "progress": self._progress,
            "notes": self._notes,
            "mistakes": sorted(self._mistakes.copy(), key=lambda mistake: -mistake["loss"]),
        }

    def stop(self) -> None:
        self._is_stopped = True

    def _run(self) -> None:
        with suppress(CancelledError):
            self._notes = review(
                self._game,
                self._seat,
                round_number=self._number,
                progress=self._count,
                found=self._add,
            ).notes

    def _count(self, done: int, total: int) -> None:
        if self._is_stopped:
            raise CancelledError
        self._progress = max(self._progress, (done, total))

    def _add(self, move: ReviewedMove) -> None:
        assert move.better is not None
        frames = [frame for frame in self._frames if frame.moves < move.number]
        scene = frames[-1].scene
        self._mistakes.append(
            {
                "loss": move.loss,
                "played": move_data(move.played, scene),
                "better": move_data(move.better, scene),
                "table": position_data(frames) | {"status": words.verdict(move, scene)},
            }
        )
