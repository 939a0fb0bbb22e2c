"""stan/paired.stan: the one-sample and paired t-test."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdiff.core import classical
from bayesdiff.core.arrays import Numbers
from bayesdiff.core.samples import Moments, Sample
from bayesdiff.models.base import Part, Quantity, Words, one_sample_contrast
from bayesdiff.models.location_scale import Estimates
from bayesdiff.models.t_test import TTest
from bayesdiff.numerics import normal_evidence
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.normal_posterior import NormalPosterior


@dataclass(frozen=True, eq=False)
class Paired(TTest):
    """One sample against `reference`. If it is a difference, `pairs` holds the two it came from."""

    reference: float = 0.0
    pairs: tuple[Sample, Sample] | None = None

    program = "paired"

    @property
    def unit(self) -> float:
        return self.samples[0].sd

    def settings(self, part: Part) -> dict[str, Any]:
        return {"mu_0": self.reference} | super().settings(part)

    @property
    def quantities(self) -> dict[str, Quantity]:
        return self._effects | {"sigma": Quantity("SD")} | self._nu(printed=True)

    @property
    def words(self) -> Words:
        return self._words(f"{self.classical.test} t-test")

    @property
    def contrast(self) -> str:
        return one_sample_contrast(self)

    @property
    def improper(self) -> tuple[str, ...]:
        return () if self.half_normal else ("sigma (Jeffreys)",)

    @property
    def classical(self) -> classical.Classical:
        test = "paired" if self.pairs else "one-sample"
        return classical.one_sample(test, self.samples[0], self.reference, self.tested.alternative)

    def _spreads(self, estimates: Estimates, difference: float | None) -> list[tuple[float, ...]]:
        ((location, scale),) = estimates.groups
        own = location - self.reference
        return [(own, scale if difference is None else math.hypot(scale, own - difference))]

    @property
    def _posterior(self) -> NormalPosterior:
        n, mean, _ = self.samples[0].moments
        standardised = Moments(n, (mean - self.reference) / self.unit, n - 1)
        return NormalPosterior(self.tested.prior, [standardised], self.half_normal)

    def _other_marginal(self, name: str) -> Marginal:
        return self._posterior.sd(0).in_units(self.unit)

    def _exact(self, moments: list[Moments], scale: Numbers) -> normal_evidence.Exact:
        ((n, mean, ss),) = moments
        unit = np.sqrt(ss / (n - 1))
        standardised = Moments(n, (mean - self.reference) / unit, n - 1)
        null, h1, h0 = normal_evidence.one_sample(
            self.tested, scale, standardised, self.half_normal
        )
        return null.scaled(-n * np.log(unit)), h1, h0
