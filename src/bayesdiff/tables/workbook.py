"""Workbooks: xlsx, xls and ods."""

import io
import re
import zipfile
import zlib
from typing import Any

import pandas as pd

from bayesdiff.core.errors import InputError
from bayesdiff.tables.layout import Grid, Row, SkipRows, find_header
from bayesdiff.tables.limits import require_size
from bayesdiff.tables.numerals import HEAD_ROWS, is_value
from bayesdiff.tables.wording import listed, quoted, spelling_key

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_BYTES_PER_CELL = 32  # What calamine takes for each cell of a sheet's rectangle, even if empty.


def read_workbook(raw: bytes, sheet: str | int | None, skip: SkipRows) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        merges = not raw.startswith(b"PK") or _check_archive(raw)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        page = book.get_sheet_by_name(_sheet_name(book, sheet), load_merged_cells=merges)
        # By default #DIV/0! would read as an empty cell.
        rows: Any = page.to_python(skip_empty_area=False, preserve_errors=True)
    except InputError:
        raise
    except (CalamineError, *_ZIP_ERRORS) as error:
        raise InputError(
            "it is damaged, protected by a password or not a workbook; save it again as xlsx."
        ) from error
    # A label merged down over several rows belongs to each. A number is one observation.
    for (top, left), (bottom, _) in page.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and isinstance(rows[top][left], str):
                row[left] = rows[top][left]
    first, names = find_header(dict(enumerate(map(_plain, rows[: skip.top + HEAD_ROWS]), 1)), skip)
    columns = [pd.Series(_plain([row[at] for row in rows[first:]])) for at in range(len(names))]
    return Grid(columns, pd.RangeIndex(first + 1, len(rows) + 1), names).below(first, skip)


def _plain(cells: Row) -> Row:
    """Stored numbers stay numbers; dates, truth values and errors become text."""
    return [
        cell if type(cell) in (int, float) else str(getattr(cell, "value", cell)).strip() or None
        for cell in cells
    ]


def _check_archive(raw: bytes) -> bool:
    """Refuse what is too large. Returns False for ods, whose merged cells calamine cannot give."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        require_size(sum(member.file_size for member in archive.infolist()))
        if "content.xml" in archive.namelist():
            if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
                raise InputError("it has cells that are merged over rows; save it as xlsx.")
            return False
        for name in archive.namelist():
            with archive.open(name) as member:
                extent = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if extent:
                letters = enumerate(reversed(extent[1]))
                width = sum((letter - ord("A") + 1) * 26**place for place, letter in letters)
                require_size(width * int(extent[2]) * _BYTES_PER_CELL)
    return True


def _sheet_name(book: Any, sheet: str | int | None) -> str:
    """Text is a name first, since sheets are often called "2024"; an int is a position first."""
    if sheet is None:
        return _only_sheet(book)
    by_name = {spelling_key(name): name for name in book.sheet_names}
    by_number = {str(number): name for number, name in enumerate(book.sheet_names, start=1)}
    choices = by_number | by_name if isinstance(sheet, str) else by_name | by_number
    if (name := choices.get(spelling_key(sheet))) is None:
        raise InputError(
            f"it has no sheet {quoted(sheet)}; give a number from 1 to {len(by_number)} "
            f"or one of {listed(book.sheet_names)}."
        )
    return name


def _only_sheet(book: Any) -> str:
    """The one visible sheet with content. One without a number is only notes."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    wanted = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
    names = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == wanted]
    if len(names) > 1:
        pages = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        heads = {n: page.to_python(nrows=HEAD_ROWS) for n, page in pages.items() if page.height}
        tables = [n for n, h in heads.items() if any(is_value(c) for r in h for c in r if c != "")]
        names = tables or list(heads)
    if len(names) != 1:
        raise InputError(
            f"choose one of its sheets, {listed(book.sheet_names)}, with sheet= (--sheet)."
        )
    return names[0]
