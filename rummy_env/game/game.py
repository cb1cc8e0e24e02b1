"""One game with every card in sight, played a move at a time."""

import copy
import functools
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from rummy_env._support.checks import MAX_SEED, fresh_seed, whole
from rummy_env.cards import texts
from rummy_env.engine import single
from rummy_env.engine.actions import DRAW_AT, GIVE_UP
from rummy_env.engine.legal import WORDS
from rummy_env.engine.position import OFFSET, Record, read_held
from rummy_env.engine.reward import MARGIN
from rummy_env.engine.state import CARDS, NO_DECKS, NONE, RESULT, STATE, Array, new_states
from rummy_env.errors import IllegalMoveError
from rummy_env.game import positions, records
from rummy_env.game.log import Chain, backwards, chain_of, in_order
from rummy_env.game.moves import Move
from rummy_env.game.numbering import MOVES
from rummy_env.game.positions import Cards
from rummy_env.game.public_state import CARDS_AT, TO_PLAY, Phase, PublicState
from rummy_env.game.view import View
from rummy_env.rules import Rules, checked_rules

_STOCK_SIZE = OFFSET["stock_size"]


@functools.lru_cache(maxsize=64)
def _undealt(rules: Rules) -> bytes:
    return new_states(rules).tobytes()


class Game(PublicState):
    """A round or a match, with every card in sight. Give agents a `view`, never the game.

    Args:
        rules: The rules; by default `Rules()`.
        seed: From 0 to 2**63 - 1; it decides every deal. Left out, a fresh one is drawn.
        decks: A whole deck for each of the first rounds, top card first. Later rounds use the seed.

    Attributes:
        names: The players' names by seat, or None. Kept in the record.
        notes: Anything else to keep in the record, as values that JSON can hold.
    """

    _public_name = "rummy_env:Game"
    _in_form = *PublicState._in_form, "_decks", "_dealt", "_starts", "_scratch"

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        decks: Iterable[Cards] | None = None,
    ) -> None:
        rules = Rules() if rules is None else checked_rules(rules)
        seed = fresh_seed() if seed is None else whole("seed", seed, 0, MAX_SEED)
        self._begin(rules, _undealt(rules), positions.stacked_decks(rules, decks))
        single.start_game(self._state, seed, self._decks, self._legal)
        self._log_deal()

    def _begin(self, rules: Rules, state: Record, decks: Array) -> None:
        self._rules = rules
        self._hold(state)
        self._decks = decks  # never written to, so copies share it
        self._legal = np.zeros(WORDS, np.int64)
        self._dealt = True  # the game starts at a deal, and not from a position
        self._starts: tuple[bytes, ...] = ()  # the first position of each round
        # Each entry is a seat, its move and the cards shown. A deal has no move and shows the card
        # turned up. A card drawn face down shows None.
        self._log = self._earlier = None
        # By seat, each hand dealt and each card drawn face down.
        self._received: list[Chain] = [None] * rules.players
        self._round_scores = ()
        self._scratch: tuple[Array, Array] | None = None
        self.names: Sequence[str] | None = None
        self.notes: dict[str, Any] = {}

    @classmethod
    def _from_bytes(cls, rules: Rules, state: Record, decks: Array = NO_DECKS) -> Self:
        game = cls.__new__(cls)
        game._begin(rules, state, decks)
        game._dealt, game._starts = False, (bytes(state),)
        single.refresh_legal(game._state, game._legal)
        return game

    @classmethod
    def _from_state(cls, rules: Rules, state: Array, decks: Array = NO_DECKS) -> Self:
        """Return the game that starts at a trusted state."""
        clean = np.zeros(1, STATE)
        for field in OFFSET:  # NumPy's copies leave stray memory in the padding between fields
            clean[field] = state[field]
        return cls._from_bytes(rules, clean.tobytes(), decks)

    @classmethod
    def from_position(
        cls,
        rules: Rules,
        hands: Sequence[Cards | int],
        pile: Cards = (),
        melds: Sequence[Cards] = (),
        *,
        to_play: int = 0,
        phase: Phase = "draw",
        owed: str | None = None,
        taken: str | None = None,
        points: Sequence[int] | None = None,
        totals: Sequence[int] | None = None,
        scorers: Sequence[int | Sequence[int | None] | None] | None = None,
        stock_top: Cards = (),
        known: Sequence[Cards] | None = None,
        discarded: Sequence[Cards] | None = None,
        passed: Sequence[Cards] | None = None,
        round_number: int = 1,
        turns_played: int = 0,
        new_melds: int = 0,
        forfeited: int | None = None,
        seed: int = 0,
        yet_to_meld: Sequence[int] | None = None,
        reshuffles_left: int | None = None,
        reshuffled: Cards = (),
    ) -> Self:
        """Return a game set up by hand. An impossible position raises ValueError with the reason.

        Cards come as a list of texts or as one text, "8H KC X". Those not named form the stock.

        Args:
            rules: The rules.
            hands: For each seat its cards, or a number of cards to be dealt at random.
            pile: The discard pile, bottom to top.
            melds: The melds, oldest first, of any length: "4H 5H X=6H 7H".
            to_play: The seat to move.
            phase: "draw" at the start of a turn, "play" once the mover has drawn, or "over".
            owed: The card that the mover must still play.
            taken: The card that the mover took alone this turn.
            points: What each seat has put on the table this round. By default, by `scorers`.
            totals: Each seat's total from earlier rounds.
            scorers: For each meld the seat that scored it, or a seat for each of its cards.
            stock_top: The next cards of the stock, top first. The rest lie shuffled below.
            known: For each seat, the cards in its hand that everyone saw it take.
            discarded: For each seat, the cards that it has discarded this round.
            passed: For each seat, the top cards that it has left, to draw instead.
            round_number: The round, from 1.
            turns_played: The discards made so far this round.
            new_melds: How many of the last melds were made this turn, for `layoffs="none"`.
            forfeited: In a game that is over, the seat that gave up.
            seed: Shuffles the cards not named, and later deals.
            yet_to_meld: For `layoffs="after_meld"`, the seats that have made no meld. By default,
                those with no `points` and among no `scorers`.
            reshuffles_left: By default, all that the rules allow.
            reshuffled: The cards that the latest reshuffle made the stock, if they are remembered.
        """
        state = positions.build_state(checked_rules(rules), locals())
        return cls._from_bytes(rules, state.tobytes())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the game in a record, after all its moves. A faulty record raises ValueError."""
        return records.read_record(cls, text, "the record")

    def to_json(self) -> str:
        """Return a record of this game. It holds the seed, so it shows every card."""
        return records.write_record(self)

    @property
    def seed(self) -> int:
        """What deals every round that has no stacked deck."""
        return self._number("seed")

    @property
    def hands(self) -> tuple[tuple[str, ...], ...]:
        """Every seat's cards, by rank and then suit, jokers last."""
        return tuple(texts(read_held(self._bytes, "hand", s)) for s in range(self._rules.players))

    @property
    def stock(self) -> tuple[str, ...]:
        """The stock, top card first."""
        return texts(self._stock())

    @property
    def moves(self) -> list[Move]:
        """The moves played so far."""
        return [move for _, move, _ in in_order(self._log) if move is not None]

    def view(self, seat: int) -> View:
        """Return all that this seat may know now, and nothing else."""
        return View(self, seat)

    def play(self, move: Move | str) -> None:
        """Make a move for the seat to play. IllegalMoveError says why not, and changes nothing."""
        self._play(self._legal_id(move))

    def _play(self, action: int, mode: int = MARGIN, dense: bool = False) -> list[float] | None:
        """Log and make a move known to be legal. Return each seat's reward, if any is due."""
        move, seat = MOVES[action] or self._move(action), self._bytes[TO_PLAY]
        shown: bytes | None = b""
        if move.depth:
            shown = bytes(self._pile()[-move.depth :])
        elif action == DRAW_AT and (
            self._bytes[_STOCK_SIZE] or single.reshuffle_if_due(self._state)
        ):
            top = CARDS_AT + CARDS - self._bytes[_STOCK_SIZE]
            self._received[seat] = (self._bytes[top],), self._received[seat]
            shown = None
        self._log = (seat, move, shown), self._log
        return self._step(action, mode, dense)

    def forfeit(self) -> None:
        """End the game with the seat to play giving up. It loses more than any round can cost."""
        if self.is_over:
            raise IllegalMoveError("nobody can forfeit: the game is over")
        self._step(GIVE_UP)

    def copy(self) -> Self:
        """Return an independent game that goes on exactly as this one would."""
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__.copy()
        other._hold(self._bytes)
        other._legal = self._legal.copy()
        other._received = self._received.copy()
        other._scratch = None
        other.names = self.names and copy.copy(self.names)
        other.notes = copy.deepcopy(self.notes) if self.notes else {}
        return other

    def rewind(self, played: int = 0) -> Self:
        """Return a copy of this game as it was after its first `played` moves."""
        moves = self.moves
        game = self._from_bytes(self._rules, self._starts[0], self._decks)
        game._earlier = self._earlier
        if self._dealt:
            game._dealt, game._starts = True, ()
            game._log_deal()
        for move in moves[: whole("played", played, 0, len(moves))]:
            game.play(move)
        game.names, game.notes = copy.deepcopy((self.names, self.notes))
        return game

    def round_end(self, number: int) -> Self:
        """Return the last position of a finished round, numbered from 1, before the next deal.

        It is that round alone, in a match cut short there: `winners` are the leaders so far.
        """
        first = self.round_number - len(self._starts) + 1
        if not self._round_scores:
            raise ValueError("no round has been played to its end")
        number = whole("number", number, first, first + len(self._round_scores) - 1)
        deals, moves = self.round_number - number, []
        for _, move, _ in backwards(self._log):
            deals -= move is None
            if deals < 0:
                break
            if deals == 0 and move is not None:
                moves.append(move)
        start = np.frombuffer(bytearray(self._starts[number - first]), STATE)
        last = "rounds" if self._rules.rounds else "max_rounds"
        start[last] = number
        game = self._from_state(self._rules.replace(**{last: number}), start)
        game.names = copy.copy(self.names)
        for move in reversed(moves):
            game.play(move)
        if not game.is_over:
            game.forfeit()
        return game

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def _form(self) -> dict[str, Any]:
        return super()._form() | {
            "start": None if self._dealt else self._starts[0],
            "round_starts": self._starts,
            "received": [in_order(chain) for chain in self._received],
            "decks": self._decks,
        }

    def _restore(self, form: dict[str, Any]) -> None:
        super()._restore(form)
        self._received = [chain_of(items) for items in form["received"]]
        self._decks = np.array(form["decks"], np.int8)  # a read-only one would compile kernels anew
        self._dealt, self._starts, self._scratch = not form["start"], form["round_starts"], None
        if self._starts is None:  # they were not kept, so play the moves again
            if self._dealt:
                again = Game(self._rules, self.seed, positions.deck_texts(self._rules, self._decks))
            else:
                again = Game._from_bytes(self._rules, form["start"], self._decks)
            for move in self.moves:
                again.play(move)
            self._starts = again._starts

    def __repr__(self) -> str:
        now = "over" if self.is_over else f"seat {self.to_play} to {self.phase}"
        return f"<Game of {self._rules.players}, round {self.round_number}, {now}>"

    def _step(self, action: int, mode: int = MARGIN, dense: bool = False) -> list[float] | None:
        if self._scratch is None:
            self._scratch = np.zeros(1, RESULT), np.zeros(self._rules.players, np.float32)
        result, rewards = self._scratch
        state, decks, legal = self._state, self._decks, self._legal
        if single.step_game(state, action, decks, legal, result, rewards, mode, dense):
            scores = result["scores"][0, : self._rules.players]
            self._round_scores += (tuple(scores.tolist()),)
            if not self.is_over:
                self._log_deal()
            return rewards.tolist()
        return rewards.tolist() if dense else None

    def _deal_again(self, deck: Sequence[int]) -> None:
        """Replace the deal just made, before any move, by one from this whole deck."""
        decks = np.zeros((self.round_number, CARDS), np.int8)
        decks[:, : len(deck)] = deck  # a game from a position never deals the earlier rows
        earlier = self._decks[: self.round_number - 1]
        decks[: len(earlier)] = earlier
        self._decks, self._starts = decks, self._starts[:-1]
        self._log, *self._received = (chain and chain[1] for chain in (self._log, *self._received))
        single.deal_again(self._state, decks, self._legal)
        self._log_deal()

    def _stock(self) -> bytearray:
        return self._bytes[CARDS_AT + CARDS - self._bytes[_STOCK_SIZE] : CARDS_AT + CARDS]

    def _put_on_top(self, card: int) -> None:
        """Swap a card of the stock to its top. The game's record no longer replays it."""
        top = CARDS_AT + CARDS - self._bytes[_STOCK_SIZE]
        self._bytes[self._bytes.index(card, top)] = self._bytes[top]
        self._bytes[top] = card

    def _log_deal(self) -> None:
        self._starts += (bytes(self._bytes),)
        self._log = (NONE, None, bytes(self._pile())), self._log
        for seat in range(self._rules.players):
            self._received[seat] = tuple(read_held(self._bytes, "hand", seat)), self._received[seat]
