"""Tests that need no sampler, as their likelihood is a curve in the standardised effect alone."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Indices, Numbers
from bayesdiff.core.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, Region
from bayesdiff.models.base import Margin, Model, Part, Words, is_pulled_by
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.quadrature import Integral, log_integral
from bayesdiff.numerics.t_evidence import log_evidence

_REACH = 1e9  # a Cauchy prior has under 1e-9 of its mass beyond


@dataclass(frozen=True, eq=False)
class CurveTest(Model):
    tested: Hypotheses

    effect = estimand = "delta"
    leads_with_evidence = True
    is_sampled = False

    @abstractmethod
    def log_likelihood_ratio(self, delta: Array) -> Array:
        """That of an effect against none."""

    @property
    @abstractmethod
    def peak(self) -> tuple[float, float]:
        """Roughly where the likelihood is highest, and its width there."""

    @property
    @abstractmethod
    def log_null_likelihood(self) -> float: ...

    def curve_error(self, delta: Array) -> Numbers:
        return 0.0

    def settings(self, part: Part) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def is_exact(self) -> bool:
        return True

    @property
    def null_interval(self) -> Region | None:
        return self.tested.interval

    def effect_prior_density(self, values: Array) -> Array:
        return np.exp(self.tested.log_pdf(values))

    def marginal(self, name: str, regions: Sequence[Region] = (EVERYWHERE,)) -> Marginal:
        prior = self.tested.prior
        return Marginal.of(
            lambda delta: self.log_likelihood_ratio(delta) + prior.log_pdf(delta),
            [self.peak, *prior.marks],
            regions,
        )

    def _evidence(self, scales: Array) -> tuple[Integral, Integral]:
        prior, (centre, width) = self.tested.prior, self.peak

        def integral_over(region: Region) -> Integral:
            def log_f(step: Array, i: Indices, errors: int = 0) -> Array:
                delta = np.sinh(step)
                curve = self.log_likelihood_ratio(delta) + errors * self.curve_error(delta)
                return curve + prior.log_pdf(delta, scales[i]) + np.log(np.cosh(step))

            marks = [-_REACH, *(centre + width * np.array([-8, -3, 0, 3, 8])), prior.loc, _REACH]
            points = np.tile(np.arcsinh(np.sort(np.clip(marks, *region))), (len(scales), 1))
            value, error = log_integral(log_f, points)
            raised = log_integral(lambda step, i: log_f(step, i, 1), points).log_value
            return Integral(value, error + np.abs(raised - value))

        return log_evidence(self.tested, scales, integral_over)

    def log_bf_at(self, scales: Array) -> Integral:
        h1, h0 = self._evidence(scales)
        return h1.over(h0)

    def exact(self) -> tuple[MarginalLikelihood, BayesFactor]:
        h1, h0 = self._evidence(np.array([self.tested.prior.scale]))
        (log_value, error), (log_bf10, its_error) = (
            map(np.ndarray.item, each) for each in (h1, h1.over(h0))
        )
        marginal = MarginalLikelihood(log_value + self.log_null_likelihood, error, "exact")
        return self.own(marginal), BayesFactor(log_bf10, its_error, "exact")

    def problems(self, quantities: Any) -> list[str]:
        return [*filter(None, [self.tested.conflict()])]

    def is_pulled(self, estimate: float) -> bool:
        return is_pulled_by(self.tested, estimate, self.data_alone)

    @property
    def margin(self) -> Margin | None:
        return self.tested.margin and Margin(self.effect, self.tested)

    def _words(self, name: str, likelihood: str, **more: Any) -> Words:
        tested = self.tested
        return Words(
            name,
            likelihood,
            {"delta": str(tested.prior)},
            tested.describe_alternative(),
            tested.describe_null(),
            is_any_difference=tested.regions == [EVERYWHERE],
            is_informed=tested.prior.loc != 0,
            sizes=f"{tested.prior.scale:.3g} SDs",
            subscript=tested.subscript,
        )._replace(**more)
