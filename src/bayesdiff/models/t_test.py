"""What the paired and independent t-tests share: a prior on the standardised effect, delta."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesdiff.arrays import Array, Draws, Numbers
from bayesdiff.errors import InputError, require_choice
from bayesdiff.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.hypotheses import Hypotheses, Region
from bayesdiff.models.base import Bounds, Nested, Part, inside
from bayesdiff.models.location_scale import FAMILIES, Estimates, LocationScaleModel
from bayesdiff.numerics.normal_evidence import Exact
from bayesdiff.numerics.t_evidence import EXACT_ERROR
from bayesdiff.priors import EffectPrior
from bayesdiff.samples import Moments, Sample

SIGMA_PRIORS = ("jeffreys", "half_normal")


def too_tied(samples: Sequence[Sample]) -> str | None:
    """Why a Student-t test of these samples has no finite marginal likelihood, if it has none."""
    for sample in samples:
        if (share := sample.share_at_median()) >= 2 / 3 - 1e-12:
            return (
                f"{share:.0%} of {sample.label} are ties at {sample.median:g}, and from two thirds "
                "a Student-t model has no finite marginal likelihood"
            )
    return None


@dataclass(frozen=True, eq=False)
class TTest(LocationScaleModel):
    """The program's parameter is `shift` = delta * SD, the standardised difference in means."""

    tested: Hypotheses
    sigma_prior: str

    lead = "delta"

    def __post_init__(self) -> None:
        require_choice("family", self.family, FAMILIES)
        require_choice("sigma_prior", self.sigma_prior, SIGMA_PRIORS)
        if self.robust and (reason := too_tied(self.samples)):
            raise InputError(f"family='student_t' cannot be used: {reason}. Use family='normal'.")

    @abstractmethod
    def _effect_sd(self, params: Draws) -> Array:
        """The SD that delta is measured in."""

    @abstractmethod
    def _guesses(self, estimates: Estimates, shift: float | None) -> list[dict[str, Any]]:
        """Parameters that suit each sample's location and scale, given the shift if it is set."""

    @abstractmethod
    def _exact(self, moments: list[Moments], scale: Numbers) -> Exact:
        """From moments in the data's own units."""

    @abstractmethod
    def arrival_order(self) -> Array:
        """Which sample each observation in turn belongs to."""

    def variants(self) -> list[tuple[dict[str, bool], Self]]:
        """This test with and without each assumption that the data leave open."""
        families = FAMILIES[:1] if too_tied(self.samples) else FAMILIES
        tests = [replace(self, family=family) for family in families]
        return [({"outliers": test.robust}, test) for test in tests]

    @property
    def half_normal(self) -> bool:
        return self.sigma_prior == "half_normal"

    def with_prior(self, prior: EffectPrior) -> Self:
        return replace(self, tested=replace(self.tested, prior=prior))

    def _part(self, region: Region | None, log_weight: float = 0.0) -> Part:
        prior = self.tested.prior
        low, high = region or (-math.inf, math.inf)
        data = {
            "unit": self.unit,
            "has_effect": int(region is not None),
            "delta_df": prior.df,
            "delta_loc": prior.loc,
            "delta_scale": prior.scale,
            "delta_lower": low,
            "delta_upper": high,
            "half_normal": int(self.half_normal),
            "robust": int(self.robust),
        }
        return Part(data, log_weight)

    def alternative_parts(self) -> list[Part]:
        shares = {
            region: float(self.tested.prior.log_mass(*region) - self.tested.log_mass())
            for region in self.tested.regions
        }
        return [self._part(region, share) for region, share in shares.items() if share > -math.inf]

    def null_part(self) -> Part:
        return self._part(self.tested.interval)

    def _sigma(self, params: Draws) -> Array:
        nu = params.get("nu.1")
        return params["scale"] if nu is None else params["scale"] * np.sqrt(nu / (nu - 2))

    def bounds(self, part: Part, params: Draws) -> Bounds:
        sd = self._effect_sd(params)
        shift = (part.prior["delta_lower"] * sd, part.prior["delta_upper"] * sd)
        return {"scale": (0, math.inf), "nu.1": (2, math.inf), "shift.1": shift}

    def guesses(self, part: Part) -> list[dict[str, float]]:
        low, high = part.prior["delta_lower"], part.prior["delta_upper"]
        margin = min(1 / math.sqrt(min(s.n for s in self.samples)), self.tested.prior.scale)
        guesses = []
        for estimates in self._estimates():
            if not part.prior["has_effect"]:
                guesses += self._guesses(estimates, 0.0)
                continue
            free = self._guesses(estimates, None)[0]
            sd = float(self._effect_sd(free))
            deltas = (free["shift.1"] / sd, self.tested.prior.loc)
            for delta in dict.fromkeys(inside(delta, low, high, margin / 10) for delta in deltas):
                for guess in self._guesses(estimates, delta * sd):
                    guesses.append(guess | {"shift.1": delta * self._effect_sd(guess)})
        return guesses

    def _guess_nu(self, estimates: Estimates) -> dict[str, float]:
        return {"nu.1": 2 + estimates.nu_excess} if self.robust else {}

    def _effects(self, params: Draws) -> Draws:
        shift = params.get("shift.1", np.zeros_like(params["scale"]))
        return {"delta": shift / self._effect_sd(params), "mean_diff": shift * self.unit}

    def nested(self, params: Draws) -> Nested | None:
        if self.tested.interval:
            return None
        delta = params["shift.1"] / self._effect_sd(params)
        return Nested("delta", delta, *self.tested.regions[0], float(self.tested.log_pdf(0.0)))

    def moved(self, params: Draws, tested: Array) -> tuple[Draws, Array]:
        shift = tested * self._effect_sd(params)
        return params | {"shift.1": shift}, self.tested.prior.log_pdf(tested)

    def lead_prior_density(self, values: Array) -> Array:
        return np.exp(self.tested.log_pdf(values))

    def exact_log_bf(self, moments: list[Moments], scale: Numbers) -> Array:
        """For the normal family: log BF10 at other moments or prior scales, which broadcast."""
        _, h1, h0 = self._exact(moments, scale)
        return h1 - h0

    def exact(self) -> tuple[MarginalLikelihood, BayesFactor] | None:
        if self.robust:
            return None
        null, h1, h0 = self._exact([s.moments for s in self.samples], self.tested.prior.scale)
        return (
            self.marginal(null + h1, EXACT_ERROR, "exact"),
            BayesFactor(float(h1 - h0), EXACT_ERROR, "exact"),
        )

    def problems(self, params: Draws) -> list[str]:
        return [conflict] if (conflict := self.tested.conflict()) else []

    def _describe(self, name: str) -> dict[str, str]:
        return {
            "model": f"{name}, {self.likelihood_name}",
            "H1": self.tested.describe_alternative(),
            "H0": self.tested.describe_null(),
        }

    def describe_priors(self) -> dict[str, str]:
        sigma = f"HalfNormal({self.unit:.4g})" if self.half_normal else "Jeffreys"
        nu = {"nu − 2": "Exponential(mean 1)"} if self.robust else {}
        return {"delta": str(self.tested.prior), "sigma": sigma} | nu
