"""Where to look and how to bin, so that strays, spikes and heavy tails leave a plot readable."""

import math
from collections.abc import Sequence

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.samples import Sample
from bayesdiff.numerics import mcmc

Span = tuple[float, float]
_STRAY_IQRS = 10
_FEW_VALUES = 12


def bulk(ordered: Array, reach: float = _STRAY_IQRS) -> Span:
    """The range of sorted values, less any that lie over `reach` IQRs outside the quartiles."""
    quarter = math.ceil((len(ordered) - 1) / 4)
    lower, upper = ordered[quarter], ordered[-1 - quarter]
    margin = reach * (upper - lower) if len(ordered) > 6 and upper > lower else math.inf
    first, end = ordered.searchsorted(lower - margin), ordered.searchsorted(upper + margin, "right")
    return float(ordered[first]), float(ordered[end - 1])


def hull(*spans: Sequence[float] | Array, pad: float = 0) -> Span:
    low, high = min(map(min, spans)), max(map(max, spans))
    margin = pad * ((high - low) or abs(high) or 1)
    return low - margin, high + margin


def density(draws: Array) -> tuple[Array, Array]:
    """ArviZ's KDE over the bulk of the draws. It reflects at both ends, so keeps a hard bound."""
    ordered = np.sort(draws[np.isfinite(draws)])
    if len(ordered) < 2 or ordered[0] == ordered[-1]:
        return np.empty(0), np.empty(0)
    low, high = bulk(ordered, reach=5)
    kept = (ordered[(low <= ordered) & (ordered <= high)] - low) / (high - low)
    grid, heights, _ = mcmc.arviz().kde(kept, bw="silverman", bw_fct=1.4, grid_len=256)
    return low + grid * (high - low), heights * len(kept) / draws.size / (high - low)


def spike(samples: Sequence[Sample], at_zero: bool) -> float | None:
    """A value so common, among many others, that its bar would dwarf theirs."""
    for sample in samples:
        values, counts = sample.distinct
        if len(values) > _FEW_VALUES and counts.max() > sample.n / 2:
            return float(values[counts.argmax()])
    return 0.0 if at_zero else None


def bin_edges(samples: Sequence[Sample], span: Span, count: int) -> Array:
    """About `count` bins. Data on a grid, such as 0/1 or ratings, get bins centred on it."""
    low, high = span
    width = (high - low) / count
    seen = np.unique(np.concatenate([sample.distinct.values[:200] for sample in samples]))
    gaps = np.diff(seen)
    step = gaps.min()
    tied = any(len(sample.distinct.values) < sample.n / 2 for sample in samples)
    if tied and step > width / 10 and np.allclose(gaps / step, np.round(gaps / step), 0, 1e-6):
        width = step * max(round(width / step), 1)
        low = seen[0] + step * (round((low - seen[0]) / step) - 0.5)
        count = max(math.ceil((high - low) / width), 1)
    edges = low + width * np.arange(count + 1)
    edges[-1] = max(edges[-1], np.nextafter(high, math.inf))  # bins are open on the right
    return edges


def binned(sample: Sample, edges: Array, without: float | None) -> tuple[Array, float]:
    """The counts in each bin, leaving out one value, and the count of that value."""
    values, counts = sample.distinct
    kept = counts if without is None else np.where(values == without, 0, counts)
    totals = np.concatenate([[0], kept.cumsum()])
    return np.diff(totals[values.searchsorted(edges)]), sample.n - totals[-1]


def off_scale(samples: Sequence[Sample], span: Span) -> str | None:
    """Words for the values that lie outside the span, if any do."""
    count, furthest = 0.0, sum(span) / 2
    for values, counts in (sample.distinct for sample in samples):
        first, end = values.searchsorted(span[0]), values.searchsorted(span[1], "right")
        count += counts[:first].sum() + counts[end:].sum()
        furthest = max(furthest, values[0], values[-1], key=lambda v: abs(v - sum(span) / 2))
    if count > 1:
        return f"{count:,.0f} values are off the scale, as far as {furthest:.4g}"
    return f"1 value is off the scale, at {furthest:.4g}" if count else None
