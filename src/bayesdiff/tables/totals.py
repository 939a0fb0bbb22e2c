"""Summary rows, which would pass for data: where to look for them, and how they look."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayesdiff.numerics.coincidence import LONG_ODDS, MOST_SUMMARIES, summaries
from bayesdiff.tables.numerals import HEAD_ROWS
from bayesdiff.tables.wording import has_digit, spelling_key

_FEWEST_ROWS, _MOST_GROUPS, _MOST_GROUPINGS = 4, 12, 3
# A word only adds weight to a match with its own kind of statistic: a total, or a centre.
_WORDS = (
    r"\b((sub)?tota+le?s?|sum(a|me)?|somme|gesamt|[合総小]?計)\b",
    r"\b(means?|average|avg|overall|mittelwert|moyenne|m[eé]dia(n[ae]?)?|promedio|平均値?)\b",
)


def summary_rows(numbers: list[np.ndarray], texts: list[pd.Series], rows: pd.Index) -> list[int]:
    """The summaries among `rows`, given the table's columns of numbers and its other columns."""
    found: set[int] = set()
    gaps = np.diff(rows, prepend=rows[0]) > 1
    gaps &= len(numbers) + len(texts) > 1 or gaps.sum() == 1  # else they are missing values
    parts: list[Any] = [slice(None), *_groups(texts, gaps)] if numbers and len(rows) > 2 else []
    for part in parts:
        columns = [column[part] for column in numbers], [text.iloc[part] for text in texts]
        found.update(rows[part][_summaries(*columns, gaps[part])].tolist())
    return sorted(found)


def _groups(texts: list[pd.Series], gaps: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of each label or section. Strays join the group above them, and that below."""
    labels = [text for text in texts if text.iloc[:HEAD_ROWS].nunique() <= 3 * _MOST_GROUPS]
    groupings = [pd.factorize(text, use_na_sentinel=False)[0] for text in labels[:_MOST_GROUPINGS]]
    for codes in [*groupings, np.cumsum(gaps)]:
        is_group = np.bincount(codes) >= _FEWEST_ROWS
        if 2 <= is_group.sum() <= _MOST_GROUPS:
            known = pd.Series(codes).where(is_group[codes])
            for way in [codes] if is_group.all() else [known.ffill(), known.bfill()]:
                yield from (np.flatnonzero(way == group) for group in np.flatnonzero(is_group))


def _summaries(numbers: list[np.ndarray], texts: list[pd.Series], gaps: np.ndarray) -> np.ndarray:
    """In a long table, only the rows near an end, a gap or a towering value are tried."""
    n, near = len(gaps), np.arange(-MOST_SUMMARIES, MOST_SUMMARIES + 1)
    towering = (np.flatnonzero(v > np.fmax.reduce(v) / 4)[:3] for v in numbers[:20])
    marked = np.concatenate([np.flatnonzero(gaps)[:20], *towering])[:, None] + near
    tried = np.unique(np.r_[:HEAD_ROWS, n - HEAD_ROWS : n, marked.ravel()].clip(0, n - 1))

    # A row stands out by a gap above it, an empty cell, or a label unlike the others.
    traits, named = [gaps[tried], *(np.isnan(v[tried]) for v in numbers)], np.zeros((3, len(tried)))
    for labels in (text.iloc[tried].tolist() for text in texts):
        is_own = ~pd.Index(labels, object).duplicated(keep=False)
        traits += [pd.isna(labels), np.array(list(map(has_digit, labels))), is_own]
        for row in np.flatnonzero(is_own):
            named[:2, row] += [bool(re.search(w, spelling_key(labels[row])[:30])) for w in _WORDS]
    table = np.transpose(traits)
    shares = np.where(table, table.mean(axis=0), 1 - table.mean(axis=0)).min(axis=1)
    odd = np.where(shares <= 1 / 3, np.log(np.minimum(2 / shares, 30)), 0)
    return summaries(numbers, tried, odd + (named > 0) * (LONG_ODDS + 2))
