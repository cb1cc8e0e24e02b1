"""Bradley-Terry ratings on the Elo scale, with a bootstrap over deals."""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

from rummy_training.measure.statistics.intervals import IMAGINED_DEALS, TAIL

MEAN_RATING = 1000.0
_ELO = 400 / math.log(10)
_RESAMPLES = 1000


def fit_ratings(
    ahead: dict[tuple[int, int], np.ndarray], agents: int, seed: int, resamples: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each agent's rating, and an (agents, 2) array of 95% intervals.

    `ahead[i, j]` gives, for each deal, the share of its games in which `i` finished ahead of `j`.
    A pairing that was cut short has only the first deals.
    """
    import choix  # which brings SciPy's optimisers, a third of a second

    first, second = np.array(list(ahead)).T
    lengths = np.array([len(each) for each in ahead.values()])
    pairs, deals = len(lengths), lengths.max()
    shares = np.stack([np.pad(each, (0, deals - len(each))) for each in ahead.values()])

    def fit(weights: np.ndarray, imagined: np.ndarray, start: np.ndarray | None) -> np.ndarray:
        won = shares @ weights
        played = np.where(lengths == deals, weights.sum(), weights.cumsum()[lengths - 1])
        wins = np.zeros((agents, agents))
        wins[first, second] = won + imagined[0]
        wins[second, first] = np.maximum(played - won, 0) + imagined[1]
        return choix.ilsr_pairwise_dense(wins, initial_params=start, max_iter=10_000, tol=1e-5)

    # Imagined deals keep an unbeaten agent's rating finite. Shared among its opponents, they do not
    # pull a large field together.
    prior = IMAGINED_DEALS / (agents - 1)
    best = fit(np.ones(deals), np.full((2, pairs), prior), None)

    # The Bayesian bootstrap reweighs deals instead of redrawing them, so the imagined ones can vary
    # too, and a clean sweep still gets an interval. A deal has one weight in every pairing.
    rng = np.random.default_rng(seed)
    floor = prior / 100  # keeps every agent connected to the rest
    draws = [
        fit(rng.exponential(np.ones(deals)), rng.gamma(prior, size=(2, pairs)) + floor, best)
        for _ in range(resamples or _RESAMPLES)
    ]
    # A bootstrap takes the deals' spread as known. Student's quantile allows for having few.
    wider = stdtrit(lengths.min() - 1, TAIL) / ndtri(TAIL)
    low, high = best + wider * (np.quantile(draws, [TAIL, 1 - TAIL], axis=0) - best)
    bounds = np.stack([np.minimum(low, best), np.maximum(high, best)], axis=1)
    return MEAN_RATING + _ELO * best, MEAN_RATING + _ELO * bounds
