"""A table's arms and segments, and the comparisons that they make."""

import hashlib
import json
from abc import ABC, abstractmethod
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesdiff.core.arrays import Indices
from bayesdiff.core.errors import InputError
from bayesdiff.tables import columns
from bayesdiff.tables.numerals import MISSING_LABELS
from bayesdiff.tables.selection import Pair
from bayesdiff.tables.wording import listed, quoted

MAX_COMPARISONS = 100_000
NO_ARM = -1


class Comparison(NamedTuple):
    """`cells` holds the numbers of its segment, its arm and its control."""

    metric: Any
    segment: tuple[Any, ...]
    arm: Any
    control: Any
    cells: tuple[int, int, int]

    def seed(self, batch_seed: int) -> int:
        """It depends on what is compared, and never on the order or the worker."""
        names = [batch_seed, *map(str, (self.metric, *self.segment, self.arm, self.control))]
        return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:4])


class Layout(ABC):
    """The frame's rows, sorted once into segments and arms. With no control, all pairs count."""

    def __init__(
        self,
        frame: pd.DataFrame,
        metrics: list[Any],
        by: str,
        control: Any,
        segments: list[str],
        spelling: str | None,
    ) -> None:
        if not metrics:
            raise InputError("metrics is empty; name the columns to compare.")
        self.frame, self.metrics = frame, metrics
        self.labels = columns.labels(frame, by, spelling, kept=[] if control is None else [control])
        segments = [*dict.fromkeys(columns.find_column(frame, name) for name in segments)]
        # A missing segment is a segment of its own, but a row with no arm belongs nowhere.
        parts = [columns.labels(frame, name, spelling, kept=MISSING_LABELS) for name in segments]
        for labels in [self.labels, *parts] if spelling is None else []:
            columns.refuse_twins(labels, labels.cat.categories)
        if (count := len(names := self.labels.cat.categories)) < 2:
            raise InputError(f"{quoted(by)} needs two or more arms, but has {listed(names)}.")
        self.control = None if control is None else self.number_of(control)

        segment = np.zeros(len(frame), dtype=int)
        for labels in parts:
            segment = pd.factorize(segment * (len(frame) + 1) + labels.cat.codes.to_numpy())[0]
        pairs = count * (count - 1) // 2 if control is None else count - 1
        if (total := len(metrics) * int(segment.max() + 1) * pairs) > MAX_COMPARISONS:
            raise InputError(f"That is {total:,} comparisons; the limit is {MAX_COMPARISONS:,}.")
        codes = self.labels.cat.codes.to_numpy()
        self._rows = pd.Series(codes).groupby([segment, codes]).indices
        self.arms = self._shown(self.labels, codes)
        shown = [self._shown(labels, segment) for labels in parts]
        self.segments = list(zip(*shown, strict=True)) or [()]
        self.segment_names = [labels.name for labels in parts]

    @abstractmethod
    def samples(self, comparison: Comparison) -> Pair:
        """Only the values that this comparison needs."""

    @abstractmethod
    def assigned(self, metric: Any) -> np.ndarray:
        """How many units each segment has in each arm, whether or not their values are known."""

    def overlaps(self, metrics: list[Any]) -> dict[Any, float]:
        """For each metric, how many say the same, itself included. Totals cannot show that."""
        return dict.fromkeys(metrics, 1.0)

    def number_of(self, arm: Any) -> int:
        return self.labels.cat.categories.get_loc(columns.find_label(self.frame, self.labels, arm))

    def rows(self, segment: int, arm: int) -> Indices:
        return self._rows.get((segment, arm), np.arange(0))

    def _shown(self, labels: pd.Series, codes: np.ndarray) -> list[Any]:
        """The label of each code's first row. Numbers and dates stay so, to be filtered by."""
        first = np.full(int(codes.max()) + 2, len(codes))  # the last is for the code -1
        np.minimum.at(first, codes, np.arange(len(codes)))
        cells = self.frame[labels.name].iloc[first[:-1]].convert_dtypes()
        is_named = self.frame.attrs.get(columns.VALUE_LABELS, {}).get(labels.name)
        if is_named or isinstance(cells.dtype, pd.StringDtype):
            cells = labels.iloc[first[:-1]]
        return [None if pd.isna(cell) else cell for cell in cells.tolist()]

    def comparisons(self) -> list[Comparison]:
        order = sorted(range(len(self.arms)), key=lambda arm: str(self.arms[arm]))
        pairs = (
            list(combinations(order, 2))
            if self.control is None
            else [(self.control, arm) for arm in order if arm != self.control]
        )
        return [
            Comparison(metric, segment, self.arms[x], self.arms[y], (number, x, y))
            for metric in self.metrics
            for number, segment in enumerate(self.segments)
            for y, x in pairs
        ]
