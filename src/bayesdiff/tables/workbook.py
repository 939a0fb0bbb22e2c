"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from typing import Any

import pandas as pd

from bayesdiff.errors import InputError
from bayesdiff.tables.cells import build_table, mixed_column
from bayesdiff.tables.layout import HEAD_ROWS, find_header
from bayesdiff.tables.limits import require_size
from bayesdiff.tables.numerals import Notation, is_number
from bayesdiff.tables.totals import refuse_summary_rows
from bayesdiff.tables.wording import listed, quoted, spelling_key

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_BYTES_PER_CELL = 32  # What calamine takes for each cell of a sheet's rectangle, even if empty.


def read_workbook(raw: bytes, sheet: str | int | None, decimal: str | None) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _require_unpacked_size(raw)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        page = _only_sheet(book) if sheet is None else _named_sheet(book, sheet)
        rows = _rows(page)
    except InputError:
        raise
    except (CalamineError, *_ZIP_ERRORS) as error:
        raise InputError(
            "it is damaged, protected by a password or not a workbook; save it again as xlsx."
        ) from error
    position = find_header(rows[:HEAD_ROWS])
    header, body = rows[position], rows[position + 1 :]
    columns = [mixed_column([row[column] for row in body]) for column in range(len(header))]
    index = pd.RangeIndex(position + 2, len(rows) + 1)
    frame = build_table(header, columns, index, Notation(decimal))
    refuse_summary_rows(frame)
    return frame


def _require_unpacked_size(raw: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        require_size(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as member:
                extent = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if extent:
                letters = enumerate(reversed(extent[1]))
                width = sum((letter - ord("A") + 1) * 26**place for place, letter in letters)
                require_size(width * int(extent[2]) * _BYTES_PER_CELL)


def _only_sheet(book: Any) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    pages = [
        book.get_sheet_by_name(each.name, load_merged_cells=True)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    filled = [page for page in pages if page.height]
    if not filled:
        raise InputError("its visible sheets are empty; save the table again.")
    tables = [page for page in filled if not _is_notes(page)] or filled
    if len(tables) > 1:
        names = listed(page.name for page in filled)
        raise InputError(f"it has several sheets: {names}; choose one with sheet= (--sheet).")
    return tables[0]


def _is_notes(page: Any) -> bool:
    """A short sheet without one number cannot be the data."""
    return page.height <= HEAD_ROWS and not any(is_number(c) for r in page.to_python() for c in r)


def _named_sheet(book: Any, sheet: str | int) -> Any:
    """Text is a name first, since sheets are often called "2024"; an int is a position first."""
    by_name = {spelling_key(name): name for name in book.sheet_names}
    by_number = {str(number): name for number, name in enumerate(book.sheet_names, start=1)}
    choices = by_number | by_name if isinstance(sheet, str) else by_name | by_number
    name = sheet if sheet in book.sheet_names else choices.get(spelling_key(sheet))
    if name is None:
        raise InputError(
            f"it has no sheet {quoted(sheet)}; give a number from 1 to {len(by_number)} "
            f"or one of {listed(book.sheet_names)}."
        )
    return book.get_sheet_by_name(name, load_merged_cells=True)


def _rows(page: Any) -> list[list[Any]]:
    from python_calamine import CellError

    # By default #DIV/0! would read as an empty cell.
    rows = page.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[cell.value if type(cell) is CellError else cell for cell in row] for row in rows]
    # A label merged down over several rows belongs to each. A number is one observation.
    for (top, left), (bottom, _) in page.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and isinstance(rows[top][left], str):
                row[left] = rows[top][left]
    return rows
