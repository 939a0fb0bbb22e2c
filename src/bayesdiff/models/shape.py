"""What the data's shape allows a model to claim."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core.samples import NUMERATOR, PER, Sample

_ONE_IN_100 = 2.6  # standard errors; each test of skew is two-sided at this level
_HUBER = 1.345  # MADs; clipping here is 95% efficient on normal data
_STRAY_MADS = 4
_MOST_NAMED = 5
_MOST_LENT = 60  # degrees of freedom: spreads that the small sample does show to differ, may
FEWEST_FOR_A_SHAPE = 100  # positive values; fewer can miss a long tail


def is_binary(samples: Sequence[Sample]) -> bool:
    return all({*sample.distinct.values[:3]} <= {0, 1} for sample in samples)


def is_counts(samples: Sequence[Sample]) -> bool:
    distinct = [sample.distinct.values for sample in samples]
    return all(values[0] >= 0 and (values == values.round()).all() for values in distinct)


def why_location_is_not_mean(samples: Sequence[Sample]) -> str | None:
    """A Student-t location is the mean only of a symmetric population, whose strays balance."""
    strays, gaps = np.zeros(2), []
    for sample in samples:
        values, counts = sample.distinct
        if sample.mad == 0 or few_values(sample) or _has_spike(sample):
            return f"{sample.label} is heavily tied"
        low, middle, high = sample.quantile([0.1, 0.5, 0.9])
        lean = abs(low + high - 2 * middle) / (high - low)
        gap, gap_error, error = _mean_from_centre(sample)
        # Hausman's test sees skew that deciles miss, once there are values enough for its error.
        drifts = sample.n >= 100 and abs(gap) > _ONE_IN_100 * gap_error
        if lean > _ONE_IN_100 / math.sqrt(sample.n) or drifts or _hemmed_by_zero(sample):
            return f"{sample.label} is skewed"
        z = (values - sample.median) / sample.mad
        own = np.array([counts[z < -_STRAY_MADS].sum(), counts[z > _STRAY_MADS].sum()])
        if _lopsided(own):
            return f"{sample.label} has lopsided outliers"
        if abs(gap) > 2 * error:
            return f"outliers pull the mean of {sample.label} away from its centre"
        strays += own
        gaps.append((gap, error))
    (gap_x, error_x), (gap_y, error_y), *_ = *gaps, (0, 0)
    if abs(gap_x - gap_y) > 2 * math.hypot(error_x, error_y):
        return "outliers pull the difference in means away from that of the centres"
    return "the groups have lopsided outliers" if _lopsided(strays) else None


def few_values(sample: Sample) -> bool:
    """As with counts. Rounded measurements repeat too in the end, so rows past 500 are ignored."""
    return len(sample.distinct.values) < 0.1 * min(sample.n, 500)


def _hemmed_by_zero(sample: Sample) -> bool:
    """Whether values that are never negative often pass twice their median, which has no mirror."""
    values, counts = sample.distinct
    return values[0] >= 0 and counts[values > 2 * sample.median].sum() >= max(3, 0.1 * sample.n)


def _has_spike(sample: Sample) -> bool:
    """Whether one value is far commoner than its neighbours, as a default or a floor would be."""
    second, first = np.partition(sample.distinct.weights, -2)[-2:]
    return first > max(0.3 * sample.n, 3 * second, 10)


def _lopsided(below_and_above: Any) -> bool:
    """A two-sided sign test at the 5% level."""
    fewer, more = sorted(below_and_above)
    return more > 0 and 2 * special.betainc(more, fewer + 1, 0.5) < 0.05


def _mean_from_centre(sample: Sample) -> tuple[float, float, float]:
    """The mean less Huber's location, the standard error of that gap, and that of the location."""
    values, counts = sample.distinct
    z = (values - sample.median) / sample.mad
    influence = z.clip(-_HUBER, _HUBER) * (sample.n / counts[np.abs(z) < _HUBER].sum())
    gap = np.einsum("i,i", z - influence, counts) / sample.n
    squares = [np.einsum("i,i,i", v, v, counts) for v in (z - influence - gap, influence)]
    gap_error, error = sample.mad * np.sqrt(squares) / sample.n
    return sample.mad * gap, gap_error, error


def log_mean_gap(sample: Sample) -> float:
    """log(mean) - mean(log) of the positive values, the statistic that sets a gamma's shape."""
    u = np.log(sample.positive.values / sample.positive.mean)
    return float(np.average(np.expm1(u) - u, weights=sample.positive.counts))


def gamma_shape(gap: float) -> float:
    """The shape of greatest likelihood, by Minka's closed form, which is within 1.5%."""
    return (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)


def least_sd(sample: Sample, other: Sample) -> float:
    """A floor for a skewed sample's SD; 0 if it needs none.

    A small sample that misses the rare large values has both too low a mean and too low an SD.
    """
    return max(_borrowed_sd(sample, other), long_tailed_sd(sample))


def long_tailed_sd(sample: Sample) -> float:
    """The SD that a small sample's logs imply, if it is more like a lognormal than a gamma."""
    if sample.n >= FEWEST_FOR_A_SHAPE or sample.values.min() <= 0 or sample.is_constant:
        return 0.0
    variance = replace(sample, values=np.log(sample.values / sample.mean)).moments.ss / sample.n
    shape = gamma_shape(gap := log_mean_gap(sample))
    as_gamma = shape * (math.log(shape) - 1 - gap) - math.lgamma(shape)
    if as_gamma > -math.log(2 * math.pi * math.e * variance) / 2:
        return 0.0
    return min(sample.mean * math.sqrt(math.expm1(min(variance, 50))), 3 * sample.sd)


def _borrowed_sd(sample: Sample, other: Sample) -> float:
    """A lower 1% limit for both samples pooled, by the degrees of freedom that the tails leave."""
    if sample.is_constant:
        return 0.0 if other.is_constant else other.sd
    if other.sd <= sample.sd or other.n <= sample.n:
        return 0.0
    own = 2 * sample.n / max(other.kurtosis - 1, 2)
    lent = min(own * (other.n / sample.n - 1), _MOST_LENT)
    squares = own * sample.sd**2 + lent * other.sd**2
    return math.sqrt(squares * special.chdtri(own + lent, 0.99)) / (own + lent)


def influential(samples: Sequence[Sample], reference: float) -> str | None:
    """Words for a few far values that move the difference in means by a standard error or more."""
    kept, named = [], []
    for sample in samples:
        values, counts = sample.distinct
        ends = np.unique(np.r_[:_MOST_NAMED, -_MOST_NAMED:0] % len(values))
        furthest = ends[np.argsort(-np.abs(values[ends] - sample.median))]
        rest = sample
        for count in range(min(_MOST_NAMED, len(values) - 4), 0, -1):
            far = furthest[:count]
            if counts[far].sum() > min(_MOST_NAMED, max(sample.n // 10, 1)):
                continue
            others = Sample(sample.label, np.delete(values, far), np.delete(counts, far))
            if abs(values[far[-1]] - others.mean) > 5 * others.sd:
                listed = ", ".join(
                    _as_written(sample, v) for v in values[far].repeat(counts[far].astype(int))
                )
                rest = others
                named.append(f"{listed} in {sample.label}")
                break
        kept.append(rest)
    whole, without = (g[0].mean - (g[1].mean if g[1:] else reference) for g in (samples, kept))
    error = math.hypot(*(rest.sd / math.sqrt(rest.n) for rest in kept))
    if not named or abs(whole - without) < error:
        return None
    return (
        f"A few values move the estimate: {'; '.join(named)}. The difference in means is "
        f"{whole:.3g} with them, and {without:.3g} (standard error {error:.2g}) without."
    )


def _as_written(sample: Sample, value: float) -> str:
    if PER not in sample.columns:
        return f"{value:g}"
    row = np.argmax(sample.values == value)
    return f"{sample.columns[NUMERATOR][row]:g} per {sample.columns[PER][row]:g}"
