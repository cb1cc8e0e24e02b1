"""A `Game` whose deals and draws wait for chance nodes."""

import math
import random
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import pyspiel

from rummy_env._support.checks import whole
from rummy_env._support.pickles import forms
from rummy_env.cards import CARD_TEXTS, texts
from rummy_env.engine import single
from rummy_env.engine.actions import ACTIONS, DRAW_AT
from rummy_env.engine.deal import dealt_to
from rummy_env.engine.reward import WIN
from rummy_env.engine.state import NONE, SEATS, Array
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game
from rummy_env.game.log import in_order
from rummy_env.game.numbering import PICKUPS
from rummy_env.game.positions import full_deck
from rummy_env.game.view import View
from rummy_env.observation.planes_v0.write import observe_game
from rummy_env.render.text import table_text

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_SHARES = math.lcm(*range(1, SEATS + 1))  # a win splits evenly into these among any winners
# Left alone, OpenSpiel gives an empty one, and its learners then train networks with no inputs.
NO_TENSOR = (
    "python_rummy has no information-state tensor: use observation_tensor, or "
    "information_state_string for perfect recall"
)


class RummyState(pyspiel.State):
    """A state of `RummyGame`. A chance outcome is a card's number.

    The engine deals as soon as a round starts. That deal is a stand-in, replaced once chance has
    named every card, and the order of the stock is one too: chance names each card drawn.
    """

    _public_name = "rummy_env.openspiel:RummyState"

    def __init__(self, game: Any, undealt: Game, mode: int, dense: bool) -> None:
        super().__init__(game)
        self._game = undealt  # shared among states, so copied before the deal replaces it
        self._mode, self._dense = mode, dense
        self._is_dealing, self._is_drawing = True, False
        self._dealt = b""
        self._recalled = NONE, ""  # a seat and its information state: searches ask again and again
        self._rewards = self._returns = (0,) * undealt.rules.players

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel pickles the attributes, so those are stored data: plain, but for the `Game`."""
        return forms.blank, (forms.name_of(type(self)), forms.VERSION), self.__getstate__()

    def __setstate__(self, serialized: str) -> None:
        """By replay: on Windows, OpenSpiel's own sends later actions to another object."""
        game, state = pyspiel.deserialize_game_and_state(serialized)
        RummyState.__init__(self, game, game._undealt, state._mode, state._dense)
        self._start_as(state._game)
        for action in state.history():
            self.apply_action(action)
        self.__dict__.update(vars(state))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.clone()

    def view(self, seat: int) -> View:
        """Return all that this seat may know. A draw shows in it once chance has named the card."""
        if self._is_dealing:
            raise ValueError("there is no view until the deal is complete")
        return self._game.view(seat)

    def current_player(self) -> int:
        """The seat to move, or OpenSpiel's id for chance or for the end."""
        if self._is_dealing or self._is_drawing:
            return _CHANCE
        return _TERMINAL if self._game.is_over else self._game.to_play

    def legal_actions(self, player: int | None = None) -> list[int]:
        """The mover's actions or chance's outcomes. OpenSpiel's own calls back here six times."""
        if player is not None:
            return super().legal_actions(player)  # type: ignore[no-any-return]
        if self._is_dealing or self._is_drawing:
            return sorted(set(self._undrawn()))
        return self._legal_actions()

    def is_terminal(self) -> bool:
        """Whether the game is over."""
        return self._game.is_over

    def rewards(self) -> list[float]:
        """What the last move paid, so chance nodes after it do not hide a round's score."""
        return self._in_rewards(self._rewards)

    def returns(self) -> list[float]:
        """Each seat's rewards so far, added up."""
        return self._in_rewards(self._returns)

    def information_state_tensor(self, player: int | None = None) -> NoReturn:
        """Raise ValueError: the information state is only a string."""
        raise ValueError(NO_TENSOR)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Each card that may come next, with its probability."""
        cards = self._undrawn()
        return [(card, cards.count(card) / len(cards)) for card in sorted(set(cards))]

    def resample_from_infostate(
        self, player_id: int, probability_sampler: Callable[[], float]
    ) -> "RummyState":
        """Return a state that this seat cannot tell from this one, with a history of its own."""
        rng = random.Random(probability_sampler())
        state = self.get_game().new_initial_state()
        sample = self._game.view(player_id).sample_game(rng.getrandbits(63), history=True)
        state._follow(sample, last_deal=not self._is_dealing)
        if self._is_drawing:
            state.apply_action(DRAW_AT)
        if self._is_dealing:
            own = self._dealt_to(player_id)
            others = full_deck(self._game.rules)
            for card in own:
                others.remove(card)
            rng.shuffle(others)
            for seat in self._holders()[: len(self._dealt)]:
                state.apply_action(own.pop(0) if seat == player_id else others.pop())
        return state

    def __str__(self) -> str:
        if self._is_dealing:
            seats = range(self._game.rules.players)
            return "\n".join([*map(self._dealt_so_far, seats), f"totals: {self._game.scores}"])
        return table_text(self._game) + "\nA card is being drawn." * self._is_drawing

    def _legal_actions(self, player: int | None = None) -> list[int]:
        actions = np.empty(ACTIONS, np.int64)
        return actions[: single.legal_list(self._game._legal, actions)].tolist()

    def _observe(self, seat: int, planes: Array) -> None:
        """Write `view(seat).observation`, without the cost of a view."""
        if self._is_dealing:
            planes[:] = 0
        else:
            observe_game(self._game._state, whole("seat", seat, 0, len(self._returns) - 1), planes)

    def _action_to_string(self, player: int, action: int) -> str:
        if player == _CHANCE:
            return f"deal {CARD_TEXTS[action]}"
        if action in PICKUPS and (self._is_dealing or not self._game._allows(action)):
            card, copy = PICKUPS[action]  # its depth would need the pile
            return f"take {CARD_TEXTS[card]}" + f" (copy {copy + 1})" * (copy > 0)
        return str(self._game.move(action))

    def _apply_action(self, action: int) -> None:
        game, self._recalled = self._game, (NONE, "")
        if self._is_dealing or self._is_drawing:
            self._apply_chance(action)
        elif not (action < ACTIONS and game._allows(action)):
            game.parse(str(game.move(action)))  # raises, with the reason
            raise IllegalMoveError(f"action {action} is illegal")
        elif action == DRAW_AT and game._stock():
            self._is_drawing, self._rewards = True, (0,) * len(self._rewards)
        else:
            self._play(action)

    def _apply_chance(self, card: int) -> None:
        if not 0 <= card < len(CARD_TEXTS) or card not in self._undrawn():
            raise IllegalMoveError(f"chance outcome {card} is not a card that is left")
        if self._is_drawing:
            self._is_drawing = False
            self._game._put_on_top(card)
            self._play(DRAW_AT)
            return
        self._dealt += bytes([card])
        if len(self._dealt) > self._game.rules.players * self._game.rules.hand_size:
            self._game = self._game.copy()
            self._game._deal_again([*self._dealt, *self._undrawn()])
            self._is_dealing, self._dealt = False, b""

    def _play(self, action: int) -> None:
        game, finished = self._game, len(self._game.round_scores)
        paid = game._play(action, self._mode, self._dense)
        if paid and any(paid):
            self._rewards = tuple(round(reward * self._parts()) for reward in paid)
            self._returns = tuple(map(sum, zip(self._returns, self._rewards, strict=True)))
        else:
            self._rewards = (0,) * len(self._rewards)
        self._is_dealing = len(game.round_scores) > finished and not game.is_over

    def _start_as(self, game: Game) -> None:
        """A game that began from a position has no first deal."""
        if not game._dealt:
            self._game, self._is_dealing = game.rewind(), False

    def _follow(self, game: Game, last_deal: bool = True) -> None:
        """Apply a game's deals, draws and moves to an initial state."""
        self._start_as(game)
        received, log = [iter(in_order(chain)) for chain in game._received], in_order(game._log)
        for seat, move, shown in log if last_deal else log[:-1]:
            if move is None:
                hands = [iter(next(cards)) for cards in received]
                actions = [*(next(hands[holder]) for holder in self._holders()), *shown]
            else:
                actions = [self._game._id(move), *(next(received[seat]) if shown is None else ())]
            for action in actions:
                self.apply_action(action)

    def _undrawn(self) -> bytearray:
        if not self._is_dealing:
            return self._game._stock()
        cards = bytearray(full_deck(self._game.rules))
        for card in self._dealt:
            cards.remove(card)
        return cards

    def _holders(self) -> list[int]:
        rules = self._game.rules
        return dealt_to(rules.players, rules.hand_size, self._game.round_number)

    def _dealt_to(self, seat: int) -> list[int]:
        return [
            c for c, holder in zip(self._dealt, self._holders(), strict=False) if holder == seat
        ]

    def _dealt_so_far(self, seat: int) -> str:
        cards = " ".join(texts(self._dealt_to(seat))) or "nothing"
        return (
            f"round {self._game.round_number}: of {len(self._dealt)} cards, seat {seat} has {cards}"
        )

    def _information_state(self, seat: int) -> str:
        if self._recalled[0] != seat:
            self._recalled = seat, self._recall(seat)
        return self._recalled[1]

    def _recall(self, seat: int) -> str:
        view = self._game.view(seat)
        lines = [f"seat {seat}", *map(str, view.history)]
        if self._is_dealing:
            lines[-2:] = [self._dealt_so_far(seat)]  # in place of the stand-in deal
        if self._is_drawing:
            lines.append(f"seat {view.to_play}: draw")
        if view.round_scores:
            lines.append(f"scores: {' '.join(map(str, view.round_scores))}")
        if not self._game._dealt and not self._is_dealing:  # no history says how the game began
            lines.append(str(view))
        return "\n".join(lines)

    def _parts(self) -> int:
        """Counted in so many parts of 1, rewards are whole, and so add up to exactly zero."""
        return (_SHARES if self._mode == WIN else 100) * (len(self._rewards) - 1)

    def _in_rewards(self, parts: tuple[int, ...]) -> list[float]:
        return [part / self._parts() for part in parts]
