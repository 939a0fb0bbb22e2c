"""The likelihood of delta in the normal t-tests, from each group's moments, which may be arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Indices, Numbers
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, Region
from bayesdiff.core.samples import Moments
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.normal_model import Slopes, two_groups
from bayesdiff.numerics.quadrature import Integral, log_bump_integral, log_integral, log_sum_exp
from bayesdiff.numerics.spread_grid import nodes, rho_mark, sd_marks, settled
from bayesdiff.numerics.t_evidence import (
    Statistic,
    TLikelihood,
    log_likelihood_ratio,
    log_weighted_ratio,
)
from bayesdiff.numerics.t_likelihood import log_j_error, log_null_likelihood

_MOST_MISSED = 0.02  # in the log density, by a grid that has lost a peak of rho


def normal_likelihood(
    groups: Sequence[Moments], half_normal: bool, equal_var: bool, slopes: Slopes
) -> tuple[Likelihood, Integral]:
    """With the log marginal likelihood of delta = 0."""
    if len(groups) == 1:
        n, mean, ss = groups[0]
        total = ss + n * mean**2
        t = mean * np.sqrt(n * (n - 1) / ss)
        statistic = Statistic(t, n - 1, n, total if half_normal else None)
        null = log_null_likelihood(n - 1, total, half_normal)
    elif equal_var:
        null, statistic = given_share(0.0, groups[0], groups[1], half_normal, slopes)
    else:
        welch = WelchLikelihood(groups[0], groups[1], half_normal, slopes)
        return welch, welch.null
    return TLikelihood(statistic), Integral(null, log_j_error(statistic.df))


def log_logistic(logit_rho: Numbers) -> Array:
    """The log density of logit rho, for a uniform rho."""
    return -np.logaddexp(0, logit_rho) - np.logaddexp(0, -logit_rho)


def given_share(
    logit_rho: Numbers, x: Moments, y: Moments, half_normal: bool, slopes: Slopes
) -> tuple[Array, Statistic]:
    """Given the precision share, the null's log likelihood and an ordinary t statistic."""
    given = two_groups((1 + np.exp(-logit_rho)) / 2, (1 + np.exp(logit_rho)) / 2, x, y, slopes)
    df, c = x.n + y.n - 2 - len(slopes.share_x), given.difference_variance
    total = given.within + given.difference**2 / c
    t = given.difference / np.sqrt(c * given.within / df)
    null = log_null_likelihood(df, total, half_normal) + given.log_factor
    null = null - 0.5 * np.log(c * x.n * y.n)
    if not half_normal:
        null += math.log(2)  # 1 / v on the variance is 2 / sigma on the SD
    return null, Statistic(t, df, given.pooled_variance / c, total if half_normal else None)


class WelchLikelihood(Likelihood):
    """With unequal variances: the t likelihood, averaged over x's share of the precision, rho."""

    def __init__(self, x: Moments, y: Moments, half_normal: bool, slopes: Slopes) -> None:
        self.x, self.y, self.half_normal, self.slopes = x, y, half_normal, slopes
        self.null = self._over_rho(lambda statistic, _: Integral(0, log_j_error(statistic.df)), 1)

    def integral(self, prior: Any, scales: Numbers, region: Region) -> Integral:
        def given_rho(statistic: Statistic, scale: Array) -> Integral:
            return log_weighted_ratio(statistic, prior, scale, region)

        return self._over_rho(given_rho, scales).over(self.null)

    def _over_rho(self, given_rho: Callable[..., Integral], scales: Numbers) -> Integral:
        """The integral of the null's likelihood times `given_rho`, at each set of moments."""
        arrays = np.broadcast_arrays(scales, *self.x, *self.y)
        flat_scales, *columns = (np.ravel(array).astype(float) for array in arrays)
        inner_error = np.zeros(len(flat_scales))

        def log_f(logit_rho: Array, i: Indices) -> Array:
            picked = [column[i] for column in columns]
            x, y = Moments(*picked[:3]), Moments(*picked[3:])
            null, statistic = given_share(logit_rho, x, y, self.half_normal, self.slopes)
            log_value, error = given_rho(statistic, flat_scales[i])
            np.maximum.at(inner_error, i[:, 0], error.max(axis=1))
            return null + log_value + log_logistic(logit_rho)

        bump, breakpoints = _share_landmarks(Moments(*columns[:3]), Moments(*columns[3:]))
        value, error = log_bump_integral(log_f, *bump)
        rest = np.flatnonzero(np.isnan(value))
        value[rest], error[rest] = log_integral(lambda z, i: log_f(z, rest[i]), breakpoints[rest])
        shape = arrays[0].shape
        return Integral(value.reshape(shape), (error + inner_error).reshape(shape))

    @property
    def _rho_mark(self) -> tuple[float, float]:
        return rho_mark(sd_marks((self.x, self.y), self.slopes))

    @property
    def peak(self) -> tuple[float, float]:
        _, statistic = given_share(self._rho_mark[0], self.x, self.y, self.half_normal, self.slopes)
        return TLikelihood(statistic).peak

    def log_ratio(self, effects: Array, step: float = 0.2) -> Array:
        """On a grid around rho's usual peak."""
        logit_rho, log_weights = nodes(self._rho_mark, step)
        null, statistic = given_share(logit_rho, self.x, self.y, self.half_normal, self.slopes)
        log_weights += null + log_logistic(logit_rho) - self.null.log_value
        return log_sum_exp(log_likelihood_ratio(statistic, effects[..., None]) + log_weights)

    def posterior(self, tested: Hypotheses) -> Marginal:
        def log_density(effects: Array, step: float = 0.2) -> Array:
            return self.log_ratio(effects, step) + tested.prior.log_pdf(effects)

        found = settled(log_density, [self.peak, *tested.prior.marks], tested.regions)
        # A hypothesis that the data contradict can move rho off the grid. `average` follows it.
        if tested.regions != [EVERYWHERE]:
            whole = self.average(tested.prior, tested.prior.scale, tested.regions).log_value
            probe = [found.masses.argmax()]
            on_grid = log_density(found.values[probe]) - np.log(found.density[probe])
            if not np.abs(on_grid - tested.log_mass() - whole) < _MOST_MISSED:
                raise EvidenceError("its numerical integration did not converge")
        return found


def _share_landmarks(x: Moments, y: Moments) -> tuple[tuple[Array, Array], Array]:
    """Where logit rho = log(var_y / var_x) has its mass: the usual bump, and every other peak."""
    var_x, var_y, gap2 = x.ss / (x.n - 1), y.ss / (y.n - 1), (x.mean - y.mean) ** 2
    centre, width = np.log(var_y / var_x), np.sqrt(2 / (x.n - 1) + 2 / (y.n - 1))
    # A hypothesis that denies the gap between the means has one group's variance absorb it.
    low, high = centre - np.log1p(gap2 / var_x), centre + np.log1p(gap2 / var_y)
    ends = np.minimum(low, 0) - 25, np.maximum(high, 0) + 25
    breakpoints = np.sort(np.column_stack([low - 5 * width, centre, high + 5 * width, *ends]))
    return (centre - 6.2 * width, centre + 6.2 * width), breakpoints
