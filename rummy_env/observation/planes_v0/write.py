"""Writing what one seat may know, and the state for critics. Rows must be contiguous."""

from rummy_env._compiler.compiled import inline, kernel
from rummy_env._compiler.intrinsics import short_loop, spread_plane, unsigned
from rummy_env.cards import FACES, JOKER
from rummy_env.engine.actions import is_discard, is_pickup, lays_cards
from rummy_env.engine.bitboards import cards_at
from rummy_env.engine.state import (
    CARDS,
    NONE,
    Array,
    State,
    house_in,
    mover,
    must_meld_first,
    rounds_left,
)
from rummy_env.observation.planes_v0 import layout

# Parts of an observation that most moves leave alone, as bits. TURN includes the other seats.
TABLE, PILE, TURN, ROUND = 1, 2, 4, 8
EVERYTHING = TABLE | PILE | TURN | ROUND


@inline
def _counts(out: Array, at: int, cards: int, twins: int, jokers: int) -> None:
    spread_plane(out, at, cards, cards & twins)
    out[at + JOKER] = jokers


@inline
def _open(out: Array, at: int, cards: int) -> None:
    spread_plane(out, at, cards | (cards != 0) << JOKER, 0)


@inline
def _number(out: Array, at: int, value: int) -> None:
    hundreds = value * 5243 >> 19  # exact up to 43,698, and cheaper than a signed division
    out[at] = hundreds
    out[at + 1] = value - 100 * hundreds


@inline
def _place(game: State, seat: int, other: int) -> int:
    return other - seat + game.players * (other < seat)


@inline
def _pile(game: State, out: Array) -> None:
    for index in range(layout.PILE, layout.PHASE):
        out[index] = 0
    above, joker_at = 0, JOKER
    top = game.table_size + game.pile_size
    for depth in range(1, game.pile_size + 1):
        short_loop()
        card = game.cards[top - depth & 127] & 63
        at = card + FACES * (above >> card & 1)
        if card == JOKER:
            at, joker_at = joker_at, max(joker_at + 1, FACES + JOKER)
        out[unsigned(layout.PILE + at)] = depth
        above |= 1 << card


@inline
def _options(game: State, out: Array) -> None:
    out[layout.PLAYERS] = game.players
    out[layout.PACKS] = game.packs
    out[layout.JOKERS] = game.pack_jokers
    out[layout.DEAL_SIZE] = game.deal_size
    out[layout.PIPS] = game.pips
    out[layout.FINAL_DISCARD] = game.final_discard
    out[layout.MUST_PLAY] = game.must_play
    out[layout.REDISCARD] = game.rediscard
    out[layout.NO_LAYOFFS] = game.no_layoffs
    out[layout.STOP_AT_EMPTY] = game.stop_at_empty
    _number(out, layout.TARGET, game.target)
    _number(out, layout.MAX_TURNS, game.max_turns)
    _number(out, layout.MAX_ROUNDS, game.max_rounds)


@inline
def _table(game: State, out: Array) -> None:
    _counts(out, layout.TABLE, game.table, game.table_twins, game.table_jokers)
    _open(out, layout.OPEN_LOW, game.open_low)
    _open(out, layout.OPEN_HIGH, cards_at(game.open_high))
    _open(out, layout.OPEN_SET, game.open_set)


@inline
def _seat(game: State, seat: int, out: Array, at: int) -> None:
    _counts(out, at + layout.KNOWN, game.known[seat], game.known_twins, game.known_jokers[seat])
    spread_plane(out, at + layout.DISCARDED, game.discarded[seat], 0)
    spread_plane(out, at + layout.PASSED, game.passed[seat], 0)
    out[at + layout.HAND_SIZE] = game.hand_size[seat]
    _number(out, at + layout.POINTS, game.points[seat])
    total = game.totals[seat]
    high = middle = low = 0
    if total:
        size, sign = abs(total), 1 - 2 * (total < 0)
        high, middle, low = sign * (size // 10000), sign * (size // 100 % 100), sign * (size % 100)
    out[at + layout.TOTAL] = high
    out[at + layout.TOTAL + 1] = middle
    out[at + layout.TOTAL + 2] = low


@inline
def redraw(game: State, seat: int, out: Array, parts: int) -> None:
    """Bring up to date an observation that `out` holds: what any move changes, and `parts`."""
    _counts(out, layout.HAND, game.hand[seat], game.twins, game.jokers[seat])
    if parts & TABLE:
        _table(game, out)
    for index in range(layout.OWED, layout.PILE):
        out[index] = 0
    out[layout.OWED + max(game.owed, 0)] = game.owed != NONE
    out[layout.TAKEN + max(game.taken, 0)] = game.taken != NONE
    if parts & PILE:
        _pile(game, out)
    out[layout.PHASE] = game.phase
    out[layout.PILE_SIZE] = game.pile_size
    out[layout.STOCK_SIZE] = game.stock_size
    if parts & ROUND:
        _number(out, layout.ROUNDS_LEFT, rounds_left(game))
        _options(game, out)
    if house_in(game).after_meld:
        out[layout.NO_LAYOFFS] = must_meld_first(game, seat)
    _seat(game, seat, out, layout.COMMON_SIZE)
    if parts & TURN:
        out[layout.TO_PLAY] = _place(game, seat, game.to_play)
        out[layout.LEADER] = _place(game, seat, game.round % game.players if game.round else 0)
        _number(out, layout.TURNS_LEFT, game.max_turns - game.turns)
        for place in range(1, game.players):
            short_loop()
            other = seat + place - game.players * (seat + place >= game.players)
            _seat(game, other & 7, out, layout.COMMON_SIZE + (place & 7) * layout.SEAT_SIZE)


@inline
def observe(game: State, seat: int, out: Array) -> None:
    """Write every entry of a seat's observation."""
    redraw(game, seat, out, EVERYTHING)


@inline
def changed_by(game: State, action: int) -> int:
    """The parts of the mover's observation that a move changes, if it does not end the round."""
    if is_discard(action):
        return PILE | TURN | TABLE * game.no_layoffs
    if lays_cards(action):
        return TABLE
    return PILE if is_pickup(action) or house_in(game).reshuffles else 0


@inline
def write_state(game: State, out: Array) -> None:
    """Write the mover's observation and then the hidden cards."""
    observe(game, mover(game), out)
    at = layout.COMMON_SIZE + game.players * layout.SEAT_SIZE
    for place in range(game.players):
        seat = (game.to_play + place) % game.players
        _counts(out, at, game.hand[seat], game.twins, game.jokers[seat])
        at += FACES
    for k in range(CARDS):
        out[at + k] = game.cards[CARDS - game.stock_size + k] + 1 if k < game.stock_size else 0
    out[at + CARDS] = game.to_play


@kernel
def observe_game(state: Array, seat: int, out: Array) -> None:
    observe(state[0], seat, out)
