"""stan/paired.stan and stan/independent.stan: the t-tests, with a prior on delta."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, Region
from bayesdiff.core.samples import pooled_sd
from bayesdiff.models.location_scale import Estimates, LocationScaleProgram
from bayesdiff.models.program import Measure, Part


def delta_settings(prior: Any, part: Part) -> dict[str, Any]:
    return {
        "delta_df": prior.df,
        "delta_loc": prior.loc,
        "delta_scale": prior.scale,
        "delta_range": list(part.region or EVERYWHERE),
    }


def likely_deltas(prior: Any, part: Part, estimate: float, error: float) -> Array:
    """The effect can settle near the data or near its prior, just inside the part's region."""
    low, high = part.region or (0.0, 0.0)
    inset = min(error, prior.scale, high - low) / 10
    return np.unique(np.clip([estimate, prior.loc], low + inset, high - inset))


def ways_to_cover(miss: float, scales: Sequence[float]) -> list[Array]:
    """Either group can take a misfit into its own spread; they share one that is small."""
    if len(scales) == 1:
        return [np.hypot(scales, miss)]
    shares = [(0, 1), (1, 0)] if abs(miss) > min(scales) else [(0.5, 0.5)]
    return [np.hypot(scales, miss * np.array(share)) for share in shares]


@dataclass(frozen=True, eq=False)
class PairedProgram(LocationScaleProgram):
    own: Hypotheses
    half_normal: bool

    name = "paired"
    takes_any_prior = True

    @property
    def unit(self) -> float:
        return pooled_sd(self.study.samples)

    @property
    def measure(self) -> Measure:
        return Measure(() if self.half_normal else ("sigma (Jeffreys)",))

    def settings(self, part: Part) -> dict[str, Any]:
        return {"mu_0": self.study.reference} | self._shared_settings(part)

    def _shared_settings(self, part: Part) -> dict[str, Any]:
        return delta_settings(self.own.prior, part) | {
            "half_normal": int(self.half_normal),
            "sigma_scale": self.unit,
            "robust": int(self.robust),
            "unit": self.unit,
        }

    def guesses(self, part: Part) -> list[dict[str, float]]:
        return [guess for each in self.estimates() for guess in self._guesses_from(each, part)]

    def _guesses_from(self, estimates: Estimates, part: Part) -> Iterator[dict[str, float]]:
        nu = 2 + estimates.nu_excess
        sd_per_scale = math.sqrt(nu / (nu - 2)) if self.robust else 1
        x, y = [*estimates.locations, self.study.reference][:2]
        sd = sd_per_scale * self._pooled(estimates.scales)
        error = min(self.study.sizes) ** -0.5
        for delta in likely_deltas(self.own.prior, part, (x - y) / sd, error):
            for scales in ways_to_cover(x - y - delta * sd, estimates.scales):
                gap = delta * sd_per_scale * self._pooled(scales) / self.unit
                yield {"nu": nu, "gap": gap} | self._scale_parameters(scales)

    def _pooled(self, scales: Any) -> float:
        return math.sqrt(np.average(np.square(scales), weights=self.study.sizes))

    def _scale_parameters(self, scales: Array) -> dict[str, float]:
        return {"scale": self._pooled(scales)}

    def unconstrained(self, part: Part, table: Draws) -> Draws | None:
        """Bounds that depend on sigma would cost Stan 50 µs a draw. The bridge checks these."""
        if not part.region or not any(0 < abs(end) < math.inf for end in part.region):
            return None
        sd = table.get("pooled_sd", table.get("sigma"))
        assert sd is not None
        free = table | {"scale": np.log(table["scale"])}
        free["gap.1"] = _between(table["gap.1"], part.region, sd / self.unit)
        return free | ({"nu.1": np.log(table["nu.1"] - 2)} if self.robust else {})


def _between(gap: Array, region: Region, step: Array) -> Array:
    """Stan's transform of a value with a lower bound, an upper one, or both."""
    low, high = region
    if math.isinf(low):
        return np.log(high * step - gap)
    if math.isinf(high):
        return np.log(gap - low * step)
    return np.log(gap - low * step) - np.log(high * step - gap)


@dataclass(frozen=True, eq=False)
class IndependentProgram(PairedProgram):
    equal_var: bool

    name = "independent"

    @property
    def measure(self) -> Measure:
        return Measure(two_group_improper(self.half_normal))

    def settings(self, part: Part) -> dict[str, Any]:
        variances = {"unequal_var": int(not self.equal_var)}
        return variances | self._shared_settings(part) | {"centre": self.estimates()[-1].locations}

    def _scale_parameters(self, scales: Array) -> dict[str, float]:
        if self.equal_var:
            return {"scale": self._pooled(scales), "z_mu": 0}
        precisions = (scales / self.unit) ** -2
        return {
            "scale": self.unit * precisions.mean() ** -0.5,
            "logit_rho": math.log(precisions[0] / precisions[1]),
            "z_mu": 0,
        }


def two_group_improper(half_normal: bool = False) -> tuple[str, ...]:
    return ("mu (flat)",) if half_normal else ("mu (flat)", "the variance (Jeffreys)")
