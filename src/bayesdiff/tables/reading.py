"""Open a file and hand it to the reader for its format."""

import os
import sys
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from bayesdiff.errors import InputError, require_choice
from bayesdiff.tables.delimited import read_delimited
from bayesdiff.tables.limits import require_size
from bayesdiff.tables.typed_files import read_parquet, read_spss
from bayesdiff.tables.workbook import read_workbook

_ZIP, _GZIP, _OLD_OFFICE = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
_PIPE_BLOCK = 1 << 24


def read_table(
    source: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, Parquet or SPSS file; ``"-"`` reads standard input.

    The index is the row number in the file. Columns whose cells are all numbers or empty are
    float. The others stay text, as does one whose decimal mark the file leaves open (``1,234``).

    Args:
        source: The file's path.
        sheet: A sheet's name, or its number from 1. Needed if several sheets have content.
        encoding: Overrides the detected text encoding.
        decimal: ``"."`` or ``","``: the decimal mark of numbers that are written as text.

    Raises:
        InputError: The file is missing, damaged, too large, or not one table under a header.
    """
    if decimal is not None:
        require_choice("decimal", decimal, (".", ","))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"source is a {type(source).__name__}; give a file's path, or '-'.")
    try:
        return _read(_load(source), Path(source).suffix.lower(), sheet, encoding, decimal)
    except InputError as error:
        name = "standard input" if source == "-" else repr(os.fspath(source))
        raise InputError(f"Cannot read {name}: {error}") from error.__cause__


def _read(
    raw: bytes, suffix: str, sheet: str | int | None, encoding: str | None, decimal: str | None
) -> pd.DataFrame:
    if not raw:
        raise InputError("it is empty; save the table again.")
    if raw.startswith(_GZIP):
        raise InputError("it is compressed; unpack it first.")
    if raw.startswith(_OLD_OFFICE):
        raise InputError("it is an old xls file or has a password; save it as plain xlsx.")
    if raw.startswith(_ZIP) or suffix == ".xlsx":
        return read_workbook(raw, sheet, decimal)
    if sheet is not None:
        raise InputError("only workbooks have sheets; leave out sheet= (--sheet).")
    if raw[:4] == raw[-4:] == b"PAR1" or suffix == ".parquet":
        return read_parquet(raw, decimal)
    if raw.startswith((b"$FL2", b"$FL3")) or suffix == ".sav":
        return read_spss(raw, encoding, decimal)
    return read_delimited(raw, encoding, decimal)


def _load(source: str | os.PathLike[str]) -> bytes:
    if source == "-":
        return _drain(sys.stdin.buffer)
    path = Path(os.path.expanduser(source))
    try:
        if path.is_dir():
            raise InputError("it is a folder; name a file in it.")
        require_size(path.stat().st_size)
        with path.open("rb") as file:
            return file.read() if path.is_file() else _drain(file)
    except OSError as error:
        raise InputError(f"{str(error.strerror).lower()}; check the path and its access.") from None


def _drain(pipe: BinaryIO) -> bytes:
    blocks, size = [], 0
    while block := pipe.read(_PIPE_BLOCK):
        size += len(block)
        require_size(size)
        blocks.append(block)
    return b"".join(blocks)
