"""The calls that check their arrays, make room for the rows and run the kernels."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env._support.checks import checked_rows
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.house import house_of
from rummy_env.engine.state import Array
from rummy_env.features.features_v1.hidden import fill_draws, fill_hidden
from rummy_env.features.features_v1.names import CARD, DRAWER, DRAWN, HIDDEN, MOVE, TABLE
from rummy_env.features.features_v1.rows import count_rows, fill_rows
from rummy_env.observation.planes_v0 import layout
from rummy_env.rules import Rules, checked_rules

VERSION = 1
"""The version of these features, which checkpoints store."""
NO_READINGS = np.zeros((0, 0, 0), np.float32)


class Positions(NamedTuple):
    """Positions as ragged rows: only the cards in play and the legal moves take any room."""

    tables: Array  # a row of TABLE for each position
    cards: Array  # a row of CARD for each card in a hand or a pile
    groups: Array  # for each card, 2 * its position, plus 1 if it is in the pile
    moves: Array  # a row of MOVE for each legal move
    move_positions: Array
    move_cards: Array  # for each move, the row of the card that it is about
    actions: Array
    starts: Array  # each position's first move, and then the number of moves

    def only(self, kept: Array) -> "Positions":
        """The same with just the moves that the booleans `kept` choose, and their positions."""
        rows = np.flatnonzero(kept)
        by_move = self.moves, self.move_positions, self.move_cards, self.actions
        moves, owners, links, actions = (array.take(rows, 0) for array in by_move)
        stays = np.zeros(len(self.tables), np.bool_)
        stays[owners] = True
        tables, cards, groups = self.tables, self.cards, self.groups
        if not stays.all():
            places, has_place = stays.cumsum() - 1, stays[groups >> 1]
            tables, cards = tables.compress(stays, 0), cards.compress(has_place, 0)
            groups = (2 * places[groups >> 1] + (groups & 1))[has_place]
            owners, links = places[owners], (has_place.cumsum() - 1)[links]
        starts = np.searchsorted(owners, np.arange(len(tables) + 1))
        return Positions(tables, cards, groups, moves, owners, links, actions, starts)

    @classmethod
    def joined(cls, parts: Sequence["Positions"]) -> "Positions":
        """These positions, one part after another."""
        shifted, positions, cards = [], 0, 0
        for part in parts:
            owners, links = part.move_positions + positions, part.move_cards + cards
            groups = part.groups + 2 * positions
            shifted.append(
                (part.tables, part.cards, groups, part.moves, owners, links, part.actions)
            )
            positions, cards = positions + len(part.tables), cards + len(part.cards)
        arrays = [np.concatenate(each) for each in zip(*shifted, strict=True)]
        return cls._make([*arrays, np.searchsorted(arrays[4], np.arange(positions + 1))])


class Draws(NamedTuple):
    """Players about to draw, each with every card of the stock, the top one first."""

    drawers: Array
    cards: Array
    sizes: Array  # of each stock


@functools.cache
def _bounds(players: int, state: bool) -> Array:
    entries = layout.entries(players) + layout.hidden_entries(players) * state
    ranges = np.array([(e.low, e.high) for e in entries], np.int8)
    return np.repeat(ranges, [e.size for e in entries], 0).T.copy()


@kernel
def _are_within(rows: Array, chosen: Array, bounds: Array) -> bool:
    low, high, outside = bounds[0], bounds[1], False
    for i in chosen:
        row = rows[i]
        for k in range(len(low)):
            outside |= (row[k] < low[k]) | (row[k] > high[k])
    return not outside


def checked_planes(values: Any, chosen: Any, state: bool) -> tuple[Array, Array]:
    """Rows that the kernels can read safely, and the indices of those to describe."""
    what = "states" if state else "observations"
    rows = checked_rows(values, None, what)
    indices = np.arange(len(rows))[slice(None) if chosen is None else chosen]
    fits = rows.shape[1] >= layout.observation_size(2)
    if fits and len(indices):
        # Observations of smaller tables may be padded with zeros.
        bounds = _bounds(min(max(int(rows[indices, layout.PLAYERS].max()), 2), 8), state)
        fits = bounds.shape[1] <= rows.shape[1] and _are_within(rows, indices, bounds)
    if not fits:
        raise ValueError(
            f"{what} are too short for their `players`, or hold a value outside the range of `spec`"
        )
    return rows, indices


def checked_with_masks(observations: Any, masks: Any, chosen: Any) -> tuple[Array, Array, Array]:
    observations, chosen = checked_planes(observations, chosen, state=False)
    masks = checked_rows(masks, ACTIONS, "masks")
    if len(observations) != len(masks):
        raise ValueError(f"got {len(observations)} observations but {len(masks)} masks")
    return observations, masks, chosen


def checked_house(rules: Any) -> int:
    return house_of(None if rules is None else checked_rules(rules))


def widths_of(features: Any) -> tuple[int, int, int]:
    """Those of the rows of a version, given as its module."""
    return len(features.TABLE), len(features.CARD), len(features.MOVE)


def room_for(positions: int, cards: int, moves: int, widths: Any = None) -> Any:
    widths = widths or (len(TABLE), len(CARD), len(MOVE))
    return (
        np.empty((positions, widths[0]), np.float32),
        np.empty((cards, widths[1]), np.float32),
        np.empty(cards, np.int64),
        np.empty((moves, widths[2]), np.float32),
        np.empty((3, moves), np.int64),
        np.empty(positions + 1, np.int64),
    )


def rows_of(
    observations: Array,
    masks: Array,
    chosen: Array,
    house_bits: int,
    readings: Array = NO_READINGS,
    widths: Any = None,
) -> Any:
    """The arrays that `fill_rows` fills, from trusted, read-only ones."""
    cards, moves = count_rows(observations, masks, chosen)
    rows = room_for(len(chosen), cards, moves, widths)
    arguments: Any = *rows, readings, house_bits
    fill_rows(observations, masks, chosen, *arguments)
    return rows


def describe(
    observations: Array, masks: Array, chosen: Array | None = None, *, rules: Rules | None = None
) -> Positions:
    """The rows of all observations, or of those at the indices `chosen`.

    The planes do not show house rules, so under any of those give the `rules`.
    """
    checked = checked_with_masks(observations, masks, chosen)
    return as_positions(rows_of(*checked, checked_house(rules)))


def as_positions(rows: Any) -> Positions:
    *described, links, starts = rows
    return Positions._make((*described, *links, starts))


def describe_hidden(states: Array, chosen: Array, *, rules: Rules | None = None) -> Array:
    """The critic's extra row for each of the states at `chosen`."""
    states, chosen = checked_planes(states, chosen, state=True)
    rows = np.zeros((len(chosen), len(HIDDEN)), np.float32)
    fill_hidden(states, chosen, rows, checked_house(rules))
    return rows


def describe_draws(states: Array, chosen: Array, *, rules: Rules | None = None) -> Draws:
    """The draws that the movers at `chosen` could make. No stock there may be empty."""
    states, chosen = checked_planes(states, chosen, state=True)
    sizes = states[chosen, layout.STOCK_SIZE].astype(np.int64)
    drawers = np.zeros((len(chosen), len(DRAWER)), np.float32)
    cards = np.zeros((sizes.sum(), len(DRAWN)), np.float32)
    fill_draws(states, chosen, drawers, cards, checked_house(rules))
    return Draws(drawers, cards, sizes)
