"""stan/adjusted.stan: two independent groups, adjusted for covariates."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError
from bayesdiff.core.hypotheses import EVERYWHERE
from bayesdiff.core.priors import EffectPrior, Normal
from bayesdiff.core.samples import Moments, Sample, pooled_sd
from bayesdiff.models.base import DIFFERENCE, Model, Part, Quantity, Words, for_each_group
from bayesdiff.models.covariates import Adjustment
from bayesdiff.models.independent import Independent
from bayesdiff.models.shape import influential, is_binary, least_sd, why_location_is_not_mean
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
    def comparable(self) -> tuple[Sample, ...]:
        return self.samples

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

    def _settings(self, prior: EffectPrior, part: Part, floors: list[float]) -> dict[str, Any]:
        return {
            "K": self.adjustment.size,
            "unequal_var": int(not self.shares_spread),
            "sigma_lower": floors,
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
        tried, guesses = [given.difference, settings["delta_loc"]], []
        for delta in np.unique(np.clip(tried, low + margin, high - margin)):
            miss = given.difference - delta
            for share in (0, 1) if miss**2 > variances.min() else (0.5,):
                sds = np.sqrt(variances + (miss * np.array([share, 1 - share])) ** 2)
                sds = np.maximum(self._scale * sds, 1.05 * np.array(settings["sigma_lower"]))
                effect = delta if high - low < math.inf else delta - edge
                guess = {"sigma_x": sds[0], "own_sigma_y": sds[1], "z_effect": effect, "z_mu": 0}
                guesses.append(guess | slopes | {"z_slopes": 0.0})
        return guesses

    @property
    def improper(self) -> tuple[str, ...]:
        names = ", ".join(sorted(term.covariate.name for term in self.adjustment.terms))
        return (*super().improper, f"the slopes of {names} (flat)")

    def _influence_notes(self) -> list[str]:
        found = influential(self.adjustment.residuals, 0)
        terms = " and ".join(", ".join(map(str, self.adjustment.terms)).rsplit(", ", 1))
        removes = f"Adjusting for {terms} removes {self.variance_removed:z.0%} of the variance."
        return [removes] + ([f"After adjusting: {found[0].lower()}{found[1:]}"] if found else [])

    def _adjusted(self, words: Words) -> Words:
        names = " and ".join(
            ", ".join(t.covariate.name for t in self.adjustment.terms).rsplit(", ", 1)
        )
        return words._replace(
            likelihood=f"{words.likelihood}, adjusted for {names}",
            priors=words.priors | {"slopes": "flat"},
            centre=f"adjusted {words.centre}",
            remark=f"{words.remark} Both groups shared the covariates' slopes, and their means are "
            "those at the covariates' overall means.".lstrip(),
        )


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

    @property
    def moments(self) -> list[Moments]:
        return [sample.moments for sample in self.adjustment.residuals]

    def slopes(self) -> tuple[normal_model.Slopes, float]:
        return self.adjustment.in_units(self.unit)

    def settings(self, part: Part) -> dict[str, Any]:
        own = {"standardised": 1, "half_normal": int(self.half_normal)}
        return self._settings(self.tested.prior, part, [0, 0]) | own

    @property
    def quantities(self) -> dict[str, Quantity]:
        delta = Quantity("Standardised effect δ", "residual SDs")
        return super().quantities | _LABELS | {"delta": delta}

    @property
    def words(self) -> Words:
        return self._adjusted(super().words)


@dataclass(frozen=True, eq=False)
class AdjustedGroups(Adjusted, TwoGroupModel):
    """CUPED: the difference has a wide prior in the data's units."""

    expected_diff: float | None = None

    @cached_property
    def _prior(self) -> Normal:
        """As wide as that of the unadjusted normal family."""
        spread = math.hypot(pooled_sd(self.samples), self.samples[0].mean - self.samples[1].mean)
        return Normal(self.expected_diff or 0, 2 * math.sqrt(2) * spread)

    @cached_property
    def _floors(self) -> list[float]:
        x, y = self.adjustment.residuals
        is_skewed = why_location_is_not_mean((x, y))
        floors = [least_sd(x, y), least_sd(y, x)] if is_skewed else [0, 0]
        # Slopes of 0 would fit a constant group perfectly.
        return [
            self._scale if s.is_constant else f for s, f in zip(self.samples, floors, strict=True)
        ]

    def own_log_prior(self, effects: Array) -> Array:
        return self._prior.log_pdf(effects)

    def settings(self, part: Part) -> dict[str, Any]:
        prior = self._prior.times(1 / self._scale)
        return self._settings(prior, part, self._floors) | {"standardised": 0, "half_normal": 0}

    @property
    def quantities(self) -> dict[str, Quantity]:
        own = self._of_means(COMPARISONS | _LABELS)
        if not self.is_rate:
            return own
        return {
            n: q._replace(label=q.label.replace("mean", "rate"), is_share=True)
            for n, q in own.items()
        }

    @cached_property
    def is_rate(self) -> bool:
        return not self.per and is_binary(self.samples)

    @property
    def improper(self) -> tuple[str, ...]:
        return ("mu (flat)", "the variance (Jeffreys)", *super().improper)

    @property
    def words(self) -> Words:
        words = self._words("normal likelihood", {DIFFERENCE: self._prior})
        vague = {"mu": "flat", "sigma": "Jeffreys", "rho": "Beta(1, 1)"}
        words = words._replace(priors=words.priors | vague, sources=(*words.sources, "cuped"))
        return self._adjusted(words)
