"""Pick the one or two samples of an analysis out of a wide or long table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesdiff.errors import InputError
from bayesdiff.tables.columns import cell_error, find_column, find_label, labels, numbers
from bayesdiff.tables.group_codes import refuse_group_codes
from bayesdiff.tables.wording import as_text, listed, quoted


@dataclass(frozen=True, eq=False)
class Selection:
    """Float samples without NaN, named by column or group and indexed by file row.

    Pairs correspond by position: those from a long table have different row numbers.
    ``omitted`` counts the observations, or whole pairs, left out for an empty cell.
    """

    x: pd.Series
    y: pd.Series | None = None
    counts: tuple[pd.Series, pd.Series] | None = None
    omitted: int = 0

    def __post_init__(self) -> None:
        if self.x.empty or (self.y is not None and self.y.empty):
            samples = [each.name for each in (self.x, self.y) if each is not None and each.empty]
            raise InputError(
                f"No values are left for {listed(samples)} without the empty cells and "
                "incomplete pairs; check the columns that you named."
            )


def one_column(frame: pd.DataFrame, x: str) -> Selection:
    values = numbers(frame, x)
    return Selection(values.dropna(), omitted=int(values.isna().sum()))


def paired_columns(frame: pd.DataFrame, x: str, y: str) -> Selection:
    """One pair a row."""
    first, second = _measurement_columns(frame, x, y)
    complete = first.notna().to_numpy() & second.notna().to_numpy()
    return Selection(first[complete], second[complete], omitted=int(np.sum(~complete)))


def two_columns(frame: pd.DataFrame, x: str, y: str) -> Selection:
    """One independent group a column. Blanks below a column's last value are not omissions."""
    first, second = _measurement_columns(frame, x, y)
    gaps = sum(int((each.isna() & each.bfill().notna()).sum()) for each in (first, second))
    return Selection(first.dropna(), second.dropna(), omitted=gaps)


def two_groups_of_rows(
    frame: pd.DataFrame,
    value: str,
    *,
    by: str,
    control: str | None,
    treatment: str | None = None,
    counts: str | None = None,
) -> Selection:
    """One observation a row, or ``counts`` of them. x is the treatment and y the control."""
    _distinct_columns(frame, value, by, counts)
    groups = labels(frame, by)
    contrast = _contrast(groups, treatment, control)
    values = numbers(frame, value)
    frequencies = None if counts is None else _frequencies(frame, counts)
    complete = values.notna().to_numpy()
    if frequencies is not None:
        complete = complete & frequencies.notna().to_numpy()

    members = [(groups == label).to_numpy() for label in contrast]
    omitted = groups.isna().sum() + np.sum((members[0] | members[1]) & ~complete)

    def split(column: pd.Series) -> tuple[pd.Series, pd.Series]:
        x, y = (
            column[rows & complete].rename(label)
            for rows, label in zip(members, contrast, strict=True)
        )
        return x, y

    weights = None if frequencies is None else split(frequencies)
    return Selection(*split(values), weights, int(omitted))


def paired_rows(
    frame: pd.DataFrame,
    value: str,
    *,
    by: str,
    control: str | None,
    id: str,
    treatment: str | None = None,
) -> Selection:
    """One measurement a row, paired by ``id``. Pairs come in the order of their first row."""
    _distinct_columns(frame, value, by, id)
    groups, ids = labels(frame, by), labels(frame, id)
    contrast = _contrast(groups, treatment, control)
    values = numbers(frame, value)

    used = (groups.isin(contrast) | groups.isna()).to_numpy()
    groups, ids, values = groups[used], ids[used], values[used]
    pair_of_row, pairs = pd.factorize(ids)
    has_id = pair_of_row >= 0
    # For each condition, the position of each pair's row; -1 where it has none.
    positions = np.full((2, len(pairs)), -1)
    without_id = np.zeros(2, dtype=int)
    for side, label in enumerate(contrast):
        member = (groups == label).to_numpy()
        _refuse_repeats(ids[member & has_id], label)
        positions[side, pair_of_row[member & has_id]] = np.flatnonzero(member & has_id)
        without_id[side] = np.sum(member & ~has_id)

    complete = np.all((positions >= 0) & values.notna().to_numpy()[positions], axis=0)
    # A row without an id may be the lost half of a pair that is counted already.
    further_pairs = max(0, *(without_id - np.sum(positions < 0, axis=1)))
    x, y = (
        values.iloc[rows[complete]].rename(label)
        for rows, label in zip(positions, contrast, strict=True)
    )
    return Selection(x, y, omitted=int(np.sum(~complete) + further_pairs))


def _distinct_columns(frame: pd.DataFrame, *names: str | None) -> list[str]:
    real = [find_column(frame, name) for name in names if name is not None]
    for name in real:
        if real.count(name) > 1:
            raise InputError(f"Column {quoted(name)} is given twice; name different columns.")
    return real


def _measurement_columns(frame: pd.DataFrame, x: str, y: str) -> tuple[pd.Series, pd.Series]:
    x, y = _distinct_columns(frame, x, y)
    refuse_group_codes(frame, x, y)
    return numbers(frame, x), numbers(frame, y)


def _contrast(groups: pd.Series, treatment: str | None, control: str | None) -> tuple[str, str]:
    """The real labels of the treatment and the control."""
    present = list(groups.dropna().unique())
    column = f"Column {quoted(groups.name)}"
    if len(present) < 2:
        raise InputError(
            f"{column} has fewer than two groups ({listed(present)}; letter case is ignored); "
            "name the column that tells the groups apart."
        )
    found = f"{column} has the groups {listed(present)}"
    if control is None:
        raise InputError(f"{found}; name the control with control= (--control).")
    control = find_label(groups, control)
    if treatment is None:
        if len(present) > 2:
            raise InputError(f"{found}; name the one to compare with treatment= (--treatment).")
        return next(group for group in present if group != control), control
    treatment = find_label(groups, treatment)
    if treatment == control:
        raise InputError(f"{found}; treatment and control are both {quoted(control)}: change one.")
    return treatment, control


def _frequencies(frame: pd.DataFrame, name: str) -> pd.Series:
    counts = numbers(frame, name)
    wrong = ((counts < 0) | (counts % 1 > 0)).to_numpy()
    if wrong.any():
        raise cell_error(counts, wrong, "is not a count; use a whole number, 0 or more")
    return counts


def _refuse_repeats(ids: pd.Series, label: str) -> None:
    repeats = ids[ids.duplicated().to_numpy()]
    if len(repeats):
        first, second = map(as_text, ids[ids == repeats.iloc[0]].index[:2])
        raise InputError(
            f"Rows {first} and {second}, column {quoted(ids.name)}: {quoted(repeats.iloc[0])} "
            f"occurs twice in {quoted(label)}; keep one row for each id and condition."
        )
