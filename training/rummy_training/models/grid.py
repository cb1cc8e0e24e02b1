"""The planes cut into the rows that `GridNetwork` reads. Nothing is counted or estimated.

A card's row shows what the planes say of it, of the two cards on each side of it in its suit, and
of its whole rank: all the cards with which it could meld. Trained weights depend on every number
here, so a change needs a new version beside this one.
"""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from rummy_env import spec
from rummy_env.cards import FACES, JOKER
from rummy_env.features.features_v1 import Positions

VERSION = "grid-v1"

_SPEC = spec()  # larger tables only add seats at the end, and only the next one is read
_PLANES = (
    "hand", "table", "open_low", "open_high", "open_set", "owed", "taken", "seat0.known",
    "seat0.discarded", "seat1.known", "seat1.discarded", "seat1.passed", "pile",
)  # fmt: skip
_PLACES = ("card", "two_below", "below", "above", "two_above", "rank")
_KINDS = ("ace", "two_to_nine", "ten_to_king", "joker", "rank")
# Each entry of the planes that is about no card, with its usual size.
_SCALARS = {
    "phase": 1, "pile_size": 8, "stock_size": 30, "seat0.hand_size": 7, "seat1.hand_size": 7,
    "seat0.points": 100, "seat1.points": 100, "jokers_held": 1,
}  # fmt: skip
# And those that the default rules for two hold at one value, which is taken off.
_OPTIONS = {
    "players": 2, "packs": 1, "jokers": 2, "pips": 0, "final_discard": 1, "must_play": 0,
    "rediscard": 0, "no_layoffs": 0, "stop_at_empty": 0,
}  # fmt: skip
_SMALL = range(1, 5)  # the sizes that are also given as flags, since the round may end at them
_COUNTS = "stock_size", "seat0.hand_size", "seat1.hand_size"

_FACTS = (*_PLANES[:-1], "depth", "in_pile", "top")
CARD = (*(f"{place}.{fact}" for place in _PLACES for fact in _FACTS), *_KINDS, "is_piled")
TABLE = (*_SCALARS, *(f"{name}={size}" for name in _COUNTS for size in _SMALL), *_OPTIONS)
MOVE = ("depth", *_SPEC.kinds, "jokers")
FIRST_OPTION, DEPTH_SCALE = len(TABLE) - len(_OPTIONS), 8


def _at(name: str) -> int:
    return int(_SPEC.observation[name].slice.start)


def _window(card: int) -> list[int]:
    """Where the card's _PLACES lie among the cards, a blank, the ranks, and a last blank."""
    rank, suit = divmod(card, 4)
    # The ace lies at both ends, so it has the king below it and the two above.
    near = [(rank or 13) - 2, (rank or 13) - 1, rank + 1, rank + 2]
    cards = [4 * (r % 13) + suit if 0 <= r <= 13 and card != JOKER else FACES for r in near]
    return [card, *cards, FACES + 1 + rank]


_COLUMNS = np.array([[_at(name) + card for name in _PLANES] for card in range(FACES)])
_WINDOWS = np.array([_window(card) for card in range(FACES)])
_RANKS = np.arange(FACES) // 4
_OF_CARD = np.column_stack(
    [*np.eye(4)[np.digitize(_RANKS, [1, 9, 13])].T, _RANKS % 13 / 12]
).astype(np.float32)
_IS_TAKE = _SPEC.action_kinds == _SPEC.kinds.index("take")
_IS_DRAW = _SPEC.action_kinds == _SPEC.kinds.index("draw")
_FIRST_TAKE = int(_IS_TAKE.argmax())
_PILE, _PILED = _SPEC.observation["pile"].slice, _SPEC.action_cards[_IS_TAKE, 0]
_JOKERS = (_SPEC.action_cards == JOKER).sum(1)
_OF_MOVE = np.column_stack(
    [np.zeros(len(_JOKERS)), np.eye(len(_SPEC.kinds))[_SPEC.action_kinds], _JOKERS]
).astype(np.float32)
# The card that stands for a move from the hand: its lowest natural one, or else the joker.
_LEADS = np.where(_SPEC.action_cards < 0, JOKER, _SPEC.action_cards).min(1)


def describe(observations: Any, masks: Any, chosen: Any = None) -> Positions:
    """The rows of all observations, or of those at the indices `chosen`."""
    rows = slice(None) if chosen is None else chosen
    seen, legal = np.asarray(observations)[rows], np.asarray(masks)[rows]
    if seen.ndim != 2 or seen.shape[1] < _SPEC.observation_size:
        raise ValueError(f"the grid reads the planes, not observations of shape {seen.shape}")
    if legal.shape != (len(seen), _SPEC.num_actions):
        raise ValueError(f"got {len(seen)} observations but masks of shape {legal.shape}")
    planes = seen[:, : _SPEC.observation_size].astype(np.int8)
    if planes.dtype != seen.dtype and not np.array_equal(planes, seen[:, : planes.shape[1]]):
        raise ValueError("the grid needs the planes as they are: do not normalise observations")

    # Each position's rows are its hand in order, and then its pile from the top.
    held, depths = planes[:, _at("hand") :][:, :FACES] > 0, planes[:, _PILE].astype(np.int64)
    in_hand, in_pile = held.sum(1), (depths > 0).sum(1)
    sizes = in_hand + in_pile
    hand_at = sizes.cumsum() - sizes
    hand_rows, above_pile = hand_at[:, None] + held.cumsum(1) - 1, hand_at + in_hand - 1
    cards, piled = np.zeros(sizes.sum(), np.int64), np.zeros(sizes.sum(), np.int64)
    cards[hand_rows[held]] = held.nonzero()[1]
    owners, entries = depths.nonzero()
    pile_rows = above_pile[owners] + depths[owners, entries]
    cards[pile_rows], piled[pile_rows] = _PILED[entries], 1
    holders = np.repeat(np.arange(len(seen)), sizes)

    owners, actions = np.divmod(np.flatnonzero(legal), _SPEC.num_actions)
    is_take = _IS_TAKE[actions]
    taken = depths[owners, (actions - _FIRST_TAKE) * is_take] * is_take
    # A draw is about the top card that it leaves.
    piled_link = above_pile[owners] + np.where(is_take, taken, in_pile[owners] > 0)
    links = np.where(is_take | _IS_DRAW[actions], piled_link, hand_rows[owners, _LEADS[actions]])
    moves = _OF_MOVE[actions]
    moves[:, 0] = taken / DEPTH_SCALE

    windows = _facts(planes).take((holders * (_WINDOWS.max() + 1))[:, None] + _WINDOWS[cards], 0)
    rows_of_cards = windows.reshape(len(cards), -1), _OF_CARD[cards], piled[:, None]
    return Positions(
        _tables(planes),
        np.concatenate(rows_of_cards, 1, dtype=np.float32),
        2 * holders + piled,
        moves,
        owners,
        links.clip(0),  # a mask that stands in for none may name a card that is not held
        actions,
        np.searchsorted(owners, np.arange(len(seen) + 1)),
    )


def _facts(planes: Array) -> Array:
    """A row of _FACTS for every place that `_window` names, position by position."""
    size = len(planes)
    facts = np.zeros((size, _WINDOWS.max() + 1, len(_FACTS)), np.float32)
    cards = facts[:, :FACES]
    cards[..., : len(_PLANES)] = planes[:, _COLUMNS]
    depths = cards[..., -3]
    cards[..., -2], cards[..., -1] = depths > 0, depths == 1
    depths /= DEPTH_SCALE
    suits = cards[:, :JOKER].reshape(size, 13, 4, len(_FACTS))
    facts[:, FACES + 1 : -1] = suits[:, :, 0] + suits[:, :, 1] + suits[:, :, 2] + suits[:, :, 3]
    return facts.reshape(-1, len(_FACTS))


def _tables(planes: Array) -> Array:
    def number(name: str) -> Array:
        if name == "jokers_held":
            return planes[:, _at("hand") + JOKER]
        digits = planes[:, _SPEC.observation[name].slice]
        return digits @ 100.0 ** np.arange(digits.shape[1])[::-1]

    scalars = [number(name) / size for name, size in _SCALARS.items()]
    flags = [planes[:, _at(name)] == size for name in _COUNTS for size in _SMALL]
    options = [planes[:, _at(name)] - usual for name, usual in _OPTIONS.items()]
    return np.stack([*scalars, *flags, *options], 1, dtype=np.float32)
