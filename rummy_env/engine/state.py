"""One game as one fixed-size record, and how to read its hands and pile."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rummy_env._compiler.compiled import inline
from rummy_env.cards import JOKER
from rummy_env.engine.house import House, house_of, read_house
from rummy_env.options import OBSERVED, Options

State = Any  # one record of STATE, which aliases its array
Array = NDArray[Any]

SEATS = 8
CARDS = 108
MELDS = CARDS // 3
NONE = -1

# Phases. A game is BETWEEN rounds only from scoring one to dealing the next.
DRAWING, PLAYING, OVER, BETWEEN = range(4)


class Ending(IntEnum):
    """How a round ended."""

    WENT_OUT, NO_STOCK, TURN_CAP, FORFEIT = range(4)


WENT_OUT, NO_STOCK, TURN_CAP, FORFEIT = map(int, Ending)

# Pickles hold these bytes, so another layout needs a new version in `rummy_env._support.pickles`.
STATE = np.dtype(
    [
        ("seed", "i8"),
        # Boards of natural cards. Both copies of a face can be in one hand only, so one board of
        # twins serves all seats.
        ("hand", "i8", SEATS),
        ("twins", "i8"),
        ("known", "i8", SEATS),  # what everyone has seen a seat take and not yet play
        ("known_twins", "i8"),
        ("discarded", "i8", SEATS),  # this board and the next include the joker's bit
        ("passed", "i8", SEATS),
        ("table", "i8"),
        ("table_twins", "i8"),
        # Where a lay-off fits now: spots at the ends of runs, and cards that sets lack.
        ("open_low", "i8"),
        ("open_high", "i8"),
        ("open_set", "i8"),
        ("totals", "i4", SEATS),
        ("points", "i2", SEATS),  # put on the table this round
        ("turns", "i2"),
        ("round", "i2"),
        ("target", "i2"),  # 0 for none
        ("max_turns", "i2"),
        ("max_rounds", "i2"),
        ("players", "i1"),
        ("packs", "i1"),
        ("pack_jokers", "i1"),
        ("deal_size", "i1"),
        ("pips", "i1"),
        ("final_discard", "i1"),
        ("must_play", "i1"),
        ("rediscard", "i1"),
        ("no_layoffs", "i1"),
        ("stop_at_empty", "i1"),
        ("phase", "i1"),
        ("to_play", "i1"),
        ("owed", "i1"),
        ("taken", "i1"),  # the card taken alone this turn, until one of its face is played
        ("forfeited", "i1"),
        ("table_size", "i1"),
        ("table_jokers", "i1"),
        ("pile_size", "i1"),
        ("stock_size", "i1"),
        ("melds", "i1"),
        ("first_open", "i1"),  # older melds take no lay-offs
        ("jokers", "i1", SEATS),
        ("known_jokers", "i1", SEATS),
        ("hand_size", "i1", SEATS),
        ("meld_low", "i1", MELDS),  # a run's lowest spot, or a set's rank * 4
        ("meld_size", "i1", MELDS),
        ("meld_suits", "i1", MELDS),  # a set's natural suits as bits; 0 for a run
        # Every card outside the hands. First the table, meld by meld, each card as
        # `scorer * 8 + is_joker * 4 + suit`; then the pile, bottom first. The stock ends the
        # array, top first.
        ("cards", "i1", CARDS),
        # The rest is all zero under the default rules.
        ("yet_to_meld", "u1"),  # the seats that may not lay off yet, as bits
        ("house", "i8"),  # as `house_of` gives it
        ("reshuffled", "i8"),  # the cards that the latest reshuffle made the stock
        ("reshuffled_twins", "i8"),
        ("reshuffled_jokers", "i1"),
        ("reshuffles_left", "i1"),
        ("rounds", "i2"),  # 0 for none. It lies in what older pickles hold as zero padding
    ],
    align=True,
)

# What a round came to. `scores` are what it adds to the totals.
RESULT = np.dtype(
    [
        ("ended", "?"),
        ("ending", "i1"),
        ("went_out", "i1"),
        ("forfeited", "i1"),
        ("melded", "i2", SEATS),
        ("caught", "i2", SEATS),
        ("scores", "i2", SEATS),
    ],
    align=True,
)

NO_DECKS = np.zeros((0, CARDS), np.int8)


def new_states(rules: Options, games: int = 1) -> Array:
    """Undealt games that carry these rules."""
    state, stored = np.zeros(1, STATE), rules._stored()
    for field in OBSERVED:
        state[field] = stored[field]
    state["house"] = house_of(rules)
    state["owed"] = state["taken"] = state["forfeited"] = NONE
    return np.tile(state.view(np.uint8), games).view(STATE)


@inline
def mover(game: State) -> int:
    # Such masks change no value. They tell the compiler that an index is never negative.
    return game.to_play & 7


@inline
def rounds_left(game: State) -> int:
    """How many may follow this one."""
    return (game.max_rounds if game.target else max(game.rounds, 1)) - 1 - game.round


@inline
def house_in(game: State) -> House:
    return read_house(game.house, game.pips)


@inline
def must_meld_first(game: State, seat: int) -> bool:
    return game.yet_to_meld >> seat & 1 != 0


@inline
def pile_card(game: State, depth: int) -> int:
    """The pile's card at `depth`, 1 being the top. The masks are as in `mover`."""
    return game.cards[game.table_size + game.pile_size - depth & 127] & 63


@inline
def copies(game: State, seat: int, card: int) -> int:
    """How many of a card a seat holds."""
    if card == JOKER:
        return game.jokers[seat]
    return (game.hand[seat] >> card & 1) << (game.twins >> card & 1)


@inline
def give(game: State, seat: int, card: int) -> None:
    """Put a card in a hand."""
    bit = (card != JOKER) << card
    game.twins |= game.hand[seat] & bit
    game.hand[seat] |= bit
    game.jokers[seat] += card == JOKER
    game.hand_size[seat] += 1


@inline
def show(game: State, seat: int, card: int) -> None:
    """Note that everyone saw a card go into a hand."""
    bit = (card != JOKER) << card
    game.known_twins |= game.known[seat] & bit
    game.known[seat] |= bit
    game.known_jokers[seat] += card == JOKER


@inline
def release(game: State, seat: int, card: int) -> None:
    """Take a card out of a hand. Twins look alike, so a known one is taken to have gone."""
    bit = (card != JOKER) << card
    game.hand[seat] &= ~bit | game.twins
    game.twins &= ~bit
    seen = game.known[seat] & bit
    game.known[seat] &= ~seen | game.known_twins
    game.known_twins &= ~seen
    game.jokers[seat] -= card == JOKER
    game.known_jokers[seat] -= (card == JOKER) & (game.known_jokers[seat] > 0)
    game.hand_size[seat] -= 1
