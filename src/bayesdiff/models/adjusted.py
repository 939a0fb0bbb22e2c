"""stan/adjusted.stan: two independent groups, adjusted for covariates."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import InputError
from bayesdiff.core.hypotheses import EVERYWHERE
from bayesdiff.core.priors import EffectPrior, Normal
from bayesdiff.core.samples import Moments, Sample, pooled_sd
from bayesdiff.models.base import DIFFERENCE, Model, Part, Quantity, Remark, Words, for_each_group
from bayesdiff.models.covariates import Adjustment
from bayesdiff.models.independent import Independent
from bayesdiff.models.mean import Mean, own_ratios
from bayesdiff.models.two_group import COMPARISONS, TwoGroupModel
from bayesdiff.numerics import normal_model

_LABELS = {
    DIFFERENCE: Quantity("Adjusted mean difference"),
    **for_each_group("mu", Quantity("Adjusted mean")),
    **for_each_group("sigma", Quantity("Residual SD")),
}


@dataclass(frozen=True, eq=False)
class Adjusted(Model):
    """What the t-test and the estimate share, which is all but the prior on the effect."""

    adjustment: Adjustment = field(kw_only=True)

    program = "adjusted"

    def with_samples(self, samples: tuple[Sample, ...]) -> Self:
        return replace(self, samples=samples, adjustment=Adjustment(samples))

    def compressed(self, sample: Sample) -> Sample:
        return self.adjustment.compressed(sample)

    def columns(self, rows: Sample) -> dict[str, Array]:
        return {"covariates": self.adjustment.design(rows)}

    @property
    def residuals(self) -> tuple[Sample, ...]:
        return self.adjustment.residuals

    def slopes(self) -> tuple[normal_model.Slopes, float]:
        return self.adjustment.in_units(self.unit)  # type: ignore[attr-defined]

    @property
    def comparable(self) -> tuple[Sample, ...] | None:
        return tuple(map(own_ratios, self.samples)) if self.source.per else self.samples

    @property
    def group_means(self) -> list[float]:
        return [self._scale * float(mean) for mean in self._best_fit[0].means]

    @property
    def variance_removed(self) -> float:
        return self.adjustment.variance_removed

    @property
    def shares_spread(self) -> bool:
        return False

    @cached_property
    def _scale(self) -> float:
        return pooled_sd(self.adjustment.residuals)

    @cached_property
    def _best_fit(self) -> tuple[normal_model.Given, Array, float]:
        """In units of `_scale`, at the residuals' variances; those; and the share of df kept."""
        x, y = (
            Moments(s.n, s.mean / self._scale, s.moments.ss / self._scale**2)
            for s in self.adjustment.residuals
        )
        kept = 1 - self.adjustment.size / (x.n + y.n - 2)
        own = np.array([1, 1] if self.shares_spread else [x.ss / (x.n - 1), y.ss / (y.n - 1)])
        variances, slopes = np.maximum(own, 1e-12) / kept, self.adjustment.in_units(self._scale)[0]
        return normal_model.two_groups(*variances, x, y, slopes), variances, kept  # type: ignore[call-arg]

    @property
    def classical(self) -> classical.Classical:
        (given, _, kept), (x, y) = self._best_fit, self.adjustment.residuals
        df = x.n + y.n - 2 if self.shares_spread else classical.welch(x, y).df
        return classical.t_test(
            "ANCOVA" if self.shares_spread else "Welch ANCOVA",
            float(given.difference) * self._scale,
            math.sqrt(given.difference_variance) * self._scale,
            max(kept * df, 1),
            self.tested.alternative,  # type: ignore[attr-defined]
        )

    def _settings(self, prior: EffectPrior, part: Part) -> dict[str, Any]:
        return {
            "K": self.adjustment.size,
            "unequal_var": int(not self.shares_spread),
            "standardised": 1,
            "half_normal": 0,
            "flat": int(part.for_estimates),
            "borrowed": [0, 0],
            "delta_df": prior.df,
            "delta_loc": prior.loc,
            "delta_scale": prior.scale,
            "delta_range": list(part.region or EVERYWHERE),
            "sigma_scale": self._scale,
            "unit": self._scale,
            "centre": self.group_means,
            "slope_centre": self.adjustment.slopes,
        }

    def guesses(self, part: Part) -> list[dict[str, float]]:
        """The effect can settle near the data or its prior; either spread can cover a misfit."""
        (given, variances, _), settings = self._best_fit, self.settings(part)
        low, high = part.region or (0.0, 0.0)
        margin = min(math.sqrt(given.difference_variance), settings["delta_scale"], high - low) / 10
        edge = low if math.isfinite(low) else high if math.isfinite(high) else 0
        slopes = {f"z_slopes.{k + 1}": 0.0 for k in range(self.adjustment.size)}
        variances = variances + np.divide(settings["borrowed"], self.sizes) / self._scale**2
        if part.for_estimates:
            x, y = self._scale * np.sqrt(variances)
            return [
                {"sigma_x": x, "own_sigma_y": y, "z_effect": 0, "z_mu": 0, "z_slopes": 0} | slopes
            ]
        tried, guesses = [given.difference, settings["delta_loc"]], []
        for delta in np.unique(np.clip(tried, low + margin, high - margin)):
            miss = given.difference - delta
            for share in (0, 1) if miss**2 > variances.min() else (0.5,):
                sds = self._scale * np.sqrt(variances + (miss * np.array([share, 1 - share])) ** 2)
                effect = delta if high - low < math.inf else delta - edge
                guess = {"sigma_x": sds[0], "own_sigma_y": sds[1], "z_effect": effect, "z_mu": 0}
                guesses.append(guess | slopes | {"z_slopes": 0.0})
        return guesses

    @property
    def improper(self) -> tuple[str, ...]:
        names = ", ".join(sorted(each.name for each in self.source.covariates))
        return (*super().improper, f"the slopes of {names} (flat)")

    def notes(self) -> list[str]:
        terms = _listed([*map(str, self.adjustment.terms)])
        removes = f"Adjusting for {terms} removes {self.variance_removed:z.0%} of the variance."
        return [removes, *super().notes()]

    def cautions(self) -> list[str]:
        if not self.filled:
            return super().cautions()
        alone = "The complete rows alone are too few to fit."
        with suppress(InputError):
            rows = (s.select(~s.lacks_covariate).require_size(s.label) for s in self.samples)
            difference, error = self.with_samples(tuple(s.linearised() for s in rows)).data_alone
            alone = (
                f"The complete rows alone, as with nan_policy='omit', give {difference:.3g} "
                f"(standard error {error:.2g})."
            )
        return [
            f"Kept {self.filled:,} rows that lack a covariate, by filling in its mean and "
            f"adjusting for its being missing. That assumes random assignment. {alone}",
            *super().cautions(),
        ]

    def problems(self, quantities: Draws) -> list[str]:
        return super().problems(quantities) + [
            f"The groups plainly differ in {name}, or in how often it is missing, so they do not "
            "look randomly assigned. Filling in its gaps can then bias the estimate; "
            "nan_policy='omit' keeps to complete rows."
            for name in self.adjustment.unbalanced
        ]

    @property
    def words(self) -> Words:
        words = super().words  # type: ignore[safe-super]
        shared = Remark(
            "Both groups shared the covariates' slopes, and their means are those at the "
            "covariates' overall means"
        )
        filled = Remark(
            f"In {self.filled:,} rows a missing covariate was filled with its mean, and an "
            "indicator of being missing was added, which assumes random assignment",
            "gaps",
        )
        names = _listed([each.name for each in self.source.covariates])
        return words._replace(
            likelihood=f"{words.likelihood}, adjusted for {names}",
            priors=words.priors | {"slopes": "flat"},
            centre=f"adjusted {words.centre}",
            remarks=(*words.remarks, shared, *[filled] * bool(self.filled)),
        )


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@dataclass(frozen=True, eq=False)
class AdjustedTest(Adjusted, Independent):
    """ANCOVA: delta is the difference over the residual SD."""

    def __post_init__(self) -> None:
        if self.family != "normal":
            raise InputError(f"covariates need family='normal', not {self.family!r}.")
        super().__post_init__()

    @property
    def shares_spread(self) -> bool:
        return self.equal_var

    def settings(self, part: Part) -> dict[str, Any]:
        return self._settings(self.tested.prior, part) | {"half_normal": int(self.half_normal)}

    @property
    def quantities(self) -> dict[str, Quantity]:
        delta = Quantity("Standardised effect δ", "residual SDs")
        return super().quantities | _LABELS | {"delta": delta}


@dataclass(frozen=True, eq=False)
class AdjustedMean(Adjusted, Mean):
    """CUPED."""

    @cached_property
    def _lack_spread(self) -> list[bool]:
        """A flat prior on the log SD of a group that can be fitted exactly has no posterior."""
        return [
            s.is_constant or self.adjustment.fits_exactly(i) for i, s in enumerate(self.samples)
        ]

    def settings(self, part: Part) -> dict[str, Any]:
        return self._settings(self.own_prior, part) | {"borrowed": self.borrowed}

    @property
    def quantities(self) -> dict[str, Quantity]:
        return self._of_means(COMPARISONS | _LABELS)

    @property
    def words(self) -> Words:
        return super().words._replace(sources=("cuped",))


@dataclass(frozen=True, eq=False)
class _NormalGroups(TwoGroupModel):
    """The normal family's prior on the difference, beside the t-test's on all else."""

    @cached_property
    def _prior(self) -> Normal:
        spread = math.hypot(pooled_sd(self.samples), self.samples[0].mean - self.samples[1].mean)
        return Normal(self.expected_diff or 0, 2 * math.sqrt(2) * spread)

    def own_log_prior(self, effects: Array) -> Array:
        return self._prior.log_pdf(effects)

    @property
    def improper(self) -> tuple[str, ...]:
        return "mu (flat)", "the variance (Jeffreys)"

    @property
    def words(self) -> Words:
        vague = {"mu": "flat", "sigma": "Jeffreys", "rho": "Beta(1, 1)"}
        words = self._words("normal likelihood", {DIFFERENCE: self._prior, **vague})
        return words._replace(sources=("cuped",))


@dataclass(frozen=True, eq=False)
class AdjustedNormal(Adjusted, _NormalGroups):
    def __post_init__(self) -> None:
        for sample in self.samples:
            sample.require_spread(self.name_of(sample))

    def settings(self, part: Part) -> dict[str, Any]:
        return self._settings(self._prior.times(1 / self._scale), part) | {"standardised": 0}

    @property
    def quantities(self) -> dict[str, Quantity]:
        return self._of_means(COMPARISONS | _LABELS)
