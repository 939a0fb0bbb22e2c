"""stan/independent.stan: the t-test for two independent groups."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from bayesdiff import classical
from bayesdiff.arrays import Array, Draws, Numbers
from bayesdiff.hypotheses import Region
from bayesdiff.models.base import Part
from bayesdiff.models.likelihoods import Likelihood
from bayesdiff.models.location_scale import Estimates
from bayesdiff.models.t_test import TTest
from bayesdiff.numerics import normal_evidence
from bayesdiff.samples import Moments


def _pooled_sd(x: Moments, y: Moments) -> Array:
    return np.sqrt((x.ss + y.ss) / (x.n + y.n - 2))


def _relative_sds(params: Draws) -> list[Array]:
    logit_rho = params.get("logit_rho.1", 0.0)
    return [np.sqrt((1 + np.exp(sign * logit_rho)) / 2) for sign in (-1, 1)]


@dataclass(frozen=True, eq=False)
class Independent(TTest):
    equal_var: bool

    program = "independent"
    shown = ("delta", "mean_diff", "sigma_x", "sigma_y", "nu")

    @property
    def centre(self) -> float:
        return (self.samples[0].mean + self.samples[1].mean) / 2

    @property
    def unit(self) -> float:
        return float(_pooled_sd(*(sample.moments for sample in self.samples)))

    @property
    def improper(self) -> tuple[str, ...]:
        return ("mu (flat)",) + (() if self.half_normal else ("the variance (Jeffreys)",))

    @property
    def classical(self) -> classical.Classical:
        test = classical.pooled if self.equal_var else classical.welch
        return test(self.samples[0], self.samples[1], self.tested.alternative)

    def describe(self) -> dict[str, str]:
        variances = "equal" if self.equal_var else "unequal"
        return self._describe(f"independent-groups t-test with {variances} variances")

    def describe_priors(self) -> dict[str, str]:
        rho = {} if self.equal_var else {"rho": "Beta(1, 1)"}
        return super().describe_priors() | {"mu": "flat"} | rho

    def _part(self, region: Region | None, log_weight: float = 0.0) -> Part:
        shared = super()._part(region).prior
        own = {"unequal_var": int(not self.equal_var), "centre": self._centres}
        return Part({**shared, **own}, log_weight)

    @cached_property
    def _centres(self) -> list[float]:
        return [location for location, _ in self._estimates()[-1].groups]

    def unconstrain(self, part: Part, params: Draws, names: list[str]) -> Array:
        x, y = (s.n / sd**2 for s, sd in zip(self.samples, _relative_sds(params), strict=True))
        half, (centre_x, centre_y) = params.get("shift.1", 0.0) / 2, self._centres
        offset = (x * (centre_x - half) + y * (centre_y + half)) / (x + y)
        mu = (params["mu"] - offset) * np.sqrt(x + y) / params["scale"]
        return super().unconstrain(part, params | {"mu": mu}, names)

    def _effect_sd(self, params: Draws) -> Array:
        (x, y), (sd_x, sd_y) = self.samples, _relative_sds(params)
        return self._sigma(params) * np.sqrt((x.n * sd_x**2 + y.n * sd_y**2) / (x.n + y.n))

    def _guesses(self, estimates: Estimates, shift: float | None) -> list[dict[str, Any]]:
        (mean_x, scale_x), (mean_y, scale_y) = estimates.groups
        shift = mean_x - mean_y if shift is None else shift
        miss, guesses = mean_x - mean_y - shift, []
        # Either group can take a misfit into its own spread; they share one that is small.
        for share in (0.0, 1.0) if abs(miss) > min(scale_x, scale_y) else (0.5,):
            var_x, var_y = scale_x**2 + (share * miss) ** 2, scale_y**2 + (miss - share * miss) ** 2
            guess = {"mu": mean_x - share * miss - shift / 2, "shift.1": shift} | self._guess_nu(
                estimates
            )
            guess["scale"] = math.sqrt(2 / (1 / var_x + 1 / var_y))
            guesses.append(
                guess | ({} if self.equal_var else {"logit_rho.1": math.log(var_y / var_x)})
            )
        return guesses

    def quantities(self, params: Draws) -> Draws:
        effects, sigma = self._effects(params), self._sigma(params) * self.unit
        middle, half = self.centre + self.unit * params["mu"], effects["mean_diff"] / 2
        sd_x, sd_y = _relative_sds(params)
        result = effects | {"mu_x": middle + half, "mu_y": middle - half}
        result |= {"sigma_x": sigma * sd_x, "sigma_y": sigma * sd_y}
        if not self.equal_var:
            result["rho"] = special.expit(params["logit_rho.1"])
        return result | ({"nu": params["nu.1"]} if self.robust else {})

    def likelihoods(self, params: Draws) -> list[Likelihood]:
        half = params.get("shift.1", 0.0) / 2
        return [
            self._likelihood(params["mu"] + sign * half, params["scale"] * relative, params)
            for sign, relative in zip((1, -1), _relative_sds(params), strict=True)
        ]

    def prior_params(self, rng: np.random.Generator, size: Numbers) -> None:
        return None

    def _exact(self, moments: list[Moments], scale: Numbers) -> normal_evidence.Exact:
        unit = _pooled_sd(*moments)
        x, y = (Moments(n, (mean - self.centre) / unit, ss / unit**2) for n, mean, ss in moments)
        null, h1, h0 = normal_evidence.independent(
            self.tested, scale, x, y, self.half_normal, self.equal_var
        )
        # One factor of the unit is spent on mu, which is flat in the data's own units.
        return null - (x.n + y.n - 1) * np.log(unit), h1, h0

    def arrival_order(self) -> Array:
        """The rows' order if both groups came from one long table; else they take turns."""
        x, y = self.samples
        turns: Array = np.concatenate([np.arange(x.n), np.arange(y.n)]).astype(float)
        if x.rows is not None and y.rows is not None and not np.isin(x.rows, y.rows).any():
            turns = np.concatenate([np.sort(x.rows), np.sort(y.rows)])
        return np.repeat([0.0, 1.0], [x.n, y.n])[np.argsort(turns, kind="stable")]

    def variants(self) -> list[tuple[dict[str, bool], Self]]:
        return [
            ({"heterogeneity": unequal} | has, replace(test, equal_var=not unequal))
            for has, test in super().variants()
            for unequal in (False, True)
        ]
