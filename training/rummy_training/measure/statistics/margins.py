"""From rows of the table to margins and wins, with the luck of the draws taken out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rummy_training.measure.statistics.intervals import Sample
from rummy_training.measure.table import Row, margins_of

# With fewer deals, the noise in the adjustment's coefficients can cost more than it saves.
LEAST_FOR_LUCK = 30
_FOLDS = 30


class Samples(NamedTuple):
    """An agent's results against one opponent. The names are those of the figures they give."""

    margin: Sample
    raw_margin: Sample
    win_rate: Sample


def samples_of(seeds: Sequence[Row]) -> Samples:
    """From a row for each seed, on the same deals."""
    margins, luck = map(np.array, zip(*map(margins_and_luck, seeds), strict=True))
    wins = np.array([row.outcome.wins for row in seeds])
    return Samples(Sample(margins, luck=luck), Sample(margins), Sample(wins, is_rate=True))


def margins_and_luck(
    row: Row, place: int = 0, other: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each game's margin for one place over another or over all, and each deal's luck."""
    outcome, (own, others) = row.outcome, _sides(row, place, other)
    margins = margins_of(outcome.totals, place, others.nonzero()[0].tolist())
    results = margins.mean(axis=1)
    shares = own - others / (1 if row.conditions.rules.teams else others.sum())
    if not outcome.prices.size:
        return margins, corrections(results, outcome.luck, shares)
    # The results and the prices estimate the same margin, so their difference is luck too.
    priced = outcome.prices.mean(axis=(1, 2))
    return margins, results - priced + corrections(priced, outcome.luck, shares, results - priced)


def ahead_of(row: Row, place: int = 0, other: int | None = None) -> np.ndarray:
    """The share of the others that a place beat in each game. Whoever forfeits finishes last."""
    outcome, (own, others) = row.outcome, _sides(row, place, other)
    side = np.arange(len(own)) % (2 if row.conditions.rules.teams else len(own))
    gave_up = np.where(outcome.forfeited < 0, -1, side[outcome.forfeited])
    ranked = np.where(gave_up[..., None] == side, -np.inf, outcome.totals)
    ours, theirs = ranked[..., [place]], ranked[..., others]
    return ((ours > theirs) + (ours == theirs) / 2).mean(axis=2)


def faults_of(row: Row, place: int = 0, other: int | None = None) -> np.ndarray:
    """The forfeits, and then the random moves: each of the place's side, and then of the others."""
    outcome, sides = row.outcome, _sides(row, place, other)
    forfeits = np.bincount(outcome.forfeited[outcome.forfeited >= 0], minlength=sides.shape[1])
    return np.array([sides @ forfeits, sides @ outcome.random_moves.sum(axis=0)])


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


def _sides(row: Row, place: int, other: int | None) -> np.ndarray:
    """Two masks over the places: those on this one's side, and those that it is measured by."""
    rules = row.conditions.rules
    places = np.arange(rules.players)
    own = places % 2 == place % 2 if rules.teams else places == place
    return np.array([own, ~own if other is None else places == other])
