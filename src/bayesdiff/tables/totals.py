"""Summary rows below a table, which would pass for more observations."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from bayesdiff.errors import InputError
from bayesdiff.tables.columns import parse_column
from bayesdiff.tables.layout import HEAD_ROWS
from bayesdiff.tables.numerals import is_number
from bayesdiff.tables.wording import as_text, quoted, spelling_key

_FOOT_ROWS = 8
_SUMMARY_WORD = re.compile(
    r"((grand|sub|overall|column|group) ?)?"
    r"(totals?|sum|means?|average|avg|median|sd|se|sem|st(d|andard)?\.? ?dev(iation)?|std|overall"
    r"|summe|gesamt|mittelwert|moyenne|somme|totale|totaal|suma|promedio|合計|総計|小計|計|平均値?|標準偏差)"
    r"[.:]?( ?\(.*\))?"
)


def refuse_summary_rows(frame: pd.DataFrame) -> None:
    row = _labelled_summary(frame) or _unlabelled_summary(frame)
    if row:
        first_cell = as_text(frame.loc[row].dropna().iloc[0])
        raise InputError(
            f"row {row}, starting {quoted(first_cell)}, looks like a total or summary of the rows "
            "above; delete it, or if it is an observation, move it to the top."
        )


def _labelled_summary(frame: pd.DataFrame) -> int | None:
    start = max(1, len(frame) - _FOOT_ROWS)
    for row, cells in zip(frame.index[start:], frame.iloc[start:].to_numpy(object), strict=True):
        filled = np.flatnonzero(pd.notna(cells))
        if not any(map(is_number, cells[filled])):
            continue
        word = spelling_key(cells[filled[0]])
        if _SUMMARY_WORD.fullmatch(word):
            uses = Counter(map(spelling_key, frame.iloc[-HEAD_ROWS:, filled[0]].dropna()))
            # "Total" can also be one of a few groups, as in total and partial knee replacement.
            if uses[word] == 1 or len(uses) > max(3, uses.total() / 3):
                return int(row)
    return None


def _unlabelled_summary(frame: pd.DataFrame) -> int | None:
    """The last row, if each of its numbers is a sum or a mean that chance would hardly give."""
    if len(frame) < 5:
        return None
    last_row = frame.iloc[-1]
    lacks_label = any(
        pd.isna(last_row[name]) for name in frame.columns[:1] if frame[name].dtype != float
    )
    set_apart = lacks_label or frame.index[-1] - frame.index[-2] > 1
    columns = [name for name, cell in last_row.dropna().items() if is_number(cell)]
    for name in columns:
        values = parse_column(frame, name).values
        last, above = values[-1], values[:-1]
        if not np.isfinite(total := above.sum()):
            above = above[np.isfinite(above)]
            total = above.sum()
        if len(above) < 4:
            return None
        is_sum = np.isclose(last, total, rtol=1e-9, atol=0)
        is_mean = np.isclose(last, total / len(above), rtol=1e-9, atol=0) and last not in above
        unusual = set_apart or round(last, 2) != last
        towers = is_sum and abs(last) > max(10, 2 * np.abs(above).max())
        if not (last and (towers or (unusual and (is_sum or is_mean)))):
            return None
    return int(frame.index[-1]) if columns else None
