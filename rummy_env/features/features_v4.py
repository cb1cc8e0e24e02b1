"""The features of version 2, and then counts of how the rival has played in this match.

Each count is a rate: how far it lies from the usual one, shrunk while there is little to go by.
Trained weights depend on every number here, so a change needs a new version beside this one.
"""

import numpy as np

from rummy_env._compiler.compiled import helper, inline, kernel
from rummy_env._compiler.intrinsics import as_int, on_stack
from rummy_env.cards import JOKER
from rummy_env.engine import actions
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.fits import completing, pairing
from rummy_env.engine.house import House, read_house
from rummy_env.engine.state import NONE, Array
from rummy_env.features import features_v2 as v2
from rummy_env.features.features_v1.estimates import new_pile
from rummy_env.features.features_v1.names import listing
from rummy_env.observation.history_v0 import MOST_EVENTS
from rummy_env.observation.planes_v0 import layout

VERSION, EVENTS, CARD, MOVE = 4, MOST_EVENTS, v2.CARD, v2.MOVE

# Each rate's usual value, its scale, and the chances at which it is half believed.
_RATES = (
    ("turns", 0, 1, 12, "How much there is to go by: 1 for each of its turns"),
    ("takes_one", 0.08, 6, 6, "Turns in which it took the top card alone"),
    ("takes_several", 0.13, 10, 6, "Turns in which it took several"),
    ("takes_from_long", 0.2, 8, 4, "The same, where the pile had five cards or more"),
    ("takes_meld", 0.6, 3, 1, "The same, where its known cards and the pile held a meld"),
    ("cards_taken", 0.7, 2, 6, "Cards that it took in a turn"),
    ("melds", 0.25, 8, 6, "Its melds in a turn"),
    ("lays_off", 0.25, 6, 6, "Its lay-offs in a turn"),
    ("jokers", 0.06, 12, 6, "Jokers that it put down in a turn"),
    ("discards_high", 0.35, 6, 6, "Its discards that were tens or higher"),
    ("discards_pair", 0.35, 6, 6, "Those that made a pair with a card of the pile"),
    ("discards_meld", 0.03, 12, 6, "Those that made a meld with two"),
    ("goes_out", 0.45, 3, 2, "Rounds in which it went out"),
    ("melds_late", 0.3, 4, 10, "Its cards that were put down as it went out"),
    ("caught", 2, 0.5, 2, "Cards that it was left with in a round"),
)
(
    _TURNS, _ONE, _SEVERAL, _FROM_LONG, _TAKES_MELD, _TAKEN, _MELDS, _LAYS_OFF, _JOKERS, _HIGH,
    _PAIR, _GIFT, _GOES_OUT, _LATE, _CAUGHT,
) = range(len(_RATES))  # fmt: skip
TABLE = v2.TABLE + listing(
    *((f"earlier.{name}", -4, 4, meaning) for name, *_, meaning in _RATES),
    *((f"now.{name}", -4, 4, "The same in this round") for name, *_ in _RATES[:_GOES_OUT]),
)
"""The columns of a position's row. Those of `earlier` rounds are zero in the first."""

_USUAL, _SCALE, _PRIOR = (np.array([float(rate[k]) for rate in _RATES]) for k in (1, 2, 3))
_AT, _DEAL, _SIZE = len(v2.TABLE), len(actions.KINDS), len(_RATES)
_new_counts = on_stack((2 * _SIZE, 2), np.float64)  # hits and chances, earlier and then now


@inline
def _count(counts: Array, rate: int, hits: int, chances: int) -> None:
    counts[_SIZE + rate, 0] += hits
    counts[_SIZE + rate, 1] += chances


@helper
def _turn(counts: Array, taken: int, size: int, pile: int, known: int, house: House) -> None:
    has_meld = pile & completing((pile | known) & NATURALS, house) != 0
    for rate, hits, chances in (
        (_TURNS, 1, 1),
        (_ONE, as_int(taken == 1), 1),
        (_SEVERAL, as_int(taken > 1), 1),
        (_FROM_LONG, as_int(taken > 1 and size >= 5), as_int(size >= 5)),
        (_TAKES_MELD, as_int(taken > 1 and has_meld), as_int(has_meld)),
        (_TAKEN, taken, 1),
    ):
        _count(counts, rate, hits, chances)
    for rate in range(_MELDS, _HIGH):
        _count(counts, rate, 0, 1)


@helper
def _count_events(counts: Array, history: Array, dealt: int, house: House, piles: Array) -> None:
    """From the first deal that the events show. `piles[n]` is the board of the lowest n cards."""
    size = known = held = laid = 0
    has_begun = False
    for event in history:
        kind, is_rivals = event[0], event[1] == 1 and has_begun
        bit = 1 << min(max(as_int(event[2]), 0), JOKER)
        if kind == _DEAL:
            if has_begun:
                _count(counts, _GOES_OUT, as_int(held == 0), 1)
                _count(counts, _LATE, laid * (held == 0), 0)
                _count(counts, _CAUGHT, held, 1)
            for rate in range(_SIZE):
                for k in range(2):
                    counts[rate, k] += counts[_SIZE + rate, k]
                    counts[_SIZE + rate, k] = 0
            piles[0], piles[1], size, known, held, has_begun = 0, bit, 1, 0, dealt, True
        elif kind == actions.DISCARD:
            if is_rivals:
                pile, known, held = piles[size] & NATURALS, known & ~bit, held - 1
                _count(counts, _HIGH, as_int(bit >> 36 != 0 or bit < 16), 1)
                _count(counts, _PAIR, as_int(bit & pairing(pile, house) != 0), 1)
                _count(counts, _GIFT, as_int(bit & completing(pile, house) != 0), 1)
            size = min(size + 1, len(piles) - 1)
            piles[size] = piles[size - 1] | bit
        elif kind in (actions.DRAW, actions.TAKE):
            taken = min(max(as_int(event[5]), 0), size)
            if is_rivals:
                _turn(counts, taken, size, piles[size], known, house)
                known |= piles[size] & ~piles[size - taken]
                held, laid = held + max(taken, 1), 0
            size -= taken
        elif kind > NONE and is_rivals:
            cards = 3 if event[3] > NONE else 1
            for k in range(2, 2 + cards):
                known &= ~(1 << min(max(as_int(event[k]), 0), JOKER))
                _count(counts, _JOKERS, as_int(event[k] == JOKER), 0)
            _count(counts, _MELDS if cards == 3 else _LAYS_OFF, 1, 0)
            _count(counts, _LATE, 0, cards)
            held, laid = held - cards, laid + cards


@kernel
def fill_more(
    observations: Array, history: Array, chosen: Array, rows: tuple[Array, ...], house_bits: int
) -> None:
    """The rows already have version 2's columns."""
    counts, piles = _new_counts(), new_pile()
    for position in range(len(chosen)):
        seen, row = observations[chosen[position]], rows[0][position]
        house, counts[:] = read_house(house_bits, seen[layout.PIPS]), 0
        _count_events(
            counts, history[chosen[position]], as_int(seen[layout.DEAL_SIZE]), house, piles
        )
        for k in range(_SIZE + _GOES_OUT):
            hits, chances, rate = counts[k, 0], counts[k, 1], k % _SIZE
            value = _SCALE[rate] * (hits - _USUAL[rate] * chances) / (chances + _PRIOR[rate])
            row[_AT + k] = max(-4.0, min(value, 4.0))
