"""Pick the one or two samples of an analysis out of a wide or long table."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesdiff.core.errors import InputError
from bayesdiff.tables import columns
from bayesdiff.tables.columns import find_column, find_label, numbers
from bayesdiff.tables.wording import as_text, listed, quoted, spelling_key

_CODE_SETS = ({0, 1}, {1, 2}, {-1, 1}, {0, 1, 2}, {1, 2, 3})
_RATING_SCALE = (-5, 10)


class Selection(NamedTuple):
    """Samples without NaN, named by column or group. Pairs correspond by position.

    `omitted` counts the observations, or whole pairs, that were left out as missing.
    """

    x: pd.Series
    y: pd.Series
    omitted: int
    counts: tuple[pd.Series, pd.Series] | None = None


def from_wide(frame: pd.DataFrame, x: str, y: str, *, paired: bool) -> Selection:
    """A column for each condition. Blanks below an independent group's end are not omissions."""
    x, y = _distinct_columns(frame, x, y)
    _refuse_group_codes(frame, y, x)
    _refuse_group_codes(frame, x, y)
    first, second = numbers(frame, x), numbers(frame, y)
    if paired:
        return _complete_pairs(first, second)
    gaps = sum(int((each.isna() & each.bfill().notna()).sum()) for each in (first, second))
    return Selection(first.dropna(), second.dropna(), gaps)


def from_long(
    frame: pd.DataFrame,
    value: str,
    *,
    by: str,
    control: str | None = None,
    treatment: str | None = None,
    id: str | None = None,
    counts: str | None = None,
    labels: str | None = None,
) -> Selection:
    """A row for each observation, or for `counts` of them; paired if there is an `id`."""
    _distinct_columns(frame, value, by, id, counts)
    groups, contrast = _contrast(frame, by, treatment, control, labels)
    members = [(groups == label).to_numpy() for label in contrast]
    used, parsed = members[0] | members[1], columns.parse_column(frame, find_column(frame, value))
    x, y = (
        numbers(frame, value, m, parsed).rename(c) for m, c in zip(members, contrast, strict=True)
    )
    if id is not None:
        ids = columns.ids(frame[used], id, labels)
        return paired_by_id(x, y, *(ids[rows[used]] for rows in members))
    kept, weights = [x.notna(), y.notna()], None
    if counts is not None:
        tallies = [_frequencies(frame, counts, rows) for rows in members]
        kept = [known & tally.notna() for known, tally in zip(kept, tallies, strict=True)]
        weights = tallies[0][kept[0]], tallies[1][kept[1]]
    omitted = groups.isna().sum() + np.sum(~kept[0]) + np.sum(~kept[1])
    return Selection(x[kept[0]], y[kept[1]], int(omitted), weights)


def paired_by_id(x: pd.Series, y: pd.Series, x_ids: pd.Series, y_ids: pd.Series) -> Selection:
    """Pairs in the order in which their ids first appear."""
    sides, without_id = [], []
    for values, ids in ((x, x_ids), (y, y_ids)):
        known = ids.notna().to_numpy()
        if (repeats := ids[known & ids.duplicated(keep=False).to_numpy()]).size:
            first, second = map(as_text, repeats[repeats == repeats.iloc[0]].index[:2])
            raise InputError(
                f"Rows {first} and {second}, column {quoted(ids.name)}: {quoted(repeats.iloc[0])} "
                f"occurs twice in {quoted(values.name)}; keep one row for each id and condition."
            )
        sides.append(values[known].set_axis(ids.cat.codes[known]))
        without_id.append(np.sum(~known))
    everyone = np.union1d(sides[0].index, sides[1].index)
    pairs = _complete_pairs(*(side.reindex(everyone) for side in sides))
    # A row without an id may be the lost half of a pair that is counted already.
    further = max(0, *(n - len(everyone) + len(s) for n, s in zip(without_id, sides, strict=True)))
    return pairs._replace(omitted=pairs.omitted + int(further))


def _complete_pairs(x: pd.Series, y: pd.Series) -> Selection:
    complete = x.notna().to_numpy() & y.notna().to_numpy()
    return Selection(x[complete], y[complete], int(np.sum(~complete)))


def _distinct_columns(frame: pd.DataFrame, *names: str | None) -> list[str]:
    real = [find_column(frame, name) for name in names if name is not None]
    if twice := [name for name in real if real.count(name) > 1]:
        raise InputError(f"Column {quoted(twice[0])} is given twice; name different columns.")
    return real


def _contrast(
    frame: pd.DataFrame, by: str, treatment: str | None, control: str | None, spelling: str | None
) -> tuple[pd.Series, tuple[str, str]]:
    """Each row's group, and the real labels of the treatment and the control."""
    groups = columns.labels(frame, by, spelling, kept=(treatment, control))
    present = list(groups.cat.categories)
    found = f"Column {quoted(groups.name)} has the groups {listed(present)}"
    if spelling is None:
        named = {spelling_key(label) for label in (treatment, control)}
        columns.refuse_twins(
            groups, [g for g in present if not treatment or spelling_key(g) in named]
        )
    if len(present) < 2:
        raise InputError(f"{found}, and needs two. A label such as NA counts only if it is named.")
    if control is None:
        raise InputError(f"{found}; name the control with control= (--control).")
    control = find_label(frame, groups, control)
    if treatment is None and len(present) > 2:
        raise InputError(f"{found}; name the one to compare with treatment= (--treatment).")
    treatment = find_label(frame, groups, treatment or present[present[0] == control])
    if treatment == control:
        raise InputError(f"{found}; treatment and control are both {quoted(control)}: change one.")
    return groups, (treatment, control)


def _frequencies(frame: pd.DataFrame, name: str, rows: np.ndarray) -> pd.Series:
    counts = numbers(frame, name, rows, may_be_coded=False)
    if (wrong := ((counts < 0) | (counts % 1 > 0)).to_numpy()).any():
        raise columns.cell_error(counts, wrong, "is not a count; use a whole number, 0 or more")
    return counts


def _refuse_group_codes(frame: pd.DataFrame, name: str, other: str) -> None:
    """Catch a long table that was given as two columns of measurements."""
    suspect, values = columns.parse_column(frame, name), columns.parse_column(frame, other).values
    codes, values = (each[~np.isnan(each)] for each in (suspect.values, values))
    is_text = not len(codes) and not suspect.ambiguous.any()
    if 2 <= frame[name].nunique() < frame[name].count() if is_text else _are_codes(codes, values):
        groups = listed(columns.labels(frame, name).cat.categories)
        raise InputError(
            f"Column {quoted(name)} looks like group codes ({groups}), not measurements; to "
            f"compare {quoted(other)} between its groups, use --by {quoted(name)} with "
            "--control. If it is measurements, stack both columns into a long table."
        )


def _are_codes(codes: np.ndarray, values: np.ndarray) -> bool:
    if not len(values) or np.ptp(codes[:100] if len(codes) else 0) > 2:
        return False
    distinct, uses = np.unique(codes, return_counts=True)
    if set(distinct) not in _CODE_SETS or uses.min() < 2:
        return False
    period = len(distinct)
    in_blocks = np.count_nonzero(np.diff(codes)) == period - 1
    patterned = in_blocks or np.array_equal(codes[period:], codes[:-period])
    # Ratings and counts can be as low as codes, and then the other column is like them.
    is_rating = _RATING_SCALE[0] <= values.min() and values.max() <= _RATING_SCALE[1]
    if np.all(values % 1 == 0) and (is_rating or values.min() <= codes.max()):
        return patterned and set(distinct) == {0, 1} and len(pd.unique(values)) > 3
    return patterned or period == 2
