"""The frequentist t-test, shown beside each result for comparison."""

import math
from dataclasses import dataclass, replace

from scipy import special

from bayesdiff.core.arrays import Numbers
from bayesdiff.core.samples import Sample


@dataclass(frozen=True)
class Classical:
    """A t-test of a zero difference. The 95% confidence interval is always two-sided.

    With infinite `df` it is a z test, and the difference is a standardised effect.
    """

    test: str
    difference: float
    standard_error: float
    t: float
    df: float
    p: float
    ci_low: float
    ci_high: float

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
