"""A position as lists of cards: into the engine's record and out again. Nothing is checked."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rummy_env._compiler.compiled import kernel
from rummy_env.cards import FACES, JOKER
from rummy_env.engine.fits import meld_ends
from rummy_env.engine.house import COUNTS_HANDS, run_spots, table_points
from rummy_env.engine.state import CARDS, SEATS, Array, State

NOBODY = SEATS  # the scorer of a card in a position that does not say who played it


class LaidMeld(NamedTuple):
    """A meld on the table. `low` is a run's lowest spot, or a set's rank * 4."""

    is_set: bool
    low: int
    cards: Sequence[int]
    scorers: Sequence[int]


def board_of(cards: Iterable[int]) -> int:
    return sum(1 << card for card in set(cards))


def cards_of(board: int) -> list[int]:
    return [card for card in range(FACES) if board >> card & 1]


def _counted(cards: Sequence[int]) -> tuple[int, int, int]:
    """The naturals, those of them that come twice, and the number of jokers."""
    naturals = [card for card in cards if card != JOKER]
    twins = [card for card in naturals if naturals.count(card) > 1]
    return board_of(naturals), board_of(twins), len(cards) - len(naturals)


def _listed(board: int, twins: int, jokers: int) -> list[int]:
    return sorted(cards_of(int(board)) + cards_of(int(board & twins))) + [JOKER] * int(jokers)


def read_hand(game: State, seat: int) -> list[int]:
    return _listed(game["hand"][seat], game["twins"], game["jokers"][seat])


def read_known(game: State, seat: int) -> list[int]:
    return _listed(game["known"][seat], game["known_twins"], game["known_jokers"][seat])


def read_reshuffled(game: State) -> list[int]:
    return _listed(game["reshuffled"], game["reshuffled_twins"], game["reshuffled_jokers"])


def read_stock(game: State) -> list[int]:
    return list(game["cards"][CARDS - int(game["stock_size"]) :].tobytes())


def read_melds(game: State) -> list[LaidMeld]:
    melds, codes = [], game["cards"].tobytes()
    for meld in range(game["melds"]):
        low, size, suits = (int(game[f][meld]) for f in ("meld_low", "meld_size", "meld_suits"))
        laid, codes = codes[:size], codes[size:]
        cards = [
            JOKER if code & 4 else low + (code & 3) if suits else (low + 4 * k) % 52
            for k, code in enumerate(laid)
        ]
        melds.append(LaidMeld(suits != 0, low, cards, [code >> 3 for code in laid]))
    return melds


def meld_points(meld: LaidMeld, house: int) -> list[int]:
    """What each card of a meld scored."""
    in_run, counts = not meld.is_set, not house & COUNTS_HANDS
    return [
        int(table_points(card, meld.low + 4 * k * in_run, in_run, house)) * counts
        for k, card in enumerate(meld.cards)
    ]


def write_reshuffled(game: State, cards: Sequence[int]) -> None:
    game["reshuffled"], game["reshuffled_twins"], game["reshuffled_jokers"] = _counted(cards)


def write_hand(game: State, seat: int, hand: Sequence[int], known: Sequence[int]) -> None:
    game["hand"][seat], twins, game["jokers"][seat] = _counted(hand)
    game["known"][seat], known_twins, game["known_jokers"][seat] = _counted(known)
    game["twins"] |= twins
    game["known_twins"] |= known_twins
    game["hand_size"][seat] = len(hand)


def write_table(
    state: Array, melds: Sequence[LaidMeld], pile: Sequence[int], stock: Sequence[int]
) -> None:
    """Lay out every card outside the hands. `first_open` must be set already."""
    game = state[0]
    table, codes = [], []
    for index, meld in enumerate(melds):
        suits = board_of(card & 3 for card in meld.cards if card != JOKER)
        game["meld_low"][index], game["meld_size"][index] = meld.low, len(meld.cards)
        game["meld_suits"][index] = suits * meld.is_set
        for card, seat in zip(meld.cards, meld.scorers, strict=True):
            table.append(card)
            codes.append(seat * 8 + (card == JOKER) * 4 + (card & 3))
    game["table"], game["table_twins"], game["table_jokers"] = _counted(table)
    game["melds"], game["table_size"] = len(melds), len(table)
    game["pile_size"], game["stock_size"] = len(pile), len(stock)
    game["cards"] = [*codes, *pile, *[0] * (CARDS - len(table) - len(pile) - len(stock)), *stock]
    _open_ends(state)


@kernel
def _open_ends(state: Array) -> None:
    game = state[0]
    for meld in range(game.first_open, game.melds):
        ends = meld_ends(game.meld_low[meld], game.meld_size[meld], game.meld_suits[meld])
        game.open_low |= ends[0]
        game.open_high |= ends[1] & run_spots(game.house)
        game.open_set |= ends[2]
