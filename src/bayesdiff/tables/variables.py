"""The columns that one comparison uses, each read once, and any of their rows as a sample."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesdiff.core.arrays import Indices
from bayesdiff.core.errors import InputError
from bayesdiff.core.samples import PER, Covariate, Sample, Source
from bayesdiff.tables import columns, outcomes
from bayesdiff.tables.columns import Numbers, find_column
from bayesdiff.tables.units import by_unit
from bayesdiff.tables.wording import quoted


def as_frame(argument: str, table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "to_pandas") and hasattr(table, "columns"):
        return table.to_pandas()
    try:
        return pd.DataFrame(table)
    except TypeError, ValueError:
        raise InputError(
            f"{argument} is a {type(table).__name__}; give a pandas or Polars DataFrame, or a dict "
            "of columns of one length. bayesdiff.read_table reads a file."
        ) from None


def distinct_columns(frame: pd.DataFrame, *names: Any) -> list[str]:
    real = [find_column(frame, name) for name in names if name is not None]
    if twice := [name for name in real if real.count(name) > 1]:
        raise InputError(f"Column {quoted(twice[0])} is given twice; name different columns.")
    return real


class Variables:
    """An outcome, with whatever else is known of each row. `ids` are from `columns.ids`.

    With `keep_gaps`, a missing covariate is NaN, and does not remove its row.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        outcome: str,
        *,
        by: str,
        ids: pd.Series | None = None,
        counts: str | None = None,
        covariates: Sequence[str] = (),
        per: str | None = None,
        levels: Any = None,
        spelling: str | None = None,
        keep_gaps: bool = False,
    ) -> None:
        if ids is not None and counts is not None:
            raise InputError("id and counts cannot be used together; give a row to each unit.")
        used = distinct_columns(frame, outcome, counts, per, *covariates)
        self.frame, self.by, self.ids = frame, find_column(frame, by), ids
        self.outcome, self.counts, self.per = (
            None if name is None else find_column(frame, name) for name in (outcome, counts, per)
        )
        self.covariates = used[len(used) - len(covariates) :]
        self.keep_gaps = keep_gaps
        self.categories = {
            name: columns.labels(frame, name, spelling)
            for name in self.covariates
            if columns.is_categorical(frame, name)
        }
        self.numbers: dict[Any, Numbers] = {
            name: Numbers.of(frame, name, may_be_coded=name != self.counts)
            for name in used[1:]
            if name not in self.categories
        }
        self.numbers[used[0]] = outcomes.outcome(frame, outcome, levels)
        for labels in self.categories.values() if spelling is None else ():
            columns.refuse_twins(labels, labels.cat.categories)

    @cached_property
    def doubts(self) -> list[str]:
        """Notes on labels that were taken as missing."""
        labels = [*self.categories.values(), *([] if self.ids is None else [self.ids])]
        return [note for each in labels for note in columns.missing_text(self.frame, each)]

    def sample(self, rows: Indices, label: str) -> Sample:
        """Of the complete rows. With ids it has a row for each unit, labelled by its number."""
        values, counts = self._numbers(self.outcome, rows), self._counts(rows)
        beside = {PER: self._denominators(rows)} if self.per is not None else {}
        covariates = []
        for number, name in enumerate(self.covariates, start=1):
            levels: tuple[str, ...] = ()
            if (labels := self.categories.get(name)) is not None:
                codes, levels = labels.cat.codes.to_numpy()[rows], (*labels.cat.categories,)
            covariates.append(Covariate(f"covariate_{number}", str(name), levels))
            beside[covariates[-1].column] = (
                np.where(codes < 0, np.nan, codes) if levels else self._numbers(name, rows)
            )
        per = "" if self.per is None else str(self.per)
        notes = (*self.numbers[self.outcome].notes, *self.doubts)
        source = Source(str(self.outcome), str(self.by), tuple(covariates), per, notes=notes)
        whole = Sample(label, values, counts, beside, rows, source=source)
        needed = [column for key, column in beside.items() if key == PER or not self.keep_gaps]
        is_missing = np.isnan(values)
        for column in needed if counts is None else [*needed, counts]:
            is_missing |= np.isnan(column)
        if self.ids is not None:
            return _by_own_units(whole, is_missing, self.ids.iloc[rows])
        if not is_missing.any():
            return whole
        return replace(whole.select(~is_missing), omitted=int(is_missing.sum()))

    def _numbers(self, name: Any, rows: Indices) -> np.ndarray:
        return self.numbers[name].values(rows)

    def _counts(self, rows: Indices) -> np.ndarray | None:
        if self.counts is None:
            return None
        counts = self.numbers[self.counts].at(rows)
        if (wrong := ((counts < 0) | (counts % 1 > 0)).to_numpy()).any():
            raise columns.cell_error(counts, wrong, "is not a count; use a whole number, 0 or more")
        return counts.to_numpy()

    def _denominators(self, rows: Indices) -> np.ndarray:
        sizes = self.numbers[self.per].at(rows)
        if (wrong := (sizes < 0).to_numpy()).any():
            raise columns.cell_error(sizes, wrong, "is negative, and per= needs amounts from 0")
        return sizes.to_numpy()


def _by_own_units(rows: Sample, is_missing: np.ndarray, ids: pd.Series) -> Sample:
    """The units are numbered afresh, so that a segment's cost does not grow with all the others."""
    codes = ids.array.codes
    own, places = np.unique(codes, return_inverse=True)
    own, fewer = own[own >= 0], places - np.sum(own < 0)
    ids = pd.Series(pd.Categorical.from_codes(fewer, ids.array.categories[own]), name=ids.name)
    units = by_unit(rows, is_missing, ids)
    return replace(units, row_labels=own.astype(np.intp)[units.row_labels])
