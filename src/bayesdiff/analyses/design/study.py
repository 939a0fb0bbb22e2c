"""A planned study: its critical t values, its exact chances, and its simulation."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayesdiff.analyses.design.metric import Metric, df_of, outcomes, posterior
from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.hypotheses import Hypotheses, default_scale
from bayesdiff.core.priors import EffectPrior
from bayesdiff.numerics.critical_t import intervals_below, t_cdf
from bayesdiff.numerics.t_evidence import Statistic, TLikelihood

Effect = float | EffectPrior
SURE = 0.95
"""The probability from which an effect is shown to be within a margin."""
MAX_N = 10_000_000_000


class Chances(NamedTuple):
    """The chances of evidence for the truth, against it, or short of the threshold."""

    compelling: Numbers
    misleading: Numbers
    inconclusive: Numbers


@dataclass(frozen=True)
class Plan:
    """The study and its analysis. With two groups, n is y's size, and x's is `ratio` times that.

    `tested` is in SDs. Unless its prior is stated, that of a `metric` follows the sizes.
    """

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
        return str(self.metric or f"an effect of {self.effect}".removesuffix(".0"))

    def sizes(self, n: Numbers) -> list[Numbers]:
        return [np.maximum(np.round(self.ratio * n), 2), n] if self.has_two_groups else [n]

    def statistic(self, t: Numbers, n: Numbers) -> Statistic:
        sizes = self.sizes(n)
        return self.metric.analysed(t, sizes) if self.metric else Statistic.of(t, *sizes)

    def scale(self, n: Numbers) -> Numbers:
        is_by_size = self.metric and not self.tested.is_stated
        return default_scale(*self.sizes(n)) if is_by_size else self.tested.prior.scale

    def with_prior_of(self, n: int) -> Plan:
        """For several looks, which must all use one prior."""
        prior = self.tested.prior.with_scale(self.scale(n))
        return replace(self, tested=replace(self.tested, prior=prior, is_stated=True))

    @property
    def under_h0(self) -> Plan:
        """With the effect of H0 that is nearest to none."""
        effect = float(np.clip(0, *self.tested.interval or (0, 0)))
        if not self.metric:
            return replace(self, effect=effect)
        metric = self.metric.at(effect * self.metric.unit)
        return replace(self, effect=metric.effect, metric=metric)

    def critical(self, n: Array) -> Array:
        """The interval of t's that falls short of H1, then the one that supports H0."""
        return intervals_below(
            lambda t, size: _log_bf10(self.tested, self.statistic(t, size), self.scale(size)),
            n,
            [math.log(self.threshold), -math.log(self.threshold_h0)],
        )

    def fixed(self, n: Array, *, is_h0: bool = False) -> Chances:
        """Those of one look."""
        truth = self.under_h0 if is_h0 else self
        short, for_h0 = truth._chances_within(truth.critical(n), n)
        return chances(for_h0, 1 - short) if is_h0 else chances(1 - short, for_h0)

    def chance_of_showing_margin(self, n: int) -> float:
        sizes = np.array([float(n)])
        intervals = intervals_below(self._log_doubt, sizes, [math.log(1 - SURE)])
        return float(self._chances_within(intervals, sizes).item())

    def _log_doubt(self, t: Array, n: Array) -> Array:
        """The log probability, as the result will print it, of an effect beyond the margin."""
        statistic, both_sides = self.statistic(t, n), replace(self.tested, alternative="two-sided")
        assert self.tested.margin
        if self.metric:  # whose estimates have a flat prior
            low, high = (end * np.sqrt(statistic.effective_n) for end in self.tested.margin)
            doubt = special.stdtr(statistic.df, low - t) + special.stdtr(statistic.df, t - high)
            return np.log(doubt + 1e-300)
        log_odds = _log_bf10(both_sides, statistic) + both_sides.log_prior_odds()
        return special.log_expit(-log_odds if self.tested.is_non_inferiority else log_odds)

    def _chances_within(self, intervals: Array, n: Array) -> Array:
        """For each interval of t's, at each n."""
        sizes, metric = self.sizes(n), self.metric
        _, df, effective_n, _ = Statistic.of(0, *sizes)
        df = df_of(sizes) if metric else df
        below = [[t_cdf(end, df, effective_n, self.effect) for end in ends] for ends in intervals]
        within = np.diff(below, axis=1)[:, 0]
        if metric:
            for i in np.flatnonzero(metric.has_few_events(sizes)):
                z, masses = outcomes(metric.rates, [size[i] for size in sizes])
                within[:, i] = [masses[(a < z) & (z < b)].sum() for a, b in intervals[..., i]]
        return within

    def _simulated_t(self, looks: Array, count: int, rng: Any) -> Array:
        sizes, shape, effect = self.sizes(looks), (count, len(looks)), self.effect
        added = [np.diff(size, prepend=0).astype(int) for size in sizes]
        if self.metric and self.metric.has_few_events(sizes).any():
            pairs = zip(added, self.metric.rates, strict=True)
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
            variance: Numbers = sum(s / (n * (n - 1)) for s, n in zip(ss, sizes, strict=True))
            return gap / np.sqrt(variance)
        _, df, effective_n, _ = self.statistic(0, looks)
        return gap * np.sqrt(effective_n * df / sum(ss))

    def simulate(self, looks: Array, intervals: Array, count: int, rng: Any) -> Array:
        """Each study's stopping n, and its verdict there: 1 for H1, -1 for H0, and 0 for none."""
        t = self._simulated_t(looks, count, rng)
        short, for_h0 = ((low < t) & (t < high) for low, high in intervals)
        ended = ~short | for_h0
        stop = np.where(ended.any(axis=1), ended.argmax(axis=1), len(looks) - 1)
        at_stop = np.arange(count), stop
        return np.array([looks[stop], 1.0 - short[at_stop] - for_h0[at_stop]])


def chances(compelling: Array, misleading: Array) -> Chances:
    return Chances(*np.clip([compelling, misleading, 1 - compelling - misleading], 0, 1))


def smallest_n(plan: Plan, probability: float, *, is_h0: bool = False) -> int | None:
    """The first that gives compelling evidence so often, under H1 or under H0."""
    sizes = np.unique(np.geomspace(2, MAX_N, 24).round())
    while True:
        if not (reached := plan.fixed(sizes, is_h0=is_h0).compelling >= probability).any():
            return None
        first = int(reached.argmax())
        if first == 0 or sizes[first] - sizes[first - 1] <= max(1, 1e-4 * sizes[first]):
            return int(sizes[first])
        sizes = np.unique(np.linspace(sizes[first - 1], sizes[first], 14).round())


def _log_bf10(tested: Hypotheses, statistic: Statistic, scale: Array | None = None) -> Array:
    return TLikelihood(statistic).log_bayes_factor(tested, scale).log_value
