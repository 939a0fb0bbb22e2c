"""The two-group family that a call names, and what it tests."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayesdiff.core.errors import InputError, require_choice, require_number
from bayesdiff.core.hypotheses import Hypotheses, size_of_unit
from bayesdiff.core.priors import AnySize, EffectPrior
from bayesdiff.core.samples import Sample
from bayesdiff.models.adjusted import AdjustedMean, AdjustedNormal
from bayesdiff.models.best import Best
from bayesdiff.models.binomial import Binomial
from bayesdiff.models.covariates import Adjustment, without_empty_covariates
from bayesdiff.models.gamma import Gamma
from bayesdiff.models.gamma_shape_rate import GammaShapeRate
from bayesdiff.models.mean import Mean
from bayesdiff.models.negative_binomial import NegativeBinomial
from bayesdiff.models.two_group import TwoGroupModel

_MODELS: dict[str, type[TwoGroupModel]] = {
    "mean": Mean,
    "student_t": Best,
    "normal": Best,
    "gamma": Gamma,
    "hurdle_gamma": Gamma,
    "gamma_shape_rate": GammaShapeRate,
    "binomial": Binomial,
    "negative_binomial": NegativeBinomial,
}
FAMILIES = ("auto", *_MODELS)
_OF_MOMENTS = ("mean", "normal")
_NAME_A_FAMILY = "name one, as family='normal', 'student_t' or 'gamma'"


def two_group_model(
    samples: tuple[Sample, ...], family: str, expected_diff: Any, lower: Any, priors: Any
) -> TwoGroupModel:
    """Check the public arguments, and build the model that they name."""
    require_choice("family", family, FAMILIES)
    given = {"expected_diff": expected_diff, "lower": lower}
    options: dict[str, Any] = {k: require_number(k, v) for k, v in given.items() if v is not None}
    if priors is not None and not isinstance(priors, Mapping):
        raise InputError(f"priors is {priors!r}; give a dict such as {{'mu': bd.Normal(0, 10)}}.")
    if priors and family in ("auto", "mean"):
        raise InputError(
            f"priors needs a named family that has priors of its own; {_NAME_A_FAMILY}."
        )
    has_plain_rows = samples[0].observed and not samples[0].columns
    if family == "auto":
        family = _default_family(samples, has_plain_rows, has_priors=bool(options))
    if not has_plain_rows and family not in _OF_MOMENTS:
        raise InputError(
            f"family is {family!r}, but covariates, per and summary statistics allow only 'mean' "
            "or 'normal'."
        )
    if options and _MODELS[family] is not Best:
        raise InputError(
            f"{next(iter(options))} applies to family='student_t' or 'normal', not {family!r}; "
            f"use {'one of those' if family == 'mean' else 'priors='} instead."
        )
    samples = without_empty_covariates(samples)
    if not samples[0].source.covariates:
        return _MODELS[family](samples, family, chosen=dict(priors or {}), **options)
    if priors or "lower" in options:
        raise InputError(
            "priors and lower do not apply with covariates; use prior or expected_diff."
        )
    adjusted = AdjustedMean if family == "mean" else AdjustedNormal
    return adjusted(samples, family, adjustment=Adjustment(samples), **options)


def _default_family(samples: tuple[Sample, ...], has_plain_rows: bool, has_priors: bool) -> str:
    if has_priors:
        return "student_t" if has_plain_rows else "normal"
    return "binomial" if has_plain_rows and all(s.is_binary for s in samples) else "mean"


def require_family_for_stats(samples: tuple[Sample, ...], family: str) -> None:
    if not samples[0].observed and family != "normal":
        raise InputError(f"family is {family!r}, but summary statistics allow only 'normal'.")


def with_hypotheses(
    model: TwoGroupModel, prior: Any, alternative: str, null: Any, units: str
) -> TwoGroupModel:
    """Check the public arguments that say what to test."""
    unit = model.unit if units == "sd" else size_of_unit(units, model.samples, model.baseline)
    if is_stated := isinstance(prior, EffectPrior | AnySize):
        if model.states_the_means:
            raise InputError(
                "prior, and expected_diff or priors on the means, each give H1; drop one."
            )
        prior = prior.times(unit)
    elif prior is None:
        has_default = model.null_part() and not model.states_the_means and not model.untestable
        prior = model.default_prior if has_default else None
    elif prior != "family":
        raise InputError(f"prior is {prior!r}; give AnySize, Normal, Cauchy, StudentT or 'family'.")
    elif isinstance(model, Mean):
        raise InputError(f"prior='family' needs a family with proper priors; {_NAME_A_FAMILY}.")
    else:
        prior = None
    tested = Hypotheses.checked(prior, alternative, null, unit)
    model = replace(model, tested=replace(tested, units=units, is_stated=is_stated))
    if not model.tests_own_priors and not model.null_part():
        raise InputError(
            f"family={model.family!r} has no H0, so it takes no prior, alternative or null."
        )
    return model
