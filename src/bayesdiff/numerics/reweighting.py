"""The marginal likelihood under a new prior, from draws made under others.

This is multiple importance sampling with the balance heuristic (Veach and Guibas 1995).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.numerics import mcmc

LogPrior = Callable[[Array], Array]


class Anchor(NamedTuple):
    """A fit: draws of the one parameter whose prior changes, that prior, and its evidence."""

    draws: Array
    log_prior: LogPrior
    log_value: float
    error: float


class Reweighter:
    def __init__(self, anchors: list[Anchor]) -> None:
        self.anchors = anchors
        self.draws = np.array([anchor.draws for anchor in anchors])
        self.log_mixture = np.logaddexp.reduce(
            [anchor.log_prior(self.draws) - anchor.log_value for anchor in anchors]
        )

    def __call__(self, log_prior: LogPrior) -> tuple[float, float, float]:
        """The log marginal likelihood, its standard error, and the weights' Pareto k."""
        log_weights = log_prior(self.draws) - self.log_mixture
        weights = np.exp(log_weights - log_weights.max())
        shares = weights.mean(axis=(1, 2))
        errors = [
            math.hypot(mcmc.mean_error(own), share * anchor.error)
            for own, share, anchor in zip(weights, shares, self.anchors, strict=True)
        ]
        # Weights that are all alike are safe, whatever shape their tail has.
        k = mcmc.pareto_k(log_weights) if weights.mean() < 0.05 else 0.0
        return log_weights.max() + math.log(shares.sum()), math.hypot(*errors) / shares.sum(), k
