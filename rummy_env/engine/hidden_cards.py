"""Removing the cards that a seat has not seen, and dealing them out again at random."""

import numpy as np

from rummy_env._compiler.compiled import helper, inline, kernel
from rummy_env._compiler.intrinsics import as_int, count, lowest
from rummy_env.cards import JOKER
from rummy_env.engine import state
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.deal import shuffle_between
from rummy_env.engine.fits import can_play, can_play_after_meld
from rummy_env.engine.rng import mix
from rummy_env.engine.state import CARDS, NONE, STATE, Array, State, mover, must_meld_first
from rummy_env.engine.table import open_ends

_SHUFFLES, _LATER_DEALS = -5, -6  # counters apart from those of deal.py
_TRIES = 200
_TRIES_BY_CHANCE_ALONE = 1_000_000


@inline
def redact(game: State, seat: int) -> None:
    """Blank all that `seat` cannot know, so that games which look alike to it are equal bytes.

    Other hands keep their sizes and their known cards. The result can be observed and sampled
    from, but not played.
    """
    game.seed = 0
    game.twins &= game.hand[seat] | game.known_twins
    for other in range(game.players):
        if other != seat:
            game.hand[other] = game.known[other]
            game.jokers[other] = game.known_jokers[other]
    for index in range(game.table_size + game.pile_size, CARDS):
        game.cards[index] = 0
    for meld in range(game.melds, state.MELDS):
        game.meld_low[meld] = game.meld_size[meld] = game.meld_suits[meld] = 0


@inline
def _unseen(game: State) -> int:
    """List a redacted game's unseen cards at the end of `cards`, and say where they start."""
    once, twice, jokers = game.table, game.table_twins | game.twins, as_int(game.table_jokers)
    for seat in range(game.players):
        twice |= once & game.hand[seat]
        once |= game.hand[seat]
        jokers += game.jokers[seat]
    for depth in range(1, game.pile_size + 1):
        card = state.pile_card(game, depth)
        bit = (card != JOKER) << card
        twice |= once & bit
        once |= bit
        jokers += card == JOKER
    top = CARDS
    for pack in range(game.packs):
        left = NATURALS & ~(twice if pack else once)
        while left:
            top -= 1
            game.cards[top] = lowest(left)
            left &= left - 1
    for _ in range(game.packs * game.pack_jokers - jokers):
        top -= 1
        game.cards[top] = JOKER
    return top


@inline
def _swap(game: State, one: int, other: int) -> None:
    game.cards[one], game.cards[other] = game.cards[other], game.cards[one]


@inline
def _blanks(game: State, seat: int) -> int:
    """How many cards of a redacted hand are blank."""
    hand = game.hand[seat]
    return game.hand_size[seat] - game.jokers[seat] - count(hand) - count(hand & game.twins)


@inline
def _can_play_owed(game: State, top: int, blanks: int) -> bool:
    """Whether the mover could play the owed card, given the `blanks` cards from `top`."""
    seat = game.to_play
    hand, twins, jokers = game.hand[seat], game.twins, as_int(game.jokers[seat])
    for index in range(top, top + blanks):
        bit = 1 << game.cards[index]
        hand, twins, jokers = hand | bit & NATURALS, twins | hand & bit, jokers + (bit >> JOKER)
    owed, spare = as_int(game.owed), game.hand_size[seat] - 1 - game.final_discard
    ends, house = open_ends(game), state.house_in(game)
    if must_meld_first(game, seat):
        return can_play_after_meld(owed, hand, twins, jokers, spare, ends, house)
    return can_play(owed, hand, jokers, spare, ends, house)


@inline
def _make_owed_playable(game: State, top: int, blanks: int) -> None:
    """Swap in cards that make the owed card playable. Two are always enough."""
    for one in range(top, CARDS):
        _swap(game, top, one)
        for other in range(top + 1, CARDS):
            _swap(game, top + 1, other)
            if _can_play_owed(game, top, blanks):
                return
            _swap(game, top + 1, other)
        _swap(game, top, one)


@inline
def is_stock_known(game: State) -> bool:
    """Whether everyone has seen which cards the stock was made from."""
    return game.reshuffled | game.reshuffled_jokers != 0


@helper
def _shuffle_around_stock(game: State, top: int, stream: int) -> None:
    """Shuffle the cards from `top` on, leaving only reshuffled ones in the stock."""
    once, twice, jokers = game.reshuffled, game.reshuffled_twins, as_int(game.reshuffled_jokers)
    first = CARDS
    for index in range(CARDS - 1, top - 1, -1):
        bit = 1 << game.cards[index]
        if once & bit or (jokers and bit >> JOKER):
            once, twice, jokers = once & (~bit | twice), twice & ~bit, jokers - (bit >> JOKER)
            first -= 1
            _swap(game, index, first)
    shuffle_between(game, first, CARDS, stream)
    shuffle_between(game, top, CARDS - game.stock_size, mix(stream, 0))


@inline
def sample_hidden(game: State, seat: int, seed: int) -> None:
    """Deal anew, in place, all that `seat` has not seen: other hands, the stock and later deals.

    The game may be whole or redacted: the result depends only on what `seat` knows, and on `seed`.
    Every arrangement is equally likely, except that a mover who owes a card can always play it,
    and that a reshuffled stock holds no other cards than it was made from.
    """
    redact(game, seat)
    top = _unseen(game)
    blanks = _blanks(game, mover(game))
    can_swap_in = not (is_stock_known(game) or must_meld_first(game, mover(game)))
    for attempt in range(_TRIES if can_swap_in else _TRIES_BY_CHANCE_ALONE):
        stream = mix(mix(seed, _SHUFFLES), attempt)
        if is_stock_known(game):
            _shuffle_around_stock(game, top, stream)
        else:
            shuffle_between(game, top, CARDS, stream)
        if game.owed == NONE or blanks == 0 or _can_play_owed(game, top, blanks):
            break
        if can_swap_in and attempt == _TRIES - 1:
            _make_owed_playable(game, top, blanks)
    for place in range(game.players):
        other = (game.to_play + place) % game.players
        blanks = _blanks(game, other)
        game.hand_size[other] -= blanks
        for _ in range(blanks):
            state.give(game, other, as_int(game.cards[top]))
            top += 1
    game.seed = mix(seed, _LATER_DEALS)


@kernel
def redact_game(games: Array, seat: int) -> None:
    redact(games[0], seat)


@kernel
def sample_game(games: Array, seat: int, seed: int) -> None:
    sample_hidden(games[0], seat, seed)


def redacted(record: bytes, seat: int) -> bytes:
    redact_game(games := np.frombuffer(bytearray(record), STATE), seat)
    return games.tobytes()


def sampled(record: bytes | bytearray, seat: int, seed: int) -> bytes:
    sample_game(games := np.frombuffer(bytearray(record), STATE), seat, seed)
    return games.tobytes()
