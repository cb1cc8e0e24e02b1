"""What the page may ask, and the one game that all its tabs share."""

import hashlib
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import msgspec

from rummy_env import Game, Rules
from rummy_env.agents import Pricer
from rummy_training.play.advice import Adviser
from rummy_training.play.live_game import LiveGame
from rummy_training.play.page_data import opinion_data
from rummy_training.play.seating import Seating
from rummy_training.play.web import shown
from rummy_training.play.web.choices import ways_to_play
from rummy_training.play.web.reviews import RoundReview
from rummy_training.play.web.start_screen import Setup, StartScreen

Answer = dict[str, Any]


class _Request(Setup):
    at: str = ""  # the state that the page showed
    text: str = ""
    onto: int | None = None
    choice: int | None = None
    round: int = 0
    record: str = ""


class Host:
    """Takes one request at a time. One that changes the game must name the state that it saw."""

    def __init__(self, rules: Rules, seating: Seating, adviser: str, save: Path | None) -> None:
        self._screen, self._adviser, self._save = StartScreen(rules, seating), adviser, save
        self._lock = threading.Lock()
        self._live: LiveGame | None = None
        self._reviews: dict[int, RoundReview] = {}
        self._notices: list[str] = []
        self._is_paused = False  # on a round's last position, though the next has been dealt

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.save()
            print(f"\n{self._live.farewell()}")
        self._leave()

    def begin(self, game: Game, seating: Seating, resumed: Path | None) -> None:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            live = LiveGame(game, seating, self._adviser, self._save, resumed)
        self._leave()
        self._live, self._save = live, None
        self._notices = list(dict.fromkeys(str(each.message) for each in caught or ()))
        self._is_paused = bool(game.round_scores) and live.view.history[-1].move is None

    def answer(self, action: str, given: Any) -> Answer:
        """Every answer has the state. One to a request that was refused also has the `error`."""
        looks: dict[str, Callable[[_Request], Answer | None]] = {
            "state": lambda _: None,
            "setup": lambda request: {"setup": self._screen.data(request)},
            "review": self._review,
        }
        changes: dict[str, Callable[[_Request], Answer | None]] = {
            "start": lambda request: self.begin(*self._screen.new_game(request), None),
            "resume": lambda request: self.begin(*self._screen.resumed(request.record)),
            "move": self._move,
            "next": self._next,
            "deal": self._deal,
            "undo": self._undo,
            "hint": lambda _: self._opinion(self._playing().adviser),
            "beliefs": self._beliefs,
        }
        with self._lock:
            try:
                request = msgspec.convert(given, _Request)
                if action in looks:
                    more = looks[action](request)
                elif action not in changes:
                    raise ValueError("the server knows no such request")
                elif request.at != self._at():
                    more = {"stale": True}
                else:
                    more = changes[action](request)
            except (ValueError, TypeError, OSError) as error:
                more = {"error": shown.spell(str(error))}
            return {"state": self._state()} | (more or {})

    def _at(self) -> str:
        """Names the state by what the seat has seen, so a restarted server names it alike."""
        if not self._live:
            return ""
        live = self._live
        seen = live.path.name, live.view.history, live.game.notes, self._is_paused
        return hashlib.sha256(repr(seen).encode()).hexdigest()[:16]

    def _state(self) -> Answer:
        if not self._live:
            return {"at": ""}
        notices = [*self._notices, *filter(None, [self._live.unsaved])]
        return {"at": self._at(), "notices": notices} | shown.game_data(self._live, self._is_paused)

    def _playing(self, own_turn: bool | None = True) -> LiveGame:
        live = self._live
        if not live or live.game.is_over or self._is_paused:
            raise ValueError("no round is in play")
        if own_turn not in (None, live.game.to_play == live.seat):
            raise ValueError("it is not your turn" if own_turn else "it is your turn")
        return live

    def _move(self, request: _Request) -> Answer | None:
        live = self._playing()
        ways = ways_to_play(live.view, request.text, request.onto)
        if len(ways) > 1 and request.choice is None:
            return {"choices": [shown.way_data(way) for way in ways]}
        if (request.choice or 0) not in range(len(ways)):
            raise ValueError("there is no such way to play these cards")
        frames = live.play(ways[request.choice or 0].moves)
        self._is_paused = frames[-1].move is None
        return None

    def _next(self, _: _Request) -> None:
        live = self._playing(own_turn=False)
        try:
            frames = live.let_opponent_move()
        except ValueError as failure:  # its words could give that hand away
            print(f"rummy: {failure}", file=sys.stderr)
            raise ValueError("an opponent failed to move; the terminal says why") from None
        self._is_paused = frames[-1].move is None

    def _deal(self, _: _Request) -> None:
        self._is_paused = False

    def _undo(self, _: _Request) -> None:
        if not (live := self._playing(own_turn=None)).can_take_back:
            raise ValueError("you have made no move in this round")
        live.take_back()

    def _opinion(self, adviser: Adviser) -> Answer:
        opinion = adviser.opinion(self._playing().view)
        data: Answer = opinion_data(opinion) | {"agent": opinion.agent}
        data["moves"] = [(shown.spell(move), *rest) for move, *rest in data["moves"]]
        return {"opinion": data | {"best": shown.move_data(opinion.choice)}}

    def _beliefs(self, _: _Request) -> Answer:
        """An adviser without beliefs leaves the answer to the guide of the reviews."""
        live = self._playing()
        answer = self._opinion(live.adviser)
        if answer["opinion"]["beliefs"]:
            return answer
        return self._opinion(Adviser(Pricer.GUIDE, live.game.rules))

    def _review(self, request: _Request) -> Answer:
        live, number = self._live, request.round
        if not live or number not in shown.finished_rounds(live.game):
            raise ValueError("only a finished round can be reviewed")
        if number not in self._reviews:
            self._reviews[number] = RoundReview(live.game.copy(), live.seat, number)
        return {"review": self._reviews[number].data()}

    def _leave(self) -> None:
        while self._reviews:
            self._reviews.popitem()[1].stop()
        if self._live:
            self._live.close()
