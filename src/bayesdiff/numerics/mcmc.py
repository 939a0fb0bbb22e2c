"""Statistics of draws, on bare arrays whose last two axes are (chain, draw).

What every fit needs does without ArviZ, whose import would take a third of a short run.
"""

import math
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array

PARETO_K_LIMIT = 0.7


def arviz() -> Any:
    """ArviZ's array functions, imported on first use because that takes most of a second."""
    from arviz_stats.base import array_stats

    return array_stats


def rank_checks(draws: Array) -> Array:
    """ArviZ's R-hat and bulk and tail effective sizes, of draws shaped (quantity, chain, draw)."""
    tail = arviz().ess(draws, method="tail", prob=(0.05, 0.95))
    return np.array([arviz().rhat(draws), arviz().ess(draws), tail])


def mean_error(draws: Array) -> float:
    """The Monte Carlo standard error of the mean, allowing for autocorrelation."""
    if not (spread := draws.std()) > 0:
        return 0.0
    chains = np.atleast_2d(draws / spread)
    if (half := chains.shape[1] // 2) < 2:
        return math.nan
    size = _effective_size(np.concatenate([chains[:, :half], chains[:, -half:]]))
    return float(spread * chains.std(ddof=1) / math.sqrt(size))


def _effective_size(chains: Array) -> float:
    """That of the mean, by Geyer's initial monotone sequence, as in Stan and ArviZ."""
    length, means = chains.shape[1], chains.mean(axis=1)
    padded = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(chains - means[:, None], padded)
    covariances = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=0))[:length] / length
    if not (variance := covariances[0] + means.var(ddof=1)):
        return chains.size
    correlations = 1 - (covariances[0] * length / (length - 1) - covariances) / variance
    correlations[0] = 1
    pairs = correlations[: max((length - 1) // 2, 1) * 2].reshape(-1, 2).sum(axis=1)
    end = np.append(pairs[:-1] <= 0, True).argmax()
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + max(correlations[2 * end], 0)
    return chains.size / max(time, 1 / math.log10(chains.size))


def sd_error(draws: Array) -> float:
    """The same for the SD, from the squared deviations."""
    sd = draws.std()
    return mean_error(((draws - draws.mean()) / sd) ** 2) * sd / 2 if sd > 0 else 0.0


def hdi(draws: Array, probability: float) -> tuple[float, float]:
    """The shortest interval that holds this share of the draws."""
    ordered, span = np.sort(draws, axis=None), math.floor(probability * draws.size)
    first = np.argmin(ordered[span:] - ordered[: draws.size - span])
    return float(ordered[first]), float(ordered[first + span])


def pareto_k(log_terms: Array) -> float:
    """The Pareto shape of the terms' right tail. Above 0.7, their mean is unreliable."""
    terms = np.exp(log_terms - log_terms.max()).reshape(1, -1)
    # The tail is the largest 3 √n terms. If they are equal, ArviZ gives NaN, as for a failed fit.
    if np.sum(terms == 1) >= math.floor(3 * math.sqrt(terms.size)):
        return 0.0
    with np.errstate(all="ignore"):
        k = float(arviz().pareto_khat(terms, r_eff=1.0, tail="right"))
    return k if np.isfinite(k) else np.inf


def lacks_variance(draws: Array) -> bool:
    """A variance needs a Pareto shape under 1/2, which draws estimate to about 0.1."""
    return pareto_k(np.log(np.abs(draws - np.median(draws)) + 1e-300)) > 0.4
