"""The paired, one-sample and independent t-tests, with a prior on the standardised effect."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from bayesdiff.core import classical
from bayesdiff.core.arrays import Draws
from bayesdiff.core.errors import EvidenceError, InputError
from bayesdiff.core.hypotheses import DEFAULT_PRIOR
from bayesdiff.core.samples import Sample, pooled_sd, require_spread
from bayesdiff.models import adjusted_words, fairness
from bayesdiff.models.adjusted import AdjustedProgram, LeastSquares
from bayesdiff.models.base import Model
from bayesdiff.models.influence import far_value_notes, skew_notes
from bayesdiff.models.location_scale import centre_name, likelihood_name
from bayesdiff.models.normal_form import NormalForm
from bayesdiff.models.program import Derived, StanProgram
from bayesdiff.models.quantities import (
    DELTA,
    DIFFERENCE,
    Quantity,
    degrees_of_freedom,
    for_each_group,
)
from bayesdiff.models.slopes import base_notes, slope_quantities, slopes_of
from bayesdiff.models.t_programs import IndependentProgram, PairedProgram
from bayesdiff.models.words import Margin, Words, span

EFFECTS = ("delta", DIFFERENCE)
_MOST_TIED = 2 / 3  # with nu > 2, ties that outnumber the rest by 2 to 1 make the evidence infinite


def too_tied(samples: Sequence[Sample]) -> str | None:
    """Why a Student-t test of these samples has no finite marginal likelihood, if it has none."""
    for sample in samples:
        is_tied = np.abs(sample.values - sample.median) <= sample.rounding()
        if (share := np.average(is_tied, weights=sample.counts)) >= _MOST_TIED - 1e-12:
            return (
                f"{share:.0%} of {sample.label} are ties at {sample.median:g}, and from two thirds "
                "a Student-t model has no finite marginal likelihood"
            )
    return None


@dataclass(frozen=True, eq=False)
class TTest(Model):
    half_normal: bool = False
    equal_var: bool = False

    estimand = DIFFERENCE
    form: ClassVar[type[NormalForm]] = NormalForm

    def __post_init__(self) -> None:
        samples = self.study.samples
        varying = [sample for sample in samples if not sample.is_constant]
        for sample in varying if varying and self.equal_var else samples:
            require_spread(sample, self.study.name_of(sample))
        if self._robust and (reason := too_tied(samples)):
            raise InputError(f"family='student_t' cannot be used: {reason}. Use family='normal'.")

    @property
    def _robust(self) -> bool:
        return self.family == "student_t"

    @property
    def _is_of_two(self) -> bool:
        return len(self.study.samples) == 2

    @property
    def _unit(self) -> float:
        """The samples' SD, which is the half-normal prior's scale."""
        return pooled_sd(self.study.residuals)

    @property
    def _derived(self) -> dict[str, Derived]:
        return {
            name: Derived(f"slopes.{slope.column + 1}", partial(np.multiply, 1 / slope.scale))
            for name, slope in slopes_of(self.study).items()
        }

    @cached_property
    def program(self) -> StanProgram:
        given = self.study, tuple(self.quantities), self.tested
        found: StanProgram
        if self.study.adjustment:
            found = AdjustedProgram(*given, half_normal=self.half_normal, equal_var=self.equal_var)
        elif self._is_of_two:
            found = IndependentProgram(*given, self._robust, self.half_normal, self.equal_var)
        else:
            found = PairedProgram(*given, self._robust, self.half_normal)
        return replace(found, derived=self._derived)

    @cached_property
    def closed_form(self) -> NormalForm | None:
        if self._robust:
            return None
        moments = [sample.moments for sample in self.study.residuals]
        return self.form(self.study, moments, self.tested.prior, self.half_normal, self.equal_var)

    @property
    def quantities(self) -> dict[str, Quantity]:
        centre = centre_name(self._robust).capitalize()
        found = {"delta": DELTA, DIFFERENCE: Quantity(f"{centre} difference")}
        if self._is_of_two:
            found |= for_each_group("mu", Quantity(centre, printed=False))
            found |= for_each_group("sigma", Quantity("SD"))
            if not self.equal_var:
                found["rho"] = Quantity("Precision share ρ", "", printed=False)
        else:
            found["sigma"] = Quantity("SD")
        if self._robust:
            found |= degrees_of_freedom(printed=True)
        return adjusted_words.quantities(self.study, found) | slope_quantities(self.study)

    def _in_data_units(self, region: tuple[float, ...]) -> str:
        """A difference, or a range of them."""
        size = span(region, 1, ".3g") if region[1:] else f"{region[0]:.3g}"
        return f"{size} in the data's units"

    @property
    def words(self) -> Words:
        tested, unit = self.tested, self._unit
        priors = {"sigma": f"HalfNormal({unit:.4g})" if self.half_normal else "Jeffreys"}
        priors |= {"nu − 2": "Exponential(mean 1)"} if self._robust else {}
        name = "paired t-test" if self.study.pairs else "one-sample t-test"
        has_rho = self._is_of_two and not self.equal_var
        if self._is_of_two:
            name = f"independent-groups t-test with {'unequal' if has_rho else 'equal'} variances"
            priors |= {"mu": "flat"} | ({"rho": "Beta(1, 1)"} if has_rho else {})
        words = Words(
            name,
            likelihood_name(self._robust),
            priors,
            centre=centre_name(self._robust),
            sources=("jzs", "averaged") if self._robust or has_rho else ("jzs",),
        ).testing_delta(tested)
        if words.sizes:
            sizes = f"{words.sizes}, or {self._in_data_units((tested.prior.scale * unit,))}"
            words = words._replace(sizes=sizes)
        if interval := tested.times(unit).interval:
            words = words._replace(h0=f"{words.h0} ({self._in_data_units(interval)})")
        return adjusted_words.words(self.study, words)

    @cached_property
    def classical(self) -> classical.Classical:
        study, alternative = self.study, self.tested.alternative
        if study.adjustment:
            return LeastSquares(study.adjustment, self.equal_var).test(alternative)
        if self._is_of_two:
            test = classical.pooled if self.equal_var else classical.welch
            return test(study.samples[0], study.samples[1], alternative)
        name = "paired" if study.pairs else "one-sample"
        return classical.one_sample(name, study.samples[0], study.reference, alternative)

    @property
    def margin(self) -> Margin | None:
        if not (region := self.tested.margin):
            return None
        if self.tested.units != "sd":
            return Margin(
                DIFFERENCE, self.tested.times(self._unit), f"{span(region, 1, '.3g')} SDs"
            )
        in_data_units = f"about {self._in_data_units(tuple(end * self._unit for end in region))}"
        return Margin(self.effect, self.tested, in_data_units)

    @property
    def group_means(self) -> list[float]:
        if adjustment := self.study.adjustment:
            return LeastSquares(adjustment, self.equal_var).means
        return super().group_means

    @property
    def shared_scale(self) -> tuple[float, Any]:
        return pooled_sd(self.study.samples), DEFAULT_PRIOR

    @property
    def comparable(self) -> tuple[Sample, ...] | None:
        return self.study.samples if self.study.adjustment else None

    def variants(self) -> list[tuple[dict[str, bool], Self]]:
        """This test with and without each assumption that the data leave open."""
        families = ["normal"] if too_tied(self.study.samples) else ["normal", "student_t"]
        found = []
        for family in families:
            has = {"outliers": family == "student_t"}
            if not self._is_of_two:
                found.append((has, replace(self, family=family)))
                continue
            for unequal in (False, True):
                test = replace(self, family=family, equal_var=not unequal)
                found.append(({"heterogeneity": unequal} | has, test))
        return found

    def unfairness(self, draws: Draws) -> str | None:
        """Where a location is not the mean that the normal family finds, under the same prior."""
        if not self._robust or not (normal := replace(self, family="normal").closed_form):
            return None
        names = [name for name in (DIFFERENCE, "mu_x", "mu_y") if name in draws]
        with suppress(EvidenceError):
            fair = {name: normal.marginal(name).quantile(0.5) for name in names}
            return fairness.unfair_estimate(draws, fair)
        return None

    def problems(self, draws: Draws) -> list[str]:
        return [
            *super().problems(draws),
            *self.tested.slips(self.data_alone.error, self._unit),
            *fairness.as_problems(self.unfairness(draws), self.family, "normal"),
        ]

    def notes(self) -> list[str]:
        far = [] if self._robust else far_value_notes(self)
        skew = skew_notes(self.study) if self.family == "normal" else []
        return [*adjusted_words.notes(self.study), *base_notes(self.study), *far, *skew]
