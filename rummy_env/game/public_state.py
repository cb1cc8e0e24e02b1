"""What a `Game` and a `View` share: all that lies open on the table, and reading moves."""

import functools
import reprlib
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, SupportsIndex

import numpy as np

from rummy_env._support.checks import whole
from rummy_env._support.pickles import Pickled, by_arguments
from rummy_env.cards import CARD_TEXTS, Meld, face, texts
from rummy_env.engine import single
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.explain import why_illegal
from rummy_env.engine.position import OFFSET, Record, read_field, read_held, read_melds, set_bits
from rummy_env.engine.state import NONE, OVER, STATE, Array, Ending
from rummy_env.errors import IllegalMoveError
from rummy_env.game import moves
from rummy_env.game.log import Chain, Earlier, chain_of, in_order, latest_events, latest_of
from rummy_env.game.moves import Move
from rummy_env.game.numbering import DEPTHS, IDS, MOVES, PICKUPS, TAKES, pickup_depth, pickup_id
from rummy_env.observation.history_v0 import MOST_EVENTS
from rummy_env.rules import Rules

Phase = Literal["draw", "play", "over"]
PHASES: tuple[Phase, ...] = ("draw", "play", "over")

TO_PLAY, PHASE, CARDS_AT = OFFSET["to_play"], OFFSET["phase"], OFFSET["cards"]
_TABLE_SIZE, _PILE_SIZE = OFFSET["table_size"], OFFSET["pile_size"]
_BY_TEXT = {str(move): move for move in (*MOVES, *TAKES) if move}

by_arguments(Meld, "rummy_env:Meld", tuple)
by_arguments(Ending, "rummy_env:Ending", lambda ending: [int(ending)])
by_arguments(Move, "rummy_env:Move", lambda move: [move.kind, move.cards, move.depth, move.place])


class PublicState(Pickled):
    """One engine state and its legal moves, read in card players' words."""

    _in_form: ClassVar[tuple[str, ...]] = (
        "_rules", "_bytes", "_state", "_legal", "_log", "_earlier", "_round_scores", "_received",
    )  # fmt: skip

    _rules: Rules
    _bytes: bytearray
    _state: Array  # one STATE record that shares its memory with _bytes
    _legal: Array
    _log: Chain
    _earlier: Earlier
    _round_scores: tuple[tuple[int, ...], ...]

    def _hold(self, state: Record) -> None:
        self._bytes = bytearray(state)
        self._state = np.frombuffer(self._bytes, STATE)

    def _form(self) -> dict[str, Any]:
        return {
            "rules": self._rules,
            "state": bytes(self._bytes),
            "log": [(seat, move and str(move), shown) for seat, move, shown in in_order(self._log)],
            "round_scores": self._round_scores,
            "earlier": self._earlier and self._earlier(MOST_EVENTS),
        }

    def _restore(self, form: dict[str, Any]) -> None:
        self._rules, self._round_scores = form["rules"], form["round_scores"]
        self._hold(form["state"])
        self._log = chain_of((seat, _BY_TEXT.get(text), shown) for seat, text, shown in form["log"])
        self._earlier = form["earlier"] and functools.partial(latest_of, form["earlier"])
        self._legal = single.legal_in(self._state)

    def _latest_events(self, most: int) -> list[tuple[int, int, int]]:
        events, is_whole = latest_events(self._log, self.to_play, self._earlier, most)
        if not is_whole:
            raise ValueError(
                f"{most} events are wanted, but this game came from a batch that kept too few: "
                f"use Batch(history={most}) or Batch(record=True)"
            )
        return events

    @property
    def rules(self) -> Rules:
        """The game's rules."""
        return self._rules

    @property
    def to_play(self) -> int:
        """The seat to move; once the game is over, the seat that moved last."""
        return self._bytes[TO_PLAY]

    @property
    def phase(self) -> Phase:
        """Whether the mover is to "draw" (or take) or to "play" and discard, or all is "over"."""
        return PHASES[self._bytes[PHASE]]

    @property
    def is_over(self) -> bool:
        """Whether the game has ended: the round, or the whole match."""
        return self._bytes[PHASE] == OVER

    @property
    def pile(self) -> tuple[str, ...]:
        """The discard pile, from bottom to top."""
        return texts(self._pile())

    @property
    def melds(self) -> tuple[Meld, ...]:
        """The melds on the table, oldest first."""
        return read_melds(self._bytes)

    @property
    def stock_size(self) -> int:
        """How many cards the stock holds."""
        return self._number("stock_size")

    @property
    def reshuffles_left(self) -> int:
        """How often in this round the pile may still become a new stock."""
        return self._number("reshuffles_left")

    @property
    def reshuffled(self) -> tuple[str, ...]:
        """The cards that this round's latest reshuffle made the stock, by rank and then suit."""
        return texts(read_held(self._bytes, "reshuffled"))

    @property
    def draw_ends_round(self) -> bool:
        """Whether the stock is empty and cannot be renewed."""
        return not (self.stock_size or single.reshuffle_if_due(self._state.copy()))

    @property
    def yet_to_meld(self) -> tuple[int, ...]:
        """Under `layoffs="after_meld"`, the seats that may not lay off yet."""
        return tuple(set_bits(self._number("yet_to_meld")))

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """How many cards each seat holds."""
        return self._by_seat("hand_size")

    @property
    def known(self) -> tuple[tuple[str, ...], ...]:
        """For each seat, the cards that everyone saw it take and that it still holds."""
        return tuple(texts(read_held(self._bytes, "known", s)) for s in range(self._rules.players))

    @property
    def owed(self) -> str | None:
        """The card that the mover must play before discarding."""
        return self._card("owed")

    @property
    def taken(self) -> str | None:
        """The card that the mover took alone from the pile this turn and has not played."""
        return self._card("taken")

    @property
    def points(self) -> tuple[int, ...]:
        """The points that each seat has put on the table this round."""
        return self._by_seat("points")

    @property
    def scores(self) -> tuple[int, ...]:
        """Each seat's total from finished rounds. In teams, that is its side's."""
        return self._by_seat("totals")

    @property
    def round_scores(self) -> tuple[tuple[int, ...], ...]:
        """Each finished round's score by seat. From a position: those finished since."""
        return self._round_scores

    @property
    def round_number(self) -> int:
        """The round being played, from 1."""
        return self._number("round") + 1

    @property
    def turns_left(self) -> int:
        """The discards left before the turn cap ends the round."""
        return self._rules.max_turns - self._number("turns")

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that won or shared the win; none until the game is over."""
        return tuple(set_bits(single.leading_seats(self._state))) if self.is_over else ()

    @property
    def forfeited(self) -> int | None:
        """The seat that gave up, if one did."""
        seat = self._number("forfeited")
        return None if seat == NONE else seat

    @property
    def ending(self) -> Ending | None:
        """How the last round ended; None until the game is over."""
        return Ending(single.round_ending(self._state)) if self.is_over else None

    def legal_moves(self) -> list[Move]:
        """Return the legal moves, in order of action id. A seat that is not to move has none."""
        ids = np.empty(ACTIONS, np.int64)
        total = single.legal_list(self._legal, ids)
        return [MOVES[a] or TAKES[pickup_depth(self._pile(), a)] for a in ids[:total].tolist()]

    def parse(self, text: str) -> Move:
        """Return the legal move that a person means by this text, or raise IllegalMoveError."""
        return self._move(self._legal_id(text))

    def action_id(self, move: Move | str) -> int:
        """Return a move's id in the action space. The move need not be legal now."""
        action = self._id(move)
        if action < 0:
            readings = self._readings(move)
            action = self._id(readings[0]) if len(readings) == 1 else -1
        return action if action >= 0 else self._legal_id(move)

    def move(self, action_id: SupportsIndex) -> Move:
        """Return the move with this id. It need not be legal, but a pickup needs its card."""
        return self._move(whole("an action id", action_id, 0, ACTIONS - 1))

    def _number(self, field: str) -> int:
        return read_field(self._bytes, field)[0]

    def _card(self, field: str) -> str | None:
        card = self._number(field)
        return None if card == NONE else CARD_TEXTS[card]

    def _by_seat(self, field: str) -> tuple[int, ...]:
        return read_field(self._bytes, field)[: self._rules.players]

    def _pile(self) -> bytearray:
        bottom = CARDS_AT + self._bytes[_TABLE_SIZE]
        return self._bytes[bottom : bottom + self._bytes[_PILE_SIZE]]

    def _move(self, action: int) -> Move:
        move = MOVES[action]
        if move is not None:
            return move
        depth = pickup_depth(self._pile(), action)
        if depth == 0:
            card, copy = PICKUPS[action]
            which = ("", "a second ", "a third ", "a fourth ")[copy] + CARD_TEXTS[card]
            raise IllegalMoveError(f"action {action} takes {which}, which the pile lacks")
        return TAKES[depth]

    def _id(self, move: Move | str) -> int:
        """The id of a move written as the product writes it, else -1."""
        try:
            action = IDS.get(move, -1)
            if action < 0 and move in DEPTHS:
                return pickup_id(self._pile(), DEPTHS[move])
        except TypeError:  # unhashable, so no move
            return -1
        return action

    def _allows(self, action: int) -> bool:
        return action >= 0 and self._legal.item(action >> 6) >> (action & 63) & 1 == 1

    def _readings(self, move: Move | str) -> list[Move]:
        if not isinstance(move, Move | str):
            raise TypeError(
                f"a move is a Move or its text, not {reprlib.repr(move)}; "
                "move(action_id) gives the Move of an action id"
            )
        readings = [moves.single(line) for line in moves.single_readings(str(move))]
        if readings[0].kind != "take" or not readings[0].cards:
            return readings
        (card,) = readings[0].cards
        takes = [(TAKES[depth],) for depth, c in enumerate(self.pile[::-1], 1) if c == card]
        if not takes:
            raise IllegalMoveError(f"'take {card}' is illegal: the pile holds no {card}")
        return list(moves.only(takes))

    def _legal_readings(self, move: Move | str) -> list[Move]:
        """The legal readings of a move: at least one, or IllegalMoveError with the reason."""
        readings = self._readings(move)
        legal = [reading for reading in readings if self._allows(self._id(reading))]
        if not legal:
            shown = readings[0] if len(readings) == 1 else " ".join(str(move).split())
            raise IllegalMoveError(f"'{shown}' is illegal: {self._why_illegal(readings)}")
        return legal

    def _legal_id(self, move: Move | str) -> int:
        """The id of the one legal reading of a move."""
        action = self._id(move)
        if self._allows(action):
            return action
        return self._id(moves.only([(reading,) for reading in self._legal_readings(move)])[0])

    def _why_illegal(self, readings: Sequence[Move]) -> str:
        first = readings[0]
        ids = [action for action in map(self._id, readings) if action >= 0]
        cards = [face(card) for card in first.cards]
        if first.depth and ids:
            cards = [self._pile()[-first.depth]]
        return why_illegal(self._rules, self._state, first.kind, cards, ids, first.depth)


def why_masked(position: PublicState, action: int) -> str:
    """The rule that forbids an action."""
    try:
        position.parse(str(position.move(action)))
    except ValueError as error:
        return str(error)
    return "it is masked"
