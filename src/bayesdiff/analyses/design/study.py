"""A planned study: its critical t values, its exact chances, and its simulation."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.analyses.design.metric import Metric, outcomes, posterior
from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.classical import welch_df
from bayesdiff.core.hypotheses import Hypotheses
from bayesdiff.core.priors import EffectPrior
from bayesdiff.numerics.critical_t import intervals_below, t_cdf
from bayesdiff.numerics.t_evidence import Statistic, log_bayes_factor

Effect = float | EffectPrior
MAX_N = 10_000_000_000


class Chances(NamedTuple):
    """The chances of evidence for the truth, against it, or short of the threshold."""

    compelling: Numbers
    misleading: Numbers
    inconclusive: Numbers


@dataclass(frozen=True)
class Plan:
    """The study and its analysis. With two groups, n is y's size, and x's is `ratio` times that."""

    test: str
    effect: Effect
    tested: Hypotheses
    threshold: float
    threshold_h0: float
    ratio: float = 1.0
    metric: Metric | None = None

    @property
    def has_two_groups(self) -> bool:
        return self.test in ("independent", "two_groups")

    @property
    def effect_in_words(self) -> str:
        return str(self.metric or f"an effect of {self.effect}")

    def sizes(self, n: Numbers) -> list[Numbers]:
        return [np.maximum(np.round(self.ratio * n), 2), n] if self.has_two_groups else [n]

    def statistic(self, t: Numbers, n: Numbers) -> Statistic:
        sizes = self.sizes(n)
        return self.metric.analysed(t, sizes) if self.metric else Statistic.of(t, *sizes)

    def critical(self, n: Array) -> Array:
        """The interval of t's that falls short of H1, then the one that supports H0."""
        return intervals_below(
            lambda t, size: log_bayes_factor(self.tested, self.statistic(t, size)),
            n,
            [math.log(self.threshold), -math.log(self.threshold_h0)],
        )

    def fixed(self, n: Array) -> tuple[Chances, Chances]:
        sizes, intervals, metric = self.sizes(n), self.critical(n), self.metric
        _, df, effective_n, _ = Statistic.of(0, *sizes)
        if metric:
            df = welch_df(sizes[1] / sum(sizes), sizes[0] - 1, sizes[1] - 1)

        def verdicts(effect: Effect) -> tuple[Array, Array]:
            within = np.array(
                [
                    t_cdf(high, df, effective_n, effect) - t_cdf(low, df, effective_n, effect)
                    for low, high in intervals
                ]
            )
            if metric:
                for i in np.flatnonzero(metric.has_few_events(sizes)):
                    z, masses = outcomes(metric.rates(lifted=bool(effect)), [s[i] for s in sizes])
                    within[:, i] = [masses[(a < z) & (z < b)].sum() for a, b in intervals[..., i]]
            return 1 - within[0], within[1]

        return chances(*verdicts(self.effect)), chances(*verdicts(0.0)[::-1])

    def _simulated_t(self, effect: Effect, looks: Array, count: int, rng: Any) -> Array:
        sizes, shape = self.sizes(looks), (count, len(looks))
        added = [np.diff(size, prepend=0).astype(int) for size in sizes]
        if self.metric and self.metric.has_few_events(sizes).any():
            pairs = zip(added, self.metric.rates(lifted=bool(effect)), strict=True)
            return posterior([rng.binomial(*pair, shape).cumsum(axis=1) for pair in pairs], sizes).z
        if isinstance(effect, EffectPrior):
            effect = effect.draw(rng, (count, 1), -math.inf, math.inf)  # type: ignore[assignment]
        gap, ss = effect, []
        for sign, size, new in zip((1, -1), sizes, added, strict=False):
            # The values between two looks matter only by their sum, and their squares about it.
            noise = rng.standard_normal(shape) * (new > 0)
            total, squares = (noise * np.sqrt(new)).cumsum(axis=1), noise * noise
            squares[:, new > 1] += rng.chisquare(new[new > 1] - 1, (count, np.sum(new > 1)))
            ss.append(squares.cumsum(axis=1) - total * total / size)
            gap = gap + sign * total / size
        if self.metric:
            return gap / np.sqrt(sum(s / (n * (n - 1)) for s, n in zip(ss, sizes, strict=True)))
        _, df, effective_n, _ = self.statistic(0, looks)
        return gap * np.sqrt(effective_n * df / sum(ss))

    def simulate(
        self, effect: Effect, looks: Array, intervals: Array, count: int, rng: Any
    ) -> Array:
        """Each study's stopping n, and its verdict there: 1 for H1, -1 for H0, and 0 for none."""
        t = self._simulated_t(effect, looks, count, rng)
        short, for_h0 = ((low < t) & (t < high) for low, high in intervals)
        ended = ~short | for_h0
        stop = np.where(ended.any(axis=1), ended.argmax(axis=1), len(looks) - 1)
        at_stop = np.arange(count), stop
        return np.array([looks[stop], 1.0 - short[at_stop] - for_h0[at_stop]])


def chances(compelling: Array, misleading: Array) -> Chances:
    return Chances(*np.clip([compelling, misleading, 1 - compelling - misleading], 0, 1))


def smallest_n(plan: Plan, probability: float, truth: int = 0) -> int | None:
    """The first that gives compelling evidence so often: under H1, or for `truth` 1 under H0."""
    sizes = np.unique(np.geomspace(2, MAX_N, 24).round())
    while True:
        if not (reached := plan.fixed(sizes)[truth].compelling >= probability).any():
            return None
        first = int(reached.argmax())
        if first == 0 or sizes[first] - sizes[first - 1] <= max(1, 1e-4 * sizes[first]):
            return int(sizes[first])
        sizes = np.unique(np.linspace(sizes[first - 1], sizes[first], 14).round())
