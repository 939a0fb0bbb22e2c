"""stan/independent.stan: the t-test for two independent groups."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.samples import Moments
from bayesdiff.models.base import Part, Quantity, Words, for_each_group
from bayesdiff.models.location_scale import Estimates
from bayesdiff.models.t_test import TTest
from bayesdiff.numerics import normal_evidence
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.normal_model import NO_SLOPES, Slopes
from bayesdiff.numerics.normal_posterior import NormalPosterior


def _pooled_sd(x: Moments, y: Moments) -> Array:
    return np.sqrt((x.ss + y.ss) / (x.n + y.n - 2))


@dataclass(frozen=True, eq=False)
class Independent(TTest):
    equal_var: bool

    program = "independent"

    @property
    def unit(self) -> float:
        return float(_pooled_sd(*self.moments))

    @property
    def shares_spread(self) -> bool:
        return self.equal_var

    def settings(self, part: Part) -> dict[str, Any]:
        centres = [location for location, _ in self._estimates()[-1].groups]
        return {"unequal_var": int(not self.equal_var), **super().settings(part), "centre": centres}

    @property
    def quantities(self) -> dict[str, Quantity]:
        groups = for_each_group("mu", Quantity(self._centre.capitalize(), printed=False))
        groups |= for_each_group("sigma", Quantity("SD"))
        rho = {} if self.equal_var else {"rho": Quantity("Precision share ρ", "", printed=False)}
        return self._effects | groups | rho | self._nu(printed=True)

    @property
    def words(self) -> Words:
        variances, rho = ("equal", {}) if self.equal_var else ("unequal", {"rho": "Beta(1, 1)"})
        return self._words(
            f"independent-groups t-test with {variances} variances", mu="flat", **rho
        )._replace(sources=("jzs",) if self.equal_var else ("jzs", "averaged"))

    @property
    def improper(self) -> tuple[str, ...]:
        return ("mu (flat)",) + (() if self.half_normal else ("the variance (Jeffreys)",))

    @property
    def classical(self) -> classical.Classical:
        test = classical.pooled if self.equal_var else classical.welch
        return test(self.samples[0], self.samples[1], self.tested.alternative)

    def _spreads(self, estimates: Estimates, difference: float | None) -> list[tuple[float, ...]]:
        (mean_x, scale_x), (mean_y, scale_y) = estimates.groups
        miss = 0 if difference is None else mean_x - mean_y - difference
        # Either group can take a misfit into its own spread; they share one that is small.
        shares = (0.0, 1.0) if abs(miss) > min(scale_x, scale_y) else (0.5,)
        return [
            (mean_x - mean_y, math.hypot(scale_x, s * miss), math.hypot(scale_y, (1 - s) * miss))
            for s in shares
        ]

    def slopes(self) -> tuple[Slopes, float]:
        """Those of any covariates, with the log Jacobian of their flat prior."""
        return NO_SLOPES, 0.0

    def _standardised(self, moments: list[Moments]) -> list[Moments]:
        unit, centre = _pooled_sd(*moments), self.samples[1].mean
        return [Moments(n, (mean - centre) / unit, ss / unit**2) for n, mean, ss in moments]

    def _exact(self, moments: list[Moments], scale: Numbers) -> normal_evidence.Exact:
        (x, y), (slopes, log_jacobian) = self._standardised(moments), self.slopes()
        null, h1, h0 = normal_evidence.independent(
            self.tested, scale, x, y, self.half_normal, self.equal_var, slopes
        )
        # One factor of the unit is spent on mu, which is flat in the data's own units.
        return null.scaled(log_jacobian - (x.n + y.n - 1) * np.log(_pooled_sd(*moments))), h1, h0

    @property
    def _posterior(self) -> NormalPosterior:
        groups, prior = self._standardised(self.moments), self.tested.prior
        return NormalPosterior(prior, groups, self.half_normal, self.equal_var, self.slopes()[0])

    def _other_marginal(self, name: str) -> Marginal:
        if name == "rho":
            return self._posterior.rho()
        if name.startswith("mu"):
            return self._posterior.mean(name == "mu_y").in_units(self.unit, self.samples[1].mean)
        return self._posterior.sd(name == "sigma_y").in_units(self.unit)

    def variants(self) -> list[tuple[dict[str, bool], Self]]:
        return [
            ({"heterogeneity": unequal} | has, replace(test, equal_var=not unequal))
            for has, test in super().variants()
            for unequal in (False, True)
        ]
