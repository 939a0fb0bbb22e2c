"""The closed form of the normal t-tests, in the data's own units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Numbers
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.core.samples import Moments
from bayesdiff.models.base import ClosedForm
from bayesdiff.models.program import two_sided
from bayesdiff.models.quantities import DIFFERENCE
from bayesdiff.models.slopes import slopes_of
from bayesdiff.models.study import Study
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.normal_evidence import normal_likelihood
from bayesdiff.numerics.normal_model import NO_SLOPES, Slopes
from bayesdiff.numerics.normal_posterior import NormalPosterior
from bayesdiff.numerics.quadrature import Integral


def pooled_sd_of(moments: Sequence[Moments]) -> Numbers:
    return np.sqrt(sum(group.ss for group in moments) / sum(group.n - 1 for group in moments))


@dataclass(frozen=True, eq=False)
class NormalForm(ClosedForm):
    """`moments` are those of the study's residuals, and `prior` is on delta."""

    study: Study
    moments: Sequence[Moments]
    prior: Any
    half_normal: bool = False
    equal_var: bool = False

    @cached_property
    def unit(self) -> float:
        return float(pooled_sd_of(self.moments))

    @property
    def origin(self) -> float:
        return self.moments[1].mean if self.moments[1:] else self.study.reference

    def _standardised(self, moments: Sequence[Moments]) -> list[Moments]:
        unit = pooled_sd_of(moments)
        return [Moments(n, (mean - self.origin) / unit, ss / unit**2) for n, mean, ss in moments]

    @cached_property
    def groups(self) -> list[Moments]:
        """In SDs, from the origin."""
        return self._standardised(self.moments)

    @cached_property
    def _slopes_and_jacobian(self) -> tuple[Slopes, float]:
        adjustment = self.study.adjustment
        return adjustment.in_units(self.unit) if adjustment else (NO_SLOPES, 0.0)

    @property
    def slopes(self) -> Slopes:
        return self._slopes_and_jacobian[0]

    @cached_property
    def _likelihood_and_null(self) -> tuple[Likelihood, Integral]:
        return normal_likelihood(self.groups, self.half_normal, self.equal_var, self.slopes)

    @property
    def likelihood(self) -> Likelihood:
        return self._likelihood_and_null[0]

    def likelihood_at(self, moments: Sequence[Moments]) -> Likelihood | None:
        if self.study.adjustment:
            return None
        groups = self._standardised(moments)
        return normal_likelihood(groups, self.half_normal, self.equal_var, NO_SLOPES)[0]

    def evidence_at_zero(self) -> MarginalLikelihood:
        # With two groups, one factor of the unit is spent on mu, which is flat in the data's units.
        factors = sum(self.study.sizes) - (len(self.moments) - 1)
        log_jacobian = self._slopes_and_jacobian[1] - factors * math.log(self.unit)
        log_value, error = self._likelihood_and_null[1].scaled(log_jacobian)
        return MarginalLikelihood(float(log_value), float(error), "exact")

    @cached_property
    def posterior(self) -> NormalPosterior:
        equal_var = self.equal_var or len(self.groups) == 1
        return NormalPosterior(self.prior, self.groups, self.half_normal, equal_var, self.slopes)

    def marginal(self, name: str) -> Marginal:
        group = int(name.endswith("_y"))
        if name == "delta":
            return self.likelihood.posterior(two_sided(self.prior))
        if name == "rho":
            return self.posterior.rho()
        if name == DIFFERENCE:
            return self.posterior.difference().in_units(self.unit)
        if self.study.adjustment and (slope := slopes_of(self.study).get(name)):
            axes, least_squares = self.study.adjustment.turned[1], self.study.adjustment.slopes
            shift = self.posterior.slope(axes[slope.column])
            return shift.in_units(self.unit, least_squares[slope.column]).in_units(1 / slope.scale)
        if name.startswith("mu"):
            return self.posterior.mean(group).in_units(self.unit, self.origin)
        return self.posterior.sd(group).in_units(self.unit)
