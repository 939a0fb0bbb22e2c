"""The likelihood of the effect, with all else integrated out, and what follows from it."""

import math
from abc import ABC
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Indices, Numbers
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, Region
from bayesdiff.numerics.marginal import Marginal, Marks
from bayesdiff.numerics.quadrature import Integral, log_integral

_WIDTHS = np.array([-1e10, -8, -3, 0, 3, 8, 1e10])  # a Cauchy prior has no mass beyond the ends
# A Bayes factor is withheld if the error of its log is over both of these. Less changes no grade.
_MOST_ERROR = 0.25
_MOST_RELATIVE_ERROR = 0.1


class Likelihood(ABC):  # noqa: B024
    """It is measured against that of an effect of 0.

    A source gives `log_ratio` and `peak`. One that has a better rule for integrating itself
    replaces `integral` or `average` too. Arrays of prior scales broadcast.
    """

    support: Region = EVERYWHERE
    tolerance: float = 3e-6
    """That of the quadrature, which must be above the noise in `log_ratio`."""
    error: float = 0.0
    """That of the height at 0, against the rest of the curve."""

    def log_ratio(self, effects: Array) -> Array:
        raise NotImplementedError

    @property
    def peak(self) -> tuple[float, float]:
        """Roughly where it is highest, and its width there."""
        raise NotImplementedError

    @property
    def marks(self) -> Marks:
        return [self.peak]

    def log_bayes_factor(self, tested: Hypotheses, scales: Numbers = None) -> Integral:
        """Its mean under H1 over its mean under H0; NaN where that is too uncertain to use."""
        h1, h0 = self.under_both(tested, scales)
        log_value, error = h1.over(h0)
        error = np.hypot(error, self.error)
        is_usable = error <= np.maximum(_MOST_ERROR, _MOST_RELATIVE_ERROR * np.abs(log_value))
        return Integral(np.where(is_usable, log_value, np.nan), error)

    def under_both(self, tested: Hypotheses, scales: Numbers = None) -> tuple[Integral, Integral]:
        """Its log mean under H1, and under H0."""
        scales = tested.prior.scale if scales is None else scales
        h1 = self.average(tested.prior, scales, tested.regions)
        if tested.interval:
            return h1, self.average(tested.prior, scales, [tested.interval])
        return h1, Integral(0.0, 0.0)

    def posterior(self, tested: Hypotheses) -> Marginal:
        """The effect's, under H1."""
        return Marginal.of(
            lambda effects: self.log_ratio(effects) + tested.prior.log_pdf(effects),
            [*self.marks, *tested.prior.marks],
            self.possible(tested.regions),
        )

    def average(self, prior: Any, scales: Numbers, regions: Sequence[Region]) -> Integral:
        """Its log mean, under the prior cut to these regions."""
        parts = [self.integral(prior, scales, region) for region in self.possible(regions)]
        log_mass = reduce(np.logaddexp, [prior.log_mass(*region, scales) for region in regions])
        return reduce(Integral.plus, parts).scaled(-log_mass)

    def integral(self, prior: Any, scales: Numbers, region: Region) -> Integral:
        """The log integral of it times the prior, over one region."""
        return integral_around(self.peak, self.log_ratio, prior, scales, region, self.tolerance)

    def possible(self, regions: Sequence[Region]) -> list[Region]:
        clipped = [(max(low, self.support[0]), min(high, self.support[1])) for low, high in regions]
        if not (kept := [(low, high) for low, high in clipped if low < high]):
            raise EvidenceError("a hypothesis holds no effect that the model allows")
        return kept

    def covering(self, tested: Hypotheses, scales: Array) -> Likelihood:
        """One that is known well enough for these scales of the prior, at the cost of refits."""
        return self


def integral_around(
    peak: tuple[float, float],
    log_curve: Callable[[Array], Array],
    prior: Any,
    scales: Numbers,
    region: Region,
    tolerance: float,
) -> Integral:
    """On the scale asinh((effect - centre) / width), where a peak and any tail are both smooth."""
    centre, width = peak
    flat_scales = np.ravel(scales)

    def log_f(steps: Array, i: Indices) -> Array:
        effects = centre + width * np.sinh(steps)
        log_prior = prior.log_pdf(effects, flat_scales[i])
        return log_curve(effects) + log_prior + np.log(width * np.cosh(steps))

    marks = np.clip([*(centre + width * _WIDTHS), prior.loc], *region)
    breakpoints = np.arcsinh((np.sort(marks) - centre) / width)
    found = log_integral(log_f, np.tile(breakpoints, (len(flat_scales), 1)), tolerance)
    return Integral(*(part.reshape(np.shape(scales)) for part in found))


@dataclass(frozen=True, eq=False)
class ImpliedPrior:
    """The prior on the effect that a family's priors on other things imply. It has no scale."""

    log_density: Callable[[Array], Array]
    loc: float
    width: float
    support: Region = EVERYWHERE
    scale = 1.0

    @property
    def marks(self) -> list[tuple[float, float]]:
        return [(self.loc, self.width)]

    def log_pdf(self, effects: Array, scale: Numbers = None) -> Array:
        return self.log_density(effects)

    def log_mass(self, low: float, high: float, scale: Numbers = None) -> Numbers:
        if (low, high) == EVERYWHERE:
            return 0.0
        region = max(low, self.support[0]), min(high, self.support[1])
        if region[0] >= region[1]:
            return -math.inf
        return integral_around(self.marks[0], np.zeros_like, self, 1.0, region, 1e-4).log_value
