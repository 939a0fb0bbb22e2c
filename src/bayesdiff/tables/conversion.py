"""From a reader's cells to the finished table."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesdiff.core.errors import InputError
from bayesdiff.tables.columns import NOTATION, SUMMARY_ROWS, VALUE_LABELS, find_column
from bayesdiff.tables.layout import Grid, column_names
from bayesdiff.tables.numerals import HEAD_ROWS, Notation, is_number, is_value, parse, proven_mark
from bayesdiff.tables.totals import summary_rows
from bayesdiff.tables.wording import as_text

_EXACT_INTEGERS = 2.0**53
_MOST_LABELS = 50


def build_table(
    grid: Grid, notation: Notation, text: Collection[str], keep_all_rows: bool
) -> pd.DataFrame:
    """Name the columns, drop what is empty, make floats of numbers, and find any summary rows."""
    names = column_names(grid.names)
    frame = pd.DataFrame(
        {
            name: column.set_axis(grid.rows)
            for name, cell, column in zip(names, grid.names, grid.columns, strict=True)
            if as_text(cell) or column.notna().any()
        },
        copy=False,
    )
    blank = frame.isna().to_numpy().all(axis=1)
    if blank.all():
        raise InputError("it has no rows of data; put them below a row of column names.")
    # A format that states its own columns counts rows from 1, and its empty rows are missing data.
    frame = frame[~blank] if blank.any() and grid.rows[0] > 1 else frame

    text = {find_column(frame, name) for name in text}
    heads = {name: frame[name].iloc[:HEAD_ROWS].dropna().tolist() for name in frame}
    # A look at the head spares parsing a million labels.
    numeric = [
        n for n in frame if n not in text and 2 * sum(map(is_value, heads[n])) >= len(heads[n])
    ]
    written = (heads[name] for name in numeric if all(map(is_value, heads[name])))
    marks = {proven_mark(pa.array([c for c in h if isinstance(c, str)], "string")) for h in written}
    notation = notation._replace(separator=grid.separator, marks_seen="".join(sorted(marks)))
    with ThreadPoolExecutor() as pool:
        readings = pool.map(partial(parse, notation=notation), [frame[name] for name in numeric])
    parsed = dict(zip(numeric, readings, strict=True))
    value_labels = {
        as_text(name): {as_text(code): as_text(label) for code, label in known.items()}
        for name, known in grid.value_labels.items()
    }
    for name, (values, unreadable, _) in parsed.items():
        if not unreadable.any() and not _is_labels(frame[name], values, heads[name]):
            if any(str(cell).lower() in ("true", "false") for cell in heads[name]):
                value_labels[name] = {"1": "TRUE", "0": "FALSE"}
            frame[name] = pd.Series(values, frame.index, copy=False)

    numbers = [reading.values for reading in parsed.values()]
    others = [frame[name] for name in frame if name in text or frame[name].dtype.kind != "f"]
    found = [] if keep_all_rows else summary_rows(numbers, others, frame.index)
    frame.attrs = {NOTATION: notation._asdict(), VALUE_LABELS: value_labels, SUMMARY_ROWS: found}
    return frame


def _is_labels(column: pd.Series, values: np.ndarray, head: list[object]) -> bool:
    """Whether floats would lose something: yes and no, long ids, or versions 2.1 and 2.10."""
    if column.dtype == float:
        return False
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if np.isnan(values).all() or any(str(cell).lower() in ("yes", "no") for cell in head):
        return bool(column.notna().any())
    if np.nanmax(np.abs(values)) >= _EXACT_INTEGERS:
        return any(str(cell).isdigit() for cell in column[np.abs(values) >= _EXACT_INTEGERS])
    if len(set(head)) > _MOST_LABELS:
        return False
    uses = column[~np.isnan(values)].value_counts()
    spellings = {as_text(cell) for cell in uses.index[:_MOST_LABELS] if is_number(cell)}
    return uses.min() > 1 and len(spellings) > pd.Series(values).nunique()
