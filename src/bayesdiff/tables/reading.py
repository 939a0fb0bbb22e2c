"""Open a file and hand it to the reader for its format."""

import gzip
import io
import os
import sys
import warnings
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesdiff.core.errors import InputError, require_choice
from bayesdiff.tables.codes import suspects
from bayesdiff.tables.columns import code_error, refuse_summary_rows
from bayesdiff.tables.conversion import build_table
from bayesdiff.tables.delimited import read_delimited
from bayesdiff.tables.layout import Grid, SkipRows
from bayesdiff.tables.limits import require_size
from bayesdiff.tables.numerals import Notation
from bayesdiff.tables.typed_files import read_parquet, read_spss, read_stata
from bayesdiff.tables.wording import as_text, spelling_key
from bayesdiff.tables.workbook import read_workbook

_ZIP, _GZIP, _OLD_OFFICE = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
_PIPE_BLOCK = 1 << 24


def read_table(
    source: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: Sequence[str | float] | None = None,
    skip_rows: int | Sequence[int] | None = None,
    text: Sequence[str] = (),
    keep_all_rows: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, workbook, Parquet, SPSS or Stata file; `"-"` reads standard input.

    The index is the row number in the file. Columns whose cells are all numbers or missing are
    float. The others stay text, as does one whose decimal mark the file leaves open (`1,234`).

    Args:
        source: The file's path.
        sheet: A sheet's name, or its number from 1. Needed if several sheets have content.
        encoding: Overrides the detected text encoding.
        decimal: "." or ",": the decimal mark of numbers that are written as text.
        missing: Further codes for a missing value, such as 999.
        skip_rows: How many rows stand above the column names, or a list of rows to leave out.
        text: Columns of labels or ids, to keep as they are written.
        keep_all_rows: Take every row for data, even one that is a total or mean of others.

    Raises:
        InputError: The file is missing, damaged or too large, or is not one table of observations.

    Examples:
        >>> _ = pathlib.Path("scores.csv").write_text("version;score\\n2.10;1,5\\n2.9;n/a\\n")
        >>> bd.read_table("scores.csv", text=["version"]).to_dict("list")
        {'version': ['2.10', '2.9'], 'score': [1.5, nan]}
    """
    how: dict[str, Any] = {
        "sheet": sheet,
        "encoding": encoding,
        "decimal": decimal,
        "skip_rows": skip_rows,
    }
    frame = load_table(source, missing, text, keep_all_rows, **how)
    refuse_summary_rows(frame, frame.index)
    for name in frame.select_dtypes(float) if missing is None or np.size(missing) else ():
        if error := code_error(frame[name], suspects(frame[name].to_numpy())):
            warnings.warn(str(error), stacklevel=2)
    return frame


def load_table(
    source: Any,
    missing: Any = None,
    text: Any = (),
    keep_all_rows: bool = False,
    text_if_any: Sequence[str] = (),
    **how: Any,
) -> pd.DataFrame:
    """As `read_table`, but a doubtful cell is refused only once an analysis uses it."""
    if (decimal := how.get("decimal")) is not None:
        require_choice("decimal", decimal, (".", ","))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"source is a {type(source).__name__}; give a file's path, or '-'.")
    codes = None if missing is None else list(map(as_text, np.ravel(missing)))
    try:
        grid = _read(_load(source), Path(source).suffix.lower(), how)
        found = [name for name in grid.names if spelling_key(name) in text_if_any]
        text = [*np.ravel(text).tolist(), *found]
        return build_table(grid, Notation(decimal, codes), text, keep_all_rows)
    except InputError as error:
        name = "standard input" if source == "-" else repr(os.fspath(source))
        raise InputError(f"Cannot read {name}: {error}") from error.__cause__


def _read(raw: bytes, suffix: str, how: dict[str, Any]) -> Grid:
    sheet, encoding, skip = how.get("sheet"), how.get("encoding"), SkipRows.of(how.get("skip_rows"))
    if raw.startswith(_GZIP):
        try:
            raw = _drain(gzip.GzipFile(fileobj=io.BytesIO(raw)))
        except (OSError, EOFError, zlib.error) as error:
            raise InputError("its compressed data are damaged; copy it again.") from error
    if not raw:
        raise InputError("it is empty; save the table again.")
    if raw.startswith((_ZIP, _OLD_OFFICE)) or suffix in (".xlsx", ".ods"):
        _refuse_encoding(encoding)
        return read_workbook(raw, sheet, skip)
    if sheet is not None:
        raise InputError("only workbooks have sheets; leave out sheet= (--sheet).")
    if raw[:4] == raw[-4:] == b"PAR1" or suffix == ".parquet":
        _refuse_encoding(encoding)
        return read_parquet(raw).below(0, skip)
    if raw.startswith((b"$FL2", b"$FL3")) or suffix == ".sav":
        return read_spss(raw, encoding).below(0, skip)
    if raw.startswith(b"<stata_dta>") or suffix == ".dta":
        _refuse_encoding(encoding)
        return read_stata(raw).below(0, skip)
    return read_delimited(raw, encoding, how.get("decimal"), skip)


def _refuse_encoding(encoding: str | None) -> None:
    if encoding is not None:
        raise InputError("its format settles its encoding; leave out encoding= (--encoding).")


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


def _drain(pipe: Any) -> bytes:
    blocks, size = [], 0
    while block := pipe.read(_PIPE_BLOCK):
        size += len(block)
        require_size(size)
        blocks.append(block)
    return b"".join(blocks)
