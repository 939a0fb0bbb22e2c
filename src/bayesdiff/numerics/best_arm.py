"""The chance that each of several independent means is the highest."""

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array

SCORES = np.linspace(-3, 3, 25)
"""A mean's posterior is given by its quantiles at these normal scores."""
_FINE = np.linspace(-5, 5, 401)


def _extended(quantiles: Array) -> Array:
    """At finer scores, with normal tails."""
    low, high = (quantiles[2] - quantiles[0]) * 4, (quantiles[-1] - quantiles[-3]) * 4
    return np.interp(
        _FINE, [-5, *SCORES, 5], [quantiles[0] - low, *quantiles, quantiles[-1] + high]
    )


def chances_of_highest(quantiles: Array) -> Array:
    arms = np.array([_extended(each) for each in quantiles])
    edges = np.unique(arms)[:: max(len(arms) // 4, 1)]
    below = special.ndtr([np.interp(edges, arm, _FINE, -8, 8) for arm in arms])
    # In each small interval, the rise of the highest's CDF is shared by each arm's part in it.
    parts = np.diff(np.log(below), axis=1).clip(0)
    chances = parts / np.maximum(parts.sum(axis=0), 1e-300) @ np.diff(below.prod(axis=0))
    return chances / chances.sum()
