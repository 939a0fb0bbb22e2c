"""A user's Stan program with its data: checked, and with its constants restored."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayesdiff.core.errors import EngineError, InputError
from bayesdiff.engines import embedded, engine_of
from bayesdiff.engines.base import Program, Sampling, stan_json
from bayesdiff.programs import data_check
from bayesdiff.programs.audit.settlement import Overrules
from bayesdiff.programs.audit.verdict import Audit
from bayesdiff.programs.densities import with_constants
from bayesdiff.programs.parser import parse
from bayesdiff.programs.syntax import Edit, Source
from bayesdiff.programs.tracing.statements import traced

Chosen = bool | str | Collection[str]
MAX_PARAMETERS = 5000
ANY = "*"
"""Among the improper parameters, it stands for all that have no density."""
BLOCKS = ("functions", "data", "transformed data", "parameters", "transformed parameters", "model")


def read_data(data: Any, argument: str = "data") -> str:
    """Stan's JSON, from a dict or the path of a JSON file."""
    try:
        if isinstance(data, str | os.PathLike):
            data = json.loads(Path(data).read_bytes())
        if data is not None and not isinstance(data, Mapping):
            raise TypeError(f"it is a {type(data).__name__}")
        return stan_json(data or {})
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{argument} needs a dict or a Stan JSON file: {error}.") from None


class UserProgram:
    """Only `whole` has generated quantities: they cost time, and no evidence depends on them."""

    def __init__(self, path: Path, data: Any, sampling: Sampling, inits: Any = None) -> None:
        written = Program.from_file(path)
        embedded.check_syntax(path)
        self.name, self.sampling = written.name, sampling
        self.whole = parse(written.source)
        self.source = parse(self.whole.text[: _end_of_model(self.whole)])
        self.data = data_check.declared_only(self.source, read_data(data))
        self.parameters = self.source.declarations("parameters")
        if spheres := [p.name for p in self.parameters if p.type == "unit_vector"]:
            raise InputError(
                f"{spheres[0]} is a unit_vector, whose draws lose the length that Stan samples; "
                "declare a vector with a std_normal prior, and divide it by its norm."
            )
        self._check_shapes()
        self._build(self.source.text)
        if (size := self.density.size) > MAX_PARAMETERS:
            raise InputError(
                f"The program has {size:,} parameters; the limit is {MAX_PARAMETERS:,}."
            )
        self.inits = self._by_column(inits)

    def edit(self, edits: list[Edit]) -> None:
        """Run an edited program from now on."""
        if edits:
            self._build(self.source.edited(edits))

    def _check_shapes(self) -> None:
        if check := data_check.shape_check(self.source, self.data):
            try:
                embedded.density(Program(self.name, check), self.data)
            except EngineError as error:  # any other fault is reported for the program itself
                if stated := str(error).partition(data_check.SHAPE_MARK)[2]:
                    raise InputError(f"The data's {stated}") from None

    def _build(self, text: str) -> None:
        self.program = Program(self.name, with_constants(text))
        try:
            self.density = engine_of(self.sampling).density(self.program, self.data)
        except EngineError as error:
            if not (reason := str(error).partition(f"cannot build {self.name}: ")[2]):
                raise
            if missing := data_check.missing_variables(self.source, self.data):
                raise InputError(f"The data lack {', '.join(missing)}.") from None
            raise InputError(f"The data do not fit {self.name}.stan: {reason}") from None

    def overrules(self, improper: Chosen, normalised: Chosen, bounds: Chosen) -> Overrules:
        names = {parameter.name for parameter in self.parameters}
        derived = {each.name for each in self.source.declarations("transformed parameters")}
        if bounds is True:
            raise InputError("likelihood_bounds needs the names of parameters.")
        return Overrules(
            frozenset([ANY]) if improper is True else _named("improper", improper, names),
            _named("normalised", normalised, names),
            _named("likelihood_bounds", bounds, names | derived),
        )

    def _by_column(self, inits: Any) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, values in json.loads(read_data(inits, "inits")).items():
            try:
                elements = np.ndenumerate(np.array(values, dtype=float))
            except TypeError, ValueError:
                raise InputError(
                    f"inits gives {name} a value that is no array of numbers."
                ) from None
            given = {".".join([name, *(str(i + 1) for i in index)]): v for index, v in elements}
            if given.keys() != {n for n in self.density.names if n.partition(".")[0] == name}:
                raise InputError(
                    f"inits has {name} of shape {np.shape(values)}, and the program has no such "
                    "parameter."
                )
            found |= given
        return found


def _end_of_model(source: Source) -> int:
    return max((b.span.end + 1 for name, b in source.blocks.items() if name in BLOCKS), default=0)


def audit_of(source: Source, data: str, told: Overrules, rng: np.random.Generator) -> Audit:
    named = told._replace(improper=told.improper - {ANY})
    return Audit(traced(source, data), named, ANY in told.improper, rng)


def _named(argument: str, names: Chosen, known: set[str]) -> frozenset[str]:
    if isinstance(names, bool):
        return frozenset(known if names else ())
    chosen = frozenset([names] if isinstance(names, str) else names)
    if unknown := chosen - known:
        raise InputError(f"{argument} names {min(unknown)!r}; the parameters are {sorted(known)}.")
    return chosen
