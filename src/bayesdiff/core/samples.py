"""Observations, and the descriptive statistics that models are built from."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.errors import InputError

MAX_OBSERVATIONS = 1e10
"""Counts and summary statistics may stand for more observations than there are rows."""
_LARGEST_VALUE = 1e140  # so that sums of squares stay finite
ROUNDING = 8 * float(np.finfo(float).eps)
_MAD_TO_SD = 1.4826
PER, NUMERATOR = "denominator", "numerator"
"""The columns of a ratio metric."""


class Points(NamedTuple):
    """Values that each count `weights` times."""

    values: Array
    weights: Array


class Moments(NamedTuple):
    """What a normal model needs of a sample. `ss` is the sum of squares about the mean."""

    n: Numbers
    mean: Numbers
    ss: Numbers


class Covariate(NamedTuple):
    """Its key in a sample's `columns`, and its name. With `levels` it holds their positions."""

    column: str
    name: str
    levels: tuple[str, ...] = ()


class Source(NamedTuple):
    """How a sample came from a table. If its units had several `rows`, `unit` names their id."""

    outcome: str = ""
    by: str = ""
    covariates: tuple[Covariate, ...] = ()
    per: str = ""
    unit: str = ""
    rows: int = 0
    blank_rows: int = 0
    empty_covariates: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Sample:
    """One group's rows: an outcome in `values`, and any other `columns`, such as covariates.

    Attributes:
        counts: How often each value occurred, for a frequency table.
        row_labels: Each row's number in the table that it came from, if it came from one.
        precision: The relative rounding of the numbers as they were stored.
        origin: For differences, the size of the numbers that each was taken from.
        observed: False where two points stand in for a paper's summary statistics.
    """

    label: str
    values: Array
    counts: Array | None = None
    columns: Mapping[str, Array] = field(default_factory=dict)
    row_labels: Numbers = None
    omitted: int = 0
    precision: float = ROUNDING
    origin: Array | None = None
    observed: bool = True
    source: Source = field(default_factory=Source)

    @cached_property
    def moments(self) -> Moments:
        n = len(self.values) if self.counts is None else round(self.counts.sum())
        counts = 1 if self.counts is None else self.counts
        total = n if self.counts is None else self.counts.sum()
        mean = float((self.values * counts).sum() / total)
        return Moments(n, mean, n * float(((self.values - mean) ** 2 * counts).sum() / total))

    @property
    def n(self) -> int:
        return self.moments.n

    @property
    def mean(self) -> float:
        return self.moments.mean

    @property
    def sd(self) -> float:
        return math.sqrt(self.moments.ss / (self.n - 1))

    @cached_property
    def distinct(self) -> Points:
        """The sorted distinct values with their counts."""
        if self.counts is None:
            values, counts = np.unique(self.values, return_counts=True)
            return Points(values, counts.astype(float))
        if (self.values[1:] > self.values[:-1]).all():
            return Points(self.values, self.counts)
        values, position = np.unique(self.values, return_inverse=True)
        return Points(values, np.bincount(position, self.counts).astype(float))

    @property
    def weights(self) -> Array:
        return np.ones(len(self.values)) if self.counts is None else self.counts

    @property
    def tally(self) -> Sample:
        """Equal rows as one, with their count. Rows of several columns are seldom equal."""
        return self if self.columns else Sample(self.label, *self.distinct)

    def quantile(self, probabilities: Numbers) -> Array:
        """As `numpy.quantile` would give for the rows that the counts stand for."""
        values, counts = self.distinct
        rank = np.asarray(probabilities) * (self.n - 1)
        low, high = values[counts.cumsum().searchsorted([np.floor(rank), np.ceil(rank)], "right")]
        return low + (high - low) * (rank % 1)

    @cached_property
    def median(self) -> float:
        return float(self.quantile(0.5))

    @cached_property
    def mad(self) -> float:
        """The median absolute deviation, scaled to estimate a normal SD."""
        gaps = np.abs(self.values - self.median)
        middle = np.median(gaps) if self.counts is None else replace(self, values=gaps).median
        return _MAD_TO_SD * float(middle)

    def rounding(self) -> Array:
        """How far each value may be from the number that was meant."""
        return self.precision * (np.abs(self.values) if self.origin is None else self.origin)

    def expanded(self) -> Sample:
        """One row for each observation."""
        if self.counts is None:
            return self
        return replace(
            self.select(np.arange(len(self.values)).repeat(self.counts.astype(int))), counts=None
        )

    def spaced(self, size: int) -> Sample:
        """Just so many observations, at even steps through the rows."""
        ranks = np.linspace(0, self.n - 1, size).astype(int)
        rows = ranks if self.counts is None else self.counts.cumsum().searchsorted(ranks + 0.5)
        return replace(self.select(rows), counts=None)

    def select(self, keep: Any) -> Sample:
        own = {name: getattr(self, name) for name in ("values", "counts", "row_labels", "origin")}
        kept = {name: column[keep] for name, column in own.items() if column is not None}
        return replace(self, columns={k: v[keep] for k, v in self.columns.items()}, **kept)

    @cached_property
    def is_constant(self) -> bool:
        return bool(np.ptp(self.values) <= self.rounding().max())


def summarised(label: str, mean: float, sd: float, n: int) -> Sample:
    """Two points that stand in for a sample with these statistics."""
    offset = sd * math.sqrt((n - 1) / n)
    values = np.array([mean - offset, mean + offset])
    return Sample(label, values, np.full(2, n / 2), observed=False)


def place_in_tally(sample: Sample) -> Any:
    """An index that takes the rows of `sample.tally` to the sample's own."""
    return slice(None) if sample.columns else sample.distinct.values.searchsorted(sample.values)


def linearised(sample: Sample) -> Sample:
    """For a ratio, values whose mean is the ratio of sums, and whose error is the jackknife's.

    Any other sample is returned as it is.
    """
    if PER not in sample.columns:
        return sample
    top = sample.columns.get(NUMERATOR, sample.values)
    bottom = sample.columns[PER]
    if (count := sample.weights @ (bottom > 0)) < 2:
        where = "in all but one row of" if count else "throughout"
        raise InputError(f"{sample.source.per!r} is 0 {where} {sample.label}, so it has no ratio.")
    total = sample.weights @ bottom
    ratio = sample.weights @ top / total
    # Leaving a row out moves the ratio by its residual, over the other rows' denominators.
    leverage = (sample.n - 1) / (total - bottom)
    pulls = (top - ratio * bottom) * leverage
    return replace(
        sample,
        values=ratio + (pulls - np.average(pulls, weights=sample.counts)),
        origin=np.abs(top) * leverage + abs(ratio),
        columns={**sample.columns, NUMERATOR: top},
    )


def require_spread(sample: Sample, name: str) -> Sample:
    if require_size(sample, name).is_constant:
        raise InputError(
            f"{name} is constant, up to rounding: every value is {sample.values[0]:g}. "
            "This model needs values that vary."
        )
    return sample


def require_size(sample: Sample, name: str) -> Sample:
    if len(sample.values) == 0 or sample.n < 2:
        left = f" after leaving out {sample.omitted} missing" if sample.omitted else ""
        raise InputError(f"{name} has too few values ({len(sample.values)}{left}); 2 are needed.")
    if sample.n > MAX_OBSERVATIONS:
        raise InputError(f"{name} stands for {sample.n:.3g} values; the limit is 1e10.")
    if not 1 / _LARGEST_VALUE < (np.abs(sample.values).max() or 1) < _LARGEST_VALUE:
        raise InputError(f"{name} is outside 1e-140 to 1e140 in size; change its units.")
    return sample


def pooled_sd(samples: Sequence[Sample]) -> float:
    return math.sqrt(sum(s.moments.ss for s in samples) / sum(s.n - 1 for s in samples))


def data_id(samples: Sequence[Sample]) -> str:
    """A digest that is equal for the same observations, in any order or as counts."""
    digest = hashlib.sha256()
    for sample in samples:
        digest.update(np.concatenate([sample.distinct.values + 0.0, sample.distinct.weights]).data)
    return digest.hexdigest()
