"""Which two-group family estimates the difference in population means fairly."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core import classical
from bayesdiff.core.errors import InputError, require_choice, require_number
from bayesdiff.core.samples import Sample
from bayesdiff.models.best import Best
from bayesdiff.models.gamma import Gamma, fitted_shape, require_gamma_data
from bayesdiff.models.gamma_shape_rate import GammaShapeRate
from bayesdiff.models.two_group import TwoGroupModel

_MODELS: dict[str, type[TwoGroupModel]] = {
    "student_t": Best,
    "normal": Best,
    "gamma": Gamma,
    "hurdle_gamma": Gamma,
    "gamma_shape_rate": GammaShapeRate,
}
FAMILIES = ("auto", *_MODELS)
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
    if family == "auto":
        if priors:
            raise InputError("priors needs a named family, as each has its own; pass family= too.")
        family, options["reason"] = _choose(samples, location_scale_only=bool(options))
    elif options and _MODELS[family] is not Best:
        raise InputError(
            f"{next(iter(options))} applies to family='student_t' or 'normal', not {family!r}; "
            "use priors= instead."
        )
    else:
        options["unfair"] = _why_unfair(samples, family)
    return _MODELS[family](samples, family, chosen=dict(priors or {}), **options)


def _choose(samples: _Pair, location_scale_only: bool) -> tuple[str, str]:
    if (flaw := _why_not_student_t(samples)) is None:
        return "student_t", "Took student_t, as neither group looks skewed or heavily tied."
    family = "hurdle_gamma" if any(sample.values.min() == 0 for sample in samples) else "gamma"
    fits = 0.93 <= _gamma_error_ratio(samples, family) <= 1.15
    if fits and not location_scale_only and not any(_few_values(s.positive) for s in samples):
        return family, f"Took {family}, as {flaw} and this family matches the data's spread."
    return "normal", f"Took normal, as {flaw} and this family's mean holds for any shape."


def _why_unfair(samples: _Pair, family: str) -> str | None:
    if family == "student_t" and (flaw := _why_not_student_t(samples)):
        return (
            f"mean_diff is not a fair estimate of the difference in means: {flaw}, so the "
            "Student-t location is not its mean. Use family='auto'."
        )
    if _MODELS[family] is Best:
        return None
    require_gamma_data(samples, family)
    ratio = _gamma_error_ratio(samples, family)
    fewest = min(sample.positive.n for sample in samples)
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
        math.sqrt((s.n / fitted_shape(s) + (s.n - s.positive.n)) / s.positive.n) for s in samples
    ]
    errors = (cv * s.mean / math.sqrt(s.n - 1) for cv, s in zip(cvs, samples, strict=True))
    return math.hypot(*errors) / classical.welch(*samples).standard_error


def _why_not_student_t(samples: _Pair) -> str | None:
    """A Student-t location is the mean only of a symmetric population."""
    strays = np.zeros(2)
    for sample in samples:
        values, counts = sample.distinct
        if sample.mad == 0 or _few_values(sample) or _has_spike(sample):
            return f"{sample.label} is heavily tied"
        low, middle, high = sample.quantile([0.1, 0.5, 0.9])
        lean = abs(low + high - 2 * middle) / (high - low)
        if (
            lean > 2.6 / math.sqrt(sample.n)
            or _mean_leaves_centre(sample)
            or _hemmed_by_zero(sample)
        ):
            return f"{sample.label} is skewed"
        z = (values - sample.median) / sample.mad
        own = np.array([counts[z < -4].sum(), counts[z > 4].sum()])
        if _lopsided(own):
            return f"{sample.label} has lopsided outliers"
        strays += own
    return "the groups have lopsided outliers" if _lopsided(strays) else None


def _few_values(sample: Sample) -> bool:
    """As with counts. Rounded measurements repeat too in the end, so rows past 500 are ignored."""
    return len(sample.distinct.values) < 0.1 * min(sample.n, 500)


def _hemmed_by_zero(sample: Sample) -> bool:
    """Whether values that are never negative often pass twice their median, which has no mirror."""
    values, counts = sample.distinct
    return values[0] >= 0 and counts[values > 2 * sample.median].sum() >= max(3, 0.1 * sample.n)


def _has_spike(sample: Sample) -> bool:
    """Whether one value is far commoner than its neighbours, as a default or a floor would be."""
    second, first = np.partition(sample.distinct.weights, -2)[-2:]
    return first > max(0.3 * sample.n, 3 * second, 10)


def _lopsided(below_and_above: Any) -> bool:
    """A two-sided sign test at the 5% level."""
    fewer, more = sorted(below_and_above)
    return more > 0 and 2 * special.betainc(more, fewer + 1, 0.5) < 0.05


def _mean_leaves_centre(sample: Sample) -> bool:
    """Hausman's test of the mean against Huber's location, which sees skew that deciles miss.

    It divides by its own spread, so that a stray value or two can never trip it.
    """
    if sample.n < 100:
        return False
    values, counts = sample.distinct
    z = (values - sample.median) / sample.mad
    slope = np.average(np.abs(z) < 1.345, weights=counts)
    influence = z - z.clip(-1.345, 1.345) / slope
    gap = np.average(influence, weights=counts)
    variance = np.average((influence - gap) ** 2, weights=counts)
    return bool(gap**2 * sample.n > 2.6**2 * variance)
