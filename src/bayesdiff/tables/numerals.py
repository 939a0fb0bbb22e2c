"""Cells to numbers: which texts are numbers, and whether a point or a comma is the decimal mark."""

import re
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesdiff.core.inputs import TRUTH_VALUES

HEAD_ROWS = 200  # These show a table's header, and how its numbers are written.
MISSING_LABELS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "#NULL!", "."}
# "None" and "Na" can name a group, but never a value.
MISSING = MISSING_LABELS | {"na", "Na", "N/a", "NAN", "Null", "None", "none", "NONE", "\\N", ""}
_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " \u00a0\u2009\u202f'’"
# Not NFKC, which would turn 10² into 102.
_TO_ASCII = str.maketrans("０１２３４５６７８９．，＋－−％￥", "0123456789.,+--%¥")
_UNIT = r"%|[A-Z]{0,2}[$€£¥₹₩₽₺₪]|円|kr\.?|zł|Kč|USD|EUR|GBP|CHF"


def _grammar(mark: str) -> str:
    grouped = "|".join(
        f"[1-9][0-9]{{0,2}}(?:[{separators}][0-9]{{3}})+"
        for separators in (_OTHER_MARK[mark], _SPACERS)
    )
    plain = f"(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    return f"^[+-]?(?:{plain}|(?:{grouped})(?:[{mark}][0-9]+)?)$"


_GRAMMARS = {mark: _grammar(mark) for mark in _OTHER_MARK}
_ANY_NUMBER = re.compile("|".join(_GRAMMARS.values()))


class Notation(NamedTuple):
    """What is known, outside a column, of how its numbers are written."""

    decimal: str | None = None  # Chosen by the user.
    missing: list[str] | None = None  # The user's codes for a missing value.
    separator: str | None = None  # Between the fields of a text file.
    marks_seen: str = ""  # Decimal marks that the file's columns prove.


class Parsed(NamedTuple):
    values: np.ndarray  # NaN for missing and unreadable cells.
    unreadable: np.ndarray
    ambiguous: np.ndarray  # The unreadable cells that a choice of decimal mark would settle.


def is_number(cell: object) -> bool:
    """Whether the cell is a number under either decimal mark, with or without a unit."""
    if isinstance(cell, str):
        return _ANY_NUMBER.match(re.sub(_UNIT, "", cell.translate(_TO_ASCII)).strip()) is not None
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool | np.timedelta64)


def is_value(cell: object) -> bool:
    """Whether the cell could stand in a column of numbers."""
    return is_number(cell) or str(cell) in MISSING or str(cell).lower() in TRUTH_VALUES


def proven_mark(text: pa.Array) -> str:
    """The decimal mark that most cells need in order to be numbers, if any do."""
    point, comma = (_matches(text, grammar) for grammar in _GRAMMARS.values())
    return "" if np.array_equal(point, comma) else "." if point.sum() >= comma.sum() else ","


def parse(column: pd.Series, notation: Notation) -> Parsed:
    """Read a column of any dtype. Numbers stored as numbers never depend on the decimal mark."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(np.asarray(column))
    if column.dtype.kind in "fiub":
        # Single precision is kept, as it tells how the values were rounded.
        values = column.to_numpy("f" if column.dtype == "f" else float, na_value=np.nan)
        parsed = Parsed(values, np.isinf(values), np.zeros(len(values), dtype=bool))
    elif pd.api.types.infer_dtype(column) == "string":
        parsed = _parse_text(pa.array(column, pa.large_string()), notation)
    else:
        stored = np.array([not isinstance(c, str) and is_number(c) for c in column], dtype=bool)
        texts = column.astype(object).map(str).where(column.notna() & ~stored, None)
        parsed = _parse_text(pa.array(texts, pa.large_string()), notation, column[stored])
        parsed.values[stored] = column[stored].to_numpy(float)
        parsed.unreadable[np.isinf(parsed.values)] = True
    if codes := [
        float(code) for code in notation.missing or () if re.fullmatch(r"-?\d+\.?\d*", code)
    ]:
        return parsed._replace(
            values=np.where(np.isin(parsed.values, codes), np.nan, parsed.values)
        )
    return parsed


def _parse_text(text: pa.Array, notation: Notation, stored: pd.Series | None = None) -> Parsed:
    none = np.zeros(len(text), dtype=bool)
    if not notation.missing and (plain := _plain(text, notation)) is not None:
        return Parsed(plain, np.isinf(plain), none)
    text = pc.utf8_trim_whitespace(text)
    spellings = pa.array([*MISSING, *(notation.missing or ())], text.type)
    text = pc.if_else(pc.is_in(text, spellings), None, text)
    if (plain := _plain(text, notation)) is not None:
        return Parsed(plain, np.isinf(plain), none)

    filled, text = np.asarray(text.is_valid()), text.fill_null("")
    if pc.all(pc.string_is_ascii(text)).as_py() is False:
        text = pa.array([cell.translate(_TO_ASCII) for cell in text.to_pylist()], text.type)
    text = _without_unit(text)
    mark, ambiguous = notation.decimal or proven_mark(text), none
    if not mark:
        numerals = _matches(text, _GRAMMARS["."])
        if not (mark := _mark_from_context(pc.filter(text, numerals), notation)):
            mark, ambiguous = ".", numerals & _matches(text, "[.,]")
    readable = _matches(text, _GRAMMARS[mark]) & ~ambiguous
    digits = pc.replace_substring_regex(text.filter(readable), f"[^0-9eE+{mark}-]", "")
    values = np.full(len(text), np.nan)
    values[readable] = pc.replace_substring(digits, mark, ".").cast(pa.float64())
    if np.isin(values[readable], (0, 1)).all() and (stored is None or stored.isin((0, 1)).all()):
        for word, value in TRUTH_VALUES.items():
            values[_matches(text, f"(?i)^{word}$")] = value
    return Parsed(values, filled & ~np.isfinite(values), ambiguous)


def _plain(text: pa.Array, notation: Notation) -> np.ndarray | None:
    """The usual column, of bare numbers, which Arrow converts ten times faster."""
    mark = notation.decimal or proven_mark(text[:HEAD_ROWS])
    if mark != "." and (mark or notation.separator != ","):
        text = pc.replace_substring(text, ".", "?")  # a point may mark thousands
        text = pc.replace_substring(text, ",", ".") if mark else text
    with suppress(pa.ArrowInvalid):
        text[:HEAD_ROWS].cast(pa.float64())  # failing on every cell of a long column is slow
        return np.array(text.cast(pa.float64()))
    return None


def _without_unit(text: pa.Array) -> pa.Array:
    """Drop the percent sign or currency that most numbers have. A cell without it is no number."""
    units = [re.search(_UNIT, cell) for cell in text[:HEAD_ROWS].to_pylist() if is_number(cell)]
    found = [unit[0] for unit in units if unit]
    if 2 * len(found) <= len(units):
        return text
    unit = re.escape(max(set(found), key=found.count))
    bare = pc.replace_substring_regex(text, f"[{_SPACERS}]*{unit}[{_SPACERS}]*", "")
    bare = pc.replace_substring_regex(bare, r"^\((.*)\)$", r"-\1")  # an accountant's minus
    return pc.if_else(_matches(text, unit), bare, "")


def _mark_from_context(numerals: pa.Array, notation: Notation) -> str:
    """The decimal mark of a column of cells like 1,234 or 1.234; "" if nothing settles it."""
    seen, semicolons = notation.marks_seen, notation.separator == ";"
    has_point, has_comma = (_matches(numerals, f"[{mark}]").any() for mark in ".,")
    if has_point == has_comma:
        return "" if has_point else "."
    # One column of item numbers such as 3.1 must not multiply another by 1,000,
    # so a mark is taken for thousands only where the separator agrees.
    if seen in ("." if has_point else ",", "," if semicolons else "."):
        return seen
    if has_comma or semicolons:
        return ""
    # 987 beside 1.050 suggests thousands.
    doubtful = "," in seen or _matches(numerals, "^[+-]?[0-9]{3}$").any()
    return "" if doubtful and notation.separator != "," else "."


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))
