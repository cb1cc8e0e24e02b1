"""A control variate for the luck of the draws: the chance term of AIVAT (arXiv 1612.06915).

A draw's luck is the value of the card drawn, less the mean value of the cards in the stock. Nobody
has seen the stock's order, so it averages zero whatever the valuer and the players.
"""

import functools
import math
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from rummy_env import Batch, Rules, spec
from rummy_env._compiler.compiled import helper, kernel
from rummy_env.agents.networks.layers import Weights, apply, copy_row, dense, zeros
from rummy_env.cards import FACES, JOKER
from rummy_env.features import features_v1

VALUER = "luck-v1.safetensors"  # from scripts/fit_luck.py
WIDE, NARROW = 128, 64  # the widths of its layers for a position, and for a card
TERMS = 6
# With fewer deals, the noise in the adjustment's coefficients can cost more than it saves.
LEAST_FOR_LUCK = 30
_FOLDS = 30
_CHUNK = 128  # draws valued at once, so that their rows stay in the cache

# A card's row: the features of drawing it, where its neighbours lie, and where it can be laid off.
_PLACES, _KINDS = 7, 3
_NEAR_AT = len(features_v1.DRAWN)
_FITS_AT = _NEAR_AT + _PLACES * _KINDS
_CARD_INPUTS = _FITS_AT + 2
_POSITION_INPUTS = len(features_v1.HIDDEN) + 7


def _neighbours() -> np.ndarray:
    """(cards, kinds, 3): the cards of the same rank, and those one and two ranks off in its suit.

    Where there are fewer than three, `FACES` fills the gap.
    """
    ranks, suits = np.divmod(np.arange(JOKER), 4)
    gaps = np.abs(ranks[:, None] - ranks)
    gaps = np.where(np.outer(ranks, ranks) == 0, np.minimum(gaps, 13 - gaps), gaps)  # high aces
    suited = suits[:, None] == suits
    near = np.stack([(gaps == 0) & ~suited, (gaps == 1) & suited, (gaps == 2) & suited], axis=1)
    listed = np.sort(np.where(near, np.arange(JOKER), FACES))[..., :3]
    return np.pad(listed, ((0, 1), (0, 0), (0, 0)), constant_values=FACES)


_NEIGHBOURS = _neighbours()


class Draws(NamedTuple):
    """The valuer's inputs: a row for each position, and for each card of its stock from the top."""

    positions: np.ndarray
    cards: np.ndarray
    sizes: np.ndarray


def describe(states: np.ndarray, rules: Rules) -> Draws:
    """The inputs for movers who are about to draw. Only a card's row depends on its own place."""
    fields, everyone = spec(rules).state, np.arange(len(states))
    drawers, drawn, sizes = features_v1.describe_draws(states, everyone, rules=rules)
    hidden = features_v1.describe_hidden(states, everyone, rules=rules)
    options = [states[:, fields[name].slice] for name in ("pips", "final_discard", "must_play")]

    cards = np.empty((len(drawn), _CARD_INPUTS), np.float32)
    cards[:, :_NEAR_AT] = drawn
    names = "hands", "pile", "stock", "open_low", "open_high", "open_set"
    starts = tuple(fields[name].slice.start for name in names)
    _add_neighbours(states, starts, sizes, np.zeros((FACES + 1, _PLACES), np.float32), cards)
    return Draws(np.hstack([hidden, drawers[:, -4:], *options]), cards, sizes)


@kernel
def _add_neighbours(
    states: np.ndarray,
    starts: tuple[int, ...],
    sizes: np.ndarray,
    places: np.ndarray,
    cards: np.ndarray,
) -> None:
    hands, pile, stock, low, high, sets = starts
    first = 0
    for i in range(len(states)):
        state = states[i]
        for face in range(FACES):
            depth, lies = state[pile + face], places[face]
            lies[0], lies[1] = state[hands + face], state[hands + FACES + face]
            lies[2], lies[3], lies[4] = depth > 0, depth / 8, depth == 1
            lies[5], lies[6] = 0, state[low + face] | state[high + face]
        for k in range(sizes[i]):
            places[state[stock + k] - 1, 5] += 1
        for k in range(sizes[i]):
            face, row = state[stock + k] - 1, cards[first + k]
            for kind in range(_KINDS):
                near = _NEIGHBOURS[face, kind]
                one, two, three = places[near[0]], places[near[1]], places[near[2]]
                for place in range(_PLACES):
                    row[_NEAR_AT + place * _KINDS + kind] = one[place] + two[place] + three[place]
            row[_FITS_AT], row[_FITS_AT + 1] = places[face, 6], state[sets + face]
        first += sizes[i]


@functools.cache
def _layers() -> tuple[np.ndarray, ...]:
    stored = safetensors.numpy.load(files(__package__).joinpath(VALUER).read_bytes())
    layer = Weights(stored, VALUER).layer
    return (
        layer("position", _POSITION_INPUTS, WIDE),
        layer("position_again", WIDE, WIDE),
        layer("context", WIDE, NARROW),
        layer("context_again", WIDE, NARROW),
        layer("card", _CARD_INPUTS, NARROW, bias=""),
        layer("card_again", NARROW, NARROW, bias=""),
        layer("terms", NARROW, TERMS, bias=""),
    )


@helper
def _in_context(out: np.ndarray, inputs: np.ndarray, layer: np.ndarray, shared: np.ndarray) -> None:
    for k in range(len(out)):
        copy_row(shared, out[k], NARROW)
    apply(out, NARROW, inputs, len(layer) - 1, layer, 0.0)


@kernel
def _hidden_luck(
    positions: np.ndarray,
    cards: np.ndarray,
    sizes: np.ndarray,
    layers: tuple[np.ndarray, ...],
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each draw, the top card's last hidden layer minus that layer's mean over the stock."""
    position, position_again, context, context_again, card, card_again, _ = layers
    size = len(positions)
    known, more, shared = work[0, :size], work[1, :size], work[2, :size]
    dense(known, WIDE, positions, position, 0.0)
    dense(more, WIDE, known, position_again, 0.0)
    for i in range(size):
        for j in range(WIDE):
            known[i, j] += more[i, j]
    dense(shared, NARROW, known, context, -math.inf)
    dense(more, NARROW, known, context_again, -math.inf)

    start = 0
    for i in range(size):
        first, second, luck = work[0, : sizes[i]], work[3, : sizes[i]], out[i]
        _in_context(first, cards[start:], card, shared[i])
        _in_context(second, first, card_again, more[i])
        for k in range(sizes[i]):
            for j in range(NARROW):
                luck[j] += first[k, j] + second[k, j]
        for j in range(NARROW):
            luck[j] = (first[0, j] + second[0, j]) - luck[j] / sizes[i]
        start += sizes[i]


def luck_of(states: np.ndarray, rules: Rules) -> np.ndarray:
    """(draws, terms): the top card's luck for its drawer, in points.

    The first term is for a strong player. The others allow for other ways of playing.
    """
    draws, layers = describe(states, rules), _layers()
    rows = max(len(states), draws.sizes.max())
    work, hidden = zeros(4 * rows, WIDE).reshape(4, rows, WIDE), np.zeros((len(states), NARROW))
    _hidden_luck(*draws, layers, work, hidden)
    # Not a matrix product, whose rounding would depend on the other draws in the call.
    return np.einsum("ij,jk", hidden, layers[-1][:NARROW, :TERMS].astype(np.float64))


def luck_of_draws(batch: Batch, games: np.ndarray, rules: Rules) -> np.ndarray:
    """`luck_of` these games of a batch, whose movers are about to draw from the stock."""
    luck = np.empty((len(games), TERMS))
    states = batch._states_in(games)[games]  # noqa: SLF001
    for start in range(0, len(games), _CHUNK):
        luck[start : start + _CHUNK] = luck_of(states[start : start + _CHUNK], rules)
    return luck


def corrections(
    margins: np.ndarray, luck: np.ndarray, shares: np.ndarray, *more: np.ndarray
) -> np.ndarray:
    """What to take off each deal's margin, in which each player's total has its share.

    `luck` is (deals, players, terms). Every player's terms get their own coefficients, by ridge
    regression. A deal's come from the other folds, so its correction still averages zero.
    `more` are further terms that average zero, with a number for each deal.
    """
    deals = len(margins)
    if deals < LEAST_FOR_LUCK or not luck.size:
        return np.zeros(deals)
    # The terms are scaled so that their coefficients are about 1 in size, which is the prior.
    terms = np.column_stack([luck[:, :, 0] @ shares, luck[:, :, 1:].reshape(deals, -1), *more])
    columns = np.column_stack([np.ones(deals), terms, margins])
    folds = np.pad(columns, ((0, -deals % _FOLDS), (0, 0))).reshape(-1, _FOLDS, columns.shape[1])
    moments = folds.transpose(1, 2, 0) @ folds.transpose(1, 0, 2)
    sums = np.tensordot(1 - np.eye(_FOLDS), moments, 1)  # for each fold, over all the others
    counts = sums[:, :1, :1]
    squares = sums[:, 1:, 1:] - sums[:, 1:, :1] * sums[:, :1, 1:] / counts
    ridge = (squares[:, -1:, -1:] / counts + 1e-6) * np.eye(terms.shape[1])
    fitted = np.linalg.solve(squares[:, :-1, :-1] + ridge, squares[:, :-1, -1:])[..., 0]
    return (terms * fitted[np.arange(deals) % _FOLDS]).sum(axis=1)
