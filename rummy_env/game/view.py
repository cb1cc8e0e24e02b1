"""What one seat may know."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rummy_env._support.checks import MAX_SEED, whole
from rummy_env._support.pickles import by_arguments, name_of, named
from rummy_env.cards import texts
from rummy_env.engine import hidden_cards, single
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.legal import WORDS
from rummy_env.engine.position import read_held
from rummy_env.errors import IllegalMoveError
from rummy_env.game import moves
from rummy_env.game.card_text import from_any
from rummy_env.game.log import chain_of, in_order, up_to
from rummy_env.game.moves import Line, Move
from rummy_env.game.positions import card_points
from rummy_env.game.public_state import PublicState
from rummy_env.game.sampled_history import sample_with_history
from rummy_env.observation import history_v0
from rummy_env.observation.planes_v0.layout import observation_size
from rummy_env.observation.planes_v0.write import observe_game
from rummy_env.render.text import table_text

if TYPE_CHECKING:
    from rummy_env.game.game import Game

_MOST_WAYS = 256  # to lay off some of the cards of one line; jokers multiply them


class Event(NamedTuple):
    """One thing that a seat saw.

    A round opens with two events that have no move: the seat's own hand, then the card turned up,
    which has no seat. For a draw or a take, `cards` are those that this seat saw go into the hand.
    """

    round_number: int
    seat: int | None
    move: Move | None
    cards: tuple[str, ...]

    def __str__(self) -> str:
        cards = " ".join(self.cards)
        if self.seat is None:
            return f"{cards} is turned up"
        if self.move is None:
            return f"round {self.round_number}: seat {self.seat} is dealt {cards}"
        return f"seat {self.seat}: {self.move}" + (f" ({cards})" if cards else "")


by_arguments(Event, "rummy_env:Event", tuple)


class View(PublicState):
    """All that one seat may know, and nothing else. `Game.view` makes one.

    It is a copy with every unseen card blanked. It holds no game and no seed, and does not change
    as the game goes on. Views are equal if the seat, rules, position and history are.
    """

    _public_name = "rummy_env:View"
    _in_form = *PublicState._in_form, "_seat", "_start", "_game_class"

    def __init__(self, game: Game, seat: int) -> None:
        self._seat = seat = whole("seat", seat, 0, game._rules.players - 1)
        self._rules, self._game_class = game._rules, type(game)
        self._hold(game._bytes)
        hidden_cards.redact_game(self._state, seat)
        self._legal = game._legal.copy() if seat == self.to_play else np.zeros(WORDS, np.int64)
        self._round_scores = game._round_scores
        self._log, self._earlier = game._log, game._earlier
        self._received = game._received[seat]
        # The starting position, unless it is a deal.
        self._start = None if game._dealt else hidden_cards.redacted(game._starts[0], seat)

    @property
    def seat(self) -> int:
        """Whose view this is."""
        return self._seat

    @property
    def hand(self) -> tuple[str, ...]:
        """This seat's cards, by rank and then suit, jokers last."""
        return texts(read_held(self._bytes, "hand", self._seat))

    @property
    def hand_points(self) -> int:
        """What this seat's cards would count against it if the round ended now."""
        worth = card_points(self._rules)
        return sum(worth[card] for card in read_held(self._bytes, "hand", self._seat))

    @property
    def observation(self) -> NDArray[np.int8]:
        """A fresh copy of this seat's observation; `spec(rules).observation` names its parts."""
        observation = np.empty(observation_size(self._rules.players), np.int8)
        observe_game(self._state, self._seat, observation)
        return observation

    @property
    def action_mask(self) -> NDArray[np.int8]:
        """A fresh array with 1 for each legal action; all zero unless this seat is to move."""
        mask = np.empty(ACTIONS, np.int8)
        single.legal_mask(self._legal, mask)
        return mask

    @property
    def history(self) -> tuple[Event, ...]:
        """Everything that this seat has seen, in order, since the deal or the starting position."""
        events, log = [], in_order(self._log)
        number = self.round_number - sum(move is None for _, move, _ in log)
        received = iter(in_order(self._received))
        for seat, move, shown in log:
            if move is None:
                number += 1
                events.append(Event(number, self._seat, None, texts(next(received))))
            if shown is None:
                shown = next(received) if seat == self._seat else ()
            events.append(Event(number, seat if move else None, move, texts(shown)))
        return tuple(events)

    def recent_events(self, events: int) -> NDArray[np.int8]:
        """(events, 6): the latest public events, as `Batch.history` gives them for this seat."""
        events = whole("events", events, 1, history_v0.MOST_EVENTS)
        rings = history_v0.new_rings(1, events)
        history_v0.rewrite(rings[0], self._latest_events(events))
        return history_v0.read(rings, np.array([self._seat]), self._rules.players, events)[0]

    def parse_line(self, text: str) -> list[Move]:
        """Like `parse`, but a long meld or several lay-offs become a list of moves."""
        return list(moves.only(self.readings(text)))

    def readings(self, text: str) -> list[Line]:
        """Every legal way to play what `parse_line` would read, where that would ask which."""
        lines = moves.readings(text)
        if len(lines[0]) == 1 == len(lines[-1]):
            return [(move,) for move in self._legal_readings(text)]
        if self._seat != self.to_play:
            self._legal_readings(lines[0][0])  # raises, from this seat's knowledge alone
        # Within a turn, unseen cards make no difference.
        return from_any(lambda line: _ways_to_play(self.sample_game(0), line), lines)

    def sample_game(self, seed: int, *, history: bool = False) -> Game:
        """Return a whole game that fits this view, the unseen cards and later deals set by `seed`.

        The game starts at this position, with no history but `recent_events`. With `history` it
        starts where the real game did and has the same moves, so this seat's view of it equals this
        view. That is slower.
        """
        seed = whole("seed", seed, 0, MAX_SEED)
        if history:
            return sample_with_history(self, seed)
        return self._game_from(hidden_cards.sampled(self._bytes, self._seat, seed))

    def _game_from(self, state: bytes) -> Game:
        """A game that starts at this position, once its unseen cards have been filled in."""
        game = self._game_class._from_bytes(self._rules, state)
        game._earlier = up_to(self._log, self.to_play, self._earlier)
        return game

    def _why_illegal(self, readings: Sequence[Move]) -> str:
        if self._seat != self.to_play and not self.is_over:
            return f"it is seat {self.to_play}'s turn"
        return super()._why_illegal(readings)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, View):
            return NotImplemented
        return self._summary() == other._summary() and self.history == other.history

    def __hash__(self) -> int:
        return hash(self._summary())

    def _summary(self) -> tuple[Any, ...]:
        return self._seat, self._rules, bytes(self._bytes), self._round_scores

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))  # a view never changes, so copies share its parts
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = self.__copy__()
        vars(other).update(copy.deepcopy(self._added(vars(self)), memo))
        return other

    def _form(self) -> dict[str, Any]:
        return super()._form() | {
            "start": self._start,
            "seat": self._seat,
            "received": in_order(self._received),
            "game_class": name_of(self._game_class),
        }

    def _restore(self, form: dict[str, Any]) -> None:
        super()._restore(form)
        self._start, self._seat = form["start"], form["seat"]
        self._received, self._game_class = chain_of(form["received"]), named(form["game_class"])
        self._legal *= self._seat == self.to_play

    def __str__(self) -> str:
        return table_text(self)

    def __repr__(self) -> str:
        return f"<View of seat {self._seat}, holding {' '.join(self.hand) or 'nothing'}>"


def _ways_to_play(start: Game, line: Line) -> list[Line]:
    """A long meld has one way, and lay-offs one for each table that they could leave."""
    if line[0].kind != "layoff":
        for move in line:
            start.play(move)
        return [line]
    ways = {(start.melds, line): start}
    for _ in line:
        longer: dict[Any, Game] = {}
        refusals = []
        for (_, left), game in ways.items():
            for place, card in enumerate(left):
                try:
                    for move in game._legal_readings(card):
                        (after := game.copy()).play(move)
                        longer.setdefault((after.melds, left[:place] + left[place + 1 :]), after)
                except IllegalMoveError as refusal:
                    refusals.append(refusal)
            if len(longer) > _MOST_WAYS:
                raise IllegalMoveError(
                    "these cards fit in too many ways: lay them off one at a time"
                )
        if not longer:
            raise refusals[0]
        ways = longer
    return [tuple(game.moves) for game in ways.values()]
