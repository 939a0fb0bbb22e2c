"""From a call's checked samples and public arguments to its model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.core.errors import InputError, require_choice, require_flag, require_number
from bayesdiff.core.hypotheses import Hypotheses, size_of_unit
from bayesdiff.core.priors import AnySize, EffectPrior
from bayesdiff.core.samples import Sample, pooled_sd
from bayesdiff.models import lognormal, rank
from bayesdiff.models.base import Model
from bayesdiff.models.best import AdjustedNormal, Best
from bayesdiff.models.binomial import Binomial
from bayesdiff.models.covariates import without_empty_covariates
from bayesdiff.models.gamma import Gamma
from bayesdiff.models.gamma_shape_rate import GammaShapeRate
from bayesdiff.models.mcnemar import UNIFORM_SHARE, McNemar
from bayesdiff.models.mean import Mean
from bayesdiff.models.negative_binomial import NegativeBinomial
from bayesdiff.models.study import Study
from bayesdiff.models.t_test import TTest
from bayesdiff.models.two_group import UNTESTED, TwoGroupModel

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
T_TEST_FAMILIES = ("normal", "student_t", lognormal.FAMILY, rank.FAMILY)
PAIRED_FAMILIES = ("auto", "binomial", *T_TEST_FAMILIES)
SIGMA_PRIORS = ("jeffreys", "half_normal")
_NAME_A_FAMILY = "name one, as family='normal', 'student_t' or 'gamma'"


class Question(NamedTuple):
    """The public arguments that say what to test."""

    prior: Any
    alternative: str
    null: Any
    units: Any


def t_test_model(
    study: Study, family: str, question: Question, sigma_prior: str | None, equal_var: bool = False
) -> Model:
    require_choice("family", family, PAIRED_FAMILIES if study.pairs else T_TEST_FAMILIES)
    if family == "binomial" or (family == "auto" and study.is_binary):
        return _mcnemar(study, question, sigma_prior)
    family = "normal" if family == "auto" else family
    question = question._replace(units="sd" if question.units is None else question.units)
    sigma_prior = "jeffreys" if sigma_prior is None else sigma_prior
    if family != "normal" and not study.has_observations:
        raise InputError(f"family is {family!r}, but summary statistics allow only 'normal'.")
    if family not in ("normal", lognormal.FAMILY) and study.source.covariates:
        raise InputError(f"covariates need family='normal' or 'lognormal', not {family!r}.")
    if family == lognormal.FAMILY:
        return _on_logs(study, question, sigma_prior, equal_var)
    if family != rank.FAMILY:
        return t_test(study, family, question, sigma_prior, equal_var)
    if question.units != "sd" or sigma_prior != "jeffreys":
        raise InputError("Ranks have no units and no sigma; leave out units and sigma_prior.")
    ranks = rank.Ranks(study.samples, study.reference, study.pairs)
    return rank.RankTest(ranks, family, Hypotheses.of(*question))


def t_test(
    study: Study, family: str, question: Question, sigma_prior: str, equal_var: bool = False
) -> TTest:
    unit = 1.0
    if question.units != "sd":
        unit = size_of_unit(question.units, study.residuals, study.baseline)
    return _t_test(TTest, study, family, question, unit, sigma_prior, equal_var)


def _on_logs(study: Study, question: Question, sigma_prior: str, equal_var: bool) -> TTest:
    require_choice("With family='lognormal', units", question.units, ("sd", "relative"))
    if question.units == "relative":
        prior, null = lognormal.on_the_logs(question.prior, question.null)
        question = question._replace(prior=prior, null=null)
    logs = lognormal.Logs.of(study)
    return _t_test(lognormal.LogTTest, logs, lognormal.FAMILY, question, 1, sigma_prior, equal_var)


def _t_test(
    kind: type[TTest],
    study: Study,
    family: str,
    question: Question,
    unit: float,
    sigma_prior: str,
    equal_var: bool,
) -> TTest:
    """Unless the question is in SDs, `unit` is one of its units, on the scale of the samples."""
    require_choice("sigma_prior", sigma_prior, SIGMA_PRIORS)
    to_delta = 1 if question.units == "sd" else unit / (pooled_sd(study.residuals) or 1)
    equal_var = require_flag("equal_var", equal_var) and len(study.samples) == 2
    tested = Hypotheses.of(*question, to_delta)
    return kind(study, family, tested, sigma_prior == "half_normal", equal_var)


def _mcnemar(study: Study, question: Question, sigma_prior: str | None) -> McNemar:
    tested = Hypotheses.of(*question._replace(units="sd"))
    given = {
        "An interval null": tested.interval,
        "units": question.units,
        "sigma_prior": sigma_prior,
    }
    if name := next((name for name, value in given.items() if value), None):
        raise InputError(
            f"{name} would change its meaning for pairs of 0 and 1, whose test is of the log odds "
            "ratio. Leave it out, or pass family='normal' for a t-test of their differences."
        )
    tested = tested if tested.is_stated else replace(tested, prior=UNIFORM_SHARE)
    return McNemar(study, "binomial", tested)


def two_group_model(
    samples: tuple[Sample, ...],
    family: str,
    expected_diff: Any = None,
    lower: Any = None,
    priors: Any = None,
) -> TwoGroupModel:
    """The model that these arguments name, under its family's own priors."""
    require_choice("family", family, FAMILIES)
    given = {"expected_diff": expected_diff, "lower": lower}
    options: dict[str, Any] = {k: require_number(k, v) for k, v in given.items() if v is not None}
    if priors is not None and not isinstance(priors, Mapping):
        raise InputError(f"priors is {priors!r}; give a dict such as {{'mu': bd.Normal(0, 10)}}.")
    if priors and family in ("auto", "mean"):
        raise InputError(
            f"priors needs a named family that has priors of its own; {_NAME_A_FAMILY}."
        )
    study = Study(without_empty_covariates(samples))
    family = _family_for(study, family, has_plain_rows(samples), [*options])
    if not study.source.covariates:
        return _MODELS[family](study, family, chosen=dict(priors or {}), **options)
    if priors or "lower" in options:
        raise InputError(
            "priors and lower do not apply with covariates; use prior or expected_diff."
        )
    return (Mean if family == "mean" else AdjustedNormal)(study, family, **options)


def has_plain_rows(samples: tuple[Sample, ...]) -> bool:
    return samples[0].observed and not samples[0].columns


def _family_for(study: Study, family: str, is_plain: bool, options: list[str]) -> str:
    """`options` are those given that only Kruschke's model has."""
    if family == "auto" and options:
        return "student_t" if is_plain else "normal"
    if family == "auto":
        return "binomial" if is_plain and study.is_binary else "mean"
    if not is_plain and family not in ("mean", "normal"):
        raise InputError(
            f"family is {family!r}, but covariates, per and summary statistics allow only 'mean' "
            "or 'normal'."
        )
    if options and _MODELS[family] is not Best:
        raise InputError(
            f"{options[0]} applies to family='student_t' or 'normal', not {family!r}; "
            f"use {'one of those' if family == 'mean' else 'priors='} instead."
        )
    return family


def with_hypotheses(model: TwoGroupModel, question: Question) -> TwoGroupModel:
    """The model, testing what the question asks."""
    prior, alternative, null, units = question
    study = model.study
    unit = model.unit if units == "sd" else size_of_unit(units, study.samples, study.baseline)
    is_stated = isinstance(prior, EffectPrior | AnySize)
    has_null = bool(model.program and model.program.own)
    if is_stated and model.states_the_means:
        raise InputError("prior, and expected_diff or priors on the means, each give H1; drop one.")
    if is_stated:
        prior = prior.times(unit)
    elif prior is None and has_null and not (model.states_the_means or model.untestable):
        sd, in_sds = model.shared_scale
        prior = in_sds.times(sd)
    elif prior is not None:
        _require_family_prior(model, prior)
        prior = None
    tested = Hypotheses.checked(prior, alternative, null, unit)
    if not has_null and tested != UNTESTED:
        raise InputError(
            f"family={model.family!r} has no H0, so it takes no prior, alternative or null."
        )
    return replace(model, tested=replace(tested, units=units, is_stated=is_stated))


def _require_family_prior(model: TwoGroupModel, prior: Any) -> None:
    if prior != "family":
        raise InputError(f"prior is {prior!r}; give AnySize, Normal, Cauchy, StudentT or 'family'.")
    if isinstance(model, Mean):
        raise InputError(f"prior='family' needs a family with proper priors; {_NAME_A_FAMILY}.")


def trial_samples(family: Any, lower: Any) -> tuple[Sample, Sample]:
    """Data that suit this family, as do their differences, so that only an option can fail."""
    if family == "binomial":
        return Sample("x", np.array([0.0, 1.0])), Sample("y", np.array([1.0, 0.0]))
    floor = max(require_number("lower", lower or 0), 0)
    x, y = floor + (floor + 1) * np.array([[1.0, 2, 4], [2, 5, 9]])
    return Sample("x", x), Sample("y", y)
