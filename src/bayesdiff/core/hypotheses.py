"""The two hypotheses of a t-test, as regions of one prior on the standardised effect."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.errors import InputError, require_choice, require_interval
from bayesdiff.core.priors import EffectPrior, require_prior

Region = tuple[float, float]
EVERYWHERE = (-math.inf, math.inf)
ALTERNATIVES = ("two-sided", "greater", "less")
_NO_MASS = math.log(1e-300)
_CONFLICTING_MASS = math.log(0.01)


@dataclass(frozen=True)
class Hypotheses:
    """H1 is the prior cut to `regions`. H0 is delta = 0, or the prior cut to `interval`."""

    prior: EffectPrior
    alternative: str
    interval: Region | None

    @classmethod
    def of(cls, prior: EffectPrior, alternative: str, null: Any) -> "Hypotheses":
        """Check the public arguments `prior`, `alternative` and `null`."""
        require_prior("prior", prior, EffectPrior)
        require_choice("alternative", alternative, ALTERNATIVES)
        if isinstance(null, Real) and null != 0:
            raise InputError(
                f"null is {null}; give 0 or an interval (low, high) of the standardised effect. "
                "To test a mean against a value, use ttest_one_sample with mu=."
            )
        interval = None if isinstance(null, Real) else require_interval("null", null)
        tested = cls(prior, alternative, interval)
        if not tested.regions or tested.log_mass() <= (_NO_MASS if interval else -math.inf):
            raise InputError(
                f"null={null} with alternative={alternative!r} leaves the alternative no mass "
                f"under the prior {prior}; narrow the null or change the prior."
            )
        if interval and prior.log_mass(*interval) == -math.inf:
            raise InputError(f"null={null} has no mass under the prior {prior}; change either.")
        return tested

    @property
    def regions(self) -> list[Region]:
        if self.interval is None and self.alternative == "two-sided":
            return [EVERYWHERE]
        low, high = self.interval or (0.0, 0.0)
        sides = {"less": (-math.inf, low), "greater": (high, math.inf)}
        return [
            (start, end)
            for side, (start, end) in sides.items()
            if self.alternative in (side, "two-sided") and start < end
        ]

    def log_mass(self, scale: Numbers = None) -> Array:
        """The log of the prior mass that H1 keeps."""
        return np.logaddexp.reduce([self.prior.log_mass(*cut, scale) for cut in self.regions])

    def log_pdf(self, delta: Numbers) -> Array:
        """H1's log prior density."""
        return self.prior.log_pdf_within(self.regions, delta)

    def conflict(self) -> str | None:
        """Say so if a one-sided alternative keeps only a far tail of the prior."""
        opposite = self.prior.loc * (1 if self.alternative == "less" else -1) > 0
        if self.alternative == "two-sided" or not opposite or self.log_mass() > _CONFLICTING_MASS:
            return None
        return (
            f"The prior {self.prior} and the direction {self.alternative!r} conflict: H1 keeps "
            f"only {math.exp(self.log_mass()):.2g} of the prior's mass. Check the sign of each."
        )

    def describe_null(self) -> str:
        return "{:g} < delta < {:g}".format(*self.interval) if self.interval else "delta = 0"

    def describe_alternative(self) -> str:
        if self.regions == [EVERYWHERE]:
            return "delta ≠ 0"
        return " or ".join(
            f"delta < {high:g}" if low == -math.inf else f"delta > {low:g}"
            for low, high in self.regions
        )
