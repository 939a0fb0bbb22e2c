"""Where the table lies in a sheet or text file, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesdiff.core.errors import InputError, require_whole
from bayesdiff.tables.numerals import HEAD_ROWS, is_number, is_value
from bayesdiff.tables.wording import as_text, has_digit, listed

Row = Sequence[Any]
_DATA_RUN = 3


class SkipRows(NamedTuple):
    """The rows to leave out. If `top` was `given`, the names come right after those rows."""

    top: int
    rows: frozenset[int]
    given: bool

    @classmethod
    def of(cls, skip_rows: int | Sequence[int] | None) -> SkipRows:
        if isinstance(skip_rows, Integral):
            return cls(require_whole("skip_rows", skip_rows, least=0), frozenset(), True)
        rows = np.ravel(() if skip_rows is None else skip_rows).tolist()
        return cls(0, frozenset(require_whole("skip_rows", n, least=1) for n in rows), False)

    def __contains__(self, row: Any) -> bool:
        return row <= self.top or row in self.rows


class Grid(NamedTuple):
    """Cells as a reader found them, with their row numbers, and names once those are known."""

    columns: list[pd.Series]
    rows: pd.Index
    names: Row = ()
    separator: str | None = None
    value_labels: Mapping[str, Mapping[Any, Any]] = {}

    def head(self, skip: SkipRows) -> dict[int, Row]:
        first = slice(*self.rows.searchsorted([skip.top + 1, skip.top + HEAD_ROWS + 1]))
        cells = zip(*(column.iloc[first].tolist() for column in self.columns), strict=True)
        return dict(zip(self.rows[first], cells, strict=False))

    def below(self, row: int, skip: SkipRows) -> Grid:
        kept: Any = slice(self.rows.searchsorted(max(row, skip.top) + 1), None)
        if max(skip.rows, default=0) > row:
            kept = (self.rows > row) & ~self.rows.isin(skip.rows)
        return self._replace(columns=[c.iloc[kept] for c in self.columns], rows=self.rows[kept])


def text_column(text: pa.ChunkedArray) -> pd.Series:
    """Without stray spaces, and missing where empty."""
    # Trimming copies the column, so look first: as signed bytes, all spaces are 32 or less.
    contents = (chunk.buffers()[2] for chunk in text.chunks)
    if any(np.frombuffer(each or b"", np.int8).min(initial=127) <= 32 for each in contents):
        text = pc.utf8_trim_whitespace(text)
    empty = pc.equal(pc.binary_length(text), 0)
    return (pc.if_else(empty, None, text) if pc.any(empty).as_py() else text).to_pandas()


def is_blank(row: Row) -> bool:
    return all(pd.isna(cell) or not as_text(cell) for cell in row)


def find_header(head: Mapping[int, Row], skip: SkipRows) -> tuple[int, Row]:
    """The last row above the data, and the columns' names."""
    filled = {
        row: {column: cell for column, cell in enumerate(head[row]) if not is_blank([cell])}
        for row in sorted(head)
        if row not in skip and not is_blank(head[row])
    }
    if not filled:
        raise InputError("it is empty; save the table again.")
    header = min(filled) if skip.given else _likeliest_header(filled)
    # Qualtrics puts each question's text below its name, and in CSV a row of ids below that.
    extra = [row for row in (header + 1, header + 2) if row in filled]
    ids = [row for row in extra if '{"ImportId"' in str(filled[row])]
    texts = [row for row in extra[:1] if not any(map(is_number, filled[row].values()))]
    # Its older exports call the columns V1, V2 and so on, and have these names in the second row.
    names = {str(cell) for row in (header, *texts) for cell in filled[row].values()}
    is_qualtrics = {"StartDate", "ResponseId", "ResponseID"} & names
    last = max([header, *ids, *(texts if is_qualtrics else [])])
    return last, [filled[header].get(column, "") for column in range(len(head[header]))]


def _likeliest_header(filled: dict[int, dict[int, Any]]) -> int:
    """The row, no later than the start of the data, with the most words over numbers."""
    values = {row: {c for c in cells if is_value(cells[c])} for row, cells in filled.items()}
    uses = Counter(column for columns in values.values() for column in columns)
    numeric = {column for column, count in uses.items() if 4 * count >= max(uses.values())}

    def likeness(row: int) -> tuple[int, int, int]:
        words = {c: cell for c, cell in filled[row].items() if c not in values[row]}
        # Among equals: the first row of the last block, as an empty row often follows a title.
        block_start = -1 if row - 1 in filled else row
        return len(numeric & words.keys()), len(set(filled[row].values())), block_start

    # Looking no further than where the data start keeps a second table from hiding the first.
    candidates: list[int] = []
    run = 0
    for row in filled:
        if all(filled[row] != filled[earlier] for earlier in candidates):
            candidates.append(row)
        run = run + 1 if 2 * len(values[row] & numeric) > len(numeric) else 0
        if run == _DATA_RUN:
            break
    header = max([row for row in candidates if likeness(row)[0]] or candidates, key=likeness)
    if values[header] and not likeness(header)[0]:
        header = max(candidates, key=lambda row: 2 * len(filled[row]) > len(filled[header]) + 1)
        if not _stands_out(filled[header], [filled[row] for row in filled if row > header]):
            raise InputError(
                f"row {header} ({listed(map(as_text, filled[header].values()))}) looks like data, "
                f"not column names; put names above it, or if it is the names, pass "
                f"skip_rows={header - 1} (--skip-rows {header - 1})."
            )
    return header


def _stands_out(names: dict[int, Any], below: list[dict[int, Any]]) -> bool:
    """Whether names such as 2019, or id beside 0 and 10, are unlike all that is under them."""

    def kind(cell: object) -> tuple[bool, bool]:
        return has_digit(cell), bool(re.fullmatch(r"(19|20)\d\d", as_text(cell)))

    unlike = [all(kind(cell) != kind(r[c]) for r in below if c in r) for c, cell in names.items()]
    years = any(kind(cell)[1] for row in below for cell in row.values())
    return any(unlike) and not years


def column_names(header: Row) -> list[str]:
    """Distinct names. A repeated name is given to neither column, so that it cannot be misused."""
    names = [as_text(cell) for cell in header]
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{name} (column {number})".strip()
        for number, name in enumerate(names, start=1)
    ]
