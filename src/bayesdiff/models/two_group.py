"""What the two-group estimation models share: priors by name, and their quantities."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import InputError
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, Region
from bayesdiff.core.priors import AnySize, EffectPrior, Prior, StudentT, require_prior
from bayesdiff.core.samples import Sample, pooled_sd
from bayesdiff.models.base import DIFFERENCE, Model, Part, Quantity, Words, for_each_group
from bayesdiff.models.shape import influential


@dataclass(frozen=True, eq=False)
class TwoGroupModel(Model):
    """`chosen` holds the user's priors, in the data's units, and `reason` why this family.

    Estimates come from the family's own priors. `tested` is about the difference in means.
    """

    tested: Hypotheses = field(default=Hypotheses(None, "two-sided", None), kw_only=True)
    chosen: Mapping[str, Prior] = field(default_factory=dict, kw_only=True)
    reason: str | None = field(default=None, kw_only=True)
    unfair: str | None = field(default=None, kw_only=True)

    priors_on_means: ClassVar[tuple[str, ...]] = ()
    """Names for `priors=` that say what to expect of the effect, and so are H1."""

    def own_log_prior(self, effects: Array) -> Array:
        """The log density of the effect that the family's own priors imply."""
        raise NotImplementedError

    @property
    def effect_per_difference(self) -> float:
        return 1.0

    def difference_at(self, effects: Array) -> Array:
        return effects

    @property
    def tests_own_priors(self) -> bool:
        return self.tested.prior is None and self.tested.regions == [EVERYWHERE]

    def log_prior(self, prior: Any, effects: Array) -> Array:
        """That of H1 and an interval H0 before they are cut, up to a constant."""
        if prior is None:
            return self.own_log_prior(effects)
        return prior.log_pdf(effects / self.effect_per_difference)

    def effect_prior_density(self, values: Array) -> Array | None:
        return np.exp(self.own_log_prior(values)) if self.null_part() else None

    def null_part(self) -> Part | None:
        return Part(None)

    @property
    def null_interval(self) -> Region | None:
        step, interval = self.effect_per_difference, self.tested.interval
        return interval and (interval[0] * step, interval[1] * step)

    @property
    def pooled_mean(self) -> float:
        return float(
            np.average([s.mean for s in self.samples], weights=[s.n for s in self.samples])
        )

    @property
    def untestable(self) -> str | None:
        x, y = self.samples
        is_flat = x.is_constant and y.is_constant and x.mean == y.mean
        return "every value is the same, which gives no size to look for" if is_flat else None

    def typical_samples(self) -> tuple[Sample, ...]:
        """Those that default priors are set from."""
        return self.samples

    @cached_property
    def any_size(self) -> AnySize:
        x, y = samples = self.typical_samples()
        sd = pooled_sd(samples)
        size = sum(s.mean_size * s.n for s in samples) / (x.n + y.n)
        return AnySize.for_data(sd, size, x.mean - y.mean)

    @property
    def shared_scale(self) -> tuple[float, AnySize]:
        prior = self.any_size
        unit = pooled_sd(self.typical_samples()) or prior.largest / 2
        return unit, prior.times(1 / unit)

    def _with_chosen(self, defaults: dict[str, Prior]) -> dict[str, Prior]:
        """The defaults, overridden by name. "mu" stands for both "mu_x" and "mu_y"."""
        priors = dict(defaults)
        for name in sorted(self.chosen, key=lambda name: name in defaults):
            targets = [key for key in defaults if key in (name, f"{name}_x", f"{name}_y")]
            if not targets:
                legal = dict.fromkeys([*(key.removesuffix("_x") for key in defaults), *defaults])
                raise InputError(
                    f"priors names {name!r}, which the {self.family} family does not have; "
                    f"use {', '.join(sorted(legal))}."
                )
            kind = type(defaults[targets[0]])
            prior = self.chosen[name]
            require_prior(f"priors[{name!r}]", prior, EffectPrior if kind is StudentT else kind)
            priors.update(dict.fromkeys(targets, prior))
        return priors

    @property
    def classical(self) -> classical.Classical:
        return classical.welch(self.samples[0], self.samples[1], self.tested.alternative)

    def problems(self, quantities: Draws) -> list[str]:
        return [*filter(None, [self.tested.conflict(), self.unfair])]

    def notes(self) -> list[str]:
        return [*filter(None, [self.reason]), *self._influence_notes()]

    def _influence_notes(self) -> list[str]:
        return [*filter(None, [influential(self.samples, 0)])]

    @property
    def per(self) -> str:
        return self.source.per

    def _of_means(self, quantities: Mapping[str, Quantity]) -> dict[str, Quantity]:
        """A normal model's errors for spreads hold only for normal data, so those are left out."""
        kept = {
            name: quantities[name] for name in (DIFFERENCE, "relative_mean_diff", "mu_x", "mu_y")
        }
        if not self.per:
            return kept
        ratio = f"{self.source.outcome} per {self.per}"
        labels = f"Difference in {ratio}", "Relative difference", ratio, ratio
        return {
            n: q._replace(label=text) for (n, q), text in zip(kept.items(), labels, strict=True)
        }

    def _words(self, likelihood: str, priors: Mapping[str, Prior]) -> Words:
        """A prior that both groups share is written once."""
        described = {}
        for name, prior in priors.items():
            stem = name[:-2]
            shared = name[-2:] in ("_x", "_y") and priors[f"{stem}_x"] == priors[f"{stem}_y"]
            described[stem if shared else name] = str(prior)
        if not self.null_part():
            return Words("two-group model", likelihood, described)
        tested = self.tested
        words = Words(
            "two-group model",
            likelihood,
            described | ({f"{DIFFERENCE} in the test": str(tested.prior)} if tested.prior else {}),
            tested.describe_alternative(DIFFERENCE),
            tested.describe_null(DIFFERENCE),
            is_any_difference=tested.regions == [EVERYWHERE],
            subscript=tested.subscript,
        )
        if not self.per:
            return words
        ratio = f"{self.source.outcome} per {self.per}"
        return words._replace(
            centre=f"difference in {ratio}",
            is_of_difference=True,
            remark=f"A group's mean was its ratio of sums, {ratio}, by the delta method.",
            sources=("ratios",),
        )


@dataclass(frozen=True, eq=False)
class RatioModel(TwoGroupModel):
    """One whose effect is the log ratio of the means. A difference converts at the pooled mean."""

    effect = "log_ratio"
    priors_on_means = ("log_ratio",)

    @property
    @abstractmethod
    def priors(self) -> dict[str, Any]: ...

    @property
    def _level(self) -> float:
        return math.sqrt(self.samples[0].mean * self.samples[1].mean) or self.pooled_mean

    def settings(self, part: Part) -> dict[str, Any]:
        ratio = self.priors["log_ratio"]
        return {"ratio_df": ratio.df, "ratio_loc": ratio.loc, "ratio_scale": ratio.scale}

    def own_log_prior(self, effects: Array) -> Array:
        return self.priors["log_ratio"].log_pdf(effects)

    @property
    def effect_per_difference(self) -> float:
        return 1 / self.pooled_mean

    def difference_at(self, effects: Array) -> Array:
        return (self.samples[0].mean + self.samples[1].mean) * np.tanh(effects / 2)


LOG_RATIO = {"log_ratio": Quantity("Log ratio of means", "", printed=False)}
COMPARISONS = {
    DIFFERENCE: Quantity("Mean difference"),
    "relative_mean_diff": Quantity("Relative mean difference", "", divisor="mu_y"),
    "sigma_diff": Quantity("Difference in SD"),
    "effect_size": Quantity("Effect size", "SDs"),
    **for_each_group("mu", Quantity("Mean")),
    **for_each_group("sigma", Quantity("SD", printed=False)),
}
"""Those of stan/blocks/comparisons.stan, and what they are made from."""
