"""ArviZ's statistics of draws, on bare arrays whose last two axes are (chain, draw)."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array

PARETO_K_LIMIT = 0.7


def arviz() -> Any:
    """ArviZ's array functions, imported on first use because that takes most of a second."""
    from arviz_stats.base import array_stats

    return array_stats


def rank_checks(draws: Array) -> tuple[Array, Array, Array]:
    """R-hat and the bulk and tail effective sizes, of draws shaped (quantity, chain, draw).

    They are ArviZ's. It would sort each quantity five times, slowly, so it is given the ranks.
    """
    half = draws.shape[2] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    bulk, ordered = _normal_scores(split)
    places = np.array([0.05, 0.5, 0.5, 0.95]) * (split[0].size - 1) + [0, 0, 0.5, 0]
    low, *middle, high = ordered[:, places.astype(int)].T[..., None, None]
    folded, _ = _normal_scores(np.abs(split - sum(middle) / 2))
    r_hat = np.maximum(*(arviz().rhat(scores, method="identity") for scores in (bulk, folded)))
    sizes = arviz().ess(np.array([bulk, split <= low, split <= high]), method="identity")
    return r_hat, sizes[0], sizes[1:].min(axis=0)


@lru_cache(maxsize=4)
def _scores_by_twice_the_rank(count: int) -> Array:
    return special.ndtri((np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4))


def _normal_scores(draws: Array) -> tuple[Array, Array]:
    """With each quantity's draws in order."""
    scores, in_order = np.empty((2, len(draws), draws[0].size))
    for row, ordered, values in zip(scores, in_order, draws.reshape(scores.shape), strict=True):
        ordered[:] = values[order := values.argsort()]
        edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
        table = _scores_by_twice_the_rank(len(row))
        row[order] = table[edges[:-1] + edges[1:] - 1].repeat(np.diff(edges))
        row += 0 * ordered[-1]  # which spreads any NaN
    return scores.reshape(draws.shape), in_order


def mean_error(draws: Array) -> float:
    """The Monte Carlo standard error of the mean, allowing for autocorrelation."""
    spread = draws.std()
    # ArviZ takes draws that span under 1e-15 to be constant, so it gets them standardised.
    return float(spread * arviz().mcse(draws / spread)) if spread > 0 else 0.0


def sd_error(draws: Array) -> float:
    """The same for the SD, from the squared deviations.

    arviz-stats 0.8 takes the effective sample size of the draws instead, which under NUTS can be
    twice as large.
    """
    sd = draws.std()
    return mean_error(((draws - draws.mean()) / sd) ** 2) * sd / 2 if sd > 0 else 0.0


def hdi(draws: Array, probability: float) -> tuple[float, float]:
    low, high = arviz().hdi(draws.ravel(), probability)
    return float(low), float(high)


def pareto_k(log_terms: Array) -> float:
    """The Pareto shape of the terms' right tail. Above 0.7, their mean is unreliable."""
    terms = np.exp(log_terms - log_terms.max()).reshape(1, -1)
    try:
        with np.errstate(all="ignore"):
            k = float(arviz().pareto_khat(terms, r_eff=1.0, tail="right"))
    except ValueError:  # the largest terms are all equal, so there is no tail
        return 0.0
    return k if np.isfinite(k) else np.inf


def lacks_variance(draws: Array) -> bool:
    """A variance needs a Pareto shape under 1/2, which draws estimate to about 0.1."""
    return pareto_k(np.log(np.abs(draws - np.median(draws)) + 1e-300)) > 0.4
