"""Regression on luck terms."""

import numpy as np

from rummy_training.reports.results import LEAST_FOR_LUCK

_FOLDS = 30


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
