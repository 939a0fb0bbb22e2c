"""Bayesian t-tests: a prior on the standardised effect `delta`, and the Bayes factor first."""

import warnings
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bayesdiff.api.options import FitOptions, fit
from bayesdiff.core import inputs
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError, require_flag, require_number, require_whole
from bayesdiff.core.hypotheses import DEFAULT_PRIOR, Hypotheses, size_of_unit
from bayesdiff.core.priors import EffectPrior
from bayesdiff.core.samples import MAX_OBSERVATIONS, Sample, pooled_sd
from bayesdiff.models.independent import Independent
from bayesdiff.models.paired import Paired
from bayesdiff.numerics.t_evidence import Statistic, log_bayes_factor
from bayesdiff.results.result import Result

Null = float | tuple[float, float]
_LARGEST_T = 1e12


def to_delta(units: str, samples: Sequence[Sample], baseline: float) -> float:
    """The factor that takes a size in these units to SDs."""
    return (
        1.0 if units == "sd" else size_of_unit(units, samples, baseline) / (pooled_sd(samples) or 1)
    )


def ttest_paired(
    x: ArrayLike,
    y: ArrayLike,
    *,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
    units: str = "sd",
    family: str = "normal",
    sigma_prior: str = "jeffreys",
    nan_policy: str = "raise",
    **options: Unpack[FitOptions],
) -> Result:
    """Test whether the paired differences x − y have a mean of zero.

    The differences are Normal(delta * sigma, sigma). The defaults give the JZS Bayes factor.

    Args:
        x: The treatment's values: a list, an array, or a series, whose name becomes its label.
        y: The control's, pair by pair.
        prior: The prior on delta: `Cauchy`, `Normal` or `StudentT`.
        alternative: "two-sided", "greater" or "less". One side keeps that side of the prior.
        null: 0, or an interval (low, high) of delta. H0 is then the prior inside it.
        units: Of a `prior` and `null` that you pass: "sd", "data", or "relative" for a share of
            the size of y's mean. The last two are converted at the sample's SD.
        family: "normal", or "student_t", which is robust to outliers.
        sigma_prior: "jeffreys", or "half_normal" for HalfNormal(the sample's SD).
        nan_policy: "raise", or "omit" to leave out incomplete pairs.
        **options: rng, engine, draws, warmup, chains, target_accept, progress and ci_prob.

    Raises:
        InputError: If the data or an option cannot be used.
        EngineError: If the engine is missing or broken.

    Examples:
        >>> r = bd.ttest_paired([5.1, 6.3, 4.8, 7.0, 6.1], [4.2, 5.0, 4.4, 5.6, 4.1])
        >>> r.bayes_factor.label
        'moderate evidence for H1'
    """
    differences, columns = inputs.differences(x, y, nan_policy)
    tested = Hypotheses.of(
        prior, alternative, null, to_delta(units, [differences], columns[1].mean)
    )
    return fit(Paired((differences,), family, tested, sigma_prior, pairs=columns), options)


def ttest_one_sample(
    x: ArrayLike,
    *,
    mu: float = 0,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
    units: str = "sd",
    family: str = "normal",
    sigma_prior: str = "jeffreys",
    nan_policy: str = "raise",
    **options: Unpack[FitOptions],
) -> Result:
    """Test whether the mean of x is `mu`. The other arguments are those of `ttest_paired`.

    Examples:
        >>> bd.ttest_one_sample([17.2, 16.1, 18.4, 15.7, 17.9], mu=16).contrast
        'x − 16'
    """
    sample, mu = inputs.group("x", x, nan_policy), require_number("mu", mu)
    tested = Hypotheses.of(prior, alternative, null, to_delta(units, [sample], mu))
    return fit(Paired((sample,), family, tested, sigma_prior, mu), options)


def ttest_independent(
    x: ArrayLike,
    y: ArrayLike,
    *,
    equal_var: bool = False,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
    units: str = "sd",
    family: str = "normal",
    sigma_prior: str = "jeffreys",
    nan_policy: str = "raise",
    counts: tuple[ArrayLike, ArrayLike] | None = None,
    **options: Unpack[FitOptions],
) -> Result:
    """Test whether two independent groups share a mean; delta is x − y over their pooled SD.

    Args:
        equal_var: True gives the JZS test of JASP and BayesFactor. It is not the default because
            pooling unlike variances can inflate the Bayes factor a thousandfold.
        counts: How often each value of x and of y occurred, for a frequency table.

    The other arguments are those of `ttest_paired`.

    Examples:
        >>> x, y = [5.1, 6.3, 4.8, 7.0, 6.1], [4.2, 5.0, 4.4, 5.6, 4.1]
        >>> round(bd.ttest_independent(x, y, equal_var=True).bayes_factor.bf10, 2)
        2.11
    """
    groups = inputs.two_samples(x, y, nan_policy, counts)
    tested = Hypotheses.of(prior, alternative, null, to_delta(units, groups, groups[1].mean))
    equal_var = require_flag("equal_var", equal_var)
    return fit(Independent(groups, family, tested, sigma_prior, equal_var), options)


def ttest_from_stats(
    mean: float | tuple[float, float],
    sd: float | tuple[float, float],
    n: int | tuple[int, int],
    *,
    mu: float = 0,
    equal_var: bool = False,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
    units: str = "sd",
    family: str = "normal",
    sigma_prior: str = "jeffreys",
    **options: Unpack[FitOptions],
) -> Result:
    """A t-test from a paper's table: pairs (x, y) for two groups, or numbers for one sample.

    `sd` is the sample SD, with n − 1. For paired data give the statistics of the differences.
    The other arguments are those of `ttest_one_sample` and `ttest_independent`.

    Examples:
        >>> round(bd.ttest_from_stats((3, 0), (4, 1), (8, 60)).bayes_factor.bf10, 2)
        1.95
    """
    if family != "normal":
        raise InputError(f"family is {family!r}, but summary statistics allow only 'normal'.")
    columns = [np.atleast_1d(np.array(column, dtype=object)) for column in (mean, sd, n)]
    if {column.shape for column in columns} not in ({(1,)}, {(2,)}):
        raise InputError("mean, sd and n must be all numbers, or all pairs (x, y).")
    groups = tuple(
        Sample.summarised(
            label,
            require_number("mean", its_mean),
            require_number("sd", its_sd, positive=True),
            require_whole("n", its_n, least=2, most=MAX_OBSERVATIONS),
        ).require_spread(f"{label}, by its mean and sd,")
        for label, its_mean, its_sd, its_n in zip("xy", *columns, strict=False)
    )
    mu = require_number("mu", mu)
    factor = to_delta(units, groups, groups[1].mean if groups[1:] else mu)
    tested = Hypotheses.of(prior, alternative, null, factor)
    if len(groups) == 1:
        return fit(Paired(groups, family, tested, sigma_prior, mu), options)
    if mu != 0:
        raise InputError("mu applies to one sample; for two groups, subtract it from x's mean.")
    equal_var = require_flag("equal_var", equal_var)
    return fit(Independent(groups, family, tested, sigma_prior, equal_var), options)


def log_bf_from_t(
    t: ArrayLike,
    n1: ArrayLike,
    n2: ArrayLike | None = None,
    *,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
) -> Any:
    """The exact log BF10 of a t statistic: a float, or an array if any argument is one.

    Args:
        t: A one-sample or paired t, or with `n2` the equal-variance two-sample t.
        n1: The number of values or pairs; with `n2`, the size of group x.
        n2: The size of group y.

    The other arguments are those of `ttest_paired`.

    Examples:
        >>> bd.log_bf_from_t([1.0, 4.0], 30).round(2).tolist()
        [-1.18, 4.31]
    """
    tested = Hypotheses.of(prior, alternative, null)
    if conflict := tested.conflict():
        warnings.warn(conflict, stacklevel=2)
    values = _array("t", t)
    if (bad := ~(np.abs(values) <= _LARGEST_T)).any():
        raise InputError(f"t holds {values[bad][0]}; give finite values, up to 1e12 in size.")
    sizes = [
        sample_sizes(name, n) for name, n in (("n1", n1), ("n2", n2))[: 1 if n2 is None else 2]
    ]
    try:
        np.broadcast_shapes(values.shape, *(size.shape for size in sizes))
    except ValueError:
        shapes = ", ".join(str(array.shape) for array in (values, *sizes))
        raise InputError(f"t and the sample sizes have shapes {shapes}; make them match.") from None
    result = log_bayes_factor(tested, Statistic.of(values, *sizes))
    return result if result.ndim else float(result)


def _array(argument: str, values: Any) -> Array:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} must hold numbers ({error}).") from None


def sample_sizes(argument: str, values: Any) -> Array:
    sizes = _array(argument, values)
    if (bad := ~((sizes >= 2) & (sizes <= MAX_OBSERVATIONS) & (sizes == np.round(sizes)))).any():
        raise InputError(f"{argument} holds {sizes[bad][0]:g}; give whole numbers from 2 to 1e10.")
    return sizes
