"""The normal t-tests' likelihood given the groups' variances, with all but the effect integrated.

The common mean and any slopes have flat priors, so what is left of the data is an estimate of each
group's mean, with a normal error, and a residual sum of squares.
"""

from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.samples import Moments


class Slopes(NamedTuple):
    """Covariates, turned to be uncorrelated in each group, and scaled to a joint SS of 1.

    Attributes:
        share_x: x's share of each one's sum of squares.
        products: For x and for y, each one's sum of products with the outcome.
        offsets: For x and for y, each one's mean less that of all rows.
    """

    share_x: Array
    products: Array
    offsets: Array


NO_SLOPES = Slopes(np.empty(0), np.empty((2, 0)), np.empty((2, 0)))


class Given(NamedTuple):
    """The likelihood is exp(log_factor - within / 2) times a normal density of the estimates."""

    log_factor: Numbers
    within: Numbers
    means: tuple[Numbers, Numbers]
    variances: tuple[Numbers, Numbers]
    covariance: Numbers
    pooled_variance: Numbers

    @property
    def difference(self) -> Array:
        return self.means[0] - self.means[1]

    @property
    def difference_variance(self) -> Array:
        return self.variances[0] + self.variances[1] - 2 * self.covariance


def one_group(variance: Numbers, d: Moments) -> Given:
    log_factor = -(d.n - 1) / 2 * np.log(variance)
    return Given(log_factor, d.ss / variance, (d.mean, 0), (variance / d.n, 0), 0, variance)


def two_groups(a: Numbers, b: Numbers, x: Moments, y: Moments, slopes: Slopes) -> Given:
    """With a variance of `a` in x, and `b` in y."""
    log_factor = -((x.n - 1) * np.log(a) + (y.n - 1) * np.log(b)) / 2
    within, pooled = x.ss / a + y.ss / b, (x.n * a + y.n * b) / (x.n + y.n)
    if not len(slopes.share_x):
        return Given(log_factor, within, (x.mean, y.mean), (a / x.n, b / y.n), 0, pooled)
    weight_x, weight_y = (1 / np.asarray(variance)[..., None] for variance in (a, b))
    spread = 1 / (weight_x * slopes.share_x + weight_y * (1 - slopes.share_x))
    pull = weight_x * slopes.products[0] + weight_y * slopes.products[1]
    best, (offset_x, offset_y) = spread * pull, slopes.offsets
    return Given(
        log_factor + np.log(spread).sum(axis=-1) / 2,
        within - (best * pull).sum(axis=-1),
        (x.mean - best @ offset_x, y.mean - best @ offset_y),
        (a / x.n + spread @ offset_x**2, b / y.n + spread @ offset_y**2),
        spread @ (offset_x * offset_y),
        pooled,
    )
