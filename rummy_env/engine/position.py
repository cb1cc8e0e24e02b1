"""A position as lists of cards: into the engine's record and out again. Nothing is checked."""

import functools
import struct
from collections.abc import Iterable, Sequence

from rummy_env._compiler.compiled import kernel
from rummy_env.cards import JOKER, Meld, face, texts, written
from rummy_env.engine.fits import NO_ENDS
from rummy_env.engine.house import House
from rummy_env.engine.points import table_points
from rummy_env.engine.state import CARDS, NONE, SEATS, STATE, Array, State
from rummy_env.engine.table import with_open_melds

_NOBODY = SEATS  # the scorer of a card in a position that does not say who played it

# Reading a record's bytes is ten times faster than reading the fields of its array.
Record = bytes | bytearray
OFFSET = {name: field[1] for name, field in (STATE.fields or {}).items()}
_CODES = {"int8": "b", "uint8": "B", "int16": "h", "int32": "i", "int64": "q"}
_FORMATS = {
    name: struct.Struct(f"={max((1, *STATE[name].shape))}{_CODES[STATE[name].base.name]}")
    for name in OFFSET
}


def board_of(cards: Iterable[int]) -> int:
    return sum(1 << card for card in set(cards))


def set_bits(board: int) -> list[int]:
    """The cards of a board, or the seats of a set of seats."""
    cards = []
    while board:
        cards.append((board & -board).bit_length() - 1)
        board &= board - 1
    return cards


def _counted(cards: Sequence[int]) -> tuple[int, int, int]:
    """The naturals, those of them that come twice, and the number of jokers."""
    naturals = [card for card in cards if card != JOKER]
    twins = [card for card in naturals if naturals.count(card) > 1]
    return board_of(naturals), board_of(twins), len(cards) - len(naturals)


def read_field(record: Record, field: str) -> tuple[int, ...]:
    return _FORMATS[field].unpack_from(record, OFFSET[field])


def read_held(record: Record, field: str, seat: int = 0) -> list[int]:
    """In order, a seat's cards in its "hand" or "known" to be there, or those "reshuffled"."""
    prefix = "" if field == "hand" else field + "_"
    board, (twins,) = read_field(record, field)[seat], read_field(record, prefix + "twins")
    cards = sorted(set_bits(board) + set_bits(board & twins)) if twins else set_bits(board)
    return cards + [JOKER] * record[OFFSET[prefix + "jokers"] + seat]


def read_melds(record: Record) -> tuple[Meld, ...]:
    melds, at = [], OFFSET["cards"]
    for k in range(record[OFFSET["melds"]]):
        low, suits = record[OFFSET["meld_low"] + k], record[OFFSET["meld_suits"] + k]
        start, at = at, at + record[OFFSET["meld_size"] + k]
        melds.append(_read_meld(low, suits != 0, bytes(record[start:at])))
    return tuple(melds)


@functools.lru_cache(maxsize=4096)
def _read_meld(low: int, is_set: bool, codes: bytes) -> Meld:
    scorers = tuple(None if code >> 3 == _NOBODY else code >> 3 for code in codes)
    if is_set:
        return Meld("set", texts(JOKER if code & 4 else low + code % 4 for code in codes), scorers)
    spots = range(low, low + 4 * len(codes), 4)
    cards = (written(JOKER if c & 4 else s % 52, s) for c, s in zip(codes, spots, strict=True))
    return Meld("run", tuple(cards), scorers)


def write_hand(game: State, seat: int, hand: Sequence[int], known: Sequence[int]) -> None:
    game["hand"][seat], twins, game["jokers"][seat] = _counted(hand)
    game["known"][seat], known_twins, game["known_jokers"][seat] = _counted(known)
    game["twins"] |= twins
    game["known_twins"] |= known_twins
    game["hand_size"][seat] = len(hand)


def write_melds(state: Array, melds: Sequence[Meld], house: House) -> None:
    """Lay out the table, and credit its points. `first_open` must be set already."""
    game = state[0]
    table: list[int] = []
    for index, meld in enumerate(melds):
        cards, in_run = [face(card) for card in meld.cards], meld.kind == "run"
        low = face(meld.cards[0][-2:]) if in_run else min(cards) & ~3
        suits = 0 if in_run else board_of(card & 3 for card in cards if card != JOKER)
        game["meld_low"][index], game["meld_size"][index] = low, len(cards)
        game["meld_suits"][index] = suits
        for k, (card, seat) in enumerate(zip(cards, meld.scorers, strict=True)):
            scorer = _NOBODY if seat is None else seat
            game["cards"][len(table)] = scorer * 8 + (card == JOKER) * 4 + (card & 3)
            table.append(card)
            if seat is not None and not house.counts_hands:
                game["points"][seat] += table_points(card, low + 4 * k * in_run, in_run, house)
    game["table"], game["table_twins"], game["table_jokers"] = _counted(table)
    game["melds"], game["table_size"] = len(melds), len(table)
    _open_ends(state)


def write_piles(game: State, pile: list[int], stock: list[int], reshuffled: list[int]) -> None:
    """Lay out the discard pile and the stock, once the melds are written."""
    gap = CARDS - game["table_size"] - len(pile) - len(stock)
    game["cards"][game["table_size"] :] = [*pile, *[0] * gap, *stock]
    game["pile_size"], game["stock_size"] = len(pile), len(stock)
    game["reshuffled"], game["reshuffled_twins"], game["reshuffled_jokers"] = _counted(reshuffled)


@kernel
def _open_ends(state: Array) -> None:
    game = state[0]
    game.open_low, game.open_high, game.open_set = with_open_melds(game, NO_ENDS, NONE)
