"""What the families that assume a shape share: priors by name, and a comparison with `mean`."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Draws
from bayesdiff.core.errors import EvidenceError, InputError
from bayesdiff.core.priors import EffectPrior, Prior, StudentT, require_prior
from bayesdiff.models import fairness, mean
from bayesdiff.models.quantities import DIFFERENCE
from bayesdiff.models.two_group import TwoGroupModel
from bayesdiff.numerics.marginal import Marginal


def with_chosen(model: TwoGroupModel, defaults: Mapping[str, Prior]) -> dict[str, Any]:
    """The defaults, overridden by name. "mu" stands for both "mu_x" and "mu_y"."""
    priors = dict(defaults)
    for name in sorted(model.chosen, key=lambda name: name in defaults):
        targets = [key for key in defaults if key in (name, f"{name}_x", f"{name}_y")]
        if not targets:
            legal = {*(key.removesuffix("_x") for key in defaults), *defaults}
            raise InputError(
                f"priors names {name!r}, which the {model.family} family does not have; "
                f"use {', '.join(sorted(legal))}."
            )
        kind, prior = type(defaults[targets[0]]), model.chosen[name]
        require_prior(f"priors[{name!r}]", prior, EffectPrior if kind is StudentT else kind)
        priors.update(dict.fromkeys(targets, prior))
    return priors


@dataclass(frozen=True, eq=False)
class ShapedModel(TwoGroupModel):
    def problems(self, draws: Draws) -> list[str]:
        unfair = fairness.as_problems(self.unfairness(draws), self.family, mean.FAMILY)
        return super().problems(draws) + unfair

    def unfairness(self, draws: Draws) -> str | None:
        x, y = self.group_means
        if reason := fairness.unfair_estimate(draws, {DIFFERENCE: x - y}):
            return reason
        if self.has_vague_priors:  # any other prior has a right to change the error
            with suppress(InputError, EvidenceError):
                fair = mean.Mean(self.study, mean.FAMILY).closed_form.marginal(DIFFERENCE)
                return fairness.unfair_error(draws[DIFFERENCE], fair, self.study.samples)
        return None

    @property
    def has_vague_priors(self) -> bool:
        return not self.chosen


@dataclass(frozen=True, eq=False)
class RatioModel(ShapedModel):
    """One whose effect is the log ratio of the means. A difference converts at the pooled mean."""

    effect = "log_ratio"
    priors_on_means = ("log_ratio",)

    @property
    def level(self) -> float:
        x, y = self.group_means
        return math.sqrt(x * y) or self.study.pooled_mean

    @property
    def effect_per_difference(self) -> float:
        return 1 / self.study.pooled_mean

    def under_h1(self, effect: Marginal) -> dict[str, Marginal]:
        total = sum(self.group_means)
        difference = effect.mapped(
            lambda ratio: total * np.tanh(ratio / 2), lambda ratio: total / (1 + np.cosh(ratio))
        )
        return {DIFFERENCE: difference, self.effect: effect}


def ratio_settings(prior: EffectPrior) -> dict[str, float]:
    return {"ratio_df": prior.df, "ratio_loc": prior.loc, "ratio_scale": prior.scale}
