"""stan/mean.stan: two groups' means, whatever their shape. It is the default of `two_groups`."""

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesdiff.core.arrays import Array, Draws, Numbers
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses
from bayesdiff.core.samples import Moments, Sample, require_spread
from bayesdiff.models import two_group_words
from bayesdiff.models.adjusted import AdjustedProgram, borrowing_improper
from bayesdiff.models.base import Estimate
from bayesdiff.models.borrowing import borrowed_squares
from bayesdiff.models.location_scale import normal_rows
from bayesdiff.models.normal_form import NormalForm, pooled_sd_of
from bayesdiff.models.program import Measure, Part, StanProgram, two_sided
from bayesdiff.models.quantities import DELTA, DIFFERENCE, RELATIVE, Quantity, estimated
from bayesdiff.models.stacks import StackableForm
from bayesdiff.models.t_programs import two_group_improper, ways_to_cover
from bayesdiff.models.two_group import TwoGroupModel
from bayesdiff.models.words import Remark, Words
from bayesdiff.numerics.distribution import plain
from bayesdiff.numerics.flat_posterior import FlatPosterior
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.marginals import Marginals

FAMILY = "mean"
_NOTABLE_WIDENING = 1.05  # less would hardly change a reading of the interval
_MODERATE = 3  # the Bayes factor from which a reader would expect the interval to leave out 0
_FEW = 10  # values; from here on, the interval is within a tenth of Welch's
_METHOD = Remark(
    "Estimates were those of Behrens and Fisher, which like Welch's test assume only that each "
    "group's mean is close to normal; the Bayes factor was that of the t-test with unequal "
    "variances",
    "averaged",
)


@dataclass(frozen=True, eq=False)
class MeanProgram(StanProgram):
    own: Hypotheses
    borrowed: Sequence[float]

    name = "mean"
    can_fix_effect = False

    @property
    def estimates_part(self) -> Part:
        return Part(EVERYWHERE, for_estimates=True)

    @property
    def measure(self) -> Measure:
        return Measure(two_group_improper() + borrowing_improper(self.borrowed))

    def settings(self, part: Part) -> dict[str, Any]:
        return {
            "flat": int(part.for_estimates),
            "delta_scale": self.own.prior.scale,
            "borrowed": self.borrowed,
            "centre": [sample.mean for sample in self.study.samples],
        }

    def compressed(self, sample: Sample) -> Sample:
        return normal_rows(sample)

    def guesses(self, part: Part) -> list[dict[str, float]]:
        """The difference can settle at the data's or at 0, where either spread covers the gap."""
        x, y = self.study.samples
        sizes = np.array([x.n, y.n])
        sds = np.sqrt(np.add([x.moments.ss, y.moments.ss], self.borrowed) / (sizes - 1))

        def guess(miss: float, spreads: Array) -> dict[str, float]:
            z_diff = -miss / math.hypot(*spreads / np.sqrt(sizes))
            logit_rho = 2 * math.log(spreads[1] / spreads[0])
            return {"sigma_x": spreads[0], "logit_rho": logit_rho, "z_diff": z_diff, "z_mu": 0}

        guesses = [guess(0, sds)] if part.region else []
        if not part.for_estimates:
            gap = x.mean - y.mean
            guesses += [guess(gap, spreads) for spreads in ways_to_cover(gap, sds.tolist())]
        return guesses


class MeanForm(StackableForm, NormalForm):
    """The t-test's likelihood, beside estimates under flat priors."""

    @property
    def kind(self) -> Hashable:
        """Each study's covariates have slopes of their own, so it is of a kind by itself."""
        return self.study.adjustment

    @classmethod
    def joined(cls, forms: Sequence[Self]) -> Self:
        if forms[0].study.adjustment:
            return forms[0]
        table = np.moveaxis(np.array([form.moments for form in forms]), 0, -1)
        return cls(forms[0].study, [Moments(*group) for group in table], prior=None)

    @cached_property
    def unit(self) -> Numbers:
        return plain(pooled_sd_of(self.moments))

    @cached_property
    def flat(self) -> FlatPosterior:
        return FlatPosterior(self.groups[0], self.groups[1], self.slopes, self.origin / self.unit)

    @cached_property
    def difference(self) -> Marginal:
        return self.marginal(DIFFERENCE)

    def marginals(self, name: str) -> Marginals:
        if name == DIFFERENCE:
            return self.flat.difference().in_units(self.unit)
        if name == RELATIVE:
            return self.flat.relative_difference()
        return self.flat.mean(name == "mu_y").in_units(self.unit, self.origin)

    def likelihood_at(self, moments: Sequence[Moments]) -> None:
        """What is borrowed depends on more than the moments."""


@dataclass(frozen=True, eq=False)
class Mean(TwoGroupModel):
    """Its estimates have flat priors, and its test is `ttest_independent`'s."""

    effect = "delta"

    def __post_init__(self) -> None:
        x, y = self.study.samples
        if x.is_constant and y.is_constant:
            require_spread(x, f"Like y, {self.study.name_of(x)}")

    @cached_property
    def _lack_spread(self) -> list[bool]:
        """A flat prior on the log SD of a group that can be fitted exactly has no posterior."""
        adjustment = self.study.adjustment
        return [
            sample.is_constant or (adjustment is not None and adjustment.fits_exactly(group))
            for group, sample in enumerate(self.study.samples)
        ]

    @cached_property
    def _borrowed(self) -> list[float]:
        return borrowed_squares(self.study.residuals, self._lack_spread)

    @cached_property
    def _moments(self) -> list[Moments]:
        pairs = zip(self.study.residuals, self._borrowed, strict=True)
        return [Moments(*own.moments[:2], own.moments.ss + more) for own, more in pairs]

    @cached_property
    def unit(self) -> float:
        return float(pooled_sd_of(self._moments))

    @property
    def effect_per_difference(self) -> float:
        return 1 / self.unit

    @cached_property
    def program(self) -> StanProgram:
        given = self.study, estimated(self.quantities), self._default
        if self.study.adjustment:
            return AdjustedProgram(*given, borrowed=self._borrowed)
        return MeanProgram(*given, self._borrowed)

    @cached_property
    def closed_form(self) -> MeanForm:
        return MeanForm(self.study, self._moments, prior=None)

    @cached_property
    def _default(self) -> Hypotheses:
        return two_sided(self.shared_scale[1])

    @property
    def on_effect(self) -> Hypotheses:
        (unit, prior), tested = self.shared_scale, self.tested
        is_default = tested.prior == prior.times(unit) and tested.regions == [EVERYWHERE]
        return self._default if is_default else super().on_effect

    def under_h1(self, effect: Marginal) -> dict[str, Marginal]:
        tested = self.on_effect
        posterior = replace(self.closed_form, prior=tested.prior).posterior
        difference = posterior.difference(tested.regions).in_units(self.unit)
        return {DIFFERENCE: difference, self.effect: effect}

    @property
    def data_alone(self) -> Estimate:
        flat = self.closed_form.flat
        error = math.sqrt(flat.best.difference_variance.item())
        return Estimate(flat.centre.item() * self.unit, error * self.unit)

    @property
    def quantities(self) -> dict[str, Quantity]:
        return two_group_words.of_means(self.study) | {"delta": DELTA._replace(is_estimated=False)}

    @property
    def comparable(self) -> tuple[Sample, ...] | None:
        return super().comparable or (self.study.samples if self.study.has_observations else None)

    @property
    def words(self) -> Words:
        words = self.described("Welch's assumptions", {"mu": "flat", "sigma": "Jeffreys"})
        return words._replace(
            name="comparison of means",
            article="",
            priors=words.priors | {"rho in the test": "Beta(1, 1)"},
            remarks=(_METHOD, *map(Remark, self._borrowing()), *words.remarks),
        )

    def _borrowing(self) -> list[str]:
        if not any(self._borrowed):
            return []
        residuals = self.study.residuals
        widening = _error(self._moments) / _error([sample.moments for sample in residuals])
        if widening < _NOTABLE_WIDENING:
            return []
        group = int(np.argmax(self._borrowed))
        arm, other = residuals[group], residuals[1 - group]
        cause = "may have missed rare large values"
        if self._lack_spread[group]:
            cause = "shows no spread of its own"
        return [
            f"As {arm.label} {cause}, its SD was raised from {arm.sd:.3g} to "
            f"{pooled_sd_of([self._moments[group]]):.3g} by borrowing from {other.label}, which "
            f"widens the interval by about {widening - 1:.0%}"
        ]

    def cautions(self) -> list[str]:
        return [*(f"{text}." for text in self._borrowing()), *super().cautions()]

    @property
    def _reach_of_zero(self) -> float:
        """How far off 0 lies, in half-widths of the 95% interval."""
        low, high = self.closed_form.difference.quantile([0.025, 0.975])
        return abs(low + high) / (high - low)

    def notes(self) -> list[str]:
        notes = super().notes()
        if min(self.study.sizes) >= _FEW or self.on_effect is not self.program.own:
            return notes
        with suppress(EvidenceError):
            log_bf10, _ = self.closed_form.likelihood.log_bayes_factor(self.on_effect)
            if log_bf10 > math.log(_MODERATE) and self._reach_of_zero < 1:
                notes.append(
                    "The interval holds 0, though the Bayes factor favours a difference. So few "
                    "values say little of a group's SD. The interval allows for a very large one, "
                    "and the test expects the two SDs to be somewhat alike."
                )
        return notes

    def problems(self, draws: Draws) -> list[str]:
        problems = super().problems(draws)
        alike = [Moments(n, mean, self.unit**2 * (n - 1)) for n, mean, _ in self._moments]
        widening = _error(alike) / _error(self._moments)
        with suppress(EvidenceError):
            if widening > _NOTABLE_WIDENING and 1 < self._reach_of_zero < widening:
                small, large = sorted(self.study.samples, key=lambda sample: sample.n)
                problems.append(
                    f"The interval leaves out 0 only because the smaller group, {small.label}, has "
                    f"a lower SD than {large.label}. With a common SD it would hold 0, and a small "
                    "group may have missed rare large values."
                )
        return problems


def _error(moments: Sequence[Moments]) -> float:
    """That of the difference in means."""
    return math.sqrt(sum(ss / n / (n - 1) for n, _, ss in moments))
