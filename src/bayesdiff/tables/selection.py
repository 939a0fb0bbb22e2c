"""Pick the one or two samples of an analysis out of a wide or long table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesdiff.core.arrays import Indices
from bayesdiff.core.errors import InputError
from bayesdiff.core.samples import Sample, Source
from bayesdiff.tables import columns, outcomes, units
from bayesdiff.tables.columns import find_label, names_of
from bayesdiff.tables.variables import Variables, as_frame, distinct_columns
from bayesdiff.tables.wording import listed, quoted, spelling_key

_CODE_SETS = ({0, 1}, {1, 2}, {-1, 1}, {0, 1, 2}, {1, 2, 3})
_RATING_SCALE = (-5, 10)
Pair = tuple[Sample, Sample]


def select(
    table: Any,
    names: list[Any],
    *,
    paired: bool,
    spelling: str | None,
    levels: Any = None,
    **how: Any,
) -> list[Sample]:
    """Samples without missing values, which they count. Pairs correspond by position."""
    frame, (x, *other) = as_frame("data", table), names
    lacks_y = bool(other) and other[0] is None
    if lacks_y and "by" in how:
        return [*from_long(frame, x, paired=paired, spelling=spelling, levels=levels, **how)]
    if lacks_y or set(how) - ({"id"} if paired or not other else set()):
        raise InputError(
            f"{next(iter(how), 'One column')} needs a long table: name one column of values, with "
            "by= and control= (--by and --control). Or name two columns, X Y."
            if other
            else f"{min(set(how) - {'id'})} does not apply to one sample; pick its rows first."
        )
    id = how.get("id")
    names = distinct_columns(frame, *names, *names_of(id))[: len(names)]
    ids = None if id is None else columns.ids(frame, id, spelling)
    return from_wide(frame, names, paired=paired, ids=ids, levels=levels)


def scored(given: list[Any], levels: Any) -> list[Any]:
    """Lists, arrays or series of words, as series of their scores."""
    if wrong := [each for each in given if np.ndim(each) != 1]:
        raise InputError(f"A sample is a {type(wrong[0]).__name__}; give one column of words.")
    series = [pd.Series(each, name=getattr(each, "name", None)) for each in given]
    outcomes.require_one_scale(dict(zip("xy", series, strict=False)), levels)
    return [
        outcomes.outcome(each.to_frame(name), name, levels).at().rename(each.name)
        for name, each in zip("xy", series, strict=False)
    ]


def from_wide(
    frame: pd.DataFrame,
    names: list[str],
    *,
    paired: bool,
    ids: pd.Series | None = None,
    levels: Any = None,
) -> list[Sample]:
    """A column for each condition. Blanks below an independent group's end are not omissions."""
    outcomes.require_one_scale({name: frame[name] for name in names}, levels)
    read = [outcomes.outcome(frame, name, levels) for name in names]
    if names[1:] and not outcomes.levels_of(frame[names[0]], levels):
        _refuse_group_codes(*read[::-1])
        _refuse_group_codes(*read)
    rows = np.arange(len(frame))
    samples = [
        Sample(str(each.name), each.at().to_numpy(), source=Source(notes=each.notes))
        for each in read
    ]
    blanks: Any = np.isnan(np.array([sample.values for sample in samples]))
    if ids is not None:
        samples = [units.by_unit(sample, np.any(blanks, 0), ids) for sample in samples]
        return [*units.paired(*samples)] if paired else [units.complete(samples[0])]
    if paired or len(names) == 1:
        blank = blanks.any(axis=0)
        x, *y = (sample.select(~blank) for sample in samples)
        return [replace(x, omitted=int(blank.sum())), *y]
    return [
        replace(sample.select(~blank), omitted=int(blank[: rows[~blank].max(initial=0)].sum()))
        for sample, blank in zip(samples, blanks, strict=True)
    ]


def from_long(
    frame: pd.DataFrame,
    value: str,
    *,
    by: str,
    control: Any = None,
    treatment: Any = None,
    paired: bool = False,
    id: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] = (),
    levels: Any = None,
    spelling: str | None = None,
    keep_gaps: bool = False,
    **beside: Any,
) -> Pair:
    """A row for each observation, or for `counts` of them."""
    if paired and id is None:
        raise InputError("A long table of pairs needs id= (--id), the column that matches them.")
    covariates = names_of(covariates)
    if columns.find_column(frame, by) in distinct_columns(frame, *covariates):
        raise InputError(f"The covariate {quoted(by)} fixes each row's group; leave it out.")
    distinct_columns(frame, value, by, *beside.values(), *covariates)
    # Beside another id, the group or a covariate may help to name the unit: subject 1 of site A.
    unit = names_of(id)
    distinct_columns(
        frame, value, *unit, *beside.values(), *([] if unit[1:] else [by, *covariates])
    )
    groups, contrast = _contrast(frame, by, treatment, control, spelling)
    rows = [np.flatnonzero(groups == label) for label in contrast]
    ids = None if id is None else columns.ids(frame, id, spelling, np.concatenate(rows))
    beside |= {"covariates": covariates, "levels": levels, "keep_gaps": keep_gaps}
    variables = Variables(frame, value, by=by, ids=ids, spelling=spelling, **beside)
    x, y = compared(variables, rows, contrast, paired, int(groups.isna().sum()))
    notes = (*x.source.notes, *columns.missing_text(frame, groups))
    return replace(x, source=x.source._replace(notes=notes)), y


def compared(
    variables: Variables, rows: list[Indices], labels: Sequence[str], paired: bool, ungrouped: int
) -> Pair:
    """Two sets of rows. `ungrouped` more had no group, and count as omitted."""
    x, y = map(variables.sample, rows, labels, strict=True)
    if paired:
        return units.paired(x, y)
    if variables.ids is not None:
        x, y = units.independent(x, y, variables.ids)
    return replace(x, omitted=x.omitted + ungrouped), y


def _contrast(
    frame: pd.DataFrame, by: str, treatment: Any, control: Any, spelling: str | None
) -> tuple[pd.Series, tuple[str, str]]:
    """Each row's group, and the real labels of the treatment and the control."""
    groups = columns.labels(frame, by, spelling, kept=(treatment, control))
    present = list(groups.cat.categories)
    found = f"Column {quoted(groups.name)} has the groups {listed(present)}"
    if spelling is None:
        named = {spelling_key(label) for label in (treatment, control)}
        columns.refuse_twins(
            groups, [g for g in present if treatment is None or spelling_key(g) in named]
        )
    if len(present) < 2:
        raise InputError(f"{found}, and needs two. A label such as NA counts only if it is named.")
    if control is None:
        raise InputError(f"{found}; name the control with control= (--control).")
    control = find_label(frame, groups, control)
    if treatment is None and len(present) > 2:
        raise InputError(f"{found}; name the one to compare with treatment= (--treatment).")
    treatment = find_label(
        frame, groups, present[present[0] == control] if treatment is None else treatment
    )
    if treatment == control:
        raise InputError(f"{found}; treatment and control are both {quoted(control)}: change one.")
    return groups, (treatment, control)


def _refuse_group_codes(suspect: columns.Numbers, other: columns.Numbers) -> None:
    """Catch a long table that was given as two columns of measurements."""
    frame, name = suspect.frame, suspect.name
    codes, values = (each[~np.isnan(each)] for each in (suspect.parsed.values, other.parsed.values))
    is_text = not len(codes) and not suspect.parsed.ambiguous.any()
    if is_text and frame[name].isin(frame[other.name].dropna()).any():
        return  # both hold words of one scale
    if 2 <= frame[name].nunique() < frame[name].count() if is_text else _are_codes(codes, values):
        groups = listed(columns.labels(frame, name).cat.categories)
        raise InputError(
            f"Column {quoted(name)} looks like group codes ({groups}), not measurements; to "
            f"compare {quoted(other.name)} between its groups, use by= and control= "
            f"(--by {quoted(name)} with --control). If it is measurements, stack both columns "
            "into a long table."
        )


def _are_codes(codes: np.ndarray, values: np.ndarray) -> bool:
    if not len(values) or np.ptp(codes[:100] if len(codes) else 0) > 2:
        return False
    distinct, uses = np.unique(codes, return_counts=True)
    if set(distinct) not in _CODE_SETS or uses.min() < 2:
        return False
    period = len(distinct)
    in_blocks = np.count_nonzero(np.diff(codes)) == period - 1
    patterned = in_blocks or np.array_equal(codes[period:], codes[:-period])
    # Ratings and counts can be as low as codes, and then the other column is like them.
    is_rating = _RATING_SCALE[0] <= values.min() and values.max() <= _RATING_SCALE[1]
    if np.all(values % 1 == 0) and (is_rating or values.min() <= codes.max()):
        return patterned and set(distinct) == {0, 1} and len(pd.unique(values)) > 3
    return patterned or period == 2
