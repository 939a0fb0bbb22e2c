"""CSV and its relatives."""

import codecs
import re
import warnings
from collections import Counter
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bayesdiff.core.errors import InputError
from bayesdiff.tables.layout import Grid, Row, SkipRows, find_header, is_blank, text_column
from bayesdiff.tables.numerals import HEAD_ROWS, is_number

# The comma comes last and loses ties, because it also occurs in numbers and prose.
_SEPARATORS = "\t;|,"
_ONE_COLUMN = "\x1f"
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp932", "cp1252"]
_ENCODING_REMEDY = "name its encoding with encoding= (--encoding), or save it as UTF-8 CSV."
_QUOTED = r'(?<![^\r\n{}])"((?:[^"]++|"")*+)("?)'
_HEAD_BYTES = 1 << 20


def read_delimited(raw: bytes, encoding: str | None, decimal: str | None, skip: SkipRows) -> Grid:
    utf8 = _to_utf8(raw, encoding).removeprefix(codecs.BOM_UTF8)
    start = re.sub(
        _QUOTED.format(_SEPARATORS + " "), '"q"', utf8[:_HEAD_BYTES].decode(errors="ignore")
    )
    lines = re.split(r"\r\n?|\n", start, maxsplit=HEAD_ROWS + skip.top)[: HEAD_ROWS + skip.top]
    declared = re.match(rb'"?sep=([\t -~])"?[,;\t ]*[\r\n]', utf8, re.IGNORECASE)
    skip = skip._replace(rows=skip.rows | {1}) if declared else skip
    lines = [line for row, line in enumerate(lines, 1) if line.strip() and row not in skip]
    separator = declared[1].decode() if declared else _find_separator(lines, decimal)
    widths = Counter(line.count(separator) + 1 for line in lines[::-1] if line.strip(separator))
    width = max(widths, key=widths.__getitem__, default=1)

    columns, uneven = _split(utf8, separator, width)
    rows = pd.RangeIndex(1, len(columns[0]) + len(uneven) + 1)
    rows = rows.drop(list(uneven)) if uneven else rows
    _require_closed_quotes(utf8, separator, len(rows) + len(uneven))
    head = {
        row: _cells(line, separator) for row, line in uneven.items() if row <= HEAD_ROWS + skip.top
    }
    head |= Grid(columns, rows).head(skip)
    first, names = find_header(head, skip)
    for row, line in uneven.items():
        cells = line.split(separator)
        is_footnote = row > rows[-1] and len(cells) == 1 and not is_number(line)
        if row > first and row not in skip and not is_blank(cells) and not is_footnote:
            raise _ragged(row, len(_cells(line, separator)), width)
    grid = Grid(columns, rows, separator=separator).below(first, skip)
    return grid._replace(names=_fitted(names, grid))


def _to_utf8(raw: bytes, encoding: str | None) -> bytes:
    import chardet

    taken = (
        encoding
        or chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw))["encoding"]
    )
    try:
        utf8 = raw.decode(taken or "").encode()
    except LookupError, UnicodeError:
        raise InputError(f"it cannot be read as {taken or 'text'}; {_ENCODING_REMEDY}") from None
    if not encoding and not raw.endswith(utf8):
        warnings.warn(
            f"Read the text as {taken}; if it is garbled, {_ENCODING_REMEDY}", stacklevel=6
        )
    return utf8


def _find_separator(lines: list[str], decimal: str | None) -> str:
    """The one that splits the longest run of rows into the same number of fields."""

    def longest_run(separator: str) -> int:
        widths = [line.count(separator) for line in lines]
        if not widths or (not widths[-1] and 2 * np.count_nonzero(widths) < len(widths)):
            return 0
        return max((len(list(run)) for width, run in groupby(widths) if width), default=0)

    if lines and lines[0].startswith('"q" "q"'):  # R's write.table
        return " "
    best = max(_SEPARATORS, key=longest_run)
    if best == ",":
        # One column of numbers such as 1,5 has commas on every line but its header.
        with_commas = [line for line in lines[1:] if "," in line]
        if all(map(is_number, with_commas)) and (decimal == "," or "," not in "".join(lines[:1])):
            return _ONE_COLUMN
    return best if longest_run(best) else _ONE_COLUMN


def _split(utf8: bytes, separator: str, width: int) -> tuple[list[pd.Series], dict[int, str]]:
    """The rows that have `width` cells, as columns of text; and the others, by row number."""
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number] = row.text
        return "skip"

    if b'"' in utf8 and (padded := f'{separator} "'.encode()) in utf8:
        utf8 = utf8.replace(padded, padded[:1] + b'"')
    names = list(map(str, range(width)))
    # Threads would lose the row numbers, and a block must hold the longest row.
    reading = {
        "use_threads": False,
        "block_size": min(len(utf8) + 1, 2**31 - 1),
        "column_names": names,
    }
    parsing = {"newlines_in_values": True, "ignore_empty_lines": False}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(utf8 or b"\n"),
        pyarrow.csv.ReadOptions(**reading),
        pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=set_aside, **parsing),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return list(map(text_column, table.columns)), uneven


def _cells(line: str, separator: str) -> Row:
    width = re.sub(_QUOTED.format(separator + " "), "", line).count(separator) + 1
    columns, _ = _split(f"{line}\n".encode(), separator, width)
    return [cell for column in columns for cell in column]


def _require_closed_quotes(utf8: bytes, separator: str, rows: int) -> None:
    """A stray quotation mark would swallow the rows below it."""
    if b'"' not in utf8 or max(map(utf8[:-2].count, (b"\n", b"\r"))) < rows:
        return
    ends = f"{separator}\r\n".encode()
    for cell in re.finditer(_QUOTED.format(re.escape(separator)).encode(), utf8):
        is_closed = cell[2] and utf8[cell.end() : cell.end() + 1] in ends
        is_ditto_mark = cell[1].startswith((b"\r", b"\n")) and cell[1].endswith(ends[:1])
        if re.search(rb"[\r\n].", cell[1]) and (is_ditto_mark or not is_closed):
            line = len(utf8[: cell.start() + 1].splitlines())
            raise InputError(
                f"a quotation mark on line {line} runs on over the rows below; close or remove it."
            )


def _fitted(names: Row, grid: Grid) -> Row:
    """A name for each column. Header and rows may differ by a last separator, or R's row names."""
    width, first = len(grid.columns), grid.columns[0].dropna()
    if is_blank(names[width:]) and not any(c.notna().any() for c in grid.columns[len(names) :]):
        return [*names, *[""] * width][:width]
    counted = list(map(str, range(1, len(first) + 1))) == list(first)
    named = first.is_unique and (grid.separator == " " or not any(map(is_number, first)))
    if len(names) == width - 1 and (counted or named):
        return ["", *names]
    raise _ragged(grid.rows[0], width, len(names))


def _ragged(row: int, found: int, expected: int) -> InputError:
    return InputError(
        f"row {row} has {found} cell{'s' * (found != 1)} where the table has {expected}; give "
        "every row one cell for each column name, and quote cells that contain the separator."
    )
