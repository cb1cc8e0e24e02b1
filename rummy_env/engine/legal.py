"""The legal moves, as a row of WORDS int64 with one bit for each action."""

import numpy as np

from rummy_env._compiler import intrinsics
from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import as_int, count, lowest, short_loop, spread_word
from rummy_env.cards import FACES, JOKER
from rummy_env.engine import actions, state
from rummy_env.engine.actions import ACTION_BOARD, ACTION_JOKERS, ACTIONS, RUN_STARTS, cards_laid
from rummy_env.engine.bitboards import NATURALS, other_suits, spots
from rummy_env.engine.fits import can_play, can_play_after_meld, completing
from rummy_env.engine.house import House, run_spots
from rummy_env.engine.rng import below
from rummy_env.engine.state import NONE, Array, State, house_in, mover, must_meld_first, pile_card
from rummy_env.engine.table import ends_after, meld_for, open_ends

WORDS = 16
used_words = intrinsics.nonzero_words  # which words of a row hold a move, as bits
_LAST_WORD = ACTIONS // 64
_BUSY_WORDS = actions.LOW_AT // 64 + 1
# For the suits held in a rank, the pairs among them.
_PAIRS = np.array(
    [
        sum((held & pair == pair) << k for k, pair in enumerate(actions.SUIT_PAIRS))
        for held in range(16)
    ]
)


@inline
def _allow(legal: Array, at: int, board: int) -> None:
    word, shift = at >> 6, at & 63
    legal[word] |= board << shift
    legal[word + 1] |= board >> 1 >> 63 - shift


@helper
def _can_take_before_melding(game: State, depth: int) -> bool:
    seat = mover(game)
    hand, twins, jokers = game.hand[seat], game.hand[seat] & game.twins, as_int(game.jokers[seat])
    for above in range(1, depth + 1):
        bit = 1 << pile_card(game, above)
        hand, twins, jokers = hand | bit & NATURALS, twins | hand & bit, jokers + (bit >> JOKER)
    spare = game.hand_size[seat] + depth - 1 - game.final_discard
    card, ends = pile_card(game, depth), open_ends(game)
    return can_play_after_meld(card, hand, twins, jokers, spare, ends, house_in(game))


@inline
def _pickups(game: State, legal: Array) -> None:
    seat = mover(game)
    hand, jokers = game.hand[seat], as_int(game.jokers[seat])
    spare = game.hand_size[seat] - 1 - game.final_discard
    ends, house = open_ends(game), house_in(game)
    above = jokers_above = upper = lower = 0
    if game.pile_size and not game.must_play:  # the top card is free
        above = upper = 1 << pile_card(game, 1)
        jokers_above = above >> JOKER
        above &= NATURALS
    deepest = min(game.pile_size, 1) if house.top_only else game.pile_size
    for depth in range(1 + (upper != 0), deepest + 1):
        short_loop()
        card = pile_card(game, depth)
        if card == JOKER:
            copy = jokers_above
            jokers_above += 1
        else:
            copy = above >> card & 1
            above |= 1 << card
        allowed = can_play(card, hand | above, jokers + jokers_above, spare + depth, ends, house)
        if must_meld_first(game, seat) and allowed:
            allowed = _can_take_before_melding(game, depth)
        if copy:
            lower |= allowed << card + copy - 1
        else:
            upper |= allowed << card
    _allow(legal, actions.DRAW_AT, 1 | upper << 1)
    _allow(legal, actions.TAKE_AT + FACES, lower)


@inline
def _layoffs(game: State, legal: Array, hand: int, jokers: int) -> None:
    held = spots(hand)
    _allow(legal, actions.LOW_AT, game.open_low & held)
    _allow(legal, actions.HIGH_AT, (game.open_high & held) >> 12)
    _allow(legal, actions.FOURTH_AT, game.open_set & hand)
    if jokers:
        _allow(legal, actions.LOW_JOKER_AT, game.open_low)
        _allow(legal, actions.HIGH_JOKER_AT, game.open_high >> 12)
        ranks, sets = 0, game.open_set
        while sets:
            ranks |= 1 << (lowest(sets) >> 2)
            sets &= sets - 1
        _allow(legal, actions.FOURTH_JOKER_AT, ranks)


@inline
def _melds(legal: Array, hand: int, jokers: int, house: House) -> None:
    held = spots(hand)
    for pattern in range(7):
        if count(pattern) <= jokers:
            starts = run_spots(house) >> 8
            for k in range(3):
                if not pattern >> k & 1:
                    starts &= held >> 4 * k
            _allow(legal, actions.RUN_AT + pattern * RUN_STARTS, starts)
    a, b, c = other_suits(hand)
    _allow(legal, actions.SET_AT, a & b & c)
    if jokers:
        paired = hand & (a | b | c)
        while paired:
            rank = lowest(paired) >> 2
            paired &= ~(15 << 4 * rank)
            _allow(legal, actions.SET_JOKER_AT + 6 * rank, _PAIRS[hand >> 4 * rank & 15])
    if jokers >= 2:
        _allow(legal, actions.SET_JOKERS_AT, hand)


@inline
def _keeps_owed(game: State, action: int) -> bool:
    """Whether a meld or lay-off plays the owed card, or leaves it playable."""
    seat, owed = mover(game), game.owed
    played, jokers = ACTION_BOARD[action], ACTION_JOKERS[action]
    plays_it = jokers > 0 if owed == JOKER else (played >> owed) & 1 != 0
    if plays_it:
        return True
    hand = game.hand[seat] & (~played | game.twins)
    spare = game.hand_size[seat] - cards_laid(action) - 1 - game.final_discard
    ends = ends_after(game, meld_for(game, action), action)
    return can_play(owed, hand, game.jokers[seat] - jokers, spare, ends, house_in(game))


@inline
def _barred(game: State) -> int:
    """The card that the mover may not discard, having just taken it alone; or NONE."""
    seat, taken = mover(game), game.taken
    if taken == NONE or game.rediscard or game.hand_size[seat] == 1:
        return NONE
    return as_int(taken) if state.copies(game, seat, taken) == 1 else NONE


@inline
def find_legal(game: State, legal: Array) -> None:
    """Fill `legal` for the seat to move. A finished game has no moves."""
    for word in range(WORDS):
        legal[word] = 0
    if game.phase == state.DRAWING:
        _pickups(game, legal)
    elif game.phase == state.PLAYING:
        seat = mover(game)
        hand, jokers = game.hand[seat], as_int(game.jokers[seat])
        room = game.hand_size[seat] - game.final_discard
        if room >= 1 and not must_meld_first(game, seat):
            _layoffs(game, legal, hand, jokers)
        if room >= 3 and (jokers != 0 or hand & completing(hand, house_in(game))):
            _melds(legal, hand, jokers, house_in(game))
        if game.owed == NONE:
            bar = _barred(game)
            legal[0] = (hand | (jokers > 0) << JOKER) & ~(0 if bar == NONE else 1 << bar)
            return
        words = used_words(legal)
        while words:
            word = lowest(words)
            words &= words - 1
            left = legal[word]
            while left:
                bit = lowest(left)
                left ^= 1 << bit
                if not _keeps_owed(game, word * 64 + bit):
                    legal[word] ^= 1 << bit


@inline
def is_legal(legal: Array, action: int) -> bool:
    return legal[intrinsics.unsigned(action >> 6)] >> (action & 63) & 1 != 0


@inline
def count_legal(legal: Array) -> int:
    total = 0
    for word in range(_LAST_WORD + 1):
        total += count(legal[word])
    return total


@inline
def nth_legal(legal: Array, n: int) -> int:
    """The legal action with `n` others before it."""
    # Few branches here: on random choices they would mostly be mispredicted.
    first, second = count(legal[0]), count(legal[0]) + count(legal[1])
    word = (n >= first) + (n >= second)
    n -= second if n >= second else first if n >= first else 0
    while n >= count(legal[word]):
        n -= count(legal[word])
        word += 1
    return word * 64 + intrinsics.nth_bit(legal[word], n)


@inline
def random_legal(legal: Array, random: int) -> int:
    """A uniform legal action, from one number of `mix`; NONE if there is none."""
    total = count_legal(legal)
    return nth_legal(legal, below(random, total)) if total else NONE


@inline
def list_legal(legal: Array, out: Array) -> int:
    """Write the legal actions in order, and say how many there are."""
    total = 0
    for word in range(WORDS):
        left = legal[word]
        while left:
            bit = lowest(left)
            left ^= 1 << bit
            out[total] = word * 64 + bit
            total += 1
    return total


@inline
def write_mask(legal: Array, mask: Array, words: int) -> None:
    """Write the parts of the mask that the bits of `words` name; -1 writes all of it."""
    # Discards and pickups come and go with nearly every move, so they are not worth a test.
    for word in range(_BUSY_WORDS):
        spread_word(mask, word * 64, legal[word], 0)
    if words >> _LAST_WORD & 1:
        tail = ACTIONS % 64
        before = legal[_LAST_WORD - 1] >> tail & (1 << 64 - tail) - 1
        spread_word(mask, ACTIONS - 64, before | legal[_LAST_WORD] << 64 - tail, 0)
    words &= (1 << _LAST_WORD) - (1 << _BUSY_WORDS)
    while words:
        word = lowest(words)
        words &= words - 1
        spread_word(mask, word * 64, legal[word], 0)
