"""Cells to numbers: which texts are numbers, and whether a point or a comma is the decimal mark."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = "NA"  # How R writes an empty cell.
EXACT_INTEGERS = 2.0**53
_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " \u00a0\u2009\u202f'’"
# Not NFKC, which would turn 10² into 102.
_TO_ASCII = str.maketrans("０１２３４５６７８９．，＋－−", "0123456789.,+--")


def _grammar(mark: str) -> str:
    grouped = "|".join(
        f"[1-9][0-9]{{0,2}}(?:[{separators}][0-9]{{3}})+"
        for separators in (_OTHER_MARK[mark], _SPACERS)
    )
    plain = f"(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    return f"^[+-]?(?:{plain}|(?:{grouped})(?:[{mark}][0-9]+)?)$"


_GRAMMARS = {mark: _grammar(mark) for mark in _OTHER_MARK}
_ANY_NUMBER = re.compile("|".join(_GRAMMARS.values()))


@dataclass(frozen=True)
class Notation:
    """What is known, outside a column, of how its numbers are written."""

    decimal: str | None = None  # Chosen by the user.
    separator: str | None = None  # Between the fields of a text file.
    marks_seen: str = ""  # Decimal marks that the file's columns prove.


@dataclass(frozen=True)
class Parsed:
    values: np.ndarray  # NaN for empty and unreadable cells.
    unreadable: np.ndarray
    ambiguous: np.ndarray  # The unreadable cells that a choice of decimal mark would settle.
    proven_mark: str = ""


def is_number(cell: object) -> bool:
    """Whether the cell is a number under either decimal mark."""
    if isinstance(cell, str):
        return _ANY_NUMBER.match(cell.strip().translate(_TO_ASCII)) is not None
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)


def marks_of(columns: Iterable[Parsed]) -> str:
    return "".join(sorted({each.proven_mark for each in columns if not each.unreadable.any()}))


def parse(column: pd.Series, notation: Notation) -> Parsed:
    """Read a column of any dtype. Numbers stored as numbers never depend on the notation."""
    if column.dtype.kind in "fiu":
        values = column.to_numpy(dtype=float, na_value=np.nan)
        return Parsed(values, np.isinf(values), np.zeros(len(values), dtype=bool))
    if isinstance(column.dtype, pd.StringDtype):
        return _parse_text(pa.array(column, pa.large_string()), notation)
    cells = column.to_numpy(dtype=object)
    filled = column.notna().to_numpy()
    stored = filled & np.array([not isinstance(c, str) and is_number(c) for c in cells], dtype=bool)
    texts = [
        str(cell) if keep else None for cell, keep in zip(cells, filled & ~stored, strict=True)
    ]
    parsed = _parse_text(pa.array(texts, pa.large_string()), notation)
    parsed.values[stored] = cells[stored].astype(float)
    parsed.unreadable[np.isinf(parsed.values)] = True
    return parsed


def _parse_text(text: pa.Array, notation: Notation) -> Parsed:
    text = pc.utf8_trim_whitespace(text.fill_null(""))
    if pc.all(pc.string_is_ascii(text)).as_py() is False:
        text = pa.array([cell.translate(_TO_ASCII) for cell in text.to_pylist()], text.type)
    filled = ~np.asarray(pc.is_in(text, pa.array(["", MISSING], text.type)))
    fits = {mark: _matches(text, grammar) for mark, grammar in _GRAMMARS.items()}
    votes = {mark: np.sum(fits[mark] & ~fits[other]) for mark, other in _OTHER_MARK.items()}
    proven = max(votes, key=votes.__getitem__) if any(votes.values()) else ""

    ambiguous = np.zeros(len(text), dtype=bool)
    mark = notation.decimal or proven
    if not mark:
        marked = fits["."] & _matches(text, "[.,]")
        mark = _mark_from_context(pc.filter(text, fits["."]), notation) if marked.any() else "."
        if not mark:
            mark, ambiguous = ".", marked

    readable = fits[mark] & ~ambiguous
    values = np.full(len(text), np.nan)
    values[readable] = _to_floats(pc.filter(text, readable), mark)
    return Parsed(values, filled & ~np.isfinite(values), ambiguous, proven)


def _mark_from_context(numerals: pa.Array, notation: Notation) -> str:
    """The decimal mark of a column of cells like 1,234 or 1.234; "" if nothing settles it."""
    seen, semicolons = notation.marks_seen, notation.separator == ";"
    has_point, has_comma = (_matches(numerals, f"[{mark}]").any() for mark in ".,")
    if has_point and has_comma:
        return ""
    if seen == ("." if has_point else ","):
        return seen
    # One column of item numbers such as 3.1 must not multiply another by 1,000,
    # so a mark is taken for thousands only where the separator agrees.
    if seen == ("," if semicolons else "."):
        return seen
    if has_comma or semicolons:
        return ""
    # 987 beside 1.050 suggests thousands.
    doubtful = "," in seen or _matches(numerals, "^[+-]?[0-9]{3}$").any()
    return "" if doubtful and notation.separator != "," else "."


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern))


def _to_floats(numerals: pa.Array, mark: str) -> np.ndarray:
    digits = pc.replace_substring_regex(numerals, f"[{_OTHER_MARK[mark]}{_SPACERS}]", "")
    return np.asarray(pc.replace_substring(digits, mark, ".").cast(pa.float64()))
