"""A planned study: its critical t values, its exact chances, and its simulation."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.errors import InputError, require_number, require_probability
from bayesdiff.core.hypotheses import Hypotheses
from bayesdiff.core.priors import AnySize, EffectPrior
from bayesdiff.numerics.critical_t import intervals_below, t_cdf
from bayesdiff.numerics.t_evidence import Statistic, log_bayes_factor

Effect = float | EffectPrior
MAX_N = 10_000_000_000


class Chances(NamedTuple):
    """The chances of evidence for the truth, against it, or short of the threshold."""

    compelling: Numbers
    misleading: Numbers
    inconclusive: Numbers


class Metric(NamedTuple):
    """An effect in the user's units. Without an `sd`, the baseline is a rate."""

    baseline: float
    lift: float
    sd: float | None

    @classmethod
    def of(cls, baseline: Any, lift: Any, sd: Any) -> "Metric":
        if baseline is None or lift is None:
            raise InputError(
                "Give baseline and lift, such as 0.05 and 0.1; or for a t-test, effect."
            )
        metric = cls(require_number("baseline", baseline), require_number("lift", lift), sd)
        if sd is not None:
            if not baseline:
                raise InputError("baseline is 0, which no lift can change; give effect instead.")
            return metric._replace(sd=require_number("sd", sd, positive=True))
        if not 0 < baseline < 1:
            raise InputError(f"baseline is {baseline}, which is no rate; give the metric's sd too.")
        require_probability("baseline × (1 + lift)", baseline + metric.difference)
        return metric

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
    def unit(self) -> float:
        """The SD."""
        middle = self.baseline + self.difference / 2
        return self.sd or math.sqrt(middle * (1 - middle))

    @property
    def default_prior(self) -> AnySize:
        """That which `two_groups` will take from such data."""
        middle = abs(self.baseline + self.difference / 2)
        return AnySize.for_data(self.unit, middle, self.difference)

    def __str__(self) -> str:
        after = self.baseline + self.difference
        if self.sd:
            return f"a lift of {100 * self.lift:g}% ({self.baseline:g} → {after:g}, SD {self.sd:g})"
        return f"a lift of {100 * self.lift:g}% ({100 * self.baseline:g}% → {100 * after:g}%)"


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
        return Statistic.of(t, *self.sizes(n))

    def critical(self, n: Array) -> Array:
        """The interval of t's that falls short of H1, then the one that supports H0."""
        return intervals_below(
            lambda t, size: log_bayes_factor(self.tested, self.statistic(t, size)),
            n,
            [math.log(self.threshold), -math.log(self.threshold_h0)],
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
        gap, ss = effect, 0.0
        for sign, sizes in zip((1, -1), self.sizes(looks), strict=False):
            # The values between two looks matter only by their sum, and their squares about it.
            new = np.diff(sizes, prepend=0)
            noise = rng.standard_normal((count, len(looks))) * (new > 0)
            total, squares = (noise * np.sqrt(new)).cumsum(axis=1), noise * noise
            squares[:, new > 1] += rng.chisquare(new[new > 1] - 1, (count, np.sum(new > 1)))
            ss = ss + squares.cumsum(axis=1) - total * total / sizes
            gap = gap + sign * total / sizes
        _, df, effective_n, _ = self.statistic(0, looks)
        t = gap * np.sqrt(effective_n * df / ss)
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
