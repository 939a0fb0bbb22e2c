"""Which two-group family estimates the difference in population means fairly, and what it tests."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayesdiff.core import classical
from bayesdiff.core.errors import InputError, require_choice, require_number
from bayesdiff.core.hypotheses import Hypotheses, size_of_unit
from bayesdiff.core.priors import AnySize, EffectPrior
from bayesdiff.core.samples import Sample
from bayesdiff.models import shape
from bayesdiff.models.adjusted import AdjustedGroups
from bayesdiff.models.best import Best
from bayesdiff.models.binomial import Binomial
from bayesdiff.models.covariates import Adjustment
from bayesdiff.models.gamma import Gamma, fitted_shape, positives, require_gamma_data
from bayesdiff.models.gamma_shape_rate import GammaShapeRate
from bayesdiff.models.negative_binomial import NegativeBinomial
from bayesdiff.models.two_group import TwoGroupModel

_MODELS: dict[str, type[TwoGroupModel]] = {
    "student_t": Best,
    "normal": Best,
    "gamma": Gamma,
    "hurdle_gamma": Gamma,
    "gamma_shape_rate": GammaShapeRate,
    "binomial": Binomial,
    "negative_binomial": NegativeBinomial,
}
FAMILIES = ("auto", *_MODELS)
# A gamma's standard error over Welch's. These would give 95% intervals 93% and 97.6% coverage.
_FAIR_ERROR_RATIO = (0.93, 1.15)
_SPARSE_COUNT = 1.0  # below this mean, counts are mostly zeros, and far from normal
_Pair = tuple[Sample, Sample]


def two_group_model(
    samples: _Pair, family: str, expected_diff: Any, lower: Any, priors: Any
) -> TwoGroupModel:
    """Check the public arguments, and build the model that they name or that suits the data."""
    require_choice("family", family, FAMILIES)
    given = {"expected_diff": expected_diff, "lower": lower}
    options: dict[str, Any] = {k: require_number(k, v) for k, v in given.items() if v is not None}
    if priors is not None and not isinstance(priors, Mapping):
        raise InputError(f"priors is {priors!r}; give a dict such as {{'mu': bd.Normal(0, 10)}}.")
    if not samples[0].observed:
        require_family_for_stats(samples, family := "normal" if family == "auto" else family)
    if samples[0].source.covariates or samples[0].source.per:
        return _of_means(samples, family, options, priors)
    if family == "auto":
        if priors:
            raise InputError("priors needs a named family, as each has its own; pass family= too.")
        family, options["reason"] = _choose(samples, location_scale_only=bool(options))
        options |= {"for_mean_only": True} if family == "normal" else {}
    elif options and _MODELS[family] is not Best:
        raise InputError(
            f"{next(iter(options))} applies to family='student_t' or 'normal', not {family!r}; "
            "use priors= instead."
        )
    elif _MODELS[family] in (Gamma, GammaShapeRate):
        options["unfair"] = _why_unfair(samples, family)
    return _MODELS[family](samples, family, chosen=dict(priors or {}), **options)


def require_family_for_stats(samples: tuple[Sample, ...], family: str) -> None:
    if not samples[0].observed and family != "normal":
        raise InputError(f"family is {family!r}, but summary statistics allow only 'normal'.")


def _of_means(samples: _Pair, family: str, options: dict[str, Any], priors: Any) -> TwoGroupModel:
    """Adjusted means and ratios of sums are normal in a large sample, whatever the data's shape."""
    if family not in ("auto", "normal"):
        raise InputError(f"covariates and per need family='auto' or 'normal', not {family!r}.")
    if not samples[0].source.covariates:
        is_skewed = bool(shape.why_location_is_not_mean(samples))
        return Best(
            samples, "normal", chosen=dict(priors or {}), for_mean_only=is_skewed, **options
        )
    if priors or "lower" in options:
        raise InputError(
            "priors and lower do not apply with covariates; use prior or expected_diff."
        )
    return AdjustedGroups(samples, "normal", adjustment=Adjustment(samples), **options)


def with_hypotheses(
    model: TwoGroupModel, prior: Any, alternative: str, null: Any, units: str
) -> TwoGroupModel:
    """Check the public arguments that say what to test."""
    unit = size_of_unit(units, model.typical_samples(), model.baseline)
    stated = {*model.chosen} & {*model.priors_on_means} or getattr(model, "expected_diff", None)
    if isinstance(prior, EffectPrior | AnySize):
        if stated:
            raise InputError(
                "prior, and expected_diff or priors on the means, each give H1; drop one."
            )
        prior = prior.times(unit)
    elif prior is None:
        prior = None if stated or model.untestable or not model.null_part() else model.any_size
    elif prior == "family":
        prior = None
    else:
        raise InputError(f"prior is {prior!r}; give AnySize, Normal, Cauchy, StudentT or 'family'.")
    tested = replace(model, tested=Hypotheses.checked(prior, alternative, null, unit))
    if not tested.tests_own_priors and not model.null_part():
        raise InputError(
            f"family={model.family!r} has no H0, so it takes no prior, alternative or null."
        )
    return tested


def _choose(samples: _Pair, location_scale_only: bool) -> tuple[str, str]:
    if shape.is_binary(samples) and not location_scale_only:
        return "binomial", "Took binomial, as every value is 0 or 1."
    if (flaw := shape.why_location_is_not_mean(samples)) is None:
        return "student_t", "Took student_t, as neither group looks skewed or heavily tied."
    by_mean = "normal", f"Took normal, as {flaw} and this family's mean holds for any shape."
    if location_scale_only:
        return by_mean
    if shape.is_counts(samples):
        is_sparse = (
            max(s.values.max() for s in samples) <= 20
            and min(s.mean for s in samples) < _SPARSE_COUNT
        )
        return (
            ("negative_binomial", "Took negative_binomial, as the values are small counts.")
            if is_sparse
            else by_mean
        )
    family = "hurdle_gamma" if any(sample.values.min() == 0 for sample in samples) else "gamma"
    ratio, (fewer, more) = _gamma_error_ratio(samples, family), sorted(samples, key=positives)
    is_outweighed = more.n > 3 * fewer.n and positives(fewer) < shape.FEWEST_FOR_A_SHAPE
    fits = (
        _FAIR_ERROR_RATIO[0] <= ratio <= _FAIR_ERROR_RATIO[1]
        and not is_outweighed
        and positives(fewer) > 1
        and all(_FAIR_ERROR_RATIO[0] * shape.long_tailed_sd(s) < s.sd for s in samples)
    )
    if fits and not any(shape.few_values(sample.positive) for sample in samples):
        return family, f"Took {family}, as {flaw} and this family matches the data's spread."
    return by_mean


def _why_unfair(samples: _Pair, family: str) -> str | None:
    require_gamma_data(samples, family)
    ratio = _gamma_error_ratio(samples, family)
    fewest = max(min(map(positives, samples)), 1)
    if abs(math.log(ratio)) < 0.12 + 1 / math.sqrt(fewest):  # the ratio is itself noisy
        return None
    return (
        "mean_diff is not a fair estimate of the difference in means: the data are not "
        f"gamma-shaped, and its error is {ratio:.2g} times what their spread implies. "
        "Use family='auto'."
    )


def _gamma_error_ratio(samples: _Pair, family: str) -> float:
    """A gamma fit's standard error for the difference, over Welch's; NaN if it cannot be fit."""
    try:
        require_gamma_data(samples, family)
    except InputError:
        return math.nan
    cvs = [
        math.sqrt((s.n / fitted_shape(s) + (s.n - positives(s))) / (positives(s) or 1))
        for s in samples
    ]
    errors = (cv * s.mean / math.sqrt(s.n - 1) for cv, s in zip(cvs, samples, strict=True))
    return math.hypot(*errors) / classical.welch(*samples).standard_error
