"""A planned `two_groups` test: its effect in the user's units, and the t test that it is like."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.classical import welch_df
from bayesdiff.core.errors import InputError, require_number, require_probability
from bayesdiff.numerics.rates import Rates
from bayesdiff.numerics.t_evidence import Statistic

_FEW_EVENTS = 200  # below it, a rate's t is too far from normal to plan with
_KNOWN_SD = 1e6  # degrees of freedom


class Metric(NamedTuple):
    """An effect in the user's units. Without an `sd`, the baseline is a rate.

    `unit` is the SD that the planned test measures its hypotheses in.
    """

    baseline: float
    lift: float
    sd: float | None
    unit: float

    @classmethod
    def of(cls, baseline: Any, lift: Any, sd: Any) -> Metric:
        if baseline is None or lift is None:
            raise InputError(
                "Give baseline and lift, such as 0.05 and 0.1, or baseline and n; or for a t-test, "
                "effect."
            )
        baseline, lift = require_number("baseline", baseline), require_number("lift", lift)
        if sd is not None:
            if not baseline:
                raise InputError("baseline is 0, which no lift can change; give effect instead.")
            sd = require_number("sd", sd, positive=True)
            return cls(baseline, lift, sd, sd)
        if not 0 < baseline < 1:
            raise InputError(f"baseline is {baseline}, which is no rate; give the metric's sd too.")
        require_probability("baseline × (1 + lift)", baseline * (1 + lift))
        middle = baseline * (1 + lift / 2)
        return cls(baseline, lift, None, math.sqrt(middle * (1 - middle)))

    def at(self, difference: float) -> Metric:
        """With another true difference."""
        if self.sd is None:
            require_probability("The rate at the edge of null", self.baseline + difference)
        return self._replace(lift=difference / abs(self.baseline))

    @property
    def difference(self) -> float:
        return abs(self.baseline) * self.lift

    @property
    def effect(self) -> float:
        """In SDs. For rates it is Cohen's h, on whose scale both arms' errors are alike."""
        if self.sd:
            return self.difference / self.sd
        x, y = np.arcsin(np.sqrt([self.baseline + self.difference, self.baseline]))
        return float(2 * (x - y))

    @property
    def rates(self) -> Array:
        return self.baseline + np.array([self.difference, 0])

    def has_few_events(self, sizes: list[Numbers]) -> Array:
        """Then a rate's counts are too skewed to be taken as normal."""
        rarest = min(*self.rates, *1 - self.rates)
        return (self.sd is None) & (rarest * np.minimum(*sizes) < _FEW_EVENTS)

    def analysed(self, t: Numbers, sizes: list[Numbers]) -> Statistic:
        """The t statistic whose Bayes factor is nearest that of `two_groups`."""
        if self.sd is None:
            _, sd = posterior(map(np.multiply, self.rates, sizes, strict=True), sizes).difference
            return Statistic(t, _KNOWN_SD + 0 * sd, (self.unit / sd) ** 2)
        return Statistic.of(t, *sizes)._replace(df=df_of(sizes))

    def __str__(self) -> str:
        after = self.baseline + self.difference
        if self.sd:
            return f"a lift of {100 * self.lift:g}% ({self.baseline:g} → {after:g}, SD {self.sd:g})"
        return f"a lift of {100 * self.lift:g}% ({100 * self.baseline:g}% → {100 * after:g}%)"


def df_of(sizes: list[Numbers]) -> Numbers:
    """Welch's, where the two SDs are alike."""
    return welch_df(sizes[1] / sum(sizes), sizes[0] - 1, sizes[1] - 1)


def posterior(hits: Iterable[Numbers], sizes: list[Numbers]) -> Rates:
    return Rates(*((1 + k, 1 + n - k) for k, n in zip(hits, sizes, strict=True)))


def outcomes(rates: Array, sizes: list[float]) -> tuple[Array, Array]:
    """The `z` of each likely pair of counts, and its chance. Close counts share one."""
    counts, masses = [], []
    for rate, n in zip(rates, sizes, strict=True):
        reach = 6 * math.sqrt(n * rate * (1 - rate)) + 6
        edges = np.unique(np.linspace(n * rate - reach, n * rate + reach, 240).round().clip(-1, n))
        below = special.betainc(n - edges, edges + 1, 1 - rate)
        masses.append(np.diff(np.select([edges < 0, edges == n], [0, 1], below)))
        counts.append((edges[:-1] + 1 + edges[1:]) / 2)
    return posterior([counts[0][:, None], counts[1]], sizes).z.ravel(), np.outer(*masses).ravel()
