"""Numbers that stand for a missing value, such as 99 on a scale of 1 to 5."""

from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array

# As surveys use them for "refused", "don't know" and "does not apply": 7 to 9, 77, 88, 97 to 99...
_NINES = [10**digits - 1 for digits in range(1, 7)]
_SIZES = {size for n in _NINES for size in (n, n - 1, n - 2, n // 9 * 8, n // 9 * 7)}
_USUAL = {-1, *_SIZES, *(-size for size in _SIZES)}
_FAR = 3  # times the range of the rest, which even a long tail seldom leaps
_LEAST_ANSWERS = 10  # fewer can be of two values by chance


class Suspects(NamedTuple):
    """The codes that do not fit a column, whose other values run from `low` to `high`."""

    codes: list[float]
    low: float
    high: float

    def __str__(self) -> str:
        shown = [f"{code:g}" for code in self.codes]
        return (
            f"looks like a code for a missing value, as the rest run from {self.low:g} to "
            f"{self.high:g}; pass missing=[{', '.join(shown)}] (--missing {' '.join(shown)}), or "
            "if it is real, missing=[] (--missing alone)"
        )


def suspects(values: Array) -> Suspects | None:
    """All the usual codes are set aside at once, so that 98 does not make 99 look ordinary."""
    values = values[np.isfinite(values)]
    if not len(values) or not _USUAL & {values.min(), values.max()}:
        return None
    distinct = np.unique(values)
    is_code = np.isin(distinct, list(_USUAL))
    # It takes two values to show a scale, so ratings of 7 to 10 must lend it some.
    is_code[np.lexsort((np.abs(distinct), is_code))[:2]] = False
    present = distinct[is_code]
    low, high = distinct[~is_code][[0, -1]]
    is_far = np.maximum(low - present, present - high) > _FAR * (high - low)
    # Changes of −1, 0 and 1 are ordinary, so a negative code must be more than a step below.
    has_odd_sign = (present < 0) & (low >= 0) & (low - present > 1)
    # A 7, 8 or 9 is an everyday count or rating, and odd only among answers of yes and no.
    is_binary = np.isin(values, (low, high)).sum() >= _LEAST_ANSWERS and high - low == 1
    is_everyday = (present > 0) & (present < 10) & (not is_binary)
    codes = present[(is_far | has_odd_sign) & ~is_everyday]
    fitting = np.setdiff1d(distinct, codes)
    return Suspects(codes.tolist(), fitting[0], fitting[-1]) if len(codes) else None
