"""The Savage-Dickey ratio, by Chen's (1994) estimate of a posterior density at a point.

Each draw is moved to the null, where the joint density is H0's over the prior's. Any density for
the tested parameter serves as the weight, so the estimate has no bandwidth and no bias, and is as
good at a bound as inside one. It needs no draws of H0.
"""

import math

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array
from bayesdiff.numerics import mcmc
from bayesdiff.numerics.bridge import LogDensity

_MAX_ERROR = 0.15
_FEWEST_EFFECTIVE_TERMS = 50
_WINDOW = 0.2
_WINDOW_BIAS = 0.03  # from a peak's curvature over that window: 0.01 if normal, and 0.03 if Cauchy
_FURTHEST_NULL = 6  # posterior SDs; beyond it, H0 may have peaks that no draw comes near


def log_bayes_factor(
    points: Array, log_density: Array, tested: int, effect: Array, log_null_density: LogDensity
) -> tuple[float, float] | None:
    """log BF10 with its standard error, or None if too few draws come near the null.

    Args:
        points: H1's unconstrained draws, shaped (chain, draw, dimension).
        log_density: H1's, at each.
        tested: The dimension that H0 lacks.
        effect: At each draw, the quantity that is 0 under H0.
    """
    if abs(effect.mean()) > _FURTHEST_NULL * effect.std():
        return None
    flat, effect = points.reshape(effect.size, -1), effect.ravel()
    own, others = flat[:, tested], np.delete(flat, tested, axis=1)
    # Each half of the draws is weighed by a fit to the other. A fit to its own would flatter them.
    is_early = np.resize(np.arange(points.shape[1]) < points.shape[1] / 2, effect.size)
    log_terms = -log_density.ravel()
    for half in (is_early, ~is_early):
        # The other parameters follow the tested one to the null, along their regression on it.
        centred = own - own[~half].mean()
        moved = others - np.outer(centred, _slopes(centred[~half], others[~half]))
        moved -= effect[~half].mean() * _slopes(effect[~half], others[~half])
        log_terms[half] += _log_weight(centred, moved, ~half)[half] + log_null_density(moved[half])
    if not np.isfinite(peak := log_terms.max()):
        return None
    terms = np.exp(log_terms - peak).reshape(log_density.shape)
    error = mcmc.mean_error(terms) / terms.mean()
    if error > _MAX_ERROR or terms.sum() ** 2 / (terms**2).sum() < _FEWEST_EFFECTIVE_TERMS:
        return None
    if terms.mean() < 0.2 and mcmc.pareto_k(log_terms) > mcmc.PARETO_K_LIMIT:
        return None
    return -float(peak + math.log(terms.mean())), float(error)


def _slopes(cause: Array, others: Array) -> Array:
    centred = cause - cause.mean()
    return centred @ (others - others.mean(axis=0)) / (centred @ centred)


def _log_weight(own: Array, others: Array, fitted: np.ndarray) -> Array:
    """A normal density whose SD follows the other parameters, cut short so that no term is huge."""
    design = np.column_stack([np.ones(len(own)), (others - others.mean(0)) / others.std(0)])
    sizes = np.log(np.abs(own) + own[fitted].std() / 10)
    sd = np.exp(design @ np.linalg.lstsq(design[fitted], sizes[fitted])[0])
    sd *= np.std((own / sd)[fitted])
    low, high = np.quantile((z := own / sd)[fitted], [0.03, 0.97])
    log_mass = math.log((special.ndtr(high) - special.ndtr(low)) * math.sqrt(2 * math.pi))
    return np.where((low < z) & (z < high), -0.5 * z**2 - np.log(sd) - log_mass, -np.inf)


def densest_point(effect: Array, effective_size: float) -> tuple[float, float, float]:
    """The middle of the draws' densest fifth; the log density there; and the error of that."""
    low, high = mcmc.hdi(effect, _WINDOW)
    noise = math.sqrt((1 - _WINDOW) / (_WINDOW * effective_size))
    return (low + high) / 2, math.log(_WINDOW / (high - low)), math.hypot(noise, _WINDOW_BIAS)
