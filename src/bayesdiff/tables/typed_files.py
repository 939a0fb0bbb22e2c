"""Parquet, SPSS and Stata files, which state their own column names and types."""

import io
import struct
from contextlib import suppress

import pandas as pd
import pyarrow as pa

from bayesdiff.core.errors import InputError
from bayesdiff.tables.layout import Grid, text_column
from bayesdiff.tables.limits import MAX_BYTES, require_size

_BYTES_PER_NUMBER = 8


def read_parquet(raw: bytes) -> Grid:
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
    return _from_arrow(pa.Table.from_batches(batches, file.schema_arrow))


def read_spss(raw: bytes, encoding: str | None) -> Grid:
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
    # The codes stay in the column, because a labelled rating scale is also used as numbers.
    grid = _from_arrow(pa.Table.from_pandas(data, preserve_index=False))
    return grid._replace(value_labels=about.variable_value_labels)


def read_stata(raw: bytes) -> Grid:
    try:
        with pd.read_stata(io.BytesIO(raw), convert_categoricals=False, iterator=True) as reader:
            data, sets = reader.read(), reader.value_labels()
            # pandas has no public way to tell which set of labels a column uses.
            labelled = zip(data.columns, reader._lbllist, strict=True)
    except (ValueError, OSError, StopIteration, struct.error) as error:
        raise InputError("it is damaged or not a Stata file; save it again.") from error
    grid = _from_arrow(pa.Table.from_pandas(data, preserve_index=False))
    return grid._replace(value_labels={name: sets.get(used, {}) for name, used in labelled})


def _from_arrow(table: pa.Table) -> Grid:
    rows = pd.RangeIndex(1, table.num_rows + 1)
    return Grid(list(map(_column, table.columns)), rows, table.column_names)


def _column(column: pa.ChunkedArray) -> pd.Series:
    kind = column.type
    if pa.types.is_dictionary(kind):  # a factor, whose levels and their order are declared
        declared = pa.chunked_array([column.combine_chunks().dictionary])
        levels = _column(declared).dropna().unique()
        cells = _column(column.cast(kind.value_type))
        return cells.astype(pd.CategoricalDtype(levels, bool(kind.ordered)))
    if kind == pa.float32() or pa.types.is_decimal(kind):  # so that 0.1 stays 0.1
        return column.cast(pa.string()).cast(pa.float64()).to_pandas()
    # An integer that no float holds exactly fails the first cast, and stays text.
    with suppress(pa.ArrowException):
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return column.cast(pa.float64()).to_pandas()
    with suppress(pa.ArrowException):
        if not pa.types.is_duration(kind):  # which would become a bare number of its own unit
            return text_column(column.cast(pa.large_string()))
    return pd.Series([cell if cell is None else str(cell) for cell in column.to_pylist()])
