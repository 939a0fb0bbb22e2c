"""What the families of `two_groups` share: one question about the difference in means."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

from bayesdiff.core import classical
from bayesdiff.core.arrays import Draws
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, default_scale
from bayesdiff.core.priors import Cauchy, Prior
from bayesdiff.core.samples import NUMERATOR, PER, Sample, pooled_sd
from bayesdiff.models import adjusted_words, two_group_words
from bayesdiff.models.adjusted import LeastSquares
from bayesdiff.models.base import Model
from bayesdiff.models.influence import denominator_problems, far_value_notes
from bayesdiff.models.quantities import DIFFERENCE
from bayesdiff.models.words import Margin, Words, span

UNTESTED = Hypotheses(None, "two-sided", None)


@dataclass(frozen=True, eq=False)
class TwoGroupModel(Model):
    """Estimates come from the family's own priors, of which the user has `chosen` some.

    `tested` is about the difference in means. Where it has no prior, the family's is H1.
    """

    tested: Hypotheses = UNTESTED
    chosen: Mapping[str, Prior] = field(default_factory=dict, kw_only=True)
    expected_diff: float | None = field(default=None, kw_only=True)

    effect = estimand = DIFFERENCE
    leads_with_evidence = False
    priors_on_means: ClassVar[tuple[str, ...]] = ()
    """Names for `priors=` that say what to expect of the effect, and so are H1."""

    @property
    def effect_per_difference(self) -> float:
        return 1.0

    @property
    def on_effect(self) -> Hypotheses:
        if self.tested.prior and self.effect_per_difference == 1:
            return self.tested
        own = self.program and self.program.own
        if own and self.tested.prior is None and self.tested.regions == [EVERYWHERE]:
            return own
        tested = self.tested.times(self.effect_per_difference)
        return replace(tested, prior=own.prior) if own and tested.prior is None else tested

    @property
    def untestable(self) -> str | None:
        x, y = self.study.samples
        is_flat = x.mean == y.mean and x.is_constant and y.is_constant
        return "every value is the same, which gives no size to look for" if is_flat else None

    @cached_property
    def unit(self) -> float:
        """The pooled SD. Two constant groups have only the gap between them to go by."""
        x, y = self.study.residuals
        return pooled_sd((x, y)) or abs(x.mean - y.mean) / 2

    @cached_property
    def shared_scale(self) -> tuple[float, Cauchy]:
        return self.unit, Cauchy(0, default_scale(*self.study.sizes))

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
            share = span(region, 1 / abs(self.study.baseline), ".2%").replace(".00%", "%")
            otherwise = f"{share} of the level of {self.study.samples[1].label}"
        return Margin(DIFFERENCE, self.tested, otherwise)

    @property
    def is_rate(self) -> bool:
        return self.study.is_binary

    @cached_property
    def classical(self) -> classical.Classical:
        if adjustment := self.study.adjustment:
            return LeastSquares(adjustment, equal_var=False).test(self.tested.alternative)
        test = classical.rates if self.is_rate else classical.welch
        return test(self.study.samples[0], self.study.samples[1], self.tested.alternative)

    @property
    def group_means(self) -> list[float]:
        if adjustment := self.study.adjustment:
            return LeastSquares(adjustment, equal_var=False).means
        return super().group_means

    @property
    def comparable(self) -> tuple[Sample, ...] | None:
        if self.study.source.per:
            return tuple(map(_own_ratios, self.study.samples))
        return self.study.samples if self.study.adjustment else None

    def described(self, likelihood: str, priors: Mapping[str, Any]) -> Words:
        """The words of a family that has an H0."""
        return two_group_words.words(self.study, self.tested, self.unit, likelihood, priors)

    def problems(self, draws: Draws) -> list[str]:
        is_in_data_units = self.tested.is_stated or self.tested.interval
        return [
            *super().problems(draws),
            *(self.tested.slips(self.data_alone.error, 1) if is_in_data_units else ()),
            *denominator_problems(self.study.samples),
            *adjusted_words.gap_problems(self.study),
        ]

    def cautions(self) -> list[str]:
        return adjusted_words.gap_notes(self)

    def notes(self) -> list[str]:
        return [
            *adjusted_words.notes(self.study),
            *self.cautions(),
            *self.influence_notes(),
            *two_group_words.prior_notes(self.study, self.tested),
        ]

    def influence_notes(self) -> list[str]:
        return far_value_notes(self)


def _own_ratios(sample: Sample) -> Sample:
    rows = sample.select(sample.columns[PER] > 0)
    return Sample(sample.label, rows.columns[NUMERATOR] / rows.columns[PER], rows.counts)
