"""Estimating how two groups differ: priors on each group's parameters, and the difference first."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bayesdiff.api import observations
from bayesdiff.api.observations import TableOptions
from bayesdiff.api.options import FitOptions, Null, fit
from bayesdiff.core import inputs
from bayesdiff.core.errors import InputError
from bayesdiff.core.priors import AnySize, EffectPrior, Prior
from bayesdiff.models.choice import Question, two_group_model, with_hypotheses
from bayesdiff.results.result import Result


def two_groups(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    family: str = "auto",
    prior: AnySize | EffectPrior | str | None = None,
    alternative: str = "two-sided",
    null: Null = 0,
    units: str = "data",
    expected_diff: float | None = None,
    lower: float | None = None,
    priors: Mapping[str, Prior] | None = None,
    counts: tuple[ArrayLike, ArrayLike] | str | None = None,
    covariates: str | Sequence[str] | None = None,
    per: str | None = None,
    nan_policy: str | None = None,
    **options: Unpack[TableOptions],
) -> Result:
    """Estimate the difference in means, x − y, between two independent groups.

    Args:
        x: The treatment's values: a list, an array, or a series, whose name becomes its label.
            With `data`, a column's name.
        y: The control's.
        family: "auto" is "binomial" for values of 0 and 1, and otherwise "mean", which assumes no
            shape. By name: "student_t", "normal", "gamma", "hurdle_gamma", "negative_binomial" and
            "gamma_shape_rate". With `expected_diff` or `lower`, "auto" is "student_t".
        prior: H1's prior on mean_diff, which shapes only the Bayes factor. By default a Cauchy of
            0.707 pooled SDs, or of 5 standard errors if that is less. "family" takes a named
            family's own priors, as do `expected_diff` and `priors` on the means.
        alternative: "two-sided", "greater" or "less".
        null: 0, or an interval (low, high) of mean_diff.
        units: Of a `prior` and `null` that you pass: "data", "sd", or "relative" for a share of the
            size of y's mean.
        expected_diff: Centres the prior of x's mean this far above that of y's.
        lower: A bound below which neither mean can lie.
        priors: Priors by parameter name, in the data's units. They need a named family.
        counts: How often each value of x and of y occurred, for a frequency table. With `data`,
            the column that says so.
        covariates: Columns of `data` to adjust for, numeric or categorical: CUPED.
        per: A column of `data` to divide by. Each group's mean is then its ratio of sums, with the
            row, or the `id`, as the unit of uncertainty.
        nan_policy: "raise", or "omit" to keep to complete rows. By default, with `data`, a row that
            lacks only a covariate is kept, and any other incomplete row is left out.
        **options: For a table: data, by, control, treatment, id and labels. For the fit: rng,
            engine, sampler, draws, warmup, chains, target_accept, progress, ci_prob and ci_kind.

    Raises:
        InputError: If the data or an option cannot be used.
        EngineError: If the engine is missing or broken.

    Examples:
        >>> x, y = [5.1, 6.3, 4.8, 7.0, 6.1], [4.2, 5.0, 4.4, 5.6, 4.1]
        >>> bd.two_groups(x, y, rng=1).probability(above=0) > 0.8
        True
    """
    beside: dict[str, Any] = {"covariates": covariates, "per": per}
    if covariates is not None and nan_policy is None:
        beside["keep_gaps"] = True
    groups = observations.independent(x, y, options, nan_policy, counts, **beside)
    model = two_group_model(groups, family, expected_diff, lower, priors)
    return fit(with_hypotheses(model, Question(prior, alternative, null, units)), options)


def proportions(
    successes: tuple[int, int],
    trials: tuple[int, int],
    *,
    prior: AnySize | EffectPrior | str | None = None,
    alternative: str = "two-sided",
    null: Null = 0,
    units: str = "data",
    priors: Mapping[str, Prior] | None = None,
    labels: Sequence[str] | None = None,
    **options: Unpack[FitOptions],
) -> Result:
    """Compare two rates, x first: `two_groups` with `family="binomial"`, from the totals.

    Examples:
        >>> r = bd.proportions(successes=(27, 52), trials=(295, 307), rng=1)
        >>> round(r.draws("risk_ratio").mean().item(), 1)
        0.6
    """
    if np.shape(successes) != (2,) or np.shape(trials) != (2,):
        raise InputError("successes and trials each need a pair, (x, y).")
    x, y = map(inputs.from_successes, "xy", successes, trials, strict=True)
    groups = observations.independent(x, y, {"labels": labels}, None)
    model = two_group_model(groups, "binomial", None, None, priors)
    return fit(with_hypotheses(model, Question(prior, alternative, null, units)), options)


def two_groups_from_stats(
    mean: tuple[float, float], sd: tuple[float, float], n: tuple[int, int], **options: Any
) -> Result:
    """`two_groups` from each group's mean, sample SD and size, x first. It takes the same options.

    The family is "mean", or if you name it, "normal".

    Examples:
        >>> r = bd.two_groups_from_stats(mean=(5.2, 4.9), sd=(2.1, 2.0), n=(9000, 9100), rng=1)
        >>> round(r.draws("mean_diff").mean().item(), 2)
        0.3
    """
    if len(groups := inputs.all_from_stats(mean, sd, n)) != 2:
        raise InputError("mean, sd and n each need a pair, (x, y).")
    return two_groups(*groups, **options)  # type: ignore[arg-type]
