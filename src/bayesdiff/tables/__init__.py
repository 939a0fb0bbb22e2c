"""Files in, samples out. No statistics, and no guess where a file could mean two things."""

from bayesdiff.tables.columns import find_column, find_label, labels, numbers
from bayesdiff.tables.reading import read_table
from bayesdiff.tables.selection import (
    Selection,
    one_column,
    paired_columns,
    paired_rows,
    two_columns,
    two_groups_of_rows,
)
from bayesdiff.tables.writing import writable_suffix, write_table

__all__ = [
    "Selection",
    "find_column",
    "find_label",
    "labels",
    "numbers",
    "one_column",
    "paired_columns",
    "paired_rows",
    "read_table",
    "two_columns",
    "two_groups_of_rows",
    "writable_suffix",
    "write_table",
]
