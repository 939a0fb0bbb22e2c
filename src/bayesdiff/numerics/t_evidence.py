"""The likelihood of a normal t-test's effect, from its t statistic, and its integrals."""

import math
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Indices, Numbers
from bayesdiff.core.hypotheses import Region
from bayesdiff.core.priors import AnySize, EffectPrior
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.quadrature import Integral, log_integral, log_sum_exp
from bayesdiff.numerics.t_likelihood import log_j, log_j_error

_CHUNK = 8192
_STEP = 0.4
_SIZE_RULE = np.polynomial.legendre.leggauss(48)


class Statistic(NamedTuple):
    """A t statistic. `tilt` is the sum of squares about the null if sigma is half-normal."""

    t: Numbers
    df: Numbers
    effective_n: Numbers
    tilt: Numbers = None

    @classmethod
    def of(cls, t: Numbers, n1: Numbers, n2: Numbers = None) -> Statistic:
        """For one sample, or two with equal variances."""
        return cls(t, n1 - 1, n1) if n2 is None else cls(t, n1 + n2 - 2, n1 * n2 / (n1 + n2))


class TLikelihood(Likelihood):
    """That of delta. Its Bayes factors broadcast over many statistics at once."""

    def __init__(self, statistic: Statistic) -> None:
        self.statistic = statistic

    def log_ratio(self, effects: Array) -> Array:
        return log_likelihood_ratio(self.statistic, effects)

    @property
    def peak(self) -> tuple[float, float]:
        t, df, n, _ = self.statistic
        return t / math.sqrt(n), math.sqrt((1 + t * t / (2 * df)) / n)

    def integral(self, prior: Any, scales: Numbers, region: Region) -> Integral:
        return log_weighted_ratio(self.statistic, prior, scales, region)


def log_weighted_ratio(
    statistic: Statistic, prior: EffectPrior, scale: Numbers, region: Region
) -> Integral:
    """The log integral over `region` of the prior times the likelihood ratio against delta = 0."""
    tilted = statistic.tilt is not None
    arrays = np.broadcast_arrays(*statistic[:3], scale, statistic.tilt if tilted else 0.0)
    t, df, n, scales, tilt = (np.ravel(array).astype(float) for array in arrays)
    if prior.df == 1 and prior.loc == 0 and region == (-math.inf, math.inf) and not tilted:
        result: Any = np.empty((2, len(t)))
        for start in range(0, len(t), _CHUNK):
            rows = slice(start, start + _CHUNK)
            result[:, rows] = _over_mixing_variance(t[rows], df[rows], n[rows] * scales[rows] ** 2)
    elif isinstance(prior, AnySize) and region == (-math.inf, math.inf):
        result = _over_sizes(t, df, n * (scales / prior.largest) ** 2, prior)
    else:
        result = _over_effect(Statistic(t, df, n, tilt if tilted else None), prior, scales, region)
    log_value, error = (part.reshape(arrays[0].shape) for part in result)
    return Integral(log_value, error + 1e-15 * np.abs(log_value))


def log_likelihood_ratio(statistic: Statistic, delta: Numbers) -> Array:
    """That of an effect against none."""
    t, df, n, tilt = statistic
    explained = log_j(t * np.sqrt(n / (df + t * t)) * delta, df, tilt) - log_j(0.0 * t, df, tilt)
    return explained - n * df / (df + t * t) / 2 * delta * delta


def _over_effect(
    statistic: Statistic, prior: EffectPrior, scale: Array, region: Region
) -> Integral:
    t, df, n, tilt = statistic
    unexplained = df / (df + t * t)

    def log_f(delta: Array, i: Indices) -> Array:
        own = Statistic(t[i], df[i], n[i], None if tilt is None else tilt[i])
        return log_likelihood_ratio(own, delta) + prior.log_pdf(delta, scale[i])

    # The log likelihood is concave, with a curvature of at least n * unexplained. Prior and
    # likelihood both fall outside their two peaks, so nothing is left a few such widths beyond.
    width = 1 / np.sqrt(n * unexplained)
    estimate, centre = np.clip(t / np.sqrt(n), *region), np.clip(prior.loc, *region)
    around = estimate[:, None] + width[:, None] * [-7.5, -3, 0, 3, 7.5]
    # A peak of the prior that lies beyond those points needs a panel on its far side too.
    far = np.where(centre < estimate, centre - 7.5 * width, centre + 7.5 * width)
    far = np.where(np.abs(centre - estimate) > 2 * width, far, centre)
    points = np.column_stack([around, np.full_like(t, centre), far])
    log_value, error = log_integral(log_f, np.sort(np.clip(points, *region)))
    return Integral(log_value, error + log_j_error(df))


def _over_sizes(t: Array, df: Array, n: Array, prior: AnySize) -> Integral:
    """Given the SD of a normal prior, the integral over delta is closed."""
    nodes, weights = _SIZE_RULE
    sizes = prior.smallest * (prior.largest / prior.smallest) ** ((nodes + 1) / 2)
    spread, ratio = 1 + n[:, None] * sizes**2, (t * t / df)[:, None]
    logs = (df[:, None] + 1) * (np.log1p(ratio) - np.log1p(ratio / spread)) - np.log(spread)
    return Integral(log_sum_exp(logs / 2 + np.log(weights / 2)), np.zeros_like(t))


def _over_mixing_variance(t: Array, df: Array, prior_n: Array) -> Integral:
    """The two-sided default test, where the integral over delta is closed given the variance g.

    A Cauchy prior is a mixture of normals (Rouder et al. 2009). In y = 1 / (n g) the integrand
    falls steadily from 1, and y = exp(u - exp(-u)) / rate makes the trapezoid rule converge fast.
    """
    ratio, power = t * t / df, (df + 1) / 2
    rate = (prior_n + 1) / 2 + power * ratio
    # Stop where the prior's factor, or for a large sample the likelihood's, has died away.
    floor = power * np.log1p(ratio / 2) - np.log(rate / prior_n)
    reach = np.where(floor > 25, np.minimum(1, 40 / prior_n), 40 / prior_n) * rate
    halves = np.zeros((2, len(t)))
    last = np.log(np.maximum(reach, 20)) + _STEP
    for index, u in enumerate(np.arange(-2.8, last.max(), _STEP)):
        node = math.exp(u - math.exp(-u))
        y = node / rate
        shrink = 1 / (1 + y)
        height = np.exp(-0.5 * prior_n * y - power * np.log1p(ratio * y * shrink))
        height *= u < last  # each stops at its own reach, so that no other changes its digits
        halves[index % 2] += node * (1 + math.exp(-u)) * height * np.sqrt(shrink)
    total = halves.sum(axis=0)
    area = _STEP * total / rate * np.sqrt(prior_n / (2 * math.pi))
    # Halving this rule's step at least squares its error.
    return Integral(power * np.log1p(ratio) + np.log(area), ((halves[0] - halves[1]) / total) ** 2)
