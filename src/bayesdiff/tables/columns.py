"""One column of any DataFrame, as numbers or as group labels."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from bayesdiff.errors import InputError
from bayesdiff.tables.cells import NOTATION, VALUE_LABELS
from bayesdiff.tables.numerals import Notation, Parsed, is_number, parse
from bayesdiff.tables.wording import as_text, listed, quoted, spelling_key


def find_column(frame: pd.DataFrame, name: str) -> str:
    """The column's real name: an exact match, else one that ignores case and stray spaces."""
    matches = [real for real in frame.columns if real == name] or [
        real for real in frame.columns if spelling_key(real) == spelling_key(name)
    ]
    if not matches:
        raise InputError(f"There is no column {quoted(name)}; use one of {listed(frame.columns)}.")
    if len(matches) > 1:
        raise InputError(f"{quoted(name)} fits several columns: {listed(matches)}; rename one.")
    return matches[0]


def parse_column(frame: pd.DataFrame, real_name: Hashable) -> Parsed:
    return parse(frame[real_name], Notation(**frame.attrs.get(NOTATION, {})))


def cell_error(column: pd.Series, wrong: np.ndarray, complaint: str) -> InputError:
    """Names the first wrong cell."""
    first = int(np.argmax(wrong))
    place = f"Row {as_text(column.index[first])}, column {quoted(column.name)}"
    return InputError(f"{place}: {quoted(column.iloc[first])} {complaint}.")


def numbers(frame: pd.DataFrame, name: str) -> pd.Series:
    """The column as floats, NaN where empty or ``NA``. Any other non-number is an InputError."""
    name = find_column(frame, name)
    parsed = parse_column(frame, name)
    if parsed.unreadable.any():
        first = int(np.argmax(parsed.unreadable))
        cell = frame[name].iloc[first]
        if parsed.ambiguous[first]:
            complaint = (
                "is ambiguous, as its mark may be decimal or thousands; "
                "name the decimal mark with decimal='.' or ',' (--decimal)"
            )
        elif isinstance(cell, str) and is_number(cell) and np.isnan(parsed.values[first]):
            complaint = (
                "has another decimal mark than the rest; correct it, or check decimal= (--decimal)"
            )
        else:
            complaint = "is not a finite number; correct the cell or leave it empty"
        raise cell_error(frame[name], parsed.unreadable, complaint)
    return pd.Series(parsed.values, index=frame.index, name=name)


def labels(frame: pd.DataFrame, name: str) -> pd.Series:
    """The column as text, missing where empty. Spellings of one label all become the first."""
    name = find_column(frame, name)
    value_labels = frame.attrs.get(VALUE_LABELS, {}).get(name, {})
    codes, distinct = pd.factorize(frame[name])
    texts = [value_labels.get(text) or text for text in map(as_text, distinct)]
    first_spelling: dict[str, str] = {}
    merged = [first_spelling.setdefault(spelling_key(text), text) or None for text in texts]
    # An empty cell has the code -1, which picks the final None.
    cells = np.array([*merged, None], dtype=object)[codes]
    return pd.Series(cells, index=frame.index, name=name, dtype=object)


def find_label(labels: pd.Series, wanted: object) -> str:
    """The group's real label, ignoring case and stray spaces."""
    groups = list(labels.dropna().unique())
    by_key = {spelling_key(group): group for group in groups}
    key = spelling_key(wanted)
    # A column of codes such as 01 or 0.50 was read as numbers.
    if key not in by_key and re.fullmatch(r"[+-]?[0-9]+([.,][0-9]+)?", key):
        key = as_text(float(key.replace(",", ".")))
    if key not in by_key:
        raise InputError(
            f"Column {quoted(labels.name)} has no group {quoted(wanted)}; "
            f"use one of {listed(groups)}."
        )
    return by_key[key]
