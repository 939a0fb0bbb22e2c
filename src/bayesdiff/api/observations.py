"""The samples of a call, whether it gave values or the names of a table's columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bayesdiff.api.options import FitOptions
from bayesdiff.core import inputs
from bayesdiff.core.errors import InputError, require_choice
from bayesdiff.core.samples import Sample


class TableOptions(FitOptions, total=False):
    """The options of every fit, and those that find its samples in a table.

    Attributes:
        data: A pandas or Polars table. The samples are then names of its columns: two, or with `by`
            one. Rows with a missing value are left out, and counted in a note.
        by: In a long table, the column that names each row's condition.
        control: The condition to subtract.
        treatment: The other one, if there are more than two.
        id: The column that names each row's unit, such as a participant. It matches pairs, and
            rows of one unit and condition are averaged. Several columns name a unit together.
        levels: For an outcome of words, their order, lowest first. They are scored 0, 1, 2 and so
            on. An ordered categorical brings its own. This works without `data` too.
        labels: Names for x and y. Or for labels in the table that differ only in letter case,
            "exact" to keep them apart and "merge" to join them.
    """

    data: Any
    by: str
    control: Any
    treatment: Any
    id: str | Sequence[str]
    levels: Sequence[Any]
    labels: str | Sequence[str]


def one(x: Any, options: Any, nan_policy: str | None) -> Sample:
    """This and the next two take their own keywords out of `options`."""
    (x,) = _found([x], options, nan_policy, False, {})
    return inputs.group("x", x, nan_policy or "raise")


def paired(
    x: Any, y: Any, options: Any, nan_policy: str | None
) -> tuple[Sample, tuple[Sample, Sample]]:
    x, y = _found([x, y], options, nan_policy, True, {})
    return inputs.differences(x, y, nan_policy or "raise")


def independent(
    x: Any, y: Any, options: Any, nan_policy: str | None, counts: Any = None, **beside: Any
) -> tuple[Sample, Sample]:
    if isinstance(counts, str) or options.get("data") is not None:
        beside["counts"], counts = counts, None
    x, y = _found([x, y], options, nan_policy, False, beside)
    return inputs.two_samples(x, y, nan_policy or "raise", counts)


def _found(
    given: list[Any], options: Any, nan_policy: str | None, paired: bool, beside: dict[str, Any]
) -> Sequence[Any]:
    require_choice("nan_policy", nan_policy or "omit", ("raise", "omit"))
    table, labels = options.pop("data", None), options.pop("labels", None)
    levels = options.pop("levels", None)
    how = beside | {name: options.pop(name, None) for name in ("by", "control", "treatment", "id")}
    how = {name: value for name, value in how.items() if value is not None}
    spelling = labels if isinstance(labels, str) and labels in ("exact", "merge") else None
    if table is not None:
        from bayesdiff.tables.selection import select  # imports pandas

        given = select(table, given, paired=paired, spelling=spelling, levels=levels, **how)
        if nan_policy == "raise" and (count := sum(sample.omitted for sample in given)):
            raise InputError(f"{count:,} rows have a missing value; pass nan_policy='omit'.")
    elif how or any(isinstance(each, str) for each in given):
        name = next(iter(how), "A sample that is a str")
        raise InputError(f"{name} refers to a table's columns; pass that table as data=.")
    elif given[-1] is None:
        raise InputError("y is missing; give two samples, or one column with data= and by=.")
    elif levels is not None or any(map(_is_ordered, given)):
        from bayesdiff.tables.selection import scored

        given = scored(given, levels)
    return given if labels is None or spelling else _named(given, labels, nan_policy)


def _is_ordered(values: Any) -> bool:
    return bool(getattr(getattr(values, "dtype", None), "ordered", False))


def _named(given: list[Any], labels: Any, nan_policy: str | None) -> list[Sample]:
    names = [labels] if isinstance(labels, str) else [*map(str, labels)]
    if len(set(names)) != len(given) or len(names) != len(given):
        raise InputError(f"labels is {labels!r}; give a different name to each sample, x first.")
    samples = (
        inputs.read(name, each, nan_policy or "raise")
        for name, each in zip("xy", given, strict=False)
    )
    return [replace(each, label=name) for each, name in zip(samples, names, strict=True)]
