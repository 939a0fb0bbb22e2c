"""Which row of a sheet or text file is the header, and what the columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from bayesdiff.errors import InputError
from bayesdiff.tables.numerals import MISSING, is_number
from bayesdiff.tables.wording import as_text, listed

Row = Sequence[Any]

HEAD_ROWS = 200  # The header is looked for in these.


def is_blank(row: Row) -> bool:
    return not any(str(cell).strip() for cell in row)


def find_header(head: Sequence[Row]) -> int:
    """The position of the row that names the columns, below any titles."""
    filled = {
        position: {column: cell for column, cell in enumerate(row) if as_text(cell)}
        for position, row in enumerate(head)
        if not is_blank(row)
    }
    if not filled:
        raise InputError("it is empty; save the table again.")
    numbers = {
        position: {column for column, cell in row.items() if is_number(cell) or cell == MISSING}
        for position, row in filled.items()
    }
    number_columns = set().union(*numbers.values())

    def likeness_to_header(position: int) -> tuple[int, int, int, int]:
        words = {c: cell for c, cell in filled[position].items() if c not in numbers[position]}
        over_numbers = len(number_columns & words.keys())
        # Among equals: the first row of the last block, as an empty row often follows a title.
        block_start = -1 if position - 1 in filled else position
        return over_numbers, len(set(words.values())), len(filled[position]), block_start

    # Looking no further than where the data start keeps a second table from hiding the first.
    candidates: list[int] = []
    for position, following in zip(filled, [*list(filled)[1:], None], strict=True):
        if all(filled[position] != filled[earlier] for earlier in candidates):
            candidates.append(position)
        if numbers[position] and following is not None and numbers[position] & numbers[following]:
            break
    header = max(candidates, key=likeness_to_header)

    names = filled[header]
    if numbers[header] and not likeness_to_header(header)[0]:
        below = [
            cell for position, row in filled.items() if position > header for cell in row.values()
        ]
        if not all(_is_year(names[c]) for c in numbers[header]) or any(map(_is_year, below)):
            raise InputError(
                f"row {header + 1} ({listed(map(as_text, names.values()))}) looks like data, not "
                "column names; put a row of names that are not numbers above the data."
            )
    return header


def _is_year(cell: object) -> bool:
    return re.fullmatch(r"(19|20)\d\d", as_text(cell)) is not None


def column_names(header: Row) -> list[str]:
    """Distinct names. A repeated name is given to neither column, so that it cannot be misused."""
    names = [as_text(cell) for cell in header]
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{name} (column {number})".strip()
        for number, name in enumerate(names, start=1)
    ]
