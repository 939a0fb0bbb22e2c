"""Parquet and SPSS files, which state their own column names and types."""

import io
from contextlib import suppress

import pandas as pd
import pyarrow as pa

from bayesdiff.errors import InputError
from bayesdiff.tables.cells import VALUE_LABELS, build_table, mixed_column, text_column
from bayesdiff.tables.limits import MAX_BYTES, require_size
from bayesdiff.tables.numerals import Notation
from bayesdiff.tables.wording import as_text

_BYTES_PER_NUMBER = 8


def read_parquet(raw: bytes, decimal: str | None) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(raw))
        about = file.metadata
        require_size(about.num_rows * about.num_columns * _BYTES_PER_NUMBER)
        require_size(sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)))
        # Repeated text is stored once, so its size shows only as it is unpacked.
        batches, size = [], 0
        for batch in file.iter_batches(batch_size=8192):
            size += batch.nbytes
            require_size(size)
            batch.validate(full=True)
            batches.append(batch)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError("it is damaged or not a Parquet file; export it again.") from error
    return _from_arrow(pa.Table.from_batches(batches, file.schema_arrow), decimal)


def read_spss(raw: bytes, encoding: str | None, decimal: str | None) -> pd.DataFrame:
    try:
        import pyreadstat
    except ImportError:
        raise InputError("SPSS files need the [spss] extra; run pip install pyreadstat.") from None

    try:
        _, about = pyreadstat.read_sav(io.BytesIO(raw), metadataonly=True, encoding=encoding)
        row_size = max(1, sum(about.variable_storage_width.values()))
        require_size((about.number_rows or 0) * row_size)
        # Some writers leave the number of rows unstated.
        most_rows = 0 if about.number_rows else MAX_BYTES // row_size + 1
        data, about = pyreadstat.read_sav(io.BytesIO(raw), encoding=encoding, row_limit=most_rows)
        require_size(len(data) * row_size)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            "it is damaged or not an SPSS file; save it again, or give encoding= (--encoding)."
        ) from error
    frame = _from_arrow(pa.Table.from_pandas(data, preserve_index=False), decimal)
    # The codes stay in the column, because a labelled rating scale is also used as numbers.
    frame.attrs[VALUE_LABELS] = {
        as_text(name): {as_text(code): as_text(label) for code, label in names.items()}
        for name, names in about.variable_value_labels.items()
    }
    return frame


def _from_arrow(table: pa.Table, decimal: str | None) -> pd.DataFrame:
    columns = [_column(column) for column in table.columns]
    rows = pd.RangeIndex(1, table.num_rows + 1)
    return build_table(table.column_names, columns, rows, Notation(decimal), keep_blank_rows=True)


def _column(column: pa.ChunkedArray) -> pd.Series:
    kind = column.type
    if pa.types.is_decimal(kind):
        return mixed_column([None if cell is None else float(cell) for cell in column.to_pylist()])
    # An integer that no float holds exactly fails the first cast, and stays text.
    with suppress(pa.ArrowException):
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return column.cast(pa.float64()).to_pandas()
    with suppress(pa.ArrowException):
        return text_column(column.cast(pa.large_string()))
    return mixed_column(column.to_pylist())
