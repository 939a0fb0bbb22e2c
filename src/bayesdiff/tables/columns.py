"""One column of any DataFrame, as numbers or as group labels."""

import warnings
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesdiff.core.errors import InputError, require_choice
from bayesdiff.tables.codes import Suspects, suspects
from bayesdiff.tables.numerals import MISSING_LABELS, Notation, Parsed, is_number, parse
from bayesdiff.tables.wording import as_text, listed, quoted, spelling_key

# Keys of DataFrame.attrs. The values are plain, because pandas saves them as JSON.
NOTATION, VALUE_LABELS = "bayesdiff_notation", "bayesdiff_value_labels"
SUMMARY_ROWS = "bayesdiff_summary_rows"
_MOST_DOSES = 10
_NO_NUMBER = (
    "is not a finite number; correct it, name it with missing= (--missing), or leave its row out "
    "with skip_rows= (--skip-rows)"
)


def names_of(given: Any) -> list[Any]:
    """None, one name, or any collection of them. A series is a column, and so no collection."""
    if given is None:
        return []
    is_several = pd.api.types.is_list_like(given) and not isinstance(given, pd.Series)
    return list(given) if is_several else [given]


def find_column(frame: pd.DataFrame, name: Hashable) -> str:
    """The column's real name: an exact match, else one that ignores case and stray spaces."""
    if pd.api.types.is_list_like(name) and not isinstance(name, tuple):
        raise InputError(
            f"A {type(name).__name__} stands where a column's name is needed; with a table, give "
            "the names of columns, and not their values."
        )
    # A wide batch would repeat the search for every row.
    if isinstance(name, str) and name in frame and isinstance(frame.columns.get_loc(name), int):
        return frame.columns[frame.columns.get_loc(name)]
    matches = [real for real in frame.columns if real == name] or [
        real for real in frame.columns if spelling_key(real) == spelling_key(name)
    ]
    if not matches:
        raise InputError(f"There is no column {quoted(name)}; use one of {listed(frame.columns)}.")
    if len(matches) > 1:
        raise InputError(f"{quoted(name)} fits several columns: {listed(matches)}; rename one.")
    return matches[0]


def _notation(frame: pd.DataFrame) -> Notation:
    return Notation(**frame.attrs.get(NOTATION, {"missing": []}))


def parse_column(frame: pd.DataFrame, real_name: Hashable) -> Parsed:
    return parse(frame[real_name], _notation(frame))


def cell_error(column: pd.Series, wrong: np.ndarray, complaint: str) -> InputError:
    """Names the first wrong cell."""
    first = int(np.argmax(wrong))
    place = f"Row {as_text(column.index[first])}, column {quoted(column.name)}"
    return InputError(f"{place}: {quoted(as_text(column.iloc[first]))} {complaint}.")


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column that is read once. Only the cells that are then used can fail it."""

    frame: pd.DataFrame
    name: str
    parsed: Parsed
    complaint: str = _NO_NUMBER
    may_be_coded: bool = True
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str, *, may_be_coded: bool = True) -> Numbers:
        name = find_column(frame, name)
        return cls(frame, name, parse_column(frame, name), may_be_coded=may_be_coded)

    @cached_property
    def suspects(self) -> Suspects | None:
        """Judged by the whole column, as one arm may have nothing but zeros and codes."""
        is_open = self.may_be_coded and _notation(self.frame).missing != []
        return suspects(self.parsed.values) if is_open else None

    def at(self, rows: Any = slice(None)) -> pd.Series:
        """These rows as floats, NaN where missing."""
        return pd.Series(self.values(rows), self.frame.index[rows], name=self.name, copy=False)

    def values(self, rows: Any) -> np.ndarray:
        """The same as an array. Only a column that has something wrong is looked at again."""
        values = self.parsed.values[rows]
        if self._has_unreadable:
            self._refuse_unreadable(rows)
        if not (self.frame.attrs.get(SUMMARY_ROWS) or self.suspects):
            return values
        column = pd.Series(values, self.frame.index[rows], name=self.name, copy=False)
        if self.frame.attrs.get(SUMMARY_ROWS):
            refuse_summary_rows(self.frame, column.dropna().index)
        if error := code_error(column, self.suspects):
            if _notation(self.frame).missing is None:
                raise error
            # Whoever names some codes may have meant to leave the others.
            warnings.warn(str(error), stacklevel=2)
        return values

    @cached_property
    def _has_unreadable(self) -> bool:
        return bool(self.parsed.unreadable.any())

    def _refuse_unreadable(self, rows: Any) -> None:
        values, unreadable, ambiguous = (each[rows] for each in self.parsed)
        if not unreadable.any():
            return
        cells = self.frame[self.name].iloc[rows]
        first, complaint = int(np.argmax(unreadable)), self.complaint
        if ambiguous[first]:
            complaint = (
                "is ambiguous, as its mark may be decimal or thousands; "
                "name the decimal mark with decimal='.' or ',' (--decimal)"
            )
        elif complaint == _NO_NUMBER and is_number(cells.iloc[first]) and np.isnan(values[first]):
            complaint = "has another decimal mark or unit than the rest; write them alike"
        raise cell_error(cells, unreadable, complaint)


def numbers(frame: pd.DataFrame, name: str, *, may_be_coded: bool = True) -> pd.Series:
    return Numbers.of(frame, name, may_be_coded=may_be_coded).at()


def refuse_summary_rows(frame: pd.DataFrame, used: pd.Index) -> None:
    if len(rows := used.intersection(frame.attrs[SUMMARY_ROWS])):
        first, shown = frame.loc[rows[0]].dropna().iloc[0], frame.attrs[SUMMARY_ROWS][:24]
        flag = " ".join(f"{row}-{row}" for row in shown)
        raise InputError(
            f"Row {rows[0]}, starting {quoted(as_text(first))}, is a total, mean or spread of the "
            f"rows beside it. Delete the summary rows, or pass skip_rows={shown} (--skip-rows "
            f"{flag}); if it is an observation, pass keep_all_rows=True (--keep-all-rows)."
        )


def code_error(column: pd.Series, found: Suspects | None) -> InputError | None:
    if found and (is_code := np.isin(column, found.codes)).any():
        return cell_error(column, is_code, str(found))
    return None


def labels(
    frame: pd.DataFrame, name: str, spelling: str | None = None, kept: Collection[object] = ()
) -> pd.Series:
    """The column as categories of text. Those `kept` are labels even if they spell "missing"."""
    require_choice("labels", spelling or "exact", ("exact", "merge"))
    name = find_column(frame, name)
    value_labels = frame.attrs.get(VALUE_LABELS, {}).get(name, {})
    is_declared = isinstance(frame[name].dtype, pd.CategoricalDtype)
    spellings = set() if is_declared else MISSING_LABELS - {*value_labels.values()}
    missing = {*spellings, *(_notation(frame).missing or ())} - set(map(as_text, kept))
    codes, distinct = pd.factorize(frame[name])
    texts = [value_labels.get(text, text) for text in map(as_text, distinct)]
    known = [text if text and text not in missing else None for text in texts]
    if spelling == "merge":
        first: dict[str, str] = {}
        known = [text and first.setdefault(spelling_key(text), text) for text in known]
    # An empty cell has the code -1, which picks the final None.
    merged, categories = pd.factorize(np.array([*known, None], dtype=object))
    return pd.Series(pd.Categorical.from_codes(merged[codes], categories), frame.index, name=name)


def missing_text(frame: pd.DataFrame, labels: pd.Series) -> list[str]:
    """A note on text such as NA that was taken as missing, since it could be North America."""
    if labels.name not in frame or not labels.hasnans:
        return []
    cells = frame[labels.name][labels.isna().to_numpy()].dropna().unique()
    texts = sorted(MISSING_LABELS.intersection(map(as_text, cells)))
    note = (
        f"Took {listed(texts)} in the column {quoted(labels.name)} as missing; if it is a label, "
        "spell it otherwise, or make the column a categorical."
    )
    return [note] if texts else []


def ids(
    frame: pd.DataFrame, names: Any, spelling: str | None, used: Any = slice(None)
) -> pd.Series:
    """Each row's unit, which several columns may name together. It needs a label in each."""
    if not (parts := [_ids(frame, name, spelling, used) for name in names_of(names)]):
        raise InputError("id is empty; name the column that gives each row's unit.")
    if len(parts) == 1:
        return parts[0]
    is_known = np.all([part.notna() for part in parts], axis=0)
    codes = np.full(len(frame), -1)
    codes[is_known], units = pd.MultiIndex.from_arrays(parts)[is_known].factorize()
    found = pd.Categorical.from_codes(codes, units.to_flat_index())
    return pd.Series(found, frame.index, name=" and ".join(str(part.name) for part in parts))


def _ids(frame: pd.DataFrame, name: str, spelling: str | None, used: Any) -> pd.Series:
    """As `labels`, but a code for a missing value may well be someone's number."""
    column = frame[find_column(frame, name)]
    if column.dtype.kind in "iu":  # which spares spelling out a million of them
        found = pd.Categorical.from_codes(*pd.factorize(column))
        return pd.Series(found, frame.index, name=column.name)
    found = labels(frame, name, spelling, kept=_notation(frame).missing or ())
    refuse_twins(found, () if spelling else set(found.iloc[used].unique()))
    return found


def is_categorical(frame: pd.DataFrame, name: str) -> bool:
    """Words are, and so are codes: whole numbers that have labels, or that were kept as text."""
    if isinstance((column := frame[name]).dtype, pd.CategoricalDtype):
        return True
    if column.dtype.kind in "fiub":
        named = frame.attrs.get(VALUE_LABELS, {}).get(name, {})
        return bool(named) and all(as_text(code) in named for code in column.dropna().unique())
    parsed = parse(distinct := column.drop_duplicates(), _notation(frame))
    known = parsed.values[~np.isnan(parsed.values)]
    if parsed.unreadable.any():
        if column.dtype.kind in "mM" or _are_measurements(distinct):
            return False
        return len(known) + parsed.ambiguous.sum() < parsed.unreadable.sum()
    return pd.api.types.infer_dtype(column) == "string" and not np.any(known % 1)


def _are_measurements(distinct: pd.Series) -> bool:
    """Whether most are a number with one unit, as "59 kg" is. A few such could be doses."""
    units = distinct.astype(str).str.extract(r"^\s*[-+−]?\d[\d.,]*\s*(\D+)$", expand=False)
    return units.value_counts().max() > max(_MOST_DOSES, len(distinct) / 2)


def refuse_twins(labels: pd.Series, used: Collection[str]) -> None:
    """Control and control may be a slip, but AA and Aa are two genotypes."""
    first: dict[str, str] = {}
    for label in labels.cat.categories:
        twin = first.setdefault(spelling_key(label), label)
        if twin != label and (twin in used or label in used):
            raise InputError(
                f"Column {quoted(labels.name)} has both {quoted(twin)} and {quoted(label)}; pass "
                "labels='exact' (--labels exact) if they differ, or 'merge' if they are the same."
            )


def find_label(frame: pd.DataFrame, labels: pd.Series, wanted: object) -> str:
    """The group's real label: an exact match, else one that ignores case, else by its code."""
    groups, text = list(labels.cat.categories), as_text(wanted)
    matches = [group for group in groups if group == text] or [
        group for group in groups if spelling_key(group) == spelling_key(text)
    ]
    column = frame[labels.name]
    if not matches and column.dtype.kind in "fiub":  # a stored number has no one spelling
        code = pd.to_numeric(wanted, errors="coerce")
        matches = list(labels[(column == code).to_numpy(bool, na_value=False)].dropna().unique())
    if len(matches) != 1:
        raise InputError(
            f"Column {quoted(labels.name)} has no group {quoted(wanted)}; "
            f"use one of {listed(groups)}."
        )
    return matches[0]
