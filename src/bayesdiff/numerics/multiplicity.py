"""Posterior probabilities that allow for the number of comparisons (Scott and Berger 2006)."""

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array


def adjusted_probabilities(log_bf10: Array, worth: Array) -> tuple[Array, float]:
    """Each comparison's probability of an effect, and the posterior mean share of true effects.

    The share has a uniform prior, and is integrated out. `worth` discounts correlated ones, and
    one that is worth 0 learns from the others but teaches nothing.
    """
    # The share's posterior is no narrower than 2 / sqrt(count) on the logit scale.
    log_odds = np.arange(-30, 30, min(0.25, 1 / np.sqrt(len(log_bf10) + 1)))
    log_share, log_rest = special.log_expit(log_odds), special.log_expit(-log_odds)
    against = np.minimum(-log_bf10, 0)  # keeps the terms small beside a huge Bayes factor
    likelihood = [
        np.logaddexp(share + np.minimum(log_bf10, 0), rest + against) @ worth
        for share, rest in zip(log_share, log_rest, strict=True)
    ]
    weights = special.softmax(likelihood + log_share + log_rest)
    probabilities = np.zeros(len(log_bf10))
    for node in np.flatnonzero(weights > 1e-15):
        probabilities += weights[node] * special.expit(log_bf10 + log_odds[node])
    share = float(weights @ special.expit(log_odds))
    onlookers = special.expit(log_bf10 + special.logit(share))
    return np.where(worth > 0, probabilities, onlookers).clip(0, 1), share
