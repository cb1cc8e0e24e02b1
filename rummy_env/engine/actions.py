"""One numbering of every move, for all rules and player counts.

Each block is ordered like a board, so the legal moves of a block are one shift of a board.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rummy_env._compiler.compiled import inline
from rummy_env.cards import FACES, JOKER

KINDS = ("discard", "draw", "take", "layoff_low", "layoff_high", "layoff_set", "run", "set")
DISCARD, DRAW, TAKE, LOW, HIGH, FOURTH, RUN, SET = range(len(KINDS))

END_SPOTS = 11 * 4  # spots beside one end of a run
RUN_STARTS = 12 * 4
SUIT_PAIRS = tuple(1 << a | 1 << b for a, b in combinations(range(4), 2))

# Where each block starts. A discard's id is its card.
DRAW_AT = FACES
TAKE_AT = DRAW_AT + 1
TAKES = 2 * FACES + 2  # the upper and lower copy of each face, then the third and fourth joker
LOW_AT = TAKE_AT + TAKES
LOW_JOKER_AT = LOW_AT + END_SPOTS
HIGH_AT = LOW_JOKER_AT + END_SPOTS
HIGH_JOKER_AT = HIGH_AT + END_SPOTS
FOURTH_AT = HIGH_JOKER_AT + END_SPOTS
FOURTH_JOKER_AT = FOURTH_AT + 52
RUN_AT = FOURTH_JOKER_AT + 13
SET_AT = RUN_AT + 7 * RUN_STARTS
SET_JOKER_AT = SET_AT + 52
SET_JOKERS_AT = SET_JOKER_AT + 13 * len(SUIT_PAIRS)
ACTIONS = SET_JOKERS_AT + 52


class _Action(NamedTuple):
    kind: int
    cards: tuple[int, ...] = ()
    spot: int = 0
    detail: int = 0


def _run(low: int, size: int, jokers: int) -> tuple[int, ...]:
    return tuple(JOKER if jokers >> k & 1 else (low + 4 * k) % 52 for k in range(size))


def _set(rank: int, suits: int) -> _Action:
    cards = [rank * 4 + suit for suit in range(4) if suits >> suit & 1]
    return _Action(SET, (*cards, JOKER, JOKER)[:3], rank * 4, suits)


def _numbering() -> Iterator[_Action]:
    yield from (_Action(DISCARD, (card,), card) for card in range(FACES))
    yield _Action(DRAW)
    yield from (_Action(TAKE, (card,), card, copy) for copy in (0, 1) for card in range(FACES))
    yield from (_Action(TAKE, (JOKER,), JOKER, copy) for copy in (2, 3))
    for kind, first in ((LOW, 0), (HIGH, 12)):
        for joker in (0, 1):
            for spot in range(first, first + END_SPOTS):
                yield _Action(kind, _run(spot, 1, joker), spot)
    yield from (_Action(FOURTH, (card,), card & ~3, 1 << card % 4) for card in range(52))
    yield from (_Action(FOURTH, (JOKER,), rank * 4) for rank in range(13))
    for jokers in range(7):
        yield from (_Action(RUN, _run(low, 3, jokers), low) for low in range(RUN_STARTS))
    yield from (_set(rank, 15 ^ 1 << absent) for rank in range(13) for absent in range(4))
    yield from (_set(rank, suits) for rank in range(13) for suits in SUIT_PAIRS)
    yield from (_set(rank, 1 << suit) for rank in range(13) for suit in range(4))


_ALL = list(_numbering())

KIND = np.array([action.kind for action in _ALL], np.int8)
# The cards played, in written order, or the deepest card taken; padded with -1.
ACTION_CARDS = np.array([(*action.cards, -1, -1, -1)[:3] for action in _ALL], np.int8)
# The card of a discard or pickup; the (lowest) spot in a run; rank * 4 in a set.
SPOT = np.array([action.spot for action in _ALL], np.int8)
# A pickup's copy, counted from the top; the natural suits played in a set, as bits.
DETAIL = np.array([action.detail for action in _ALL], np.int8)
# The same cards as a board of naturals and a count of jokers.
ACTION_BOARD = np.array([sum(1 << c for c in a.cards if c != JOKER) for a in _ALL], np.int64)
ACTION_JOKERS = np.array([action.cards.count(JOKER) for action in _ALL], np.int8)

GIVE_UP = -1  # in place of an action: the mover forfeits


def _test_for(*kinds: int) -> Callable[[int], bool]:
    """Whether an action has one of these kinds. Comparing ids is faster than reading KIND."""
    ids = np.flatnonzero(np.isin(KIND, kinds)).tolist()
    first, last = ids[0], ids[-1]
    assert len(ids) == last - first + 1, "these kinds must be numbered side by side"
    return inline(lambda action: (first <= action) & (action <= last))


is_discard, is_pickup, is_new_meld = _test_for(DISCARD), _test_for(TAKE), _test_for(RUN, SET)
lays_cards = _test_for(LOW, HIGH, FOURTH, RUN, SET)


@inline
def cards_laid(action: int) -> int:
    """How many cards a meld or a lay-off puts on the table."""
    return 3 if is_new_meld(action) else 1
