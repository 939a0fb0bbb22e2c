"""Catch a long table that was given as two columns of measurements."""

import numpy as np
import pandas as pd

from bayesdiff.errors import InputError
from bayesdiff.tables.columns import labels, parse_column
from bayesdiff.tables.numerals import Parsed
from bayesdiff.tables.wording import listed, quoted

_CODE_SETS = ({0, 1}, {1, 2}, {-1, 1}, {0, 1, 2}, {1, 2, 3})
_RATING_SCALE = (-5, 10)
_MOST_LABELS = 10


def refuse_group_codes(frame: pd.DataFrame, x: str, y: str) -> None:
    parsed = {name: parse_column(frame, name) for name in (x, y)}
    for name, other in ((y, x), (x, y)):
        if _is_labels(frame[name], parsed[name]) or _is_codes(parsed[name], parsed[other]):
            groups = listed(labels(frame, name).dropna().unique())
            raise InputError(
                f"Column {quoted(name)} looks like group codes ({groups}), not measurements; to "
                f"compare {quoted(other)} between its groups, use --by {quoted(name)} with "
                "--control. If it is measurements, stack both columns into a long table."
            )


def _is_labels(column: pd.Series, parsed: Parsed) -> bool:
    if parsed.ambiguous.any() or not np.isnan(parsed.values).all():
        return False
    return 2 <= column.nunique() <= min(_MOST_LABELS, column.count() - 1)


def _is_codes(suspect: Parsed, other: Parsed) -> bool:
    if suspect.unreadable.any() or other.unreadable.any():
        return False
    codes, values = (each.values[~np.isnan(each.values)] for each in (suspect, other))
    distinct = pd.unique(codes)
    if len(distinct) > 3 or set(distinct) not in _CODE_SETS or not len(values):
        return False
    if min(np.sum(codes == code) for code in distinct) < 2:
        return False
    period = len(distinct)
    in_blocks = np.count_nonzero(np.diff(codes)) == period - 1
    patterned = in_blocks or np.array_equal(codes[period:], codes[:-period])

    # Ratings and counts can be as low as codes, and then the other column is like them.
    is_rating = _RATING_SCALE[0] <= values.min() and values.max() <= _RATING_SCALE[1]
    if np.all(values % 1 == 0) and (is_rating or values.min() <= codes.max()):
        return patterned and set(distinct) == {0, 1} and len(pd.unique(values)) > 3
    return patterned or period == 2
