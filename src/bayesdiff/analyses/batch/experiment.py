"""A table with a row for each unit, cut into the samples of a batch."""

import warnings
from collections.abc import Mapping
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from bayesdiff.analyses.batch import overlap
from bayesdiff.analyses.batch.layout import NO_ARM, Comparison, Layout
from bayesdiff.core.errors import InputError
from bayesdiff.tables import columns, outcomes
from bayesdiff.tables.selection import Pair, compared
from bayesdiff.tables.variables import Variables, distinct_columns
from bayesdiff.tables.wording import quoted


class Experiment(Layout):
    """`beside` may hold counts, covariates and per: for every metric, or in a dict by metric."""

    def __init__(
        self,
        frame: pd.DataFrame,
        metrics: list[str],
        by: str,
        control: Any,
        segments: list[str],
        spelling: str | None,
        id: Any,
        paired: bool,
        beside: dict[str, Any],
        keep_gaps: bool,
        levels: Any = None,
    ) -> None:
        metrics = [*dict.fromkeys(columns.find_column(frame, name) for name in metrics)]
        for name in ("per", "counts"):
            if name in beside and not isinstance(beside[name], Mapping):
                columns.find_column(frame, beside[name])
        for option in beside.values():  # a misspelt name would fail every row, or go unused
            for name in option if isinstance(option, Mapping) else ():
                if columns.find_column(frame, name) not in metrics:
                    raise InputError(f"{quoted(name)} has covariates or per, but is not a metric.")
            for names in option.values() if isinstance(option, Mapping) else [option]:
                distinct_columns(frame, *columns.names_of(names))
        super().__init__(frame, metrics, by, control, segments, spelling)
        self.ids = None if id is None else columns.ids(frame, id, spelling)
        self.paired, self.beside, self.keep_gaps = paired, beside, keep_gaps
        self.levels = _levels_by_metric(frame, metrics, levels)
        self._doubts = columns.missing_text(frame, self.labels)
        self._variables = lru_cache(1)(partial(self._read, by, spelling))

    def samples(self, comparison: Comparison) -> Pair:
        segment, *arms = comparison.cells
        rows, names = [self.rows(segment, arm) for arm in arms], [str(self.arms[a]) for a in arms]
        without_arm = len(self.rows(segment, NO_ARM))
        return compared(self._variables(comparison.metric), rows, names, self.paired, without_arm)

    def assigned(self, metric: Any) -> np.ndarray:
        return self._assigned

    def overlaps(self, metrics: list[Any]) -> dict[Any, float]:
        arms, counts = self.labels.cat.codes.to_numpy(), np.ones(len(self.frame))
        if (name := self.beside.get("counts")) is not None:
            # A bad count has failed its own rows, and must not fail the rest.
            parsed = columns.parse_column(self.frame, columns.find_column(self.frame, name))
            counts = np.nan_to_num(parsed.values, posinf=0).clip(0)
        found = overlap.of_metrics(self.frame, metrics, arms, counts, self.levels)
        return dict(zip(metrics, found, strict=True))

    @cached_property
    def _assigned(self) -> np.ndarray:
        name = self.beside.get("counts")
        counts = None if name is None else columns.numbers(self.frame, name, may_be_coded=False)

        def size(segment: int, arm: int) -> float:
            rows = self.rows(segment, arm)
            if self.ids is not None:
                return int(np.sum(np.unique(self.ids.array.codes[rows]) >= 0))
            return len(rows) if counts is None else counts.iloc[rows].sum()

        arms = range(len(self.arms))
        return np.array([[size(s, arm) for arm in arms] for s in range(len(self.segments))])

    def _read(self, by: str, spelling: str | None, metric: str) -> Variables:
        own = {name: _for_metric(self.frame, value, metric) for name, value in self.beside.items()}
        own["covariates"] = columns.names_of(own.get("covariates"))
        own["levels"] = self.levels.get(metric)
        own["keep_gaps"] = self.keep_gaps
        variables = Variables(self.frame, metric, by=by, ids=self.ids, spelling=spelling, **own)
        for doubt in [*self._doubts, *variables.doubts]:
            warnings.warn(doubt, stacklevel=1)  # as a batch's rows have no notes
        return variables


def _levels_by_metric(frame: pd.DataFrame, metrics: list[str], levels: Any) -> dict[str, Any]:
    if levels is None:
        return {}
    if isinstance(levels, Mapping):
        given = {columns.find_column(frame, name): words for name, words in levels.items()}
        if strays := [name for name in given if name not in metrics]:
            raise InputError(f"{quoted(strays[0])} has levels, but is not a metric.")
        return given
    if not (worded := [name for name in metrics if outcomes.holds_any(frame, name, levels)]):
        raise InputError(f"levels is {levels!r}, but no metric has any of these; check them.")
    return dict.fromkeys(worded, levels)


def _for_metric(frame: pd.DataFrame, option: Any, metric: str) -> Any:
    if not isinstance(option, Mapping):
        return option
    return {columns.find_column(frame, name): value for name, value in option.items()}.get(metric)
