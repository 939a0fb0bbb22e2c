"""A PyMC twin of every built-in bayesdiff model, on the raw data and the natural parameters.

Each function returns a `pm.Model` with one observed variable, `obs` (x and then y), and a
Deterministic `mean_diff` (x − y). `effect=False` gives the null hypothesis.

    with best(test, control):
        idata = pm.sample()
        pm.compute_log_likelihood(idata)
"""

from typing import Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike, NDArray
from pytensor.tensor import TensorLike, TensorVariable
from scipy import stats

Family = Literal["normal", "student_t"]
SigmaPrior = Literal["jeffreys", "half_normal"]
GROUPS = {"group": ["x", "y"]}


def paired(
    d: ArrayLike,
    *,
    scale: float = 0.707,
    sigma_prior: SigmaPrior = "jeffreys",
    family: Family = "normal",
    effect: bool = True,
) -> pm.Model:
    """The paired or one-sample t-test, on the differences d."""
    d = np.asarray(d, dtype=float)
    with pm.Model() as model:
        if sigma_prior == "half_normal":
            sigma = pm.HalfNormal("sigma", d.std(ddof=1))
        else:
            # Flat in log sigma is p(sigma) = 1 / sigma.
            sigma = pm.Deterministic("sigma", pt.exp(pm.Flat("log_sigma")))
        delta = pm.Cauchy("delta", 0, scale) if effect else 0.0
        mean_diff = pm.Deterministic("mean_diff", delta * sigma)
        _observe(d, mean_diff, sigma, family)
    return model


def mcnemar(x: ArrayLike, y: ArrayLike, *, effect: bool = True) -> pm.Model:
    """Pairs of 0 and 1. Each falls, stays or rises, which `obs` codes as 0, 1 and 2."""
    with pm.Model() as model:
        changed = pm.Beta("changed", np.float64(0.5), np.float64(0.5))  # else in single precision
        # A standard logistic prior on the log odds is a uniform one on the share that rise.
        rise = pm.math.invlogit(pm.Logistic("log_odds_ratio", 0, 1)) if effect else 0.5
        pm.Deterministic("mean_diff", changed * (2 * rise - 1))
        shares = pt.stack([changed * (1 - rise), 1 - changed, changed * rise])
        pm.Categorical("obs", shares, observed=np.subtract(x, y, dtype=float).astype(int) + 1)
    return model


def independent(
    x: ArrayLike,
    y: ArrayLike,
    *,
    scale: float = 0.707,
    sigma_prior: SigmaPrior = "jeffreys",
    equal_var: bool = False,
    family: Family = "normal",
    effect: bool = True,
    covariates: ArrayLike | None = None,
) -> pm.Model:
    """The independent-groups t-test, in which rho is x's share of the precision.

    `covariates` has a row for each value, those of x first.
    """
    values, group = _stacked(x, y)
    sizes = np.bincount(group)
    with pm.Model(coords=GROUPS) as model:
        # The grand mean is flat. Measuring it from the data's mean starts the chains nearby.
        mu = values.mean() + pm.Flat("mu_offset")
        if sigma_prior == "half_normal":
            residuals = values - (np.bincount(group, values) / sizes)[group]
            variance = pm.HalfNormal("common_sd", residuals.std(ddof=2)) ** 2
        else:
            variance = pt.exp(pm.Flat("log_variance"))
        rho = 0.5 if equal_var else pm.Beta("rho", 1, 1)
        variances = variance / (2 * pt.stack([rho, 1 - rho]))
        sigma = pm.Deterministic("sigma", pt.sqrt(variances), dims="group")
        pooled_sd = pt.sqrt(pt.dot(sizes, variances) / sizes.sum())
        delta = pm.Cauchy("delta", 0, scale) if effect else 0.0
        mean_diff = pm.Deterministic("mean_diff", delta * pooled_sd)
        means = mu + mean_diff * np.array([0.5, -0.5])
        shifts = 0.0
        if covariates is not None:
            columns = stats.zscore(covariates).reshape(len(values), -1)
            shifts = pt.dot(columns, pm.Flat("slopes", shape=columns.shape[1]))
        _observe(values, means[group] + shifts, sigma[group], family)
    return model


def mean(x: ArrayLike, y: ArrayLike) -> pm.Model:
    """The estimates of the default family. Its test is `independent`, with the default's scale."""
    values, group = _stacked(x, y)
    with pm.Model(coords=GROUPS) as model:
        # Measuring each mean from its sample's starts the chains nearby.
        mu = np.array([np.mean(x), np.mean(y)]) + pm.Flat("mu_offsets", dims="group")
        sigma = pt.exp(pm.Flat("log_sd", dims="group"))
        pm.Deterministic("mean_diff", mu[0] - mu[1])
        pm.Normal("obs", mu[group], sigma[group], observed=values)
    return model


def best(
    x: ArrayLike,
    y: ArrayLike,
    *,
    family: Family = "student_t",
    expected_diff: float = 0,
    lower: float | None = None,
    effect: bool = True,
) -> pm.Model:
    """Kruschke's two-group model. In the Student-t family, sigma is a scale and not an SD."""
    values, group = _stacked(x, y)
    samples = [values[group == index] for index in (0, 1)]
    mads = [1.4826 * stats.median_abs_deviation(sample) for sample in samples]
    if family == "student_t":
        samples = [_without_strays(sample, mad) for sample, mad in zip(samples, mads, strict=True)]
    both = np.concatenate(samples)
    level, spread = both.mean(), 2 * both.std()
    floor = min(width for width in (spread, *mads) if width > 0) / 1000

    with pm.Model(coords=GROUPS) as model:
        if effect:
            mu = _normal_above("mu", [level + expected_diff, level], spread, lower, dims="group")
        else:
            # Given that the two means are equal, their prior is the product of the two priors.
            shared = _normal_above("mu", level + expected_diff / 2, spread / np.sqrt(2), lower)
            mu = pt.stack([shared, shared])
        sigma = pm.Uniform("sigma", floor, 10 * spread, dims="group")
        pm.Deterministic("mean_diff", mu[0] - mu[1])
        if family == "student_t":
            nu = pm.Deterministic("nu", 1 + pm.Exponential("nu_minus_one", 1 / 29))
            pm.StudentT("obs", nu=nu, mu=mu[group], sigma=sigma[group], observed=values)
        else:
            pm.Normal("obs", mu[group], sigma[group], observed=values)
    return model


def gamma(x: ArrayLike, y: ArrayLike, *, hurdle: bool = False, effect: bool = True) -> pm.Model:
    """Gamma groups by their overall means. With a hurdle, `rate` is the share above zero."""
    values, group = _stacked(x, y)
    with pm.Model(coords=GROUPS) as model:
        level = pm.LogNormal("level", np.log(np.mean(x) * np.mean(y)) / 2, 2)
        log_ratio = pm.StudentT("log_ratio", nu=3, mu=0, sigma=1) if effect else 0.0
        mu = pm.Deterministic("mu", level * pt.exp(log_ratio * np.array([0.5, -0.5])), dims="group")
        pm.Deterministic("mean_diff", mu[0] - mu[1])
        shape = pm.LogNormal("cv", np.log(0.4), 2, dims="group") ** -2
        if hurdle:
            rate = pm.Beta("rate", 1, 1, dims="group")
            beta = shape / (mu / rate)
            pm.HurdleGamma("obs", rate[group], shape[group], beta[group], observed=values)
        else:
            pm.Gamma("obs", shape[group], (shape / mu)[group], observed=values)
    return model


def gamma_shape_rate(x: ArrayLike, y: ArrayLike) -> pm.Model:
    """The gamma model as tutorials write it. It has no point null."""
    values, group = _stacked(x, y)
    with pm.Model(coords=GROUPS) as model:
        shape = pm.Exponential("shape", 0.1, dims="group")
        rate = pm.Exponential("rate", 0.1, dims="group")
        mu = pm.Deterministic("mu", shape / rate, dims="group")
        pm.Deterministic("mean_diff", mu[0] - mu[1])
        pm.Gamma("obs", shape[group], rate[group], observed=values)
    return model


def binomial(x: ArrayLike, y: ArrayLike, *, shape: float = 0.5, effect: bool = True) -> pm.Model:
    """Two rates, from zeros and ones. The estimates have a `shape` of 1/2, and the test of 1."""
    values, group = _stacked(x, y)
    with pm.Model(coords=GROUPS) as model:
        mu = pm.Beta("mu", shape, shape, dims="group" if effect else None) * np.ones(2)
        pm.Deterministic("mean_diff", mu[0] - mu[1])
        pm.Bernoulli("obs", mu[group], observed=values)
    return model


def negative_binomial(x: ArrayLike, y: ArrayLike, *, effect: bool = True) -> pm.Model:
    """Counts with variance mu + (cv * mu)². The groups' cvs share a prior mean."""
    values, group = _stacked(x, y)
    halves = np.array([0.5, -0.5])
    with pm.Model(coords=GROUPS) as model:
        level = pm.LogNormal("level", np.log(np.mean(x) * np.mean(y)) / 2, 2)
        log_ratio = pm.StudentT("log_ratio", nu=3, mu=0, sigma=1) if effect else 0.0
        mu = pm.Deterministic("mu", level * pt.exp(log_ratio * halves), dims="group")
        pm.Deterministic("mean_diff", mu[0] - mu[1])
        # PyTensor would take the log of a plain 1.5 in single precision.
        cv_level = pm.LogNormal("cv_level", np.log(0.7), np.float64(1.5))
        cv = cv_level * pm.LogNormal("cv_ratio", 0, 1) ** halves
        pm.NegativeBinomial("obs", mu=mu[group], alpha=cv[group] ** -2, observed=values)
    return model


def _stacked(x: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
    """All the values, and the group of each: 0 for x and 1 for y."""
    return np.concatenate([x, y], dtype=float), np.repeat([0, 1], [np.size(x), np.size(y)])


def _observe(values: NDArray, mean: TensorLike, sd: TensorLike, family: Family) -> None:
    """The t-tests' likelihood, in which `sd` is the standard deviation for both families."""
    if family == "student_t":
        nu = pm.Deterministic("nu", 2 + pm.Exponential("nu_minus_two", 1))
        pm.StudentT("obs", nu=nu, mu=mean, sigma=sd * pt.sqrt((nu - 2) / nu), observed=values)
    else:
        pm.Normal("obs", mean, sd, observed=values)


def _without_strays(sample: NDArray, mad: float) -> NDArray:
    median = np.median(sample)
    return sample.clip(median - 20 * mad, median + 20 * mad) if mad > 0 else sample


def _normal_above(
    name: str, loc: ArrayLike, scale: float, lower: float | None, dims: str | None = None
) -> TensorVariable:
    if lower is None:
        return pm.Normal(name, loc, scale, dims=dims)
    return pm.TruncatedNormal(name, loc, scale, lower=lower, dims=dims)
