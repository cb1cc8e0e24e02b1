"""Writing what one seat may know, and the state for critics. Rows must be contiguous."""

from rummy_env.cards import FACES, JOKER
from rummy_env.engine import layout
from rummy_env.engine.bits import cards_at, spread_plane
from rummy_env.engine.compiled import helper
from rummy_env.engine.state import CARDS, NONE, Array, State, pile_card


@helper
def _counts(out: Array, at: int, cards: int, twins: int, jokers: int) -> None:
    spread_plane(out, at, cards, cards & twins)
    out[at + JOKER] = jokers


@helper
def _open(out: Array, at: int, cards: int) -> None:
    spread_plane(out, at, cards | (cards != 0) << JOKER, 0)


@helper
def _number(out: Array, at: int, value: int) -> None:
    out[at] = value // 100
    out[at + 1] = value % 100


@helper
def _place(game: State, seat: int, other: int) -> int:
    return other - seat + game.players * (other < seat)


@helper
def _pile(game: State, out: Array) -> None:
    for index in range(layout.OWED, layout.PHASE):
        out[index] = 0
    if game.owed != NONE:
        out[layout.OWED + game.owed] = 1
    if game.taken != NONE:
        out[layout.TAKEN + game.taken] = 1
    above = jokers = 0
    for depth in range(1, game.pile_size + 1):
        card = pile_card(game, depth)
        third = max(jokers - 1, 0) * (card == JOKER)
        out[layout.PILE + card + FACES * (above >> card & 1) + third] = depth
        above |= 1 << card
        jokers += card == JOKER


@helper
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


@helper
def _seat(game: State, seat: int, out: Array, at: int) -> None:
    _counts(out, at + layout.KNOWN, game.known[seat], game.known_twins, game.known_jokers[seat])
    spread_plane(out, at + layout.DISCARDED, game.discarded[seat], 0)
    spread_plane(out, at + layout.PASSED, game.passed[seat], 0)
    out[at + layout.HAND_SIZE] = game.hand_size[seat]
    _number(out, at + layout.POINTS, game.points[seat])
    total, sign = abs(game.totals[seat]), 1 - 2 * (game.totals[seat] < 0)
    out[at + layout.TOTAL] = sign * (total // 10000)
    out[at + layout.TOTAL + 1] = sign * (total // 100 % 100)
    out[at + layout.TOTAL + 2] = sign * (total % 100)


@helper
def observe(game: State, seat: int, out: Array) -> None:
    """Write every entry of a seat's observation, from first to last."""
    _counts(out, layout.HAND, game.hand[seat], game.twins, game.jokers[seat])
    _counts(out, layout.TABLE, game.table, game.table_twins, game.table_jokers)
    _open(out, layout.OPEN_LOW, game.open_low)
    _open(out, layout.OPEN_HIGH, cards_at(game.open_high))
    _open(out, layout.OPEN_SET, game.open_set)
    _pile(game, out)
    out[layout.PHASE] = game.phase
    out[layout.TO_PLAY] = _place(game, seat, game.to_play)
    out[layout.LEADER] = _place(game, seat, game.round % game.players)
    out[layout.PILE_SIZE] = game.pile_size
    out[layout.STOCK_SIZE] = game.stock_size
    _number(out, layout.TURNS_LEFT, game.max_turns - game.turns)
    _number(out, layout.ROUNDS_LEFT, (game.max_rounds - 1 - game.round) * (game.target > 0))
    _options(game, out)
    other = seat + 0
    for place in range(game.players):
        _seat(game, other, out, layout.COMMON_SIZE + place * layout.SEAT_SIZE)
        other = other + 1 if other + 1 < game.players else 0


@helper
def write_state(game: State, out: Array) -> None:
    """Write the mover's observation and then the hidden cards."""
    observe(game, game.to_play + 0, out)
    at = layout.COMMON_SIZE + game.players * layout.SEAT_SIZE
    for place in range(game.players):
        seat = (game.to_play + place) % game.players
        _counts(out, at, game.hand[seat], game.twins, game.jokers[seat])
        at += FACES
    for k in range(CARDS):
        out[at + k] = game.cards[CARDS - game.stock_size + k] + 1 if k < game.stock_size else 0
    out[at + CARDS] = game.to_play
