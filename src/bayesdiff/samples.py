"""Observations, checked once, and the descriptive statistics that models are built from."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.arrays import Array, Numbers
from bayesdiff.errors import InputError, require_choice

MAX_ROWS = 100_000_000
MAX_OBSERVATIONS = 1e10
"""Counts and summary statistics may stand for more observations than there are rows."""
_LARGEST_VALUE = 1e140  # so that sums of squares stay finite
_ROUNDING = 8 * float(np.finfo(float).eps)
_MAD_TO_SD = 1.4826
TRUTH_VALUES = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


class Points(NamedTuple):
    """Values that each count `weights` times."""

    values: Array
    weights: Array


class Moments(NamedTuple):
    """What a normal model needs of a sample. `ss` is the sum of squares about the mean."""

    n: Numbers
    mean: Numbers
    ss: Numbers


@dataclass(frozen=True, eq=False)
class Sample:
    """One group's values.

    Attributes:
        counts: How often each value occurred, for a frequency table.
        rows: Where each value stood in the table it came from, if it came from one.
        precision: The relative rounding of the numbers as they were stored.
        origin: For differences, the size of the numbers that each was taken from.
        observed: False where two points stand in for a paper's summary statistics.
    """

    label: str
    values: Array
    counts: Array | None = None
    rows: Array | None = None
    omitted: int = 0
    precision: float = _ROUNDING
    origin: Array | None = None
    observed: bool = True

    @classmethod
    def summarised(cls, label: str, mean: float, sd: float, n: int) -> "Sample":
        offset = sd * math.sqrt((n - 1) / n)
        values = np.array([mean - offset, mean + offset])
        return cls(label, values, np.full(2, n / 2), observed=False)

    @cached_property
    def moments(self) -> Moments:
        n = len(self.values) if self.counts is None else round(self.counts.sum())
        mean = float(np.average(self.values, weights=self.counts))
        return Moments(n, mean, n * float(np.average((self.values - mean) ** 2, 0, self.counts)))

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
        values, position = np.unique(self.values, return_inverse=True)
        return Points(values, np.bincount(position, self.counts).astype(float))

    @cached_property
    def positive(self) -> "Sample":
        """The values above zero."""
        return self if self.values.min() > 0 else self.select(self.values > 0)

    def quantile(self, probabilities: Numbers) -> Array:
        """As `numpy.quantile` would give for the rows that the counts stand for."""
        values, counts = self.distinct
        rank = np.asarray(probabilities) * (self.n - 1)
        ends = np.cumsum(counts)
        low, high = (values[np.searchsorted(ends, f(rank), "right")] for f in (np.floor, np.ceil))
        return low + (high - low) * (rank % 1)

    @cached_property
    def median(self) -> float:
        return float(self.quantile(0.5))

    @cached_property
    def mad(self) -> float:
        """The median absolute deviation, scaled to estimate a normal SD."""
        return _MAD_TO_SD * replace(self, values=np.abs(self.values - self.median)).median

    def rounding(self) -> Array:
        """How far each value may be from the number that was meant."""
        return self.precision * (np.abs(self.values) if self.origin is None else self.origin)

    def share_at_median(self) -> float:
        """The share of values that equal the median, up to rounding."""
        tied = np.abs(self.values - self.median) <= self.rounding()
        return float(np.average(tied, weights=self.counts))

    def expanded(self) -> Array:
        """One value for each observation."""
        return self.values if self.counts is None else self.values.repeat(self.counts.astype(int))

    def select(self, keep: Any) -> "Sample":
        columns = {name: getattr(self, name) for name in ("values", "counts", "rows", "origin")}
        return replace(self, **{k: v[keep] for k, v in columns.items() if v is not None})

    def running_moments(self) -> Moments:
        """The moments of the first value, the first two, and so on; NaN while they are constant."""
        n = np.arange(1, len(self.values) + 1)
        shifted = self.values - self.values[0]
        total = np.cumsum(shifted)
        spread = np.maximum.accumulate(shifted) - np.minimum.accumulate(shifted)
        varies = spread > np.maximum.accumulate(self.rounding())
        ss = np.where(varies, np.cumsum(shifted**2) - total**2 / n, np.nan)
        return Moments(n, self.values[0] + total / n, ss)

    def require_spread(self, name: str) -> "Sample":
        if len(self.values) == 0 or self.n < 2:
            left = f" after leaving out {self.omitted} missing" if self.omitted else ""
            raise InputError(f"{name} has too few values ({len(self.values)}{left}); 2 are needed.")
        if self.n > MAX_OBSERVATIONS:
            raise InputError(f"{name} stands for {self.n:.3g} values; the limit is 1e10.")
        if np.ptp(self.values) <= self.rounding().max():
            raise InputError(
                f"{name} is constant, up to rounding: every value is {self.values[0]:g}. "
                "A test needs values that vary."
            )
        if not 1 / _LARGEST_VALUE < np.abs(self.values).max() < _LARGEST_VALUE:
            raise InputError(f"{name} is outside 1e-140 to 1e140 in size; change its units.")
        return self


def data_id(samples: Sequence[Sample]) -> str:
    """A digest that is equal for the same observations, in any order or as counts."""
    digest = hashlib.sha256()
    for sample in samples:
        digest.update(np.concatenate([sample.distinct.values + 0.0, sample.distinct.weights]).data)
    return digest.hexdigest()


def _name(argument: str, label: str) -> str:
    return argument if label == argument else f"{argument} ({label!r})"


def _floats(argument: str, values: Any) -> tuple[Array, float]:
    """The values as a new float array with NaN for missing ones, and their relative rounding."""
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__len__"):
        raise InputError(f"{argument} is a {type(values).__name__}; give a list, array or series.")
    if getattr(values, "ndim", 1) and len(values) > MAX_ROWS:
        raise InputError(
            f"{argument} has {len(values):,} rows; the limit is {MAX_ROWS:,}. "
            "Give a frequency table with counts= instead."
        )
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{argument} holds lists of unequal length; give one column.") from None
    if array.ndim != 1:
        raise InputError(f"{argument} has shape {array.shape}; give one column of numbers.")
    if array.dtype.kind in "mMc":
        raise InputError(f"{argument} holds {array.dtype} values; convert them to real numbers.")
    if array.dtype.kind not in "fiub":
        import pandas as pd

        array = np.array(list(values), dtype=object)
        array[pd.isna(array)] = np.nan
        if all(value != value or str(value).lower() in TRUTH_VALUES for value in array):
            array = np.array([TRUTH_VALUES.get(str(value).lower(), np.nan) for value in array])
        for position, value in enumerate(array):
            if isinstance(value, timedelta | np.timedelta64):
                raise InputError(
                    f"{argument} holds the duration {value} at position {position}; give all as "
                    "numbers in one unit, as by dividing by np.timedelta64(1, 's')."
                )
            if not isinstance(value, Number | np.bool_) or isinstance(value, complex):
                raise InputError(
                    f"{argument} holds {value!r} at position {position}, which is text or "
                    "otherwise not a number; convert or remove it."
                )
    floats = array.astype(float)
    if np.ma.isMaskedArray(values):
        floats[np.ma.getmaskarray(values)] = np.nan
    if np.isinf(floats).any():
        position = int(np.isinf(floats).argmax())
        raise InputError(f"{argument} holds infinity at position {position}; remove it.")
    stored = 2 * float(np.finfo(array.dtype).eps) if array.dtype.kind == "f" else 0.0
    return floats, max(stored, _ROUNDING)


def _read(argument: str, values: Any, nan_policy: str) -> Sample:
    require_choice("nan_policy", nan_policy, ("raise", "omit"))
    name = getattr(values, "name", None)
    label = argument if name is None or name == "" else str(name)
    floats, precision = _floats(_name(argument, label), values)
    if nan_policy == "raise" and np.isnan(floats).any():
        raise InputError(
            f"{_name(argument, label)} holds NaN at position {np.isnan(floats).argmax()}; "
            "remove missing values, or pass nan_policy='omit'."
        )
    index = getattr(values, "index", None)
    numbered = getattr(getattr(index, "dtype", None), "kind", "O") in "iu"
    return Sample(label, floats, rows=np.array(index) if numbered else None, precision=precision)


def _complete(sample: Sample, name: str) -> Sample:
    missing = np.isnan(sample.values)
    counted = np.ones_like(missing) if sample.counts is None else sample.counts
    kept = sample.select(~missing & (counted > 0))
    kept.values.flags.writeable = False
    return replace(kept, omitted=int(counted[missing].sum())).require_spread(name)


def group(argument: str, values: Any, nan_policy: str, counts: Any = None) -> Sample:
    """Check one independent sample."""
    sample = _read(argument, values, nan_policy)
    if counts is not None:
        _require_matching_counts(argument, values, counts)
        counts, _ = _floats(f"counts of {argument}", counts)
        if len(counts) != len(sample.values):
            raise InputError(
                f"counts of {argument} has {len(counts)} entries for {len(sample.values)} values; "
                "give one count for each value."
            )
        if (bad := ~((counts >= 0) & (counts == np.round(counts)))).any():
            raise InputError(
                f"counts of {argument} holds {counts[bad][0]:g}; give whole numbers from 0."
            )
        sample = replace(sample, counts=counts)
    return _complete(sample, _name(argument, sample.label))


def _require_matching_counts(argument: str, values: Any, counts: Any) -> None:
    """Counts go by position, so an index must not say otherwise: as that of `value_counts` may."""
    if not hasattr(counts, "reindex") or list(counts.index) == list(values):
        return
    if hasattr(values, "reindex"):
        conflict = _in_other_order(values.index, counts.index)
    else:
        conflict = not hasattr(counts.index, "step") and set(counts.index) == set(values)
    if conflict:
        raise InputError(
            f"counts of {argument} has an index that matches it with the values in another order; "
            "reindex it, or pass .to_numpy() to match by position."
        )


def two_samples(x: Any, y: Any, nan_policy: str, counts: Any = None) -> tuple[Sample, Sample]:
    """Check two independent samples."""
    if counts is not None and not (isinstance(counts, tuple | list) and len(counts) == 2):
        raise InputError(
            "counts needs a pair, (counts_x, counts_y), with one count for each value."
        )
    counts_x, counts_y = counts or (None, None)
    return _told_apart(group("x", x, nan_policy, counts_x), group("y", y, nan_policy, counts_y))


def _told_apart(x: Sample, y: Sample) -> tuple[Sample, Sample]:
    if x.label != y.label:
        return x, y
    return replace(x, label=f"{x.label} (x)"), replace(y, label=f"{y.label} (y)")


def differences(x: Any, y: Any, nan_policy: str) -> tuple[Sample, tuple[Sample, Sample]]:
    """Check paired samples. Returns x − y, and the complete pairs."""
    first, second = _told_apart(_read("x", x, nan_policy), _read("y", y, nan_policy))
    if len(first.values) != len(second.values):
        raise InputError(
            f"x has {len(first.values)} values and y has {len(second.values)}, but paired samples "
            "need equal lengths; for independent groups use ttest_independent."
        )
    if all(hasattr(series, "reindex") for series in (x, y)) and _in_other_order(x.index, y.index):
        raise InputError(
            "x and y share index labels but in different positions, so the pairs are unclear; "
            "align them with y.reindex(x.index), or pass .to_numpy() to pair by position."
        )
    paired = Sample(
        f"{first.label} − {second.label}",
        first.values - second.values,
        precision=max(first.precision, second.precision),
        origin=np.maximum(np.abs(first.values), np.abs(second.values)),
    )
    complete = ~np.isnan(paired.values)
    pairs = (first.select(complete), second.select(complete))
    return _complete(paired, f"The difference {paired.label}"), pairs


def _in_other_order(first: Any, second: Any) -> bool:
    """Whether pandas would match two indexes otherwise than by position."""
    return not first.equals(second) and bool(first.isin(second).any())
