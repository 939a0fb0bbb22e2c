"""Save a table so that a spreadsheet shows its text and runs none of it."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from bayesdiff.core.errors import InputError
from bayesdiff.core.files import write_output

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_NUMBER_WIDTH, _WIDEST = 10, 60  # in characters
Formats = Mapping[str, Sequence[str]]
"""By column, the spreadsheet's number format for each of its cells."""


def writable_suffix(path: str | Path) -> str:
    if (suffix := Path(path).suffix.lower()) not in (*_SEPARATORS, ".xlsx"):
        raise InputError(f"Cannot write {str(path)!r}: end its name with .csv, .tsv or .xlsx.")
    return suffix


def write_table(
    frame: pd.DataFrame, path: str | Path, force: bool = False, formats: Formats | None = None
) -> None:
    """Write CSV, TSV or xlsx, by the path's suffix. Only a workbook has `formats`."""
    content = io.BytesIO()
    if (suffix := writable_suffix(path)) == ".xlsx":
        _write_workbook(frame, content, formats or {})
    else:
        # Quoted, so that no part of a label becomes a cell where the separator is another; and
        # Excel takes a file for UTF-8 only if it has a byte-order mark.
        style = {"quoting": csv.QUOTE_NONNUMERIC, "encoding": "utf-8-sig"}
        defused = frame.astype(object).map(_defused).rename(columns=_defused)
        defused.to_csv(content, sep=_SEPARATORS[suffix], index=False, **style)
    write_output(Path(path), content.getvalue(), force)


def _write_workbook(frame: pd.DataFrame, content: io.BytesIO, formats: Formats) -> None:
    with pd.ExcelWriter(content, engine="xlsxwriter") as book:
        sheet = book.book.add_worksheet()
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell) if cell[2] else 0)
        frame.to_excel(book, sheet_name=sheet.name, index=False, freeze_panes=(1, 1))
        sheet.set_row(0, None, book.book.add_format({"bold": True}))
        style = cache(lambda text: book.book.add_format({"num_format": text}))
        for column, (name, cells) in enumerate(frame.items()):
            longest = (
                _NUMBER_WIDTH if name in formats else max(map(len, map(str, cells)), default=0)
            )
            sheet.set_column(column, column, min(max(longest, len(str(name))) + 2, _WIDEST))
            for row, (cell, text) in enumerate(zip(cells, formats.get(name, ()), strict=False), 1):
                if pd.notna(cell) and math.isfinite(cell):
                    sheet.write_number(row, column, cell, style(text))


def _defused(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
