"""Bayesian t-tests: a prior on the standardised effect `delta`, and the Bayes factor first."""

from collections.abc import Sequence
from typing import Unpack

from numpy.typing import ArrayLike

from bayesdiff.api import observations
from bayesdiff.api.observations import TableOptions
from bayesdiff.api.options import FitOptions, Null, fit
from bayesdiff.core import inputs
from bayesdiff.core.errors import (
    InputError,
    require_number,
)
from bayesdiff.core.hypotheses import DEFAULT_PRIOR
from bayesdiff.core.priors import EffectPrior
from bayesdiff.models.choice import Question, t_test_model
from bayesdiff.models.study import Study
from bayesdiff.results.result import Result


def ttest_paired(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
    units: str | None = None,
    family: str = "auto",
    sigma_prior: str | None = None,
    nan_policy: str | None = None,
    **options: Unpack[TableOptions],
) -> Result:
    """Test whether the paired differences x − y have a mean of zero.

    The differences are Normal(delta * sigma, sigma). The defaults give the JZS Bayes factor. Pairs
    of 0 and 1 get McNemar's test instead, whose `prior` is on the log odds ratio.

    Args:
        x: The treatment's values: a list, an array, or a series, whose name becomes its label.
            With `data`, a column's name.
        y: The control's, pair by pair.
        prior: The prior on delta: `Cauchy`, `Normal` or `StudentT`.
        alternative: "two-sided", "greater" or "less". One side keeps that side of the prior.
        null: 0, or an interval (low, high) of delta. H0 is then the prior inside it.
        units: Of a `prior` and `null` that you pass: "sd" by default, "data", or "relative" for a
            share of the size of y's mean. The last two are converted at the sample's SD.
        family: "normal"; "student_t", which is robust to outliers; "lognormal", which tests the
            logs, and reports the `ratio` of geometric means; or "rank", which uses only the values'
            order. For pairs, "auto" is "binomial" if all are 0 or 1, and otherwise "normal".
        sigma_prior: "jeffreys" by default, or "half_normal" for HalfNormal(the sample's SD).
        nan_policy: "raise", or "omit" to leave out incomplete pairs, as is the default with `data`.
        **options: For a table: data, by, control, treatment, id and labels. For the fit: rng,
            engine, sampler, draws, warmup, chains, target_accept, progress, ci_prob and ci_kind.

    Raises:
        InputError: If the data or an option cannot be used.
        EngineError: If the engine is missing or broken.

    Examples:
        >>> r = bd.ttest_paired([5.1, 6.3, 4.8, 7.0, 6.1], [4.2, 5.0, 4.4, 5.6, 4.1])
        >>> r.bayes_factor.label
        'moderate evidence for H1'
    """
    differences, pairs = observations.paired(x, y, options, nan_policy)
    question = Question(prior, alternative, null, units)
    study = Study((differences,), pairs=pairs)
    return fit(t_test_model(study, family, question, sigma_prior), options)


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
    nan_policy: str | None = None,
    **options: Unpack[TableOptions],
) -> Result:
    """Test whether the mean of x is `mu`. The other arguments are those of `ttest_paired`.

    Examples:
        >>> bd.ttest_one_sample([17.2, 16.1, 18.4, 15.7, 17.9], mu=16).contrast
        'x − 16'
    """
    sample, mu = observations.one(x, options, nan_policy), require_number("mu", mu)
    question = Question(prior, alternative, null, units)
    return fit(t_test_model(Study((sample,), mu), family, question, sigma_prior), options)


def ttest_independent(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    equal_var: bool = False,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
    units: str = "sd",
    family: str = "normal",
    sigma_prior: str = "jeffreys",
    nan_policy: str | None = None,
    counts: tuple[ArrayLike, ArrayLike] | str | None = None,
    covariates: str | Sequence[str] | None = None,
    **options: Unpack[TableOptions],
) -> Result:
    """Test whether two independent groups share a mean; delta is x − y over their pooled SD.

    Args:
        equal_var: True gives the JZS test of JASP and BayesFactor. It is not the default because
            pooling unlike variances can inflate the Bayes factor a thousandfold.
        counts: How often each value of x and of y occurred, for a frequency table. With `data`,
            the column that says so.
        covariates: Columns of `data` to adjust for, numeric or categorical: ANCOVA. Then delta is
            over the residual SD.

    The other arguments are those of `ttest_paired`.

    Examples:
        >>> x, y = [5.1, 6.3, 4.8, 7.0, 6.1], [4.2, 5.0, 4.4, 5.6, 4.1]
        >>> round(bd.ttest_independent(x, y, equal_var=True).bayes_factor.bf10, 2)
        2.11
    """
    groups = observations.independent(x, y, options, nan_policy, counts, covariates=covariates)
    question = Question(prior, alternative, null, units)
    return fit(t_test_model(Study(groups), family, question, sigma_prior, equal_var), options)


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
    groups = inputs.all_from_stats(mean, sd, n)
    if (mu := require_number("mu", mu)) and groups[1:]:
        raise InputError("mu applies to one sample; for two groups, subtract it from x's mean.")
    question = Question(prior, alternative, null, units)
    return fit(t_test_model(Study(groups, mu), family, question, sigma_prior, equal_var), options)
