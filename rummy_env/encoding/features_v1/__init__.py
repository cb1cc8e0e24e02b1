"""The network's inputs, made from observations by compiled code.

Trained weights depend on every number here, so a change needs a new VERSION beside this one.
Inputs are trusted: the engine wrote them, or `NetworkAgent` has checked their ranges.
"""

from typing import NamedTuple

import numpy as np

from rummy_env.cards import FACES
from rummy_env.encoding.features_v1.card_rows import CARD_WIDTH
from rummy_env.encoding.features_v1.estimates import NOTES
from rummy_env.encoding.features_v1.hidden import (
    DRAWER_WIDTH,
    DRAWN_WIDTH,
    HIDDEN_WIDTH,
    fill_draws,
    fill_hidden,
)
from rummy_env.encoding.features_v1.move_rows import MOVE_WIDTH
from rummy_env.encoding.features_v1.rows import count_rows, fill_rows
from rummy_env.encoding.features_v1.table_rows import TABLE_WIDTH
from rummy_env.encoding.planes_v0 import layout
from rummy_env.engine.state import CARDS, Array

VERSION = 1


class Positions(NamedTuple):
    """Positions as ragged rows: only the cards in play and the legal moves take any room."""

    tables: Array
    cards: Array
    groups: Array  # for each card, 2 * its position, plus 1 if it is in the pile
    moves: Array
    move_positions: Array
    move_cards: Array
    actions: Array
    starts: Array  # each position's first move, and then the number of moves

    def only(self, kept: Array) -> "Positions":
        """The same with just the moves that the booleans `kept` choose, at least one in each."""
        rows = np.flatnonzero(kept)
        by_move = self.moves, self.move_positions, self.move_cards, self.actions
        moves, owners, links, actions = (array.take(rows, 0) for array in by_move)
        starts = np.searchsorted(rows, self.starts)
        return Positions(
            self.tables, self.cards, self.groups, moves, owners, links, actions, starts
        )


class Draws(NamedTuple):
    """Players about to draw, each with every card of the stock, the top one first."""

    drawers: Array
    cards: Array
    sizes: Array  # of each stock


def _scratch() -> tuple[Array, Array]:
    """Room for the pile by depth, and for the notes on each card."""
    return np.zeros(CARDS + 1, np.int64), np.zeros((len(NOTES), FACES))


def _plain(array: Array) -> Array:
    """One array type for the kernels, which would otherwise compile once for each."""
    view = np.ascontiguousarray(array).view(np.int8)
    view.flags.writeable = False
    return view


def describe(observations: Array, masks: Array, chosen: Array | None = None) -> Positions:
    """The rows of all observations, or of those at the indices `chosen`."""
    chosen = np.arange(len(observations)) if chosen is None else chosen
    seen = _plain(observations), _plain(masks), chosen
    card_count, move_count = count_rows(*seen)
    tables = np.zeros((len(chosen), TABLE_WIDTH), np.float32)
    cards = np.zeros((card_count, CARD_WIDTH), np.float32)
    moves = np.zeros((move_count, MOVE_WIDTH), np.float32)
    groups, links = np.empty(card_count, np.int64), np.empty((3, move_count), np.int64)
    starts = np.empty(len(chosen) + 1, np.int64)
    fill_rows(*seen, tables, cards, groups, moves, links, starts, *_scratch())
    return Positions(tables, cards, groups, moves, links[0], links[1], links[2], starts)


def describe_hidden(states: Array, chosen: Array) -> Array:
    """The critic's extra row for each of the states at `chosen`."""
    rows = np.zeros((len(chosen), HIDDEN_WIDTH), np.float32)
    fill_hidden(_plain(states), chosen, rows, *_scratch())
    return rows


def describe_draws(states: Array, chosen: Array) -> Draws:
    """The draws that the movers at `chosen` could make. No stock there may be empty."""
    sizes = states[chosen, layout.STOCK_SIZE].astype(np.int64)
    drawers = np.zeros((len(chosen), DRAWER_WIDTH), np.float32)
    cards = np.zeros((sizes.sum(), DRAWN_WIDTH), np.float32)
    fill_draws(_plain(states), chosen, drawers, cards, _scratch()[0])
    return Draws(drawers, cards, sizes)
