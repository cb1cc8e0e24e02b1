"""A round's review, worked out in the background while the player looks."""

import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from rummy_env import Game
from rummy_training.play.review import ReviewedMove, review
from rummy_training.play.web import shown


class RoundReview:
    def __init__(self, game: Game, seat: int, number: int) -> None:
        self._game, self._seat, self._number = game, seat, number
        self._mistakes: list[dict[str, Any]] = []
        self._progress, self._notes, self._is_stopped = (0, 0), tuple[str, ...](), False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def data(self) -> dict[str, Any]:
        is_done = not self._thread.is_alive()  # read first, so that a finished list is whole
        return {
            "round": self._number,
            "is_done": is_done,
            "progress": self._progress,
            "notes": self._notes,
            "mistakes": sorted(self._mistakes.copy(), key=lambda mistake: -mistake["loss"]),
        }

    def stop(self) -> None:
        self._is_stopped = True

    def _run(self) -> None:
        self._notes = ("The review is not finished.",)  # stays if it fails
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
        self._mistakes.append(
            {
                "number": move.number,
                "loss": move.loss,
                "verdict": shown.spell(move.verdict()),
                "played": shown.move_data(move.played),
                "better": shown.move_data(move.better),
                "table": shown.view_data(move.view, self._game),
            }
        )
