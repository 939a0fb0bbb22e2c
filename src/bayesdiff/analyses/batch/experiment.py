"""A table of units, cut into the comparisons of a batch."""

import hashlib
import json
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesdiff.core.errors import InputError
from bayesdiff.tables import columns
from bayesdiff.tables.numerals import MISSING_LABELS
from bayesdiff.tables.selection import Pair, compared
from bayesdiff.tables.variables import Variables, distinct_columns
from bayesdiff.tables.wording import listed, quoted

MAX_COMPARISONS = 100_000
_NO_ARM = -1


class Comparison(NamedTuple):
    """`cells` holds the numbers of its segment and its arm."""

    metric: Any
    segment: tuple[Any, ...]
    arm: Any
    control: Any
    cells: tuple[int, int]

    def seed(self, batch_seed: int) -> int:
        """It depends on what is compared, and never on the order or the worker."""
        names = [batch_seed, *map(str, (self.metric, *self.segment, self.arm, self.control))]
        return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:4])


class Experiment:
    """The frame's rows, sorted once into segments and arms."""

    def __init__(
        self,
        frame: pd.DataFrame,
        metrics: list[str],
        by: str,
        control: Any,
        segments: list[str],
        id: str | None,
        spelling: str | None,
        paired: bool,
        beside: dict[str, Any],
    ) -> None:
        if not metrics:
            raise InputError("metrics is empty; name the columns to compare.")
        self.frame, self.metrics = frame, [columns.find_column(frame, name) for name in metrics]
        self.paired, self._variables = (
            paired,
            lru_cache(1)(partial(self._read, by, spelling, beside)),
        )
        for option in beside.values():  # a misspelt name would fail every row, or go unused
            for name in option if isinstance(option, Mapping) else ():
                if columns.find_column(frame, name) not in self.metrics:
                    raise InputError(f"{quoted(name)} has covariates or per, but is not a metric.")
            for names in option.values() if isinstance(option, Mapping) else [option]:
                distinct_columns(frame, *np.ravel(names).tolist())
        arms = columns.labels(frame, by, spelling, kept=[control])
        # A missing segment is a segment of its own, but a row with no arm belongs nowhere.
        parts = [columns.labels(frame, name, spelling, kept=MISSING_LABELS) for name in segments]
        for labels in [arms, *parts] if spelling is None else []:
            columns.refuse_twins(labels, labels.cat.categories)
        names = list(arms.cat.categories)
        if len(names) < 2:
            raise InputError(f"{quoted(by)} needs two or more arms, but has {listed(names)}.")
        self.control = names.index(columns.find_label(frame, arms, control))
        self.ids = None if id is None else columns.ids(frame, id, spelling)

        segment = np.zeros(len(frame), dtype=int)
        for labels in parts:
            segment = pd.factorize(segment * (len(frame) + 1) + labels.cat.codes.to_numpy())[0]
        if (count := len(metrics) * (segment.max() + 1) * (len(names) - 1)) > MAX_COMPARISONS:
            raise InputError(f"That is {count:,} comparisons; the limit is {MAX_COMPARISONS:,}.")
        codes = arms.cat.codes.to_numpy()
        self.rows = pd.Series(codes).groupby([segment, codes]).indices
        self.arms = self._shown(arms, codes)
        shown = [self._shown(labels, segment) for labels in parts]
        self.segments = list(zip(*shown, strict=True)) or [()]
        self.segment_names = [labels.name for labels in parts]

    def _shown(self, labels: pd.Series, codes: np.ndarray) -> list[Any]:
        """The label of each code's first row. Numbers and dates stay so, to be filtered by."""
        distinct, first = np.unique(codes, return_index=True)
        cells = self.frame[labels.name].iloc[first[distinct >= 0]].convert_dtypes()
        is_named = self.frame.attrs.get(columns.VALUE_LABELS, {}).get(labels.name)
        if is_named or isinstance(cells.dtype, pd.StringDtype):
            cells = labels.iloc[first[distinct >= 0]]
        return [None if pd.isna(cell) else cell for cell in cells.tolist()]

    def comparisons(self) -> list[Comparison]:
        others = sorted({*range(len(self.arms))} - {self.control}, key=lambda a: str(self.arms[a]))
        return [
            Comparison(metric, segment, self.arms[arm], self.arms[self.control], (number, arm))
            for metric in self.metrics
            for number, segment in enumerate(self.segments)
            for arm in others
        ]

    def samples(self, comparison: Comparison) -> Pair:
        """Only the values that this comparison needs."""
        segment, treatment = comparison.cells
        arms = treatment, self.control, _NO_ARM
        *rows, without_arm = (self.rows.get((segment, arm), np.arange(0)) for arm in arms)
        names = str(comparison.arm), str(comparison.control)
        return compared(
            self._variables(comparison.metric), rows, names, self.paired, len(without_arm)
        )

    def _read(
        self, by: str, spelling: str | None, beside: dict[str, Any], metric: str
    ) -> Variables:
        own = {name: _for_metric(self.frame, value, metric) for name, value in beside.items()}
        covariates = np.ravel(own.pop("covariates", None) or []).tolist()
        return Variables(
            self.frame, metric, by=by, ids=self.ids, covariates=covariates, spelling=spelling, **own
        )


def _for_metric(frame: pd.DataFrame, option: Any, metric: str) -> Any:
    """An option that is for every metric, or a dict by metric."""
    if not isinstance(option, Mapping):
        return option
    return {columns.find_column(frame, name): value for name, value in option.items()}.get(metric)
