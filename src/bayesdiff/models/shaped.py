"""What the two-group families that assume a shape share: they are compared with `mean`."""

import math
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import EvidenceError, InputError
from bayesdiff.models import fairness, mean
from bayesdiff.models.base import DIFFERENCE, Part
from bayesdiff.models.two_group import TwoGroupModel


@dataclass(frozen=True, eq=False)
class ShapedModel(TwoGroupModel):
    def problems(self, quantities: Draws) -> list[str]:
        reason = self._unfairness(quantities)
        return super().problems(quantities) + fairness.as_problems(reason, self.family, mean.FAMILY)

    def _unfairness(self, quantities: Draws) -> str | None:
        x, y = self.samples
        if reason := fairness.unfair_estimate(quantities, {DIFFERENCE: x.mean - y.mean}):
            return reason
        if self._has_vague_priors:  # any other prior has a right to change the error
            with suppress(InputError, EvidenceError):
                fair = mean.Mean(self.samples, mean.FAMILY).marginal(DIFFERENCE)
                return fairness.unfair_error(quantities[DIFFERENCE], fair, self.samples)
        return None

    @property
    def _has_vague_priors(self) -> bool:
        return not self.chosen


@dataclass(frozen=True, eq=False)
class RatioModel(ShapedModel):
    """One whose effect is the log ratio of the means. A difference converts at the pooled mean."""

    effect = "log_ratio"
    priors_on_means = ("log_ratio",)

    @property
    @abstractmethod
    def priors(self) -> dict[str, Any]: ...

    @property
    def _level(self) -> float:
        return math.sqrt(self.samples[0].mean * self.samples[1].mean) or self.pooled_mean

    def settings(self, part: Part) -> dict[str, Any]:
        ratio = self.priors["log_ratio"]
        return {"ratio_df": ratio.df, "ratio_loc": ratio.loc, "ratio_scale": ratio.scale}

    def own_log_prior(self, effects: Array) -> Array:
        return self.priors["log_ratio"].log_pdf(effects)

    @property
    def effect_per_difference(self) -> float:
        return 1 / self.pooled_mean

    def difference_at(self, effects: Array) -> Array:
        return (self.samples[0].mean + self.samples[1].mean) * np.tanh(effects / 2)
