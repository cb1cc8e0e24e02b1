"""What the page may ask, and the one game that all its tabs share."""

import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import msgspec

from rummy_env import Game, IllegalMoveError, Move, Rules
from rummy_env.agents.pricing import GUIDE
from rummy_training.play import words
from rummy_training.play.advice import Adviser
from rummy_training.play.live_game import LiveGame
from rummy_training.play.page import Data, move_data, opinion_data
from rummy_training.play.seating import Seating
from rummy_training.play.web import shown
from rummy_training.play.web.start_screen import Setup, StartScreen
from rummy_training.play.web.ways import ways_to_play


class _Request(Setup):
    at: int | None = None  # the state that the page showed
    move: str = ""
    cards: tuple[str, ...] = ()
    kind: Literal["meld", "layoff"] = "meld"
    way: int = 0
    round: int = 0
    record: str = ""


class Host:
    """Takes one request at a time. One about the table must name the state that it saw."""

    def __init__(self, rules: Rules, seating: Seating, adviser: str, save: Path | None) -> None:
        self._screen = StartScreen(rules, seating, save)
        self._adviser, self._save = adviser, save
        self._lock = threading.Lock()
        self._live: LiveGame | None = None
        self._at = 0  # counts the changes, and so names the state
        self._reviews: dict[int, shown.RoundReview] = {}
        self._notices: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._live:
                self._live.save()
                print(f"\n{self._live.farewell()}")
        finally:
            self._leave()

    def begin(self, game: Game, seating: Seating, save: Path | None, resumed: Path | None) -> None:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            live = LiveGame(game, seating, self._adviser, save, resumed)
        self._leave()
        self._live, self._at = live, self._at + 1
        self._notices = list(dict.fromkeys(str(each.message) for each in caught or ()))

    def answer(self, action: str, given: Any) -> Data:
        """An answer has the `state` if the page's is old, and an `error` if it was refused."""
        general: dict[str, Callable[[_Request], Data | None]] = {
            "state": lambda _: None,
            "offers": lambda _: {"offers": self._screen.offers()},
            "setup": lambda request: {"setup": self._screen.data(request)},
            "start": self._start,
            "resume": self._resume,
            "review": self._review,
        }
        at_the_table: dict[str, Callable[[_Request], Data | None]] = {
            "move": lambda request: self._play([self._own_turn().view.parse(request.move)]),
            "ways": self._ways,
            "lay": self._lay,
            "next": self._next,
            "deal": self._deal,
            "undo": self._undo,
            "hint": self._hint,
            "beliefs": self._beliefs,
        }
        with self._lock:
            request, answer = _Request(), None
            try:
                request = msgspec.convert(given, _Request)
                if action not in general | at_the_table:
                    raise ValueError("the server knows no such request")
                if action in general or request.at == self._at:
                    answer = (general | at_the_table)[action](request)
            except IllegalMoveError as error:
                answer = {"error": words.refusal(error)}
            except (ValueError, TypeError, OSError) as error:
                answer = {"error": str(error)}
            return (answer or {}) | ({} if request.at == self._at else {"state": self._state()})

    def _state(self) -> Data:
        game = shown.game_data(self._live) if self._live else {}
        return game | {"at": self._at, "notices": self._notices}

    def _start(self, request: _Request) -> None:
        is_free = self._save is not None and not self._save.exists()
        self.begin(*self._screen.new_game(request), self._save if is_free else None, None)

    def _resume(self, request: _Request) -> None:
        game, seating, path = self._screen.resumed(request.record)
        self.begin(game, seating, None, path)

    def _game(self) -> LiveGame:
        if not self._live:
            raise ValueError("no game has been dealt")
        return self._live

    def _in_play(self) -> LiveGame:
        if (live := self._game()).game.is_over or live.is_paused:
            raise ValueError("no round is in play")
        return live

    def _own_turn(self) -> LiveGame:
        if (live := self._in_play()).game.to_play != live.seat:
            raise ValueError("it is not your turn")
        return live

    def _play(self, moves: Sequence[Move]) -> None:
        self._game().play(moves)
        self._moved()

    def _moved(self) -> None:
        if (live := self._game()).frames[-1].move is None:  # the next round has been dealt
            live.pause(True)
        self._at += 1

    def _ways(self, request: _Request) -> Data:
        """For each kind of move, the ways to play the cards, or why there is none."""
        view = self._own_turn().view
        answer: Data = {"ways": [], "refusals": {}}
        for kind in ("meld", "layoff"):
            try:
                for number, way in enumerate(ways_to_play(view, kind, request.cards)):
                    answer["ways"].append(shown.way_data(way, view) | {"kind": kind, "way": number})
            except IllegalMoveError as error:
                answer["refusals"][kind] = words.refusal(error)
        return answer

    def _lay(self, request: _Request) -> None:
        ways = ways_to_play(self._own_turn().view, request.kind, request.cards)
        if request.way not in range(len(ways)):
            raise ValueError("there is no such way to play those cards")
        self._play(ways[request.way].moves)

    def _next(self, _: _Request) -> None:
        if (live := self._in_play()).game.to_play == live.seat:
            raise ValueError("it is your turn")
        try:
            live.let_opponent_move()
        except ValueError as failure:  # its words could give that hand away
            print(f"rummy: {failure}", file=sys.stderr)
            raise ValueError("an opponent failed to move; the terminal says why") from None
        self._moved()

    def _deal(self, _: _Request) -> None:
        self._game().pause(False)
        self._at += 1

    def _undo(self, _: _Request) -> None:
        if not (live := self._in_play()).can_take_back:
            raise ValueError("you have made no move in this round")
        live.take_back()
        self._at += 1

    def _hint(self, _: _Request) -> Data:
        live = self._own_turn()
        opinion, scene = live.adviser.opinion(live.view), live.frames[-1].scene
        advice = opinion_data(opinion, scene)
        if opinion.values:
            advice["verdict"] += " Its probabilities:" if opinion.probabilities else " Its ratings:"
        return {"advice": advice | {"best": move_data(opinion.choice, scene), "beliefs": []}}

    def _beliefs(self, _: _Request) -> Data:
        live = self._own_turn()
        opinion = live.adviser.opinion(live.view)
        if not opinion.beliefs:
            opinion = Adviser(GUIDE, live.game.rules).opinion(live.view)
        verdict = f"What {opinion.agent} thinks the others hold, besides what you saw them take."
        if not opinion.beliefs:
            verdict = "There is nothing to guess: you saw the others take every card they hold."
        beliefs = opinion_data(opinion, live.frames[-1].scene)["beliefs"]
        return {"advice": {"verdict": verdict, "moves": [], "beliefs": beliefs}}

    def _review(self, request: _Request) -> Data:
        if request.round not in self._reviews:
            self._reviews[request.round] = shown.RoundReview(self._game(), request.round)
        return {"review": self._reviews[request.round].data()}

    def _leave(self) -> None:
        while self._reviews:
            self._reviews.popitem()[1].stop()
        if self._live:
            self._live.close()
