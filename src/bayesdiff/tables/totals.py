"""Summary rows, which would pass for data. One must both stand out and add up."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesdiff.core.arrays import Array, Indices

_TOTAL, _MEAN, _MEDIAN, _SPREADS = 0, 1, 2, (3, 4, 5, 6)  # places in `_statistics`
# What each word can stand for. A Total is often a mean; the last only keep a footer together.
_WORDS: dict[tuple[int, ...], str] = {
    _SPREADS: r"\b(?:sd|s\.d|sem?|std?\.? ?(?:dev|err)\w*|std|deviation|error|var(?:iance)?)\b",
    (_MEDIAN,): r"\bm[eé]dian[ae]?\b",
    (_MEAN,): r"\b(?:means?|average|avg|mittelwert|moyenne|m[eé]dia|promedio)\b|平均",
    (_TOTAL, _MEAN): r"\b(?:(?:sub)?tota+le?s?|sum(?:a|me)?|somme|gesamt|overall)\b|[合総小]計",
    (): r"^(?:min(?:imum)?|max(?:imum)?|range|count)\W*$",
}
_MOST_SUMMARIES = 8  # in a footer: N, Total, Mean, Median, SD, SE, Min and Max
_MOST_RUNS = 20  # show whether a mark means a summary; a million blank labels need not be tried
_COARSEST = 0.02  # of its size, that a summary may have been rounded by: two digits or so
_COMMON = 0.05  # of the rows: in a long table a few will equal the mean, and that says nothing


@dataclass(frozen=True, eq=False)
class _Table:
    numbers: list[Array]
    labels: list[pd.Series]

    @cached_property
    def figures(self) -> list[Array]:
        """The numbers, but for a column that only counts the rows."""
        return [c for c in self.numbers if not _is_numbering(c[~np.isnan(c)])] or self.numbers


class _Mark(NamedTuple):
    """The rows that stand out in one way, and the labels whose text does it, if any."""

    rows: np.ndarray
    labels: pd.Series | None = None
    is_word: bool = False

    def uses(self, rows: Sequence[int]) -> int:
        """How often these rows' labels occur. A group's recurs, as placebo does among doses."""
        return 0 if self.labels is None else self.labels.isin(self.labels.iloc[rows]).sum()


def summary_rows(numbers: list[Array], labels: list[pd.Series], rows: pd.Index) -> list[int]:
    """The summaries among `rows`, given the table's columns of numbers and its other columns."""
    if not numbers or len(rows) < 3:
        return []
    table = _Table(numbers, [column.astype("string[pyarrow]") for column in labels])
    found = np.zeros(len(rows), dtype=bool)
    found[[0, -1]] = _is_total(numbers, 0), _is_total(numbers, -1)
    for mark in _marks(table, rows):
        if 0 < 2 * mark.rows.sum() < len(rows):
            found[_adding_up(table, mark)] = True
    return rows[found].tolist()


def _is_total(numbers: list[Array], row: int) -> bool:
    """Of two columns, and of a third of them, as two among dozens can be luck."""
    filled = [column for column in numbers if np.abs(column[row]) > 0]
    return sum(_is_sum(column, row) for column in filled) >= max(2, len(filled) / 3)


def _is_sum(column: Array, row: int) -> bool:
    """Exactly, and of three or more values: 1, 2, 3 count rows, and one among zeros can recur."""
    is_equal = np.isclose(2 * column[row], np.nansum(column), rtol=1e-12, atol=0)
    return bool(is_equal and np.count_nonzero(np.nan_to_num(column)) > 3)


def _marks(table: _Table, rows: pd.Index) -> Iterator[_Mark]:
    for labels in table.labels:
        has_word = labels.str.contains("|".join(_WORDS.values()), case=False, na=False)
        yield _Mark(has_word.to_numpy(bool), labels, is_word=True)
        yield _Mark(labels.isna().to_numpy())
        yield _Mark(~labels.str.contains(r"\d", na=True).to_numpy(bool), labels)
    for column in table.numbers:
        if (blank := np.isnan(column)).any() and _is_numbering(column[~blank]):
            yield _Mark(blank)
    gaps = np.diff(rows, prepend=rows[0]) > 1
    if len(table.numbers) + len(table.labels) > 1 or gaps.sum() == 1:  # else, missing values
        sizes = np.bincount(sections := np.cumsum(gaps))
        yield _Mark(sizes[sections] <= min(_MOST_SUMMARIES, sizes.max() / 2))
        yield _Mark(gaps)


def _is_numbering(values: Array) -> bool:
    return 2 * int(np.sum(np.diff(values) == 1)) > len(values)


def _adding_up(table: _Table, mark: _Mark) -> Indices:
    """All the marked rows, if most runs of them add up; otherwise any such run at an end."""
    starts, stops = np.flatnonzero(np.diff(mark.rows, prepend=0, append=0)).reshape(-1, 2).T
    runs = list(map(range, starts, stops, strict=True))
    tops, bottoms = np.r_[0, stops[:-1]], np.r_[starts[1:], len(mark.rows)]
    cells = {}
    for index in {*range(len(runs))[:_MOST_RUNS], len(runs) - 1}:
        blocks = slice(tops[index], starts[index]), slice(stops[index], bottoms[index])
        if count := _matching_cells(table, mark, runs[index], blocks):
            cells[runs[index]] = count
    # In mid-table, a blank label and one cell that matches are likelier to be luck.
    is_telling = mark.is_word or sum(cells.values()) > 1
    if is_telling and 2 * len(cells) > min(len(runs), _MOST_RUNS):
        return np.flatnonzero(mark.rows)
    ends = [run for run in cells if _is_at_end(run, mark) and mark.uses(run) <= len(run)]
    return np.array([row for run in ends for row in run], dtype=int)


def _is_at_end(run: range, mark: _Mark) -> bool:
    """A footer's words may have others between them, as N stands between Mean and SD."""
    reach = 2 if mark.is_word else 1
    return run.start < reach or run.stop > len(mark.rows) - reach


def _matching_cells(table: _Table, mark: _Mark, run: range, blocks: tuple[slice, slice]) -> int:
    """Of a run of marked rows, if a third add up, as the rest may be counts or extremes.

    Rows of one label may be a group, so all of those must.
    """
    if len(run) > 3 * _MOST_SUMMARIES:
        return 0
    cells = [
        max(_matches(table, mark, row, rest) for rest in _neighbours(table, mark, run, row, blocks))
        for row in run
    ]
    is_one_label = mark.labels is not None and mark.labels.iloc[run].nunique() == 1
    needed = len(run) if is_one_label else len(run) / 3
    return sum(cells) if np.count_nonzero(cells) >= needed else 0


def _neighbours(
    table: _Table, mark: _Mark, run: range, row: int, blocks: tuple[slice, slice]
) -> Iterator[slice | np.ndarray]:
    """The rows above and below; and from an end, all the rest, and each group that it names."""
    yield from blocks
    if _is_at_end(run, mark):
        yield ~mark.rows
        yield np.r_[: run.start, run.stop : len(mark.rows)]
        words = {labels.iloc[row] for labels in table.labels} - {pd.NA}
        names = words | set(re.findall(r"\w+", " ".join(words)))
        for labels in table.labels:
            yield labels.isin(names).to_numpy() & ~mark.rows


def _matches(table: _Table, mark: _Mark, row: int, neighbours: slice | np.ndarray) -> int:
    """How many cells are statistics, if most are. One is enough for a total that says it is."""
    kinds = _named_statistics(mark, row)
    matches = []
    is_named_total = False
    for column in table.figures:
        value, rest = column[row], column[neighbours]
        rest = rest[np.isfinite(rest)]
        if not (np.isfinite(value) and len(rest) > 1 and np.ptp(rest)):
            continue
        is_near = np.abs(_statistics(rest) - value) < _tolerance(value)
        if mark.is_word and _TOTAL in kinds and is_near[_TOTAL] and value not in rest:
            is_named_total = True
            matches.append(True)
        elif not is_near[kinds].any():
            matches.append(False)
        elif not _could_be_luck(value, rest, mark, row):
            matches.append(True)
    return sum(matches) if is_named_total or 2 * sum(matches) > len(matches) else 0


def _could_be_luck(value: float, rest: Array, mark: _Mark, row: int) -> bool:
    """A value that other rows have is ordinary, as a rating of 3 is, even if it is their mean."""
    is_ordinary = len(rest) < 3 or float(np.mean(rest == value)) >= _COMMON
    return is_ordinary and (not mark.is_word or mark.uses([row]) > 1)


def _named_statistics(mark: _Mark, row: int) -> list[int]:
    if not mark.is_word or mark.labels is None:
        return [_TOTAL, _MEAN, _MEDIAN, *_SPREADS]
    label = mark.labels.iloc[row]
    return [k for kinds, words in _WORDS.items() if re.search(words, label, re.I) for k in kinds]


@np.errstate(all="ignore")
def _statistics(values: Array) -> Array:
    sd = values.std(ddof=1)
    spreads = [sd, values.std(), sd / np.sqrt(len(values)), sd**2]
    return np.array([values.sum(), values.mean(), np.median(values), *spreads])


def _tolerance(value: float) -> float:
    """Half of its last digit, and a little for the arithmetic."""
    exponent = int(Decimal(f"{value:.9g}").as_tuple().exponent)
    return min(0.501 * 10.0**exponent, _COARSEST * abs(value))
