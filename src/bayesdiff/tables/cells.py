"""From a reader's raw columns to the finished table."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesdiff.errors import InputError
from bayesdiff.tables.layout import HEAD_ROWS, Row, column_names
from bayesdiff.tables.numerals import EXACT_INTEGERS, MISSING, Notation, is_number, marks_of, parse
from bayesdiff.tables.wording import as_text

# Keys of DataFrame.attrs. The values are plain, because pandas saves them as JSON.
NOTATION = "bayesdiff_notation"
VALUE_LABELS = "bayesdiff_value_labels"


def text_column(text: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Without stray spaces, and missing where empty."""
    # Trimming copies the column, so look first: as signed bytes, all spaces are 32 or less.
    contents = (chunk.buffers()[2] for chunk in getattr(text, "chunks", [text]))
    if any(np.frombuffer(each or b"", np.int8).min(initial=127) <= 32 for each in contents):
        text = pc.utf8_trim_whitespace(text)
    empty = pc.equal(pc.binary_length(text), 0)
    if pc.any(empty).as_py():
        text = pc.if_else(empty, None, text)
    return text.to_pandas()


def mixed_column(cells: Row) -> pd.Series:
    """Stored numbers stay numbers; dates, truth values and errors become text."""
    kinds = set(map(type, cells))
    if kinds <= {str}:
        return text_column(pa.array(cells, pa.large_string()))
    kept = [
        cell if type(cell) in (int, float) else (cell is not None and str(cell).strip()) or None
        for cell in cells
    ]
    return pd.Series(kept, dtype=object if str in set(map(type, kept)) else float)


def build_table(
    header: Row,
    columns: Sequence[pd.Series],
    rows: pd.Index,
    notation: Notation,
    *,
    keep_blank_rows: bool = False,
) -> pd.DataFrame:
    """Name the columns, make floats of those that are all numbers, and drop what is empty."""
    table = {
        name: column
        for name, cell, column in zip(column_names(header), header, columns, strict=True)
        if as_text(cell) or column.notna().any()
    }
    # Found before parsing, since a row of NA is missing data and not an empty row.
    blank = blank_rows(list(table.values()), len(rows))
    if blank.all():
        raise InputError("it has no rows of data; put them below a row of column names.")

    parsed = {name: parse(table[name], notation) for name in table if _may_be_numbers(table[name])}
    marks = set(notation.marks_seen + marks_of(parsed.values()))
    notation = replace(notation, marks_seen="".join(sorted(marks)))
    for name, reading in parsed.items():
        if reading.ambiguous.any():
            reading = parse(table[name], notation)
        if not reading.unreadable.any() and not _loses_meaning(table[name], reading.values):
            table[name] = pd.Series(reading.values)

    frame = pd.DataFrame(table, copy=False)
    frame.index = rows
    if blank.any() and not keep_blank_rows:
        frame = frame[~blank]
    frame.attrs[NOTATION] = asdict(notation)
    return frame


def blank_rows(columns: Sequence[pd.Series], length: int) -> np.ndarray:
    blank = np.ones(length, dtype=bool)
    for column in columns:
        blank &= column.isna().to_numpy()
        if not blank.any():
            break
    return blank


def _may_be_numbers(column: pd.Series) -> bool:
    """A quick look that spares parsing a million labels."""
    return column.dtype != float and all(
        is_number(cell) or cell == MISSING for cell in column.iloc[:HEAD_ROWS].dropna()
    )


def _loses_meaning(column: pd.Series, values: np.ndarray) -> bool:
    """Floats would merge long ids, or erase a column whose only label is NA."""
    if np.isnan(values).all():
        return bool(column.notna().any())
    huge = column[np.abs(values) >= EXACT_INTEGERS]
    return any(str(cell).isdigit() for cell in huge)
