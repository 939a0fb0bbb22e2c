"""stan/adjusted.stan: two independent groups, adjusted for covariates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses
from bayesdiff.core.samples import Moments, Sample, pooled_sd
from bayesdiff.models.covariates import Adjustment
from bayesdiff.models.program import Measure, Part, StanProgram
from bayesdiff.models.t_programs import (
    delta_settings,
    likely_deltas,
    two_group_improper,
    ways_to_cover,
)
from bayesdiff.numerics import normal_model


class LeastSquares:
    """The fit that weighs each group by its residuals' variance. `given` is in units of `unit`."""

    def __init__(self, adjustment: Adjustment, equal_var: bool) -> None:
        self.residuals, self.equal_var = adjustment.residuals, equal_var
        self.unit = pooled_sd(self.residuals)
        x, y = (
            Moments(sample.n, sample.mean / self.unit, sample.moments.ss / self.unit**2)
            for sample in self.residuals
        )
        self.share_of_df = 1 - adjustment.size / (x.n + y.n - 2)
        own = [1, 1] if equal_var else [x.ss / (x.n - 1), y.ss / (y.n - 1)]
        self.variances = np.maximum(own, 1e-12) / self.share_of_df
        slopes, _ = adjustment.in_units(self.unit)
        self.given = normal_model.two_groups(self.variances[0], self.variances[1], x, y, slopes)

    @property
    def means(self) -> list[float]:
        return [self.unit * float(mean) for mean in self.given.means]

    def test(self, alternative: str) -> classical.Classical:
        x, y = self.residuals
        df = x.n + y.n - 2 if self.equal_var else classical.welch(x, y).df
        return classical.t_test(
            "ANCOVA" if self.equal_var else "Welch ANCOVA",
            float(self.given.difference) * self.unit,
            math.sqrt(self.given.difference_variance) * self.unit,
            max(self.share_of_df * df, 1),
            alternative,
        )


@dataclass(frozen=True, eq=False)
class AdjustedProgram(StanProgram):
    """`own` is about delta if `standardised`, and otherwise about the difference.

    With `borrowed` sums of squares it serves the family `mean`, whose estimates have flat priors.
    """

    own: Hypotheses
    half_normal: bool = field(default=False, kw_only=True)
    equal_var: bool = field(default=False, kw_only=True)
    standardised: bool = field(default=True, kw_only=True)
    borrowed: Sequence[float] | None = field(default=None, kw_only=True)

    name = "adjusted"

    @property
    def takes_any_prior(self) -> bool:  # type: ignore[override]
        return self.standardised and self.borrowed is None

    @property
    def _adjustment(self) -> Adjustment:
        assert self.study.adjustment
        return self.study.adjustment

    @cached_property
    def _fit(self) -> LeastSquares:
        return LeastSquares(self._adjustment, self.equal_var)

    @property
    def _prior(self) -> Any:
        return self.own.prior if self.standardised else self.own.prior.times(1 / self._fit.unit)

    @property
    def estimates_part(self) -> Part:
        return Part(EVERYWHERE, for_estimates=self.borrowed is not None)

    @property
    def measure(self) -> Measure:
        names = ", ".join(sorted(each.name for each in self.study.source.covariates))
        improper = two_group_improper(self.half_normal) + borrowing_improper(self.borrowed or ())
        return Measure((*improper, f"the slopes of {names} (flat)"))

    def compressed(self, sample: Sample) -> Sample:
        return self._adjustment.compressed(sample)

    def columns(self, rows: Sample) -> dict[str, Array]:
        return {"covariates": self._adjustment.design(rows)}

    def settings(self, part: Part) -> dict[str, Any]:
        return {
            "K": self._adjustment.size,
            "unequal_var": int(not self.equal_var),
            "standardised": int(self.standardised),
            "half_normal": int(self.half_normal),
            "flat": int(part.for_estimates),
            "borrowed": self.borrowed or [0, 0],
            **delta_settings(self._prior, part),
            "sigma_scale": self._fit.unit,
            "unit": self._fit.unit,
            "centre": self._fit.means,
            "slope_centre": self._adjustment.slopes,
            "slope_axes": self._adjustment.turned[1] * math.sqrt(sum(self.study.sizes)),
        }

    def guesses(self, part: Part) -> list[dict[str, float]]:
        given, unit = self._fit.given, self._fit.unit
        borrowed = np.divide(self.borrowed or 0, self.study.sizes) / unit**2
        sds = np.sqrt(self._fit.variances + borrowed)
        if part.for_estimates:
            return [self._guess(0, sds * unit)]
        low, high = part.region or (0.0, 0.0)
        finite_ends = [end for end in (low, high) if math.isfinite(end)]
        edge = finite_ends[0] if len(finite_ends) == 1 else 0
        error = math.sqrt(given.difference_variance)
        return [
            self._guess(delta - edge, spreads * unit)
            for delta in likely_deltas(self._prior, part, float(given.difference), error)
            for spreads in ways_to_cover(given.difference - delta, sds.tolist())
        ]

    def _guess(self, z_effect: float, sds: Array) -> dict[str, float]:
        slopes = {f"z_slopes.{k + 1}": 0.0 for k in range(self._adjustment.size)}
        logit_rho = 2 * math.log(sds[1] / sds[0])
        guess = {"sigma_x": sds[0], "logit_rho": logit_rho, "z_effect": z_effect, "z_mu": 0}
        return guess | slopes | {"z_slopes": 0.0}


def borrowing_improper(borrowed: Sequence[float]) -> tuple[str, ...]:
    """A borrowed variance changes the data, so that no other model's evidence compares."""
    return ("a variance that is partly borrowed",) if any(borrowed) else ()
