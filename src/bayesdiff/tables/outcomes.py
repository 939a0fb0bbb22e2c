"""An outcome's column: numbers, or words that are scored 0, 1, 2... in a given order."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdiff.core.errors import InputError
from bayesdiff.core.inputs import MOST_LEVELS
from bayesdiff.tables import columns
from bayesdiff.tables.columns import Numbers
from bayesdiff.tables.numerals import MISSING_LABELS, Parsed, is_number
from bayesdiff.tables.wording import as_text, listed, quoted, spelling_key


def levels_of(column: pd.Series, levels: Any) -> list[str]:
    """Those given, or an ordered categorical's own words; none if it is read as numbers."""
    if levels is None:
        own = column.cat.categories if getattr(column.dtype, "ordered", False) else []
        is_numeric = all(is_number(level) or level in MISSING_LABELS for level in own)
        return [] if is_numeric else list(map(as_text, own))
    is_ordered = not isinstance(levels, set | frozenset | dict)
    words = list(map(as_text, columns.names_of(levels)))
    if not is_ordered or len(words) < 2 or len(set(words)) < len(words):
        raise InputError(f"levels is {levels!r}; list two or more different words, lowest first.")
    return words


def holds_any(frame: pd.DataFrame, name: str, levels: Any) -> bool:
    words = levels_of(frame[name], levels)
    present = columns.labels(frame, name, kept=words).cat.categories
    return not set(map(spelling_key, words)).isdisjoint(map(spelling_key, present))


def outcome(frame: pd.DataFrame, name: str, levels: Any = None) -> Numbers:
    name = columns.find_column(frame, name)
    if words := levels_of(frame[name], levels):
        return _scored(frame, name, words)
    found = Numbers.of(frame, name)
    if not found.parsed.unreadable.any() or frame[name].nunique() > MOST_LEVELS:
        return found
    present = columns.labels(frame, name).cat.categories
    if 2 * sum(map(is_number, present)) >= len(present):
        return found
    complaint = (
        f"is not a number. If {listed(present)} are the outcomes, give their order, lowest first, "
        "with levels= (--levels)"
    )
    return replace(found, complaint=complaint)


def require_one_scale(compared: dict[str, pd.Series], levels: Any) -> None:
    if len({tuple(levels_of(column, levels)) for column in compared.values()}) > 1:
        raise InputError(
            f"{' and '.join(map(quoted, compared))} do not have the same ordered categories; give "
            "one order for both, lowest first, with levels=."
        )


def _scored(frame: pd.DataFrame, name: str, words: list[str]) -> Numbers:
    """A word may be in another letter case, unless that is all that tells two levels apart."""
    uses = Counter(map(spelling_key, words))
    loose = {spelling_key(w): score for score, w in enumerate(words) if uses[spelling_key(w)] == 1}
    labels = columns.labels(frame, name, kept=words).cat
    scores = [
        words.index(label) if label in words else loose.get(spelling_key(label), np.nan)
        for label in labels.categories
    ]
    codes = labels.codes.to_numpy()
    values = np.array([*scores, np.nan])[codes]  # a missing label has the code -1
    parsed = Parsed(values, np.isnan(values) & (codes >= 0), np.zeros(len(codes), dtype=bool))
    complaint = (
        f"is not one of the levels {listed(words)}; add it to levels= (--levels), or name it with "
        "missing= (--missing)"
    )
    scale = ", ".join(f"{quoted(word)} as {score}" for score, word in enumerate(words))
    return Numbers(frame, name, parsed, complaint, may_be_coded=False, notes=(f"Scored {scale}.",))
