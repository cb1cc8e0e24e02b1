"""All that the browser is sent of a game. It comes from the seat's own frames and view."""

import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import groupby

from rummy_env import Move, View
from rummy_env.cards import count_of
from rummy_env.render.scene import Scene
from rummy_training.play import words
from rummy_training.play.frames import Frame
from rummy_training.play.live_game import LiveGame
from rummy_training.play.page import Data, meld_data, move_data, table_data
from rummy_training.play.review import ReviewedMove, review
from rummy_training.play.web.ways import Way


def position_data(frames: Sequence[Frame], seat: int) -> Data:
    """All that the page's panels show of the last of these frames, which are of one round."""
    last = frames[-1]
    turns = [list(turn) for _, turn in groupby(frames, lambda frame: frame.mover)]
    first_round = last.scene.round_number + (last.scene.to_play is None) - len(last.scores)
    own = max((frame.moves for frame in frames if frame.mover == seat), default=0)
    melded = [f for f in frames[: -len(turns[-1])] if f.moves > own and f.meld is not None]
    return table_data(turns[-1], melded) | {
        "log": [(turn[0].mover, words.what_happened(turn)) for turn in turns],
        "sheet": list(enumerate(last.scores, first_round)),
    }


def game_data(live: LiveGame) -> Data:
    game, view = live.game, live.view
    frames = live.frames_of_round(game.round_number - live.is_paused)
    legal = [] if live.is_paused else view.legal_moves()
    return {
        "table": position_data(frames, live.seat),
        "seat": live.seat,
        "teams": game.rules.teams,
        "is_over": game.is_over,
        "record": live.path.name,
        "unsaved": live.unsaved,
        "rules": game.rules.describe(),
        # By depth in the pile; 0 is the stock.
        "draws": {
            move.depth: _draw_data(view, move, frames[-1].scene)
            for move in legal
            if move.kind in ("draw", "take")
        },
        "discards": [move.cards[0] for move in legal if move.kind == "discard"],
        "can_take_back": not live.is_paused and live.can_take_back,
    }


def _draw_data(view: View, move: Move, scene: Scene) -> Data:
    (game := view.sample_game(0)).play(move)
    if game.owed:
        cards = count_of(move.depth, "card")
        return {"text": words.spoken(f"take {cards} and owe {game.owed}"), "owes": True}
    return move_data(move, scene) | {"ends_round": bool(game.round_scores)}


def way_data(way: Way, view: View) -> Data:
    """Each meld as it would lie, with its place and the cards that would be new in it."""
    before = {k: Counter(meld.cards) for k, meld in enumerate(view.melds)}
    melds = [
        {"place": k, "cards": meld_data(meld)}
        | {"added": list((Counter(meld.cards) - before.get(k, Counter())).elements())}
        for k, meld in way.melds.items()
    ]
    return {"text": words.spoken("; ".join(map(str, way.melds.values()))), "melds": melds}


class RoundReview:
    """Worked out in the background while the player looks."""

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
            "ending": position_data(self._frames, self._seat),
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
                "table": position_data(frames, self._seat) | {"status": words.verdict(move, scene)},
            }
        )
