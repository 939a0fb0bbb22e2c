"""Rows that share an id: averaged into one for each unit, and matched across conditions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesdiff.core.errors import InputError
from bayesdiff.core.samples import PER, Sample
from bayesdiff.tables.wording import quoted


def by_unit(rows: Sample, is_missing: np.ndarray, ids: pd.Series) -> Sample:
    """A row for each id, whose code is its row label. It is NaN if all its rows are missing.

    Rows without an id are counted as omitted. The parts of a ratio are added, not averaged.
    """
    codes = ids.cat.codes.to_numpy()
    is_used, size = (codes >= 0) & ~is_missing, len(ids.cat.categories)
    units, owner = np.flatnonzero(np.bincount(codes[codes >= 0], minlength=size)), codes[is_used]
    sizes = np.bincount(owner, minlength=size)[units]

    def combined(column: np.ndarray, added: bool) -> np.ndarray:
        is_known = is_used & ~np.isnan(column)
        totals = np.bincount(codes[is_known], column[is_known], size)[units]
        known = np.bincount(codes[is_known], minlength=size)[units]
        return totals / np.where(known > 0, 1 if added else known, np.nan)

    beside = {name: combined(column, name == PER) for name, column in rows.columns.items()}
    for covariate in rows.source.covariates:
        column = rows.columns[covariate.column][is_used]
        differs = np.abs(beside[covariate.column][units.searchsorted(owner)] - column) > 0
        if covariate.levels and differs.any():
            raise InputError(
                f"The covariate {quoted(covariate.name)} has several categories for "
                f"{ids.name} {quoted(ids.cat.categories[owner[differs.argmax()]])}; "
                "give each unit one, or leave the covariate out."
            )
    source, blank = rows.source, int(np.sum(codes >= 0) - len(owner) - np.sum(sizes == 0))
    if len(units) < np.sum(codes >= 0):
        source = source._replace(unit=str(ids.name), rows=len(owner), blank_rows=blank)
    values = combined(rows.values, PER in rows.columns)
    return Sample(rows.label, values, None, beside, units, int(np.sum(codes < 0)), source=source)


def complete(units: Sample) -> Sample:
    is_missing = np.isnan(units.values)
    return replace(units.select(~is_missing), omitted=units.omitted + int(is_missing.sum()))


def independent(x: Sample, y: Sample, ids: pd.Series) -> tuple[Sample, Sample]:
    x, y = complete(x), complete(y)
    if len(shared := np.intersect1d(x.row_labels, y.row_labels, assume_unique=True)):
        raise InputError(
            f"{ids.name} {quoted(ids.cat.categories[shared[0]])} is in both {quoted(x.label)} and "
            f"{quoted(y.label)}, as are {len(shared) - 1:,} more, so the groups are not "
            "independent. Use a paired test; or if these are different units, give them different "
            "ids."
        )
    return x, y


def paired(x: Sample, y: Sample) -> tuple[Sample, Sample]:
    """The complete pairs, in the order in which their ids first appear. x counts the others."""
    everyone = len(np.union1d(x.row_labels, y.row_labels))
    # A row without an id may be the lost half of a pair that is counted already.
    most = max(everyone, *(side.omitted + len(side.values) for side in (x, y)))
    x, y = complete(x), complete(y)
    both, in_x, in_y = np.intersect1d(x.row_labels, y.row_labels, True, return_indices=True)
    return replace(x.select(in_x), omitted=most - len(both)), replace(y.select(in_y), omitted=0)
