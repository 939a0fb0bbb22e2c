"""stan/paired.stan: the one-sample and paired t-test."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdiff import classical
from bayesdiff.arrays import Array, Draws, Numbers
from bayesdiff.models.likelihoods import Likelihood
from bayesdiff.models.location_scale import Estimates
from bayesdiff.models.t_test import TTest
from bayesdiff.numerics import normal_evidence
from bayesdiff.samples import Moments, Sample


@dataclass(frozen=True, eq=False)
class Paired(TTest):
    """One sample against `mu`. If it is a difference, `columns` holds the two it came from."""

    mu: float = 0.0
    columns: tuple[Sample, Sample] | None = None

    program = "paired"
    shown = ("delta", "mean_diff", "sigma", "nu")

    @property
    def centre(self) -> float:
        return self.mu

    @property
    def unit(self) -> float:
        return self.samples[0].sd

    @property
    def pairs(self) -> tuple[Sample, Sample] | None:
        return self.columns

    @property
    def reference(self) -> float:
        return self.mu

    @property
    def contrast(self) -> str:
        label = self.samples[0].label
        return (
            label if self.columns else f"{label} {'+' if self.mu < 0 else '−'} {abs(self.mu):.10g}"
        )

    @property
    def improper(self) -> tuple[str, ...]:
        return () if self.half_normal else ("sigma (Jeffreys)",)

    @property
    def classical(self) -> classical.Classical:
        test = "paired" if self.columns else "one-sample"
        return classical.one_sample(test, self.samples[0], self.mu, self.tested.alternative)

    def describe(self) -> dict[str, str]:
        return self._describe(f"{self.classical.test} t-test")

    def _effect_sd(self, params: Draws) -> Array:
        return self._sigma(params)

    def _guesses(self, estimates: Estimates, shift: float | None) -> list[dict[str, Any]]:
        ((location, scale),) = estimates.groups
        shift = location if shift is None else shift
        return [
            {"shift.1": shift, "scale": math.hypot(scale, location - shift)}
            | self._guess_nu(estimates)
        ]

    def quantities(self, params: Draws) -> Draws:
        nu = {"nu": params["nu.1"]} if self.robust else {}
        return self._effects(params) | {"sigma": self._sigma(params) * self.unit} | nu

    def likelihoods(self, params: Draws) -> list[Likelihood]:
        return [self._likelihood(params.get("shift.1", 0.0), params["scale"], params)]

    def prior_params(self, rng: np.random.Generator, size: Numbers) -> Draws | None:
        if self.improper:
            return None
        parts = self.alternative_parts()
        cuts = [(part.prior["delta_lower"], part.prior["delta_upper"]) for part in parts]
        side = rng.choice(len(parts), size, p=np.exp([part.log_weight for part in parts]))
        delta = np.choose(side, [self.tested.prior.draw(rng, size, *cut) for cut in cuts])
        sigma = np.abs(rng.normal(size=size))
        params = {"shift.1": delta * sigma, "scale": sigma}
        if self.robust:
            nu = 2 + rng.exponential(size=size)
            params |= {"nu.1": nu, "scale": sigma * np.sqrt((nu - 2) / nu)}
        return params

    def _exact(self, moments: list[Moments], scale: Numbers) -> normal_evidence.Exact:
        ((n, mean, ss),) = moments
        unit = np.sqrt(ss / (n - 1))
        standardised = Moments(n, (mean - self.mu) / unit, n - 1)
        null, h1, h0 = normal_evidence.one_sample(
            self.tested, scale, standardised, self.half_normal
        )
        return null - n * np.log(unit), h1, h0

    def arrival_order(self) -> Array:
        return np.zeros(self.samples[0].n)
