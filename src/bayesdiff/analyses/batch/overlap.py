"""How far the rows of a batch repeat each other, through like metrics and shared arms.

A row that is correlated by r with another shares r² of its news, so each is worth 1 / Σ r².
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdiff.analyses.batch.layout import Comparison
from bayesdiff.core.arrays import Array, Indices
from bayesdiff.core.errors import InputError
from bayesdiff.tables import outcomes

_MOST_CELLS, _MOST_UNITS = 5_000_000, 5000
_FEW_METRICS = 200  # a matrix product would wake threads, which on a busy machine take far longer


def of_metrics(
    frame: pd.DataFrame,
    metrics: list[str],
    arms: Indices,
    counts: Array,
    levels: Mapping[str, Any] | None = None,
) -> Array:
    """Each metric's Σ r² within arms, less what chance alone would give."""
    ends = counts.cumsum()
    size = int(min(ends[-1], _MOST_UNITS, _MOST_CELLS // len(metrics)))
    picked = ends.searchsorted(np.linspace(1, ends[-1], size).round())
    some, arms, values = frame.iloc[picked], arms[picked], np.zeros((len(metrics), size))
    for row, name in zip(values, metrics, strict=True):
        with suppress(InputError):  # which that metric's rows report
            column = outcomes.outcome(some, name, (levels or {}).get(name))
            row[:] = replace(column, may_be_coded=False).values(slice(None))
    means = pd.DataFrame(values.T).groupby(arms).transform("mean").to_numpy().T
    values = np.nan_to_num(values - means)
    values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)
    if len(metrics) <= _FEW_METRICS:
        squares = np.square(np.vecdot(values[:, None], values)).sum(axis=1)
    else:
        squares = np.vecdot(np.linalg.multi_dot([values, values.T, values]), values)
    chance = 1 / max(size - len(np.unique(arms)), 2)
    return np.maximum((squares - chance * len(metrics)) / (1 - chance), 1)


def of_arms(comparisons: list[Comparison], n_x: Array, n_y: Array) -> Array:
    """Each comparison's Σ r² with those of its metric and segment."""
    shares = np.column_stack([n_y, n_x]) / (n_x + n_y)[:, None]  # of the difference's variance
    arms = [[(c.metric, c.cells[0], arm) for arm in c.cells[1:]] for c in comparisons]
    totals: dict[object, float] = defaultdict(float)
    for pair, own in zip(arms, shares.tolist(), strict=True):
        for arm, share in zip(pair, own, strict=True):
            totals[arm] += share
    return 1 + (shares * ([[totals[arm] for arm in pair] for pair in arms] - shares)).sum(axis=1)
