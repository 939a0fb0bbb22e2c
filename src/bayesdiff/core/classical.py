"""The frequentist test, shown beside each result for comparison."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Numbers
from bayesdiff.core.samples import Sample

_Z = float(special.ndtri(0.975))


@dataclass(frozen=True)
class Classical:
    """A t-test of a zero difference. The 95% confidence interval is always two-sided.

    With infinite `df`, `t` is a z statistic: of a standardised effect, or of two rates.
    """

    test: str
    difference: float
    standard_error: float
    t: float
    df: float
    p: float
    ci_low: float
    ci_high: float
    is_of_rates: bool = False
    is_of_logs: bool = False

    @property
    def ci(self) -> tuple[float, float]:
        return self.ci_low, self.ci_high


def t_test(test: str, difference: float, error: float, df: float, alternative: str) -> Classical:
    t = difference / error if error else math.nan
    tails = {"less": special.stdtr(df, t), "greater": special.stdtr(df, -t)}
    p = float(tails.get(alternative, 2 * min(tails.values())))
    margin = error * float(special.stdtrit(df, 0.975))
    return Classical(test, difference, error, t, df, p, difference - margin, difference + margin)


def z_test(test: str, estimate: float, error: float, z: float, alternative: str) -> Classical:
    """For a standardised effect, whose `z` may come from ranks."""
    p = t_test(test, z, 1, math.inf, alternative).p
    return replace(t_test(test, estimate, error, math.inf, alternative), t=z, p=p)


def one_sample(test: str, sample: Sample, mu: float, alternative: str) -> Classical:
    error = sample.sd / math.sqrt(sample.n)
    return t_test(test, sample.mean - mu, error, sample.n - 1, alternative)


def welch_df(share: Numbers, df_x: Numbers, df_y: Numbers) -> Numbers:
    """`share` is x's, of the difference's variance."""
    return 1 / (share**2 / df_x + (1 - share) ** 2 / df_y)


def welch(x: Sample, y: Sample, alternative: str = "two-sided") -> Classical:
    error_x, error_y = (sample.sd / math.sqrt(sample.n) for sample in (x, y))
    error = math.hypot(error_x, error_y)
    df = welch_df((error_x / error) ** 2 if error else 0.5, x.n - 1, y.n - 1)
    return t_test("Welch", x.mean - y.mean, error, df, alternative)


def pooled(x: Sample, y: Sample, alternative: str) -> Classical:
    df = x.n + y.n - 2
    error = math.sqrt((x.moments.ss + y.moments.ss) / df * (1 / x.n + 1 / y.n))
    return t_test("pooled", x.mean - y.mean, error, df, alternative)


def rates(x: Sample, y: Sample, alternative: str) -> Classical:
    """Fisher's exact p, with the score test's z and Newcombe's interval for the difference."""
    hits_x, hits_y = (round(sample.mean * sample.n) for sample in (x, y))
    common = (hits_x + hits_y) / (x.n + y.n)
    error = math.sqrt(common * (1 - common) * (1 / x.n + 1 / y.n))
    difference = x.mean - y.mean
    (below_x, above_x), (below_y, above_y) = map(_wilson_reach, (x, y))
    return Classical(
        "Fisher's exact",
        difference,
        error,
        t=difference / error if error else math.nan,
        df=math.inf,
        p=_fisher_p(hits_x, hits_x + hits_y, x.n, y.n, alternative),
        ci_low=difference - math.hypot(below_x, above_y),
        ci_high=difference + math.hypot(above_x, below_y),
        is_of_rates=True,
    )


def mcnemar(x: Sample, y: Sample, up: int, down: int, alternative: str) -> Classical:
    """The exact p of paired rates, with the score test's z and Newcombe's interval."""
    n, difference, error = x.n, (up - down) / x.n, math.sqrt(up + down) / x.n
    # The binomial CDF, as a beta's: that of at most so many rises, and of at most so many falls.
    tails = {
        "less": special.betainc(down, up + 1, 0.5),
        "greater": special.betainc(up, down + 1, 0.5),
    }
    both = round(x.mean * n) - up
    excess: float = both * (n - both - up - down) - up * down
    excess = max(excess - n / 2, 0) if excess > 0 else excess
    spread = n * n * math.sqrt(x.mean * (1 - x.mean) * y.mean * (1 - y.mean))
    correlation = excess / spread if spread else 0

    def reach(a: float, b: float) -> float:
        return math.sqrt(max(a * a - 2 * correlation * a * b + b * b, 0))

    (below_x, above_x), (below_y, above_y) = map(_wilson_reach, (x, y))
    return Classical(
        "McNemar's exact",
        difference,
        error,
        t=difference / error,
        df=math.inf,
        p=min(float(tails.get(alternative, 2 * min(tails.values()))), 1.0),
        ci_low=difference - reach(below_x, above_y),
        ci_high=difference + reach(above_x, below_y),
        is_of_rates=True,
    )


def _wilson_reach(sample: Sample) -> tuple[float, float]:
    """How far Wilson's interval goes below a rate, and above it."""
    rate, pull = sample.mean, _Z**2 / sample.n
    shift = (0.5 - rate) * pull / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return half - shift, half + shift


def _fisher_p(hits_x: int, hits: int, n_x: int, n_y: int, alternative: str) -> float:
    """From each table's chance over its neighbour's, which keeps its digits at any size."""
    expected = hits * n_x / (n_x + n_y)
    reach = 40 * math.sqrt(expected) + 400  # no table further out has a chance over 1e-300
    first = max(hits - n_y, 0, int(expected - reach))
    counts = np.arange(first, min(hits, n_x, int(expected + reach)) + 1.0)
    k = counts[:-1]
    steps = np.log((hits - k) * (n_x - k) / ((k + 1) * (n_y - hits + k + 1)))
    chances = special.softmax(np.append(0, steps.cumsum()))
    is_as_extreme = {
        "less": counts <= hits_x,
        "greater": counts >= hits_x,
        "two-sided": chances <= chances[counts == hits_x].sum() * (1 + 1e-7),  # ties, as rounded
    }
    return min(float(chances[is_as_extreme[alternative]].sum()), 1.0)
