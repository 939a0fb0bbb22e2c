"""The two hypotheses of a test, as regions of one prior on the effect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.errors import InputError, require_choice, require_interval, require_number
from bayesdiff.core.priors import Cauchy, EffectPrior, log_pdf_within, require_prior
from bayesdiff.core.samples import Sample, pooled_sd

Region = tuple[float, float]
EVERYWHERE = (-math.inf, math.inf)
DEFAULT_PRIOR = Cauchy(0, 0.707)
UNITS = ("sd", "data", "relative")
ALTERNATIVES = ("two-sided", "greater", "less")
_NO_MASS = math.log(1e-300)
_CONFLICTING_MASS = math.log(0.01)
_NARROWEST = 0.1  # of a standard error; the data can hardly tell anything so narrow from a point
STANDARD_ERRORS = 5
"""The default prior's scale in a large study. At z = 1.96 the Bayes factor is then about 1."""


def default_scale(n_x: Numbers, n_y: Numbers) -> Numbers:
    """That of the Cauchy prior of `two_groups`, in pooled SDs (after van Zwet and Gelman 2022)."""
    return np.minimum(DEFAULT_PRIOR.scale, STANDARD_ERRORS * np.sqrt(1 / n_x + 1 / n_y))


@dataclass(frozen=True)
class Hypotheses:
    """H1 is the prior cut to `regions`. H0 is an effect of `point`, or the prior cut to `interval`.

    Attributes:
        prior: None where it is left to a two-group family.
        units: Those that the caller gave the prior and the interval in.
        is_stated: Whether the caller gave the prior.
        bounds: Those of a user's parameter.
    """

    prior: Any
    alternative: str
    interval: Region | None
    units: str = "sd"
    is_stated: bool = False
    point: float = 0.0
    bounds: Region = EVERYWHERE

    @classmethod
    def of(
        cls, prior: EffectPrior, alternative: str, null: Any, units: str = "sd", factor: float = 1
    ) -> Hypotheses:
        """Check a t-test's public arguments. `factor` takes what the caller passed to delta."""
        require_prior("prior", prior, EffectPrior)
        is_stated = prior is not DEFAULT_PRIOR
        tested = cls.checked(prior.times(factor) if is_stated else prior, alternative, null, factor)
        return replace(tested, units=units, is_stated=is_stated)

    @classmethod
    def checked(cls, prior: Any, alternative: str, null: Any, factor: float) -> Hypotheses:
        require_choice("alternative", alternative, ALTERNATIVES)
        if isinstance(null, Real) and null != 0:
            raise InputError(
                f"null is {null}; give 0 or an interval (low, high) of the effect. "
                "To test a mean against a value, use ttest_one_sample with mu=."
            )
        interval = None if isinstance(null, Real) else require_interval("null", null)
        interval = interval and (interval[0] * factor, interval[1] * factor)
        tested, least = cls(prior, alternative, interval), _NO_MASS if interval else -math.inf
        if not tested.regions or (prior and tested.log_mass() <= least):
            raise InputError(
                f"null={null} with alternative={alternative!r} leaves the alternative no mass "
                f"under the prior {prior}; narrow the null or change the prior."
            )
        if interval and prior and prior.log_mass(*interval) == -math.inf:
            raise InputError(f"null={null} has no mass under the prior {prior}; change either.")
        return tested

    @classmethod
    def within(cls, bounds: Region, prior: Any, alternative: str, null: Any) -> Hypotheses:
        """Check those about a user's parameter, whose null may be any value."""
        if prior is not None:
            require_prior("prior", prior, EffectPrior)
        is_point = isinstance(null, Real)
        tested = cls.checked(prior, alternative, 0 if is_point else null, 1)
        point = require_number("null", null) if is_point else 0.0
        interval = tested.interval and _overlap(tested.interval, bounds)
        tested = replace(tested, interval=interval, point=point, bounds=bounds)
        if not tested.regions or (interval and interval[0] >= interval[1]):
            raise InputError(
                f"null={null} with alternative={alternative!r} leaves a hypothesis nothing within "
                f"the effect's bounds, {bounds[0]:g} to {bounds[1]:g}."
            )
        return tested

    @property
    def _sides(self) -> dict[str, Region]:
        """The parts of H1 below the null and above it."""
        low, high = self.interval or (self.point, self.point)
        sides = {"<": (-math.inf, low), ">": (high, math.inf)}
        tested = {"less": "<", "greater": ">"}.get(self.alternative, "<>")
        kept = {side: _overlap(sides[side], self.bounds) for side in tested}
        return {side: (start, end) for side, (start, end) in kept.items() if start < end}

    @property
    def regions(self) -> list[Region]:
        is_whole = self.interval is None and self.alternative == "two-sided"
        return [self.bounds] if is_whole else [*self._sides.values()]

    def times(self, factor: float) -> Hypotheses:
        """The same, about a multiple of the effect."""
        interval = self.interval and (self.interval[0] * factor, self.interval[1] * factor)
        return replace(self, prior=self.prior and self.prior.times(factor), interval=interval)

    @property
    def is_non_inferiority(self) -> bool:
        """Whether H0 is that the effect lies beyond a margin, on one side of 0."""
        low, high = self.interval or (0, 0)
        return math.isinf(high - low) and not low <= 0 <= high

    @property
    def margin(self) -> Region | None:
        """The effects that count as within an interval null's margin."""
        return self.regions[0] if self.is_non_inferiority else self.interval

    def log_prior_odds(self, scale: Numbers = None) -> Array:
        """Those of H1 against an interval null, by the prior itself."""
        return self.log_mass(scale) - self.prior.log_mass(*self.interval or (), scale)

    def log_mass(self, scale: Numbers = None) -> Array:
        """The log of the prior mass that H1 keeps."""
        if scale is None and self.regions == [EVERYWHERE]:  # which every row of a batch asks
            return np.zeros(())
        return np.logaddexp.reduce([self.prior.log_mass(*cut, scale) for cut in self.regions])

    def log_pdf(self, delta: Numbers) -> Array:
        """H1's log prior density."""
        return log_pdf_within(self.prior, self.regions, delta)

    def conflict(self) -> str | None:
        """Say so if a one-sided alternative keeps only a far tail of the prior."""
        opposite = self.prior and (self.prior.loc > self.point) == (self.alternative == "less")
        opposite = opposite and self.prior.loc != self.point
        if self.alternative == "two-sided" or not opposite or self.log_mass() > _CONFLICTING_MASS:
            return None
        return (
            f"The prior {self.prior} and the direction {self.alternative!r} conflict: H1 keeps "
            f"only {math.exp(self.log_mass()):.2g} of the prior's mass. Check the sign of each."
        )

    def slips(self, error: float, unit: float) -> list[str]:
        """Widths in the data's units that look meant as SDs. `unit` takes the effect to those."""
        widths = {"prior": self.prior.scale} if self.is_stated else {}
        if self.interval:
            widths["null"] = self.interval[1] - self.interval[0]
        return [
            f"{name} was taken in the data's units, where it is {width * unit:.3g} wide: under a "
            f"tenth of the standard error, {error:.3g}. If you meant SDs, pass units='sd'."
            for name, width in widths.items()
            if self.units == "data" and width * unit < _NARROWEST * error
        ]

    @property
    def subscript(self) -> str:
        """H1's mark in BF10, BF+0 and BF−0."""
        return {"greater": "+", "less": "−"}.get(self.alternative, "1")

    def describe_null(self, name: str = "delta") -> str:
        if not self.interval:
            return f"{name} = {self.point:.10g}"
        low, high = self.interval
        if math.isinf(high - low):
            return f"{name} ≤ {high:.4g}" if math.isinf(low) else f"{name} ≥ {low:.4g}"
        return f"{low:.4g} < {name} < {high:.4g}"

    def describe_alternative(self, name: str = "delta") -> str:
        if not self.interval and len(self._sides) == 2:
            return f"{name} ≠ {self.point:.10g}"
        ends = {side: region[side == "<"] for side, region in self._sides.items()}
        digits = 4 if self.interval else 10
        return " or ".join(f"{name} {side} {end:.{digits}g}" for side, end in ends.items())


def _overlap(first: Region, second: Region) -> Region:
    return max(first[0], second[0]), min(first[1], second[1])


def size_of_unit(units: str, samples: Sequence[Sample], baseline: float) -> float:
    """One of these units, in the data's own. `baseline` is y's mean, or x's reference value."""
    require_choice("units", units, UNITS)
    size = {"data": 1.0, "sd": pooled_sd(samples), "relative": abs(baseline)}[units]
    if not size > 0:
        raise InputError(f"units is {units!r}, which is a share of 0 here; use units='data'.")
    return size
