"""CSV and its relatives.

The csv module defines how a file is read. Arrow reads the long, regular ones to the same result.
"""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bayesdiff.errors import InputError
from bayesdiff.tables.cells import blank_rows, build_table, mixed_column, text_column
from bayesdiff.tables.layout import HEAD_ROWS, Row, find_header, is_blank
from bayesdiff.tables.numerals import (
    EXACT_INTEGERS,
    MISSING,
    Notation,
    Parsed,
    is_number,
    marks_of,
    parse,
)
from bayesdiff.tables.totals import refuse_summary_rows

# The comma comes last and loses ties, because it also occurs in numbers and prose.
_SEPARATORS = "\t;|,"
_ONE_COLUMN = "\x1f"
_ENCODING_REMEDY = "name its encoding with encoding= (--encoding), or save it as UTF-8 CSV."


def read_delimited(raw: bytes, encoding: str | None, decimal: str | None) -> pd.DataFrame:
    utf8 = _to_utf8(raw, encoding).removeprefix(codecs.BOM_UTF8)
    lines = list(islice(_lines(utf8), HEAD_ROWS))
    declared = re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE) if lines else None
    separator = declared[1] if declared else _find_separator(lines, decimal)
    notation = Notation(decimal, separator)

    records = _records(_lines(utf8), separator)
    head = list(islice(records, HEAD_ROWS))
    rows = [row for row, _ in head]
    if declared:
        rows[0] = []
    position = find_header(rows)
    header, header_end = head[position]
    sample, first_row = rows[position + 1 :], position + 2

    fast = None
    if len(head) == HEAD_ROWS:
        offset = sum(len(line.encode()) for line in islice(_lines(utf8), header_end))
        sampled = _split_columns(header, sample, first_row)
        fast = _read_with_arrow(utf8, offset, sampled, notation)
    if fast:
        columns, notation = fast
    else:
        columns = _split_columns(header, sample + [row for row, _ in records], first_row)

    for number, column in enumerate(columns[len(header) :], start=len(header) + 1):
        if column.notna().any():
            raise _ragged(first_row + int(column.notna().argmax()), number, len(header))
    columns = columns[: len(header)]
    index = pd.RangeIndex(first_row, first_row + len(columns[0]))
    frame = build_table(header[: len(columns)], columns, index, notation)
    refuse_summary_rows(frame)
    return frame


def _to_utf8(raw: bytes, encoding: str | None) -> bytes:
    if encoding is not None:
        try:
            return raw.decode(encoding).encode()
        except (LookupError, UnicodeError):
            raise InputError(f"it cannot be read as {encoding!r}; {_ENCODING_REMEDY}") from None
    from charset_normalizer import from_bytes

    # Unrestricted guessing misreads short files.
    match = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp932", "cp1252"]).best()
    if match is None:
        raise InputError(f"it is not text in a known encoding; {_ENCODING_REMEDY}")
    return raw if match.encoding == "utf_8" else str(match).encode()


def _lines(utf8: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8", newline="")


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, with the number of the line on which it ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    end = 0
    try:
        for row in reader:
            if reader.line_num > end + 1 and _swallows_rows(row, separator):
                raise csv.Error
            end = reader.line_num
            yield row, end
    except csv.Error:
        raise InputError(
            f"a quotation mark on line {end + 1} runs on over the rows below; close or remove it."
        ) from None


def _swallows_rows(row: list[str], separator: str) -> bool:
    """Whether a cell of several lines holds what looks like a further row of the table."""
    further = (line.split(separator) for cell in row for line in cell.splitlines()[1:])
    return any(len(fields) >= len(row) and any(map(is_number, fields)) for fields in further)


def _find_separator(lines: list[str], decimal: str | None) -> str:
    """The one that splits the longest run of rows into the same number of fields."""
    lines = [line.strip(" \r\n") for line in lines if line.strip()]

    def longest_run(separator: str) -> int:
        widths = [line.count(separator) for line in unquoted]
        if not widths or (not widths[-1] and 2 * np.count_nonzero(widths) < len(widths)):
            return 0
        return max((len(list(run)) for width, run in groupby(widths) if width), default=0)

    unquoted = re.sub(r'(?<![^\n\t;|, ])"(?:[^"]|"")*"', "q", "\n".join(lines)).split("\n")
    best = max(_SEPARATORS, key=longest_run)
    if best == ",":
        # One column of numbers such as 1,5 has commas on every line but its header.
        with_commas = [line for line in unquoted[1:] if "," in line]
        if all(map(is_number, with_commas)) and (decimal == "," or "," not in unquoted[0]):
            return _ONE_COLUMN
    return best if longest_run(best) else _ONE_COLUMN


def _split_columns(header: Row, rows: list[list[str]], first_row: int) -> list[pd.Series]:
    """Rows must be equally long: in one that is not, nothing says which cells have moved."""
    named = max(number for number, cell in enumerate(header, start=1) if cell.strip())
    widths = [len(row) for row in rows[:HEAD_ROWS] if not is_blank(row)]
    # The header and the data may differ by a trailing separator.
    width = len(header) if len(header) in widths or not widths else max(widths[0], named)
    for position, row in enumerate(rows):
        if len(row) != width:
            if not is_blank(row):
                raise _ragged(first_row + position, len(row), width)
            rows[position] = [""] * width
    return [mixed_column([row[column] for row in rows]) for column in range(width)]


def _ragged(row: int, found: int, expected: int) -> InputError:
    return InputError(
        f"row {row} has {found} cell{'s' * (found != 1)} where the table has {expected}; give "
        "every row one cell for each column name, and quote cells that contain the separator."
    )


def _read_with_arrow(
    utf8: bytes, offset: int, sample: list[pd.Series], notation: Notation
) -> tuple[list[pd.Series], Notation] | None:
    """The columns below the header, or None wherever Arrow might differ from the csv module."""
    has_quotes = utf8.find(b'"', offset) >= 0
    readings = [parse(column, notation) for column in sample]
    seen = marks_of(readings)
    mark = notation.decimal or ("," if seen == "," and notation.separator != "," else ".")
    mark_is_sure = notation.decimal is not None or notation.separator == ","
    likely_types = [_likely_type(reading, mark, mark_is_sure) for reading in readings]
    # Arrow takes 0x10 for an integer. A search for one byte is much the faster.
    if pa.int64() in likely_types and any(
        utf8.find(x, offset) >= 0 and utf8.find(b"0" + x, offset) >= 0 for x in (b"x", b"X")
    ):
        likely_types = [pa.large_string()] * len(sample)
    names = [str(number) for number in range(len(sample))]
    for types in (likely_types, [pa.large_string()] * len(sample)):
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(utf8).slice(offset)),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(delimiter=notation.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=dict(zip(names, types, strict=True)),
                    null_values=["", MISSING],
                    decimal_point=mark,
                ),
            )
        except pa.ArrowInvalid:
            continue
        if has_quotes and not _quoting_is_plain(utf8, offset, table.num_rows):
            return None
        columns = [_from_arrow(column) for column in table.columns]
        exact = [column for column in columns if column is not None]
        # Among floats, a row of NA cannot be told from an empty row.
        if len(exact) == len(columns) and not (
            types is likely_types
            and blank_rows(exact, table.num_rows).any()
            and utf8.find(MISSING.encode(), offset) >= 0
        ):
            return exact, replace(notation, marks_seen=seen if types is likely_types else "")
    return None


def _likely_type(sample: Parsed, mark: str, mark_is_sure: bool) -> pa.DataType:
    """A type that Arrow either reads rightly or fails on."""
    values = sample.values[~np.isnan(sample.values)]
    if sample.unreadable.any() or not len(values):
        return pa.large_string()
    if sample.proven_mark == mark or (mark_is_sure and not sample.proven_mark):
        return pa.float64()
    return pa.large_string() if np.any(values % 1) else pa.int64()


def _quoting_is_plain(utf8: bytes, offset: int, rows: int) -> bool:
    """No quoted cell spans lines or follows a space."""
    body = np.frombuffer(utf8, np.uint8, offset=offset)
    lines = np.count_nonzero(body == ord("\n")) + (not utf8.endswith(b"\n"))
    return bool(lines == rows and not np.any((body[:-1] == ord(" ")) & (body[1:] == ord('"'))))


def _from_arrow(column: pa.ChunkedArray) -> pd.Series | None:
    """None if Arrow took "nan", "inf" or a long id for a number."""
    if column.type == pa.large_string():
        return text_column(column)
    values = np.concatenate([np.asarray(chunk) for chunk in column.chunks], dtype=float)
    ordinary = np.count_nonzero((values > -EXACT_INTEGERS) & (values < EXACT_INTEGERS))
    return pd.Series(values, copy=False) if ordinary + column.null_count == len(values) else None
