"""Save a table so that a spreadsheet shows its text and runs none of it."""

import csv
import io
import math
import os
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from bayesdiff.errors import InputError
from bayesdiff.files import replacing
from bayesdiff.tables.numerals import is_number

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA_STARTS = ("=", "+", "-", "@")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384

Cell = str | int | float | None


def writable_suffix(path: str | os.PathLike[str]) -> str:
    """The path's suffix, or an InputError if no table can be written with it."""
    suffix = Path(path).suffix.lower()
    if suffix not in (*_SEPARATORS, ".xlsx"):
        raise InputError(f"Cannot write {str(path)!r}: end its name with .csv, .tsv or .xlsx.")
    return suffix


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write CSV, TSV or xlsx, by the path's suffix. A failure leaves an existing file as it was.

    The index is written too, unless it is unnamed row numbers.
    """
    path = Path(path)
    suffix = writable_suffix(path)
    if frame.index.name is not None or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    rows: list[list[Cell]] = [[str(name) for name in frame.columns]]
    rows += [[_plain(cell) for cell in row] for row in frame.itertuples(index=False, name=None)]
    content = _workbook(rows) if suffix == ".xlsx" else _delimited(rows, _SEPARATORS[suffix])
    try:
        with replacing(path) as temporary:
            temporary.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {str(error.strerror).lower()}; choose another path."
        ) from None


def _plain(cell: Any) -> Cell:
    if pd.isna(cell) is True:
        return None
    if isinstance(cell, str) or not is_number(cell):
        return str(cell)
    return int(cell) if isinstance(cell, Integral) else float(cell)


def _delimited(rows: list[list[Cell]], separator: str) -> bytes:
    text = io.StringIO()
    # Quoted, so that no part of a label becomes a cell where the separator is another.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_defused(cell) for cell in row] for row in rows)
    # Excel takes a file for UTF-8 only if it has a byte-order mark.
    return text.getvalue().encode("utf-8-sig")


def _defused(cell: Cell) -> Cell:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _workbook(rows: list[list[Cell]]) -> bytes:
    import xlsxwriter

    if len(rows) > _SHEET_ROWS or len(rows[0]) > _SHEET_COLUMNS:
        raise InputError("The table is too large for an xlsx sheet; write it as .csv.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                if isinstance(cell, int | float) and math.isfinite(cell):
                    sheet.write_number(row, column, cell)
                elif cell is not None:
                    sheet.write_string(row, column, str(cell))
    return content.getvalue()
