"""ArviZ's statistics of draws, on bare arrays whose last two axes are (chain, draw)."""

from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array

PARETO_K_LIMIT = 0.7


def arviz() -> Any:
    """ArviZ's array functions, imported on first use because that takes most of a second."""
    from arviz_stats.base import array_stats

    return array_stats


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
