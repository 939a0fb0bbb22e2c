"""Exact marginal likelihoods of the normal t-tests, from each group's moments.

Both functions broadcast over the moments and the prior's scale, and return the log marginal
likelihood of delta = 0 followed by the log Bayes factors of H1 and of H0 against it.
"""

import math

import numpy as np

from bayesdiff.core.arrays import Array, Indices, Numbers
from bayesdiff.core.hypotheses import Hypotheses, Region
from bayesdiff.core.samples import Moments
from bayesdiff.numerics.normal_model import Slopes, two_groups
from bayesdiff.numerics.quadrature import Integral, log_bump_integral, log_integral
from bayesdiff.numerics.t_evidence import Statistic, log_evidence, log_weighted_ratio
from bayesdiff.numerics.t_likelihood import log_j_error, log_null_likelihood

Exact = tuple[Integral, Integral, Integral]


def one_statistic(d: Moments, half_normal: bool) -> Statistic:
    df, total = d.n - 1, d.ss + d.n * d.mean**2
    return Statistic(d.mean * np.sqrt(d.n * df / d.ss), df, d.n, total if half_normal else None)


def one_sample(tested: Hypotheses, scale: Numbers, d: Moments, half_normal: bool) -> Exact:
    df, total, statistic = d.n - 1, d.ss + d.n * d.mean**2, one_statistic(d, half_normal)
    null = Integral(log_null_likelihood(df, total, half_normal), log_j_error(df))
    return null, *log_evidence(
        tested, scale, lambda region: log_weighted_ratio(statistic, tested.prior, scale, region)
    )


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


def independent(
    tested: Hypotheses,
    scale: Numbers,
    x: Moments,
    y: Moments,
    half_normal: bool,
    equal_var: bool,
    slopes: Slopes,
) -> Exact:
    arrays = np.broadcast_arrays(scale, *x, *y)
    scales, *columns = (np.ravel(array).astype(float) for array in arrays)

    def log_likelihood(logit_rho: Numbers, i: Indices, region: Region | None) -> Integral:
        picked = [column[i] for column in columns]
        groups = Moments(*picked[:3]), Moments(*picked[3:])
        null, statistic = given_share(logit_rho, *groups, half_normal, slopes)
        if region is None:
            return Integral(null, log_j_error(statistic.df))
        return log_weighted_ratio(statistic, tested.prior, scales[i], region).scaled(null)

    def log_marginal(region: Region | None) -> Integral:
        inner_error = np.zeros(len(scales))

        def log_f(logit_rho: Array, i: Indices) -> Array:
            log_value, error = log_likelihood(logit_rho, i, region)
            np.maximum.at(inner_error, i[:, 0], error.max(axis=1))
            return log_value + log_logistic(logit_rho)

        if equal_var:
            value, error = log_likelihood(0.0, np.arange(len(scales)), region)
        else:
            bump, breakpoints = _share_landmarks(Moments(*columns[:3]), Moments(*columns[3:]))
            value, error = log_bump_integral(log_f, *bump)
            rest = np.flatnonzero(np.isnan(value))
            value[rest], error[rest] = log_integral(
                lambda z, i: log_f(z, rest[i]), breakpoints[rest]
            )
        return Integral(*(part.reshape(arrays[0].shape) for part in (value, error + inner_error)))

    null = log_marginal(None)
    return null, *log_evidence(tested, scale, lambda region: log_marginal(region).over(null))


def _share_landmarks(x: Moments, y: Moments) -> tuple[tuple[Array, Array], Array]:
    """Where logit rho = log(var_y / var_x) has its mass: the usual bump, and every other peak."""
    var_x, var_y, gap2 = x.ss / (x.n - 1), y.ss / (y.n - 1), (x.mean - y.mean) ** 2
    centre, width = np.log(var_y / var_x), np.sqrt(2 / (x.n - 1) + 2 / (y.n - 1))
    # A hypothesis that denies the gap between the means has one group's variance absorb it.
    low, high = centre - np.log1p(gap2 / var_x), centre + np.log1p(gap2 / var_y)
    ends = np.minimum(low, 0) - 25, np.maximum(high, 0) + 25
    breakpoints = np.sort(np.column_stack([low - 5 * width, centre, high + 5 * width, *ends]))
    return (centre - 6.2 * width, centre + 6.2 * width), breakpoints
