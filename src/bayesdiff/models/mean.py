"""stan/mean.stan: two groups' means, whatever their shape. It is the default of `two_groups`."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Draws, Numbers
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, Region, default_scale
from bayesdiff.core.priors import Cauchy
from bayesdiff.core.samples import NUMERATOR, PER, Moments, Sample
from bayesdiff.models.base import DIFFERENCE, Estimate, Part, Quantity, Remark, Words
from bayesdiff.models.borrowing import borrowed_squares
from bayesdiff.models.location_scale import normal_rows
from bayesdiff.models.two_group import COMPARISONS, TwoGroupModel
from bayesdiff.numerics import normal_evidence
from bayesdiff.numerics.flat_posterior import FlatPosterior
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.normal_model import NO_SLOPES, Slopes
from bayesdiff.numerics.normal_posterior import NormalPosterior
from bayesdiff.numerics.quadrature import Integral

FAMILY = "mean"
_NOTABLE_WIDENING = 1.05
_MODERATE = 3  # the Bayes factor from which a reader would expect the interval to leave out 0
_FEW = 10  # values; from here on, the interval is within a tenth of Welch's


@dataclass(frozen=True, eq=False)
class Mean(TwoGroupModel):
    """Its estimates have flat priors, and its test is `ttest_independent`'s."""

    program = "mean"
    effect = "delta"

    def __post_init__(self) -> None:
        if all(sample.is_constant for sample in self.samples):
            self.samples[0].require_spread(f"Like y, {self.name_of(self.samples[0])}")

    @property
    def _lack_spread(self) -> list[bool]:
        return [sample.is_constant for sample in self.samples]

    @cached_property
    def borrowed(self) -> list[float]:
        return borrowed_squares(self.residuals, self._lack_spread)

    @cached_property
    def _squares(self) -> Array:
        return np.add([sample.moments.ss for sample in self.residuals], self.borrowed)

    @cached_property
    def unit(self) -> float:
        return math.sqrt(self._squares.sum() / (sum(self.sizes) - 2))

    @property
    def effect_per_difference(self) -> float:
        return 1 / self.unit

    def slopes(self) -> tuple[Slopes, float]:
        """Those of any covariates, with the log Jacobian of their flat prior."""
        return NO_SLOPES, 0.0

    @property
    def _origin(self) -> float:
        return self.residuals[1].mean

    @cached_property
    def _groups(self) -> tuple[Moments, Moments]:
        """In SDs, from y's mean."""
        x, y = (
            Moments(sample.n, (sample.mean - self._origin) / self.unit, ss / self.unit**2)
            for sample, ss in zip(self.residuals, self._squares, strict=True)
        )
        return x, y

    @cached_property
    def _posterior(self) -> FlatPosterior:
        return FlatPosterior(*self._groups, self.slopes()[0])

    @cached_property
    def _difference(self) -> Marginal:
        return self._posterior.difference().in_units(self.unit)

    def marginal(self, name: str, regions: Sequence[Region] = (EVERYWHERE,)) -> Marginal:
        if name == DIFFERENCE:
            return self._difference
        if name == "relative_mean_diff":
            return self._posterior.relative_difference(self._origin / self.unit)
        return self._posterior.mean(name == "mu_y").in_units(self.unit, self._origin)

    @property
    def data_alone(self) -> Estimate:
        error = math.sqrt(self._posterior.best.difference_variance)
        return Estimate(self._posterior.centre * self.unit, error * self.unit)

    @property
    def own_prior(self) -> Cauchy:
        """The program's, on delta."""
        return Cauchy(0, default_scale(*self.sizes))

    def own_log_prior(self, effects: Array) -> Array:
        return self.own_prior.log_pdf(effects)

    @property
    def tests_own_priors(self) -> bool:
        return self.tested.prior == self.default_prior and self.tested.regions == [EVERYWHERE]

    @property
    def _tested_in_sds(self) -> Hypotheses:
        return self.tested.times(1 / self.unit)

    def effect_prior_density(self, values: Array) -> Array:
        return np.exp(self._tested_in_sds.log_pdf(values))

    def marginals_under_h1(self) -> dict[str, Marginal]:
        tested, slopes = self._tested_in_sds, self.slopes()[0]
        posterior = NormalPosterior(tested.prior, self._groups, False, False, slopes)
        return {
            DIFFERENCE: posterior.difference(tested.regions).in_units(self.unit),
            self.effect: posterior.delta(tested.regions),
        }

    @property
    def is_exact(self) -> bool:
        return True

    def _evidence(self, tested: Hypotheses, scale: Numbers) -> normal_evidence.Exact:
        x, y = self._groups
        return normal_evidence.independent(tested, scale, x, y, False, False, self.slopes()[0])

    def log_bf_at(self, scales: Array) -> Integral:
        _, h1, h0 = self._evidence(self._tested_in_sds, scales / self.unit)
        return h1.over(h0)

    def exact_factor(self) -> BayesFactor:
        log_bf10, error = self.log_bf_at(np.array(self.tested.prior.scale))
        return BayesFactor(float(log_bf10), float(error), "exact")

    def exact(self) -> tuple[MarginalLikelihood, BayesFactor]:
        own = Hypotheses(self.own_prior, "two-sided", None)
        null, h1, _ = self._evidence(own, own.prior.scale)
        # One factor of the unit is spent on mu, which is flat in the data's own units.
        in_data_units = self.slopes()[1] - (sum(self.sizes) - 1) * math.log(self.unit)
        log_value, error = np.add(null.scaled(in_data_units), h1)
        marginal = MarginalLikelihood(float(log_value), float(error), "exact")
        return self.own(marginal), self.exact_factor()

    def estimates_part(self) -> Part:
        return Part(EVERYWHERE, for_estimates=True)

    def settings(self, part: Part) -> dict[str, Any]:
        return {
            "flat": int(part.for_estimates),
            "delta_scale": self.own_prior.scale,
            "borrowed": self.borrowed,
            "centre": self.group_means,
        }

    def compressed(self, sample: Sample) -> Sample:
        return normal_rows(sample)

    def guesses(self, part: Part) -> list[dict[str, float]]:
        """The difference can settle at the data's or at 0, where either spread covers the gap."""
        sizes, gap = np.array(self.sizes), self.samples[0].mean - self.samples[1].mean
        sds = np.sqrt(self._squares / (sizes - 1))
        misses = [(0.0, 0.0)] if part.region else []
        if not part.for_estimates:
            misses += [(gap, 0), (0, gap)] if abs(gap) > sds.min() else [(gap / 2, gap / 2)]
        guesses = []
        for miss in misses:
            x, y = spreads = np.hypot(sds, miss)
            z_diff = -sum(miss) / math.hypot(*spreads / np.sqrt(sizes))
            guesses.append({"sigma_x": x, "sigma_y": y, "z_diff": z_diff, "z_mu": 0})
        return guesses

    @property
    def improper(self) -> tuple[str, ...]:
        borrowing = ["a variance that is partly borrowed"] * any(self.borrowed)
        return ("mu (flat)", "the variance (Jeffreys)", *borrowing)

    @property
    def quantities(self) -> dict[str, Quantity]:
        return self._of_means(COMPARISONS)

    def quantity(self, name: str) -> Quantity:
        is_effect = name == self.effect
        return Quantity("Standardised effect δ", "SDs") if is_effect else self.quantities[name]

    @property
    def comparable(self) -> tuple[Sample, ...] | None:
        if self.per:
            return tuple(map(own_ratios, self.samples))
        return self.samples if self.has_observations else None

    @property
    def words(self) -> Words:
        words = self._words("Welch's assumptions", {"mu": "flat", "sigma": "Jeffreys"})
        method = Remark(
            "Estimates were those of Behrens and Fisher, which like Welch's test assume only that "
            "each group's mean is close to normal; the Bayes factor was that of the t-test with "
            "unequal variances",
            "averaged",
        )
        return words._replace(
            name="comparison of means",
            priors=words.priors | {"rho in the test": "Beta(1, 1)"},
            remarks=(method, *map(Remark, self._borrowing()), *words.remarks),
        )

    def _error(self, squares: Array) -> float:
        """The difference's, if the arms had these sums of squares."""
        sizes = np.array(self.sizes)
        return math.sqrt(np.sum(squares / (sizes * (sizes - 1))))

    def _borrowing(self) -> list[str]:
        widening = self._error(self._squares) / self._error(self._squares - self.borrowed)
        if widening < _NOTABLE_WIDENING:
            return []
        index = int(np.argmax(self.borrowed))
        arm, other = self.samples[index], self.samples[1 - index]
        sd = math.sqrt(self._squares[index] / (arm.n - 1))
        cause = "may have missed rare large values"
        if self._lack_spread[index]:
            cause = "shows no spread of its own"
        return [
            f"As {arm.label} {cause}, its SD was raised from {self.residuals[index].sd:.3g} to "
            f"{sd:.3g} by borrowing from {other.label}, which widens the interval by about "
            f"{widening - 1:.0%}"
        ]

    def cautions(self) -> list[str]:
        return [*(f"{text}." for text in self._borrowing()), *super().cautions()]

    @property
    def _reach_of_zero(self) -> float:
        """How far off 0 lies, in half-widths of the 95% interval."""
        low, high = self._difference.quantile([0.025, 0.975])
        return abs(low + high) / (high - low)

    def notes(self) -> list[str]:
        with suppress(EvidenceError):
            is_unsure = min(self.sizes) < _FEW and self.tests_own_priors and self._reach_of_zero < 1
            if is_unsure and self.exact_factor().bf10 > _MODERATE:
                return [
                    "The interval holds 0, though the Bayes factor favours a difference. So few "
                    "values say little of a group's SD. The interval allows for a very large one, "
                    "and the test expects the two SDs to be somewhat alike.",
                    *super().notes(),
                ]
        return super().notes()

    def problems(self, quantities: Draws) -> list[str]:
        problems = super().problems(quantities)
        if_alike = self._error(self.unit**2 * (np.array(self.sizes) - 1))
        widening = if_alike / self._error(self._squares)
        with suppress(EvidenceError):
            if widening > _NOTABLE_WIDENING and 1 < self._reach_of_zero < widening:
                small, large = sorted(self.samples, key=lambda sample: sample.n)
                problems.append(
                    f"The interval leaves out 0 only because the smaller group, {small.label}, has "
                    f"a lower SD than {large.label}. With a common SD it would hold 0, and a small "
                    "group may have missed rare large values."
                )
        return problems


def own_ratios(sample: Sample) -> Sample:
    rows = sample.select(sample.columns[PER] > 0)
    return Sample(sample.label, rows.columns[NUMERATOR] / rows.columns[PER], rows.counts)
