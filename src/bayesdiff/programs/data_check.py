"""Checking a program's data by name and shape. stanli takes a transposed matrix without a word."""

import json
import re
from typing import Any

import numpy as np

from bayesdiff.core.errors import InputError
from bayesdiff.programs.syntax import Source

SHAPE_MARK = "bad shape: "
_NOT_FINITE = re.compile(r"NaN|-?Inf(inity)?")


def declared_only(source: Source, data: str) -> str:
    """The data that the program declares. Raises InputError for a value that is no number."""
    names = {declared.name for declared in source.declarations("data")}
    given = {name: value for name, value in json.loads(data).items() if name in names}
    for name, value in given.items():
        _require_numbers(name, value, ())
    return json.dumps(given)


def _require_numbers(name: str, value: Any, index: tuple[int, ...]) -> None:
    if isinstance(value, list | dict):
        for place, item in enumerate(value.values() if isinstance(value, dict) else value, 1):
            if not isinstance(item, float | int):
                _require_numbers(name, item, (*index, place))
    elif not isinstance(value, float | int) and not _NOT_FINITE.fullmatch(str(value)):
        raise InputError(
            f"The data's {name}{list(index) or ''} is {json.dumps(value)}, and Stan takes only "
            "numbers. Leave a missing value out, or declare it as a parameter."
        )


def missing_variables(source: Source, data: str) -> list[str]:
    given = json.loads(data)
    return [declared.name for declared in source.declarations("data") if declared.name not in given]


def shape_check(source: Source, data: str) -> str | None:
    """A program that rejects data whose sizes are not as declared, if any has two or more."""
    given, checks = json.loads(data), []
    for declared in source.declarations("data"):
        if declared.name not in given or declared.type.startswith(("tuple", "complex")):
            continue
        sizes = [source[size.span] for size in declared.dimensions]
        shape = _shape(declared.name, given[declared.name])
        if 0 in shape:
            continue
        stated = f"{declared.name} has shape {shape}, but is declared with [{', '.join(sizes)}]"
        if len(shape) != len(sizes):
            raise InputError(f"The data's {stated}.")
        if len(sizes) > 1:
            wrong = " || ".join(f"({size}) != {n}" for size, n in zip(sizes, shape, strict=True))
            checks.append(f'if ({wrong}) reject("{SHAPE_MARK}{stated}.");')
    return (
        source.only("functions", "data") + f"transformed data {{ {' '.join(checks)} }}"
        if checks
        else None
    )


def _shape(name: str, value: Any) -> tuple[int, ...]:
    try:
        return np.shape(value)
    except ValueError:
        raise InputError(f"The data's {name} has rows of unequal length.") from None
