"""A planned study: its critical t values, its exact chances, and its simulation."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.hypotheses import Hypotheses
from bayesdiff.core.priors import EffectPrior
from bayesdiff.numerics.critical_t import intervals_below, t_cdf
from bayesdiff.numerics.t_evidence import Statistic, log_bayes_factor

Effect = float | EffectPrior


class Chances(NamedTuple):
    """The chances of evidence for the truth, against it, or short of the threshold."""

    compelling: Numbers
    misleading: Numbers
    inconclusive: Numbers


@dataclass(frozen=True)
class Plan:
    """The study and its analysis. For independent groups, n is the size of each."""

    test: str
    effect: Effect
    tested: Hypotheses
    threshold: float

    def statistic(self, t: Numbers, n: Numbers) -> Statistic:
        return Statistic.of(t, n, n if self.test == "independent" else None)

    def critical(self, n: Array) -> Array:
        """The interval of t's that falls short of H1, then the one that supports H0."""
        level = math.log(self.threshold)
        return intervals_below(
            lambda t, size: log_bayes_factor(self.tested, self.statistic(t, size)),
            n,
            [level, -level],
        )

    def fixed(self, n: Array) -> tuple[Chances, Chances]:
        _, df, effective_n, _ = self.statistic(0, n)
        intervals = self.critical(n)

        def verdicts(effect: Effect) -> tuple[Array, Array]:
            short, for_h0 = (
                t_cdf(high, df, effective_n, effect) - t_cdf(low, df, effective_n, effect)
                for low, high in intervals
            )
            return 1 - short, for_h0

        return chances(*verdicts(self.effect)), chances(*verdicts(0.0)[::-1])

    def simulate(
        self, effect: Effect, looks: Array, intervals: Array, count: int, rng: Any
    ) -> Array:
        """Each study's stopping n, and its verdict there: 1 for H1, -1 for H0, and 0 for none."""
        if isinstance(effect, EffectPrior):
            effect = effect.draw(rng, (count, 1), -math.inf, math.inf)  # type: ignore[assignment]
        gap, ss, first = effect, 0.0, int(looks[0]) - 1
        for sign in (1, -1) if self.test == "independent" else (1,):
            noise = rng.standard_normal((count, int(looks[-1])))
            total = noise.cumsum(axis=1)[:, first:]
            ss = ss + (noise * noise).cumsum(axis=1)[:, first:] - total * total / looks
            gap = gap + sign * total / looks
        _, df, effective_n, _ = self.statistic(0, looks)
        t = gap * np.sqrt(effective_n * df / ss)
        short, for_h0 = ((low < t) & (t < high) for low, high in intervals)
        ended = ~short | for_h0
        stop = np.where(ended.any(axis=1), ended.argmax(axis=1), len(looks) - 1)
        at_stop = np.arange(count), stop
        return np.array([looks[stop], 1.0 - short[at_stop] - for_h0[at_stop]])


def chances(compelling: Array, misleading: Array) -> Chances:
    return Chances(*np.clip([compelling, misleading, 1 - compelling - misleading], 0, 1))
