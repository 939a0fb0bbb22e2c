"""The posterior density at a point, averaged over exact conditional densities.

This is the estimator of Gelfand and Smith (1990). Unlike a kernel estimate it has no bias and no
bandwidth, and it is as good at a bound as inside one.
"""

import math

import numpy as np

from bayesdiff.arrays import Array
from bayesdiff.numerics import mcmc
from bayesdiff.numerics.quadrature import LogIntegrand, log_integral

_MAX_ERROR = 0.15
_FEWEST_EFFECTIVE_TERMS = 50


def log_density_at_zero(
    log_joint: LogIntegrand, draws: Array, low: Array, high: Array
) -> tuple[float, float] | None:
    """The log density with its standard error, or None if too few draws come near zero.

    Args:
        log_joint: The log posterior as the tested parameter moves, with the others held at one
            draw, up to a constant for each draw.
        draws: The tested parameter, shaped (chain, draw).
        low: Its lower bound at each draw, flattened.
        high: Its upper bound, likewise.
    """
    first, middle, last = np.quantile(draws, [0, 0.5, 1])
    landmarks = [first - (middle - first) / 2, middle, last + (last - middle) / 2]
    if landmarks[0] < 0 < landmarks[-1]:
        landmarks = sorted([*landmarks, 0.0])  # a narrow prior peaks there
    breakpoints = np.clip(landmarks, low[:, None], high[:, None])
    at_zero = log_joint(np.zeros((draws.size, 1)), np.arange(draws.size)[:, None])[:, 0]
    log_terms = at_zero - log_integral(log_joint, breakpoints, tolerance=1e-2)
    if not np.isfinite(peak := log_terms.max()):
        return None
    terms = np.exp(log_terms - peak).reshape(draws.shape)
    error = mcmc.mean_error(terms) / terms.mean()
    if error > _MAX_ERROR or terms.sum() ** 2 / (terms**2).sum() < _FEWEST_EFFECTIVE_TERMS:
        return None
    return float(peak + math.log(terms.mean())), float(error)
