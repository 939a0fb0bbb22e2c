"""A table of units, cut into the comparisons of a batch."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.errors import InputError

MAX_COMPARISONS = 100_000


class Comparison(NamedTuple):
    metric: Any
    segment: tuple[Any, ...]
    arm: Any
    control: Any

    def seed(self, batch_seed: int) -> int:
        """It depends on what is compared, and never on the order or the worker."""
        names = [batch_seed, *map(str, (self.metric, *self.segment, self.arm, self.control))]
        return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:4])


class Experiment:
    """The frame's rows, sorted once into segments and arms."""

    def __init__(
        self,
        frame: Any,
        metrics: list[str],
        by: str,
        control: Any,
        segments: list[str],
        id: str | None,
        read: Callable[[Any, str], Any] | None,
    ) -> None:
        self.frame, self.metrics, self.control = frame, metrics, control
        self.id, self.read = id, read or (lambda rows, metric: rows[metric])
        if not metrics:
            raise InputError("metrics is empty; name the columns to compare.")
        for name in [*metrics, by, *segments, *([id] if id else [])]:
            if list(frame.columns).count(name) != 1:
                known = ", ".join(map(repr, frame.columns))
                raise InputError(f"The table needs one column {name!r}; its columns are {known}.")
        # A missing segment is a segment of its own, but a row with no arm belongs nowhere.
        grouped = frame.groupby([*segments, by], dropna=False, observed=True, sort=False)
        cells, keys = grouped.ngroup().to_numpy(), frame[[*segments, by]]
        self.rows: dict[tuple[Any, ...], Any] = {}
        for rows in np.split(np.argsort(cells, kind="stable"), np.bincount(cells).cumsum()[:-1]):
            labels = keys.iloc[rows[:1]].astype(object)
            for key in labels.where(labels.notna(), None).itertuples(index=False, name=None):
                self.rows[key] = rows
        self.arms = sorted({key[-1] for key in self.rows} - {None}, key=str)
        if control not in self.arms or len(self.arms) < 2:
            raise InputError(
                f"control is {control!r}; give one of two or more arms of {by!r}, "
                f"which has {', '.join(map(repr, self.arms[:20]))}."
            )

    def comparisons(self) -> list[Comparison]:
        segments = list(dict.fromkeys(key[:-1] for key in self.rows))
        arms = [arm for arm in self.arms if arm != self.control]
        if (count := len(self.metrics) * len(segments) * len(arms)) > MAX_COMPARISONS:
            raise InputError(f"That is {count:,} comparisons; the limit is {MAX_COMPARISONS:,}.")
        return [
            Comparison(m, s, arm, self.control)
            for m in self.metrics
            for s in segments
            for arm in arms
        ]

    def samples(self, comparison: Comparison) -> list[Any]:
        """Only the values that this comparison needs."""
        metric, columns = comparison.metric, []
        for arm in (comparison.arm, self.control):
            rows = self.rows.get((*comparison.segment, arm), [])
            values = self.read(self.frame[metric].iloc[rows].to_frame(), metric).rename(str(arm))
            if self.id is None:
                columns.append(values.reset_index(drop=True))
                continue
            ids = self.frame[self.id].iloc[rows]
            if ids.isna().any() or ids.duplicated().any():
                raise InputError(f"{self.id!r} is empty or repeated within the arm {arm!r}.")
            columns.append(values.set_axis(ids))
        return columns if self.id is None else list(columns[0].align(columns[1]))
