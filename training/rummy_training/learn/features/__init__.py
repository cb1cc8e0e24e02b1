"""The network's inputs, made from observations by compiled code.

Trained weights depend on every number here, so a change needs a new VERSION beside this one.
Inputs are trusted: the engine wrote them, or `NetworkAgent` has checked their ranges.
"""

from typing import NamedTuple

import numpy as np

from rummy_env.engine.state import CARDS, Array
from rummy_training.learn.features.hidden import HIDDEN_WIDTH, fill_hidden
from rummy_training.learn.features.public import (
    CARD_WIDTH,
    MOVE_WIDTH,
    TABLE_WIDTH,
    count_rows,
    fill_rows,
)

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
    pile, risks = np.zeros(CARDS + 1, np.int64), np.zeros(CARDS + 1)
    fill_rows(*seen, tables, cards, groups, moves, links, starts, pile, risks)
    return Positions(tables, cards, groups, moves, links[0], links[1], links[2], starts)


def describe_hidden(states: Array) -> Array:
    """The critic's extra row for each state."""
    rows = np.zeros((len(states), HIDDEN_WIDTH), np.float32)
    fill_hidden(_plain(states), rows, np.zeros(CARDS + 1, np.int64))
    return rows
