"""Checking a program's data by name and shape. stanli takes a transposed matrix without a word."""

import json
from typing import Any

import numpy as np

from bayesdiff.core.errors import InputError
from bayesdiff.programs.syntax import Declaration, Source

SHAPE_MARK = "bad shape: "


def missing_variables(source: Source, data: str) -> list[str]:
    given = json.loads(data)
    return [declared.name for declared in source.declarations("data") if declared.name not in given]


def shape_check(source: Source, data: str) -> str | None:
    """A program that rejects data whose sizes are not as declared, if any has two or more."""
    given, checks = json.loads(data), []
    for declared in source.declarations("data"):
        if declared.name not in given or declared.type.startswith(("tuple", "complex")):
            continue
        sizes, shape = _sizes(declared), _shape(declared.name, given[declared.name])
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


def _sizes(declared: Declaration) -> list[str]:
    square = declared.type.startswith(("corr_", "cov_", "cholesky_"))
    if square and len(declared.sizes) == declared.array_rank + 1:
        return [*declared.sizes, declared.sizes[-1]]
    return declared.sizes


def _shape(name: str, value: Any) -> tuple[int, ...]:
    try:
        return np.shape(value)
    except ValueError:
        raise InputError(f"The data's {name} has rows of unequal length.") from None
