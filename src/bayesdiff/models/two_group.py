"""What the two-group estimation models share: priors by name, and their quantities."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import InputError
from bayesdiff.core.hypotheses import (
    DEFAULT_PRIOR,
    EVERYWHERE,
    STANDARD_ERRORS,
    Hypotheses,
    Region,
    default_scale,
)
from bayesdiff.core.priors import Cauchy, EffectPrior, Prior, StudentT, require_prior
from bayesdiff.core.samples import pooled_sd
from bayesdiff.models.base import (
    DIFFERENCE,
    Margin,
    Model,
    Part,
    Quantity,
    Remark,
    Words,
    for_each_group,
    span,
)
from bayesdiff.models.influence import denominator_problems, far_value_notes


@dataclass(frozen=True, eq=False)
class TwoGroupModel(Model):
    """`chosen` holds the user's priors, in the data's units.

    Estimates come from the family's own priors. `tested` is about the difference in means.
    """

    tested: Hypotheses = field(default=Hypotheses(None, "two-sided", None), kw_only=True)
    chosen: Mapping[str, Prior] = field(default_factory=dict, kw_only=True)
    expected_diff: float | None = field(default=None, kw_only=True)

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

    @cached_property
    def unit(self) -> float:
        """The pooled SD. Two constant groups have only the gap between them to go by."""
        return pooled_sd(self.residuals) or abs(self.samples[0].mean - self.samples[1].mean) / 2

    @property
    def default_prior(self) -> Cauchy:
        return Cauchy(0, default_scale(*self.sizes) * self.unit)

    @property
    def shared_scale(self) -> tuple[float, Cauchy]:
        return self.unit, Cauchy(0, default_scale(*self.sizes))

    @property
    def states_the_means(self) -> bool:
        """Whether the caller's priors say what to expect of the means, and so are H1."""
        return self.expected_diff is not None or bool({*self.chosen} & {*self.priors_on_means})

    def is_pulled(self, estimate: float) -> bool:
        return self.states_the_means

    @property
    def margin(self) -> Margin | None:
        if not (region := self.tested.margin):
            return None
        otherwise = f"{span(region, 1 / self.unit, '.3g')} SDs" if self.unit else ""
        if self.tested.units == "relative":
            share = span(region, 1 / abs(self.baseline), ".2%").replace(".00%", "%")
            otherwise = f"{share} of the level of {self.samples[1].label}"
        return Margin(DIFFERENCE, self.tested, otherwise)

    @cached_property
    def is_rate(self) -> bool:
        return not self.per and all(sample.is_binary for sample in self.samples)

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
        test = classical.rates if self.is_rate else classical.welch
        return test(self.samples[0], self.samples[1], self.tested.alternative)

    def problems(self, quantities: Draws) -> list[str]:
        is_in_data_units = self.tested.is_stated or self.tested.interval
        return [
            *filter(None, [self.tested.conflict()]),
            *(self.tested.slips(self.data_alone.error, 1) if is_in_data_units else ()),
            *denominator_problems(self.samples),
        ]

    @property
    def _has_narrowed_default(self) -> bool:
        is_default = self.tested.prior and not self.tested.is_stated
        return bool(is_default and default_scale(*self.sizes) < DEFAULT_PRIOR.scale)

    def notes(self) -> list[str]:
        narrowed = (
            f"The test's prior is {STANDARD_ERRORS} standard errors wide, as a larger study is run "
            "to find a smaller effect. For the t-test's own prior, pass "
            f"prior=bd.{DEFAULT_PRIOR} and units='sd'."
        )
        return [
            *self.cautions(),
            *self._far_value_notes(),
            *[narrowed] * self._has_narrowed_default,
        ]

    def _far_value_notes(self) -> list[str]:
        return far_value_notes(self, self.residuals)

    @property
    def per(self) -> str:
        return self.source.per

    def _of_means(self, quantities: Mapping[str, Quantity]) -> dict[str, Quantity]:
        """A normal model's errors for spreads hold only for normal data, so those are left out."""
        kept = {
            name: quantities[name] for name in (DIFFERENCE, "relative_mean_diff", "mu_x", "mu_y")
        }
        if self.is_rate:
            return {
                name: each._replace(
                    label=each.label.replace("mean", "rate").replace("Mean", "Rate"), is_share=True
                )
                for name, each in kept.items()
            }
        if not self.per:
            return kept
        ratio = f"{self.source.outcome} per {self.per}"
        labels = f"Difference in {ratio}", "Relative difference", ratio, ratio
        return {
            n: q._replace(label=text) for (n, q), text in zip(kept.items(), labels, strict=True)
        }

    def _words(self, likelihood: str, priors: Mapping[str, Prior | str]) -> Words:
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
            is_informed=bool(tested.prior and tested.prior.loc),
            sizes=self._sizes(),
            in_sds=self._in_sds(),
            remarks=(self._default_in_words(),) if self._has_narrowed_default else (),
            subscript=tested.subscript,
        )
        if not self.per:
            return words
        ratio = f"{self.source.outcome} per {self.per}"
        return words._replace(
            centre=f"difference in {ratio}",
            is_of_difference=True,
            remarks=(
                Remark(
                    f"A group's mean was its ratio of sums, {ratio}, with the jackknife's error"
                ),
                *words.remarks,
            ),
        )

    def _sizes(self) -> str:
        if not (prior := self.tested.prior) or prior.loc:
            return ""
        return f"{100 * prior.scale:.2g} points" if self.is_rate else f"{prior.scale:.3g}"

    def _in_sds(self) -> str:
        if not self.unit or not (self.tested.prior or self.tested.interval):
            return ""
        tested = self.tested.times(1 / self.unit)
        clauses = [f"the test's prior is {tested.prior}"] if tested.prior else []
        clauses += [f"H0 is {span(tested.interval)}"] if tested.interval else []
        return f"In pooled SDs of {self.unit:.4g}, {' and '.join(clauses)}."

    def _default_in_words(self) -> Remark:
        return Remark(
            f"The scale of the test's prior was {STANDARD_ERRORS} standard errors, "
            f"{STANDARD_ERRORS} √(1/n₁ + 1/n₂) pooled SDs, which depends on the sizes alone and "
            "supposes that a larger study is run to find a smaller effect",
            "scaled",
        )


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
