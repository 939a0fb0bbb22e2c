"""Save a table so that a spreadsheet shows its text and runs none of it."""

import csv
import io
from pathlib import Path

import pandas as pd

from bayesdiff.core.errors import InputError
from bayesdiff.core.files import write_output

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def writable_suffix(path: str | Path) -> str:
    if (suffix := Path(path).suffix.lower()) not in (*_SEPARATORS, ".xlsx"):
        raise InputError(f"Cannot write {str(path)!r}: end its name with .csv, .tsv or .xlsx.")
    return suffix


def write_table(frame: pd.DataFrame, path: str | Path, force: bool = False) -> None:
    """Write CSV, TSV or xlsx, by the path's suffix."""
    content = io.BytesIO()
    if (suffix := writable_suffix(path)) == ".xlsx":
        with pd.ExcelWriter(content, engine="xlsxwriter") as book:
            sheet = book.book.add_worksheet()
            sheet.add_write_handler(
                str, lambda _, *cell: sheet.write_string(*cell) if cell[2] else 0
            )
            frame.to_excel(book, sheet_name=sheet.name, index=False)
    else:
        # Quoted, so that no part of a label becomes a cell where the separator is another; and
        # Excel takes a file for UTF-8 only if it has a byte-order mark.
        style = {"quoting": csv.QUOTE_NONNUMERIC, "encoding": "utf-8-sig"}
        defused = frame.astype(object).map(_defused).rename(columns=_defused)
        defused.to_csv(content, sep=_SEPARATORS[suffix], index=False, **style)
    write_output(Path(path), content.getvalue(), force)


def _defused(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
