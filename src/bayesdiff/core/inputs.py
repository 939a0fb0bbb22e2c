"""Users' values, checked once and made into samples."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from numbers import Number
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError, require_choice, require_number, require_whole
from bayesdiff.core.samples import (
    MAX_OBSERVATIONS,
    ROUNDING,
    Sample,
    linearised,
    require_size,
    require_spread,
    summarised,
)

MAX_ROWS = 100_000_000
MOST_LEVELS = 20  # more words are no scale, but names or dates
TRUTH_VALUES = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

_WIDEST_GAP = 1e50  # in SDs, so that powers of t stay finite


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
        array = _from_objects(argument, values)
    floats = array.astype(float)
    if np.ma.isMaskedArray(values):
        floats[np.ma.getmaskarray(values)] = np.nan
    if np.isinf(floats).any():
        position = int(np.isinf(floats).argmax())
        raise InputError(f"{argument} holds infinity at position {position}; remove it.")
    stored = 2 * float(np.finfo(array.dtype).eps) if array.dtype.kind == "f" else 0.0
    return floats, max(stored, ROUNDING)


def _from_objects(argument: str, values: Any) -> Any:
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
                f"otherwise not a number; convert or remove it.{_on_words(array)}"
            )
    return array


def _on_words(array: Any) -> str:
    words = list(dict.fromkeys(str(value) for value in array if isinstance(value, str)))
    if not 2 <= len(words) <= MOST_LEVELS:
        return ""
    shown = ", ".join(map(repr, words))
    return f" If {shown} are the outcomes, give their order, lowest first, with levels=."


def read(argument: str, values: Any, nan_policy: str) -> Sample:
    """As given, with any missing values."""
    require_choice("nan_policy", nan_policy, ("raise", "omit"))
    if isinstance(values, Sample):
        return values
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
    return Sample(
        label, floats, row_labels=np.array(index) if numbered else None, precision=precision
    )


def _complete(sample: Sample, name: str) -> Sample:
    missing = np.isnan(sample.values)
    counted = np.ones_like(missing) if sample.counts is None else sample.counts
    is_kept, omitted = ~missing & (counted > 0), sample.omitted + int(counted[missing].sum())
    kept = sample if is_kept.all() else sample.select(is_kept)
    kept = kept if kept.omitted == omitted else replace(kept, omitted=omitted)
    kept = linearised(require_size(kept, name))
    kept.values.flags.writeable = False
    return kept


def group(argument: str, values: Any, nan_policy: str, counts: Any = None) -> Sample:
    """Check one independent sample."""
    sample = read(argument, values, nan_policy)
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
    x, y = _told_apart(group("x", x, nan_policy, counts_x), group("y", y, nan_policy, counts_y))
    for sample in (x, y):
        if sample.sd * _WIDEST_GAP < abs(x.mean - y.mean) and not sample.is_constant:
            raise InputError(
                f"The means of {x.label} and {y.label} are over 1e50 of the SDs of {sample.label} "
                "apart; check that both are in the same units."
            )
    return x, y


def from_stats(label: str, mean: Any, sd: Any, n: Any) -> Sample:
    sample = summarised(
        label,
        require_number("mean", mean),
        require_number("sd", sd, positive=True),
        require_whole("n", n, least=2, most=MAX_OBSERVATIONS),
    )
    return require_spread(sample, f"{label}, by its mean and sd,")


def all_from_stats(mean: Any, sd: Any, n: Any) -> tuple[Sample, ...]:
    """One sample from numbers, or two from pairs."""
    columns = [np.atleast_1d(np.array(column, dtype=object)) for column in (mean, sd, n)]
    if {column.shape for column in columns} not in ({(1,)}, {(2,)}):
        raise InputError("mean, sd and n must be all numbers, or all pairs (x, y).")
    return tuple(map(from_stats, "xy", *columns, strict=False))


def from_successes(label: str, successes: Any, trials: Any) -> Sample:
    n = require_whole("trials", trials, least=2, most=MAX_OBSERVATIONS)
    ones = require_whole("successes", successes, least=0, most=n)
    kept = slice(int(ones == n), 1 + (ones > 0))
    return Sample(label, np.array([0.0, 1.0])[kept], np.array([n - ones, ones], float)[kept])


def _is_numeral(label: str) -> bool:
    """A contrast of such labels would read as a sum."""
    return re.fullmatch(r"[-+]?[\d.,]+", label) is not None


def _told_apart(x: Sample, y: Sample) -> tuple[Sample, Sample]:
    x, y = (replace(s, label=f"group {s.label}") if _is_numeral(s.label) else s for s in (x, y))
    if x.label != y.label:
        return x, y
    return replace(x, label=f"{x.label} (x)"), replace(y, label=f"{y.label} (y)")


def differences(x: Any, y: Any, nan_policy: str) -> tuple[Sample, tuple[Sample, Sample]]:
    """Check paired samples. Returns x − y, and the complete pairs."""
    first, second = _told_apart(read("x", x, nan_policy), read("y", y, nan_policy))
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
        omitted=first.omitted,
        precision=max(first.precision, second.precision),
        origin=np.maximum(np.abs(first.values), np.abs(second.values)),
    )
    complete = ~np.isnan(paired.values)
    pairs = (first.select(complete), second.select(complete))
    return _complete(paired, f"The difference {paired.label}"), pairs


def _in_other_order(first: Any, second: Any) -> bool:
    """Whether pandas would match two indexes otherwise than by position."""
    return not first.equals(second) and bool(first.isin(second).any())
