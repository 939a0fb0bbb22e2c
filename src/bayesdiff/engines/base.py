"""What an engine is given, and what it gives back."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import InputError, require_choice, require_probability, require_whole
from bayesdiff.engines.density import Density

ENGINES = ("auto", "cmdstan", "embedded")
SAMPLERS = ("nuts", "importance")
MAX_DRAWS = 10_000_000
MAX_DEPTH = 10
FULL_WARMUP = 1000
QUICK_WARMUP = 120
"""Under 150 iterations Stan tunes only the step size, and keeps the metric it was given."""
POINTS = "points__"
"""Beside Stan's columns, a table may have each draw's unconstrained point, on a third axis."""
_INCLUDE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\#include\s+(?:"([^"]+)"|<([^>]+)>|'([^']+)'|(\S+))|"[^"\n]*" """,
    re.DOTALL | re.VERBOSE,
)


@dataclass(frozen=True)
class Program:
    """A Stan program with its includes written out, so that its text identifies it."""

    name: str
    source: str

    @classmethod
    def from_file(cls, path: Path) -> Program:
        return cls(path.stem, _with_includes(path, path.parent, ()))


def _with_includes(path: Path, root: Path, parents: tuple[Path, ...]) -> str:
    if path in parents:
        raise InputError(f"{path} includes itself.")

    def expand(match: re.Match[str]) -> str:
        if match.lastindex is None:  # a comment or a string
            return match[0]
        return _with_includes(root / match[match.lastindex].lstrip("/"), root, (*parents, path))

    try:
        return _INCLUDE.sub(expand, path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise InputError(f"Cannot read the Stan file {path}: {error.strerror}.") from None


@cache
def shipped(name: str) -> Program:
    """A built-in program: inside the package in a wheel, and at the top of a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "stan" if (package / "stan").is_dir() else package.parents[1] / "stan"
    return Program.from_file(folder / f"{name}.stan")


def by_variable(columns: Mapping[str, Any]) -> dict[str, Array]:
    """Columns such as `L.2.1`, each of one shape, as arrays whose indices come last."""
    elements: dict[str, dict[tuple[int, ...], Any]] = defaultdict(dict)
    for column, values in columns.items():
        name, *index = column.split(".")
        elements[name][tuple(map(int, index))] = values
    arrays = {name: np.stack([own[i] for i in sorted(own)], -1) for name, own in elements.items()}
    return {name: a.reshape((*a.shape[:-1], *max(elements[name]))) for name, a in arrays.items()}


def stan_json(data: Any) -> str:
    """Stan's JSON. Infinities go in quotes, the one spelling that every reader takes."""
    import stanio

    quoted = {"Infinity": "Inf", "-Infinity": "-Inf", "NaN": "NaN"}
    return json.dumps(json.loads(stanio.dump_stan_json(data), parse_constant=quoted.get))


@dataclass(frozen=True)
class Sampling:
    """How to sample. `warmup=None` is a short one from a known mode, and a full one otherwise."""

    engine: str
    draws: int = 2000
    warmup: int | None = None
    chains: int = 4
    target_accept: float = 0.85
    progress: bool | None = None
    sampler: str = "nuts"
    max_depth: int = MAX_DEPTH

    @classmethod
    def of(cls, **options: Any) -> Sampling:
        """Check the public sampling options."""
        if unknown := [
            name for name in options if name not in cls.__dataclass_fields__ or name == "max_depth"
        ]:
            raise InputError(f"{unknown[0]} is not a sampling option; leave it out.")
        options = {name: value for name, value in options.items() if value is not None}
        if options.get("engine", "auto") == "auto":
            options["engine"] = os.environ.get("BAYESDIFF_ENGINE") or "auto"
            require_choice("BAYESDIFF_ENGINE", options["engine"], ENGINES)
        require_choice("engine", options["engine"], ENGINES)
        for name, least, most in (("draws", 20, MAX_DRAWS), ("warmup", 1, 1e6), ("chains", 1, 64)):
            if name in options:
                options[name] = require_whole(name, options[name], least=least, most=most)
        if options.get("sampler") == "exact":  # as a batch's row says; a fit also needs draws
            options["sampler"] = "importance"
        sampling = cls(**options)
        require_choice("sampler", sampling.sampler, SAMPLERS)
        require_probability("target_accept", sampling.target_accept)
        require_whole("chains × draws", sampling.chains * sampling.draws, least=1, most=MAX_DRAWS)
        return sampling

    def warmup_from(self, start: Start | None) -> int:
        return self.warmup or (QUICK_WARMUP if start and start.metric else FULL_WARMUP)

    def more_careful(self) -> Sampling:
        """Smaller steps, a tuned metric, and chains four times as long."""
        return replace(
            self,
            draws=min(4 * max(self.draws, 1000), MAX_DRAWS // self.chains),
            warmup=max(self.warmup or 0, FULL_WARMUP),
            target_accept=max(self.target_accept, 0.99),
        )


class Start(NamedTuple):
    """Each chain's first point, and any first guess at the covariance, both unconstrained."""

    points: Array
    covariance: Array | None

    @property
    def metric(self) -> dict[str, Any]:
        """As both samplers take it."""
        return (
            {} if self.covariance is None else {"metric": "dense_e", "inv_metric": self.covariance}
        )


def by_column(names: list[str], table: Array) -> Draws:
    """A table shaped (chain, draw, column), under Stan's CSV names: `mu.1`, `lp__`."""
    columns = zip(names, np.moveaxis(table, -1, 0).copy(), strict=True)
    return {re.sub(r"[\[,:]", ".", name).replace("]", ""): draws for name, draws in columns}


class Engine(Protocol):
    """A module that runs Stan programs on JSON data."""

    def density(self, program: Program, data: str) -> Density: ...

    def sample(
        self, program: Program, data: str, sampling: Sampling, seed: int, start: Start | None
    ) -> Draws: ...
