"""What the paired and independent t-tests share: a prior on the standardised effect, delta."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesdiff.core.arrays import Array, Draws, Numbers
from bayesdiff.core.errors import EvidenceError, InputError, require_choice
from bayesdiff.core.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, Region
from bayesdiff.core.priors import EffectPrior
from bayesdiff.core.samples import Moments, Sample
from bayesdiff.models import fairness
from bayesdiff.models.base import DIFFERENCE, Margin, Part, Quantity, Words, is_pulled_by, span
from bayesdiff.models.influence import far_value_notes
from bayesdiff.models.location_scale import FAMILIES, Estimates, LocationScaleModel
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.normal_evidence import Exact
from bayesdiff.numerics.normal_posterior import NormalPosterior
from bayesdiff.numerics.quadrature import Integral

SIGMA_PRIORS = ("jeffreys", "half_normal")
EFFECTS = {
    "delta": Quantity("Standardised effect δ", "SDs"),
    DIFFERENCE: Quantity("Mean difference"),
}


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
    tested: Hypotheses
    sigma_prior: str

    effect = "delta"
    leads_with_evidence = True

    def __post_init__(self) -> None:
        require_choice("family", self.family, FAMILIES)
        require_choice("sigma_prior", self.sigma_prior, SIGMA_PRIORS)
        varying = [sample for sample in self.samples if not sample.is_constant]
        for sample in varying if varying and self.shares_spread else self.samples:
            sample.require_spread(self.name_of(sample))
        if self.robust and (reason := too_tied(self.samples)):
            raise InputError(f"family='student_t' cannot be used: {reason}. Use family='normal'.")

    @property
    @abstractmethod
    def unit(self) -> float:
        """The samples' SD, which is the half-normal prior's scale."""

    @abstractmethod
    def _spreads(self, estimates: Estimates, difference: float | None) -> list[tuple[float, ...]]:
        """Ways for the groups' scales to cover their misfit with a difference in means.

        Each starts with the difference, which for None is the one that fits.
        """

    @abstractmethod
    def _exact(self, moments: list[Moments], scale: Numbers) -> Exact:
        """From moments in the data's own units."""

    @property
    @abstractmethod
    def _posterior(self) -> NormalPosterior: ...

    @abstractmethod
    def _other_marginal(self, name: str) -> Marginal:
        """Of a quantity that is not an effect."""

    @property
    def moments(self) -> list[Moments]:
        return [sample.moments for sample in self.residuals]

    @property
    def is_exact(self) -> bool:
        return not self.robust

    def marginal(self, name: str, regions: Sequence[Region] = (EVERYWHERE,)) -> Marginal | None:
        if self.robust or (name != self.effect and list(regions) != [EVERYWHERE]):
            return None
        if name == DIFFERENCE:
            return self._posterior.difference().in_units(self.unit)
        return self._posterior.delta(regions) if name == self.effect else self._other_marginal(name)

    def log_bf_at(self, scales: Array) -> Integral:
        return self.exact_log_bf(self.moments, scales)

    def variants(self) -> list[tuple[dict[str, bool], Self]]:
        """This test with and without each assumption that the data leave open."""
        families = FAMILIES[:1] if too_tied(self.samples) else FAMILIES
        tests = [replace(self, family=family) for family in families]
        return [({"outliers": test.robust}, test) for test in tests]

    @property
    def shares_spread(self) -> bool:
        return False

    @property
    def half_normal(self) -> bool:
        return self.sigma_prior == "half_normal"

    @property
    def null_interval(self) -> Region | None:
        return self.tested.interval

    def with_prior(self, prior: EffectPrior) -> Self:
        return replace(self, tested=replace(self.tested, prior=prior))

    def settings(self, part: Part) -> dict[str, Any]:
        return {
            "delta_df": self.tested.prior.df,
            "delta_loc": self.tested.prior.loc,
            "delta_scale": self.tested.prior.scale,
            "delta_range": list(part.region or EVERYWHERE),
            "half_normal": int(self.half_normal),
            "sigma_scale": self.unit,
            "robust": int(self.robust),
            "unit": self.unit,
        }

    def alternative_parts(self) -> list[Part]:
        prior, whole = self.tested.prior, self.tested.log_mass()
        parts = [Part(cut, float(prior.log_mass(*cut) - whole)) for cut in self.tested.regions]
        return [part for part in parts if part.log_weight > -math.inf]

    def guesses(self, part: Part) -> list[dict[str, float]]:
        """The effect can settle near the data or near its prior."""
        low, high = part.region or (0.0, 0.0)
        margin = (
            min(min(s.n for s in self.samples) ** -0.5, self.tested.prior.scale, high - low) / 10
        )
        edge = low if math.isfinite(low) else high if math.isfinite(high) else 0
        guesses = []
        for estimates in self._estimates():
            nu = 2 + estimates.nu_excess
            sd_per_scale = math.sqrt(nu / (nu - 2)) if self.robust else 1
            ((difference, *scales),) = self._spreads(estimates, None)
            sd = sd_per_scale * self._pooled(scales)
            deltas = np.clip([difference / sd, self.tested.prior.loc], low + margin, high - margin)
            for delta in np.unique(deltas):
                for _, *scales in self._spreads(estimates, delta * sd):
                    step = sd_per_scale * self._pooled(scales) / self.unit
                    spreads = [self._pooled(scales)] if self.shares_spread else scales
                    precisions = (np.array(spreads) / self.unit) ** -2
                    guess = {"nu": nu, "z_scale": precisions.mean() ** -0.5, "z_mu": 0}
                    guess["z_effect"] = delta if high - low < math.inf else (delta - edge) * step
                    guesses.append(guess | {"logit_rho": math.log(precisions[0] / precisions[-1])})
        return guesses

    def _pooled(self, scales: list[float]) -> float:
        return math.sqrt(np.average(np.square(scales), weights=[s.n for s in self.samples]))

    def effect_prior_density(self, values: Array) -> Array:
        return np.exp(self.tested.log_pdf(values))

    def exact_log_bf(self, moments: list[Moments], scale: Numbers) -> Integral:
        """For the normal family: log BF10 at other moments or prior scales, which broadcast."""
        _, h1, h0 = self._exact(moments, scale)
        return h1.over(h0)

    def exact(self) -> tuple[MarginalLikelihood, BayesFactor] | None:
        if self.robust:
            return None
        null, h1, h0 = self._exact(self.moments, self.tested.prior.scale)
        (log_value, error), (log_bf10, its_error) = np.add(null, h1), h1.over(h0)
        marginal = MarginalLikelihood(float(log_value), float(error), "exact")
        return self.own(marginal), BayesFactor(float(log_bf10), float(its_error), "exact")

    def unfairness(self, quantities: Draws) -> str | None:
        """Where a location is not the mean that the normal family finds, under the same prior."""
        if self.robust:
            normal = replace(self, family="normal")
            names = [name for name in (DIFFERENCE, "mu_x", "mu_y") if name in quantities]
            with suppress(EvidenceError):
                fair = {
                    name: each.quantile(0.5) for name in names if (each := normal.marginal(name))
                }
                return fairness.unfair_estimate(quantities, fair)
        return None

    def problems(self, quantities: Draws) -> list[str]:
        return [
            *filter(None, [self.tested.conflict()]),
            *self.tested.slips(self.data_alone.error, self.unit),
            *fairness.as_problems(self.unfairness(quantities), self.family, "normal"),
        ]

    def notes(self) -> list[str]:
        return [] if self.robust else far_value_notes(self, self.residuals)

    def is_pulled(self, estimate: float) -> bool:
        return is_pulled_by(self.tested, estimate, self.data_alone)

    @property
    def margin(self) -> Margin | None:
        if not (region := self.tested.margin):
            return None
        if self.tested.units != "sd":
            in_sds = f"{span(region, 1, '.3g')} SDs"
            return Margin(DIFFERENCE, self.tested.times(self.unit), in_sds)
        in_data_units = f"about {span(region, self.unit, '.3g')} in the data's units"
        return Margin(self.effect, self.tested, in_data_units)

    @property
    def _effects(self) -> dict[str, Quantity]:
        return EFFECTS | {DIFFERENCE: Quantity(f"{self._centre.capitalize()} difference")}

    def _words(self, name: str, **other_priors: str) -> Words:
        sigma = f"HalfNormal({self.unit:.4g})" if self.half_normal else "Jeffreys"
        nu = {"nu − 2": "Exponential(mean 1)"} if self.robust else {}
        interval, scale = self.tested.interval, self.tested.prior.scale
        in_data_units = (
            f" ({span(interval, self.unit, '.3g')} in the data's units)" if interval else ""
        )
        return Words(
            name,
            self._likelihood_name,
            {"delta": str(self.tested.prior), "sigma": sigma} | nu | other_priors,
            self.tested.describe_alternative(),
            self.tested.describe_null() + in_data_units,
            is_any_difference=self.tested.regions == [EVERYWHERE],
            is_informed=self.tested.prior.loc != 0,
            subscript=self.tested.subscript,
            sizes=f"{scale:.3g} SDs, or {scale * self.unit:.3g} in the data's units",
            centre=self._centre,
            sources=("jzs", "averaged") if self.robust else ("jzs",),
        )
