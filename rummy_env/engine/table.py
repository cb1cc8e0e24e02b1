"""The melds on the table: which takes a lay-off, and what is open afterwards."""

from rummy_env._compiler.compiled import inline
from rummy_env._compiler.intrinsics import as_int, short_loop, unsigned
from rummy_env.cards import JOKER
from rummy_env.engine import actions
from rummy_env.engine.actions import ACTION_CARDS, DETAIL, KIND, SPOT, cards_laid, is_new_meld
from rummy_env.engine.fits import Ends, allowed_ends, meld_ends, with_meld
from rummy_env.engine.state import NONE, State, house_in


@inline
def open_ends(game: State) -> Ends:
    return game.open_low, game.open_high, game.open_set


@inline
def _meld(game: State, meld: int) -> tuple[int, int, int]:
    return game.meld_low[meld], game.meld_size[meld], game.meld_suits[meld]


@inline
def meld_for(game: State, action: int) -> int:
    """The meld that a move adds to: a new one, or the oldest that accepts it, or NONE."""
    kind, spot = KIND[action], SPOT[action]
    if is_new_meld(action):
        return as_int(game.melds)
    wanted = (DETAIL[action] or 15) << spot if kind == actions.FOURTH else 1 << spot
    for meld in range(game.first_open & 63, game.melds):
        short_loop()
        low, high, sets = meld_ends(*_meld(game, meld))
        if wanted & (sets if kind == actions.FOURTH else low if kind == actions.LOW else high):
            return meld
    return NONE


@inline
def _meld_after(game: State, meld: int, action: int) -> tuple[int, int, int]:
    """A meld's lowest spot, size and suits once the move is made."""
    if is_new_meld(action):
        return as_int(SPOT[action]), 3, as_int(DETAIL[action])
    low = game.meld_low[meld] - 4 * (KIND[action] == actions.LOW)
    return low, game.meld_size[meld] + 1, as_int(game.meld_suits[meld] | DETAIL[action])


@inline
def with_open_melds(game: State, ends: Ends, but: int) -> Ends:
    """These ends, and those of all the melds that take lay-offs, `but` one."""
    for meld in range(game.first_open & 63, game.melds):
        short_loop()
        if meld != but:
            ends = with_meld(ends, *_meld(game, meld))
    return allowed_ends(ends, house_in(game))


@inline
def ends_after(game: State, meld: int, action: int) -> Ends:
    """The table's open ends once the move is made."""
    return with_open_melds(game, meld_ends(*_meld_after(game, meld, action)), meld)


@inline
def put_down(game: State, seat: int, action: int) -> None:
    """Put a meld or lay-off on the table, to the credit of `seat`. Hands are left alone."""
    meld = meld_for(game, action)
    game.open_low, game.open_high, game.open_set = ends_after(game, meld, action)
    added = cards_laid(action)
    at = 0
    goes_last = not is_new_meld(action) and KIND[action] != actions.LOW
    for older in range(meld + goes_last):
        short_loop()
        at += game.meld_size[older]
    for index in range(game.table_size + game.pile_size - 1, at - 1, -1):
        short_loop()
        game.cards[unsigned(index + added)] = game.cards[unsigned(index)]
    for k in range(added):
        card = ACTION_CARDS[action, k]
        game.cards[at + k] = seat * 8 + (card == JOKER) * 4 + (card & 3)
        bit = (card != JOKER) << card
        game.table_twins |= game.table & bit
        game.table |= bit
        game.table_jokers += card == JOKER
    game.table_size += added
    after = _meld_after(game, meld, action)
    game.meld_low[meld], game.meld_size[meld], game.meld_suits[meld] = after
    game.melds += is_new_meld(action)
