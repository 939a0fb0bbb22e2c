"""A user's Stan program with its data: checked, and with its constants restored."""

import json
import os
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError, InputError
from bayesdiff.engines import embedded, engine_of
from bayesdiff.engines.base import Program, Sampling, stan_json
from bayesdiff.engines.density import Density
from bayesdiff.programs import data_check
from bayesdiff.programs.densities import with_constants
from bayesdiff.programs.prior_audit import PriorAudit
from bayesdiff.programs.syntax import Source

_BLOCKS = ("functions", "data", "transformed data", "parameters", "transformed parameters", "model")


def read_data(data: Any) -> str:
    """Stan's JSON, from a dict or the path of a JSON file."""
    try:
        if isinstance(data, str | os.PathLike):
            data = json.loads(Path(data).read_bytes())
        if data is not None and not isinstance(data, Mapping):
            raise TypeError(f"it is a {type(data).__name__}")
        return stan_json(data or {})
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"data needs a dict or a Stan JSON file: {error}.") from None


class UserProgram:
    """Generated quantities are left out: they cost time, and no evidence depends on them."""

    def __init__(
        self, path: Path, data: Any, sampling: Sampling, improper: Any, normalised: Any
    ) -> None:
        written = Program.from_file(path)
        embedded.check_syntax(path)
        self.name, self.data, self.sampling = written.name, read_data(data), sampling
        self.source = Source(Source(written.source).only(*_BLOCKS))
        self.parameters = self.source.declarations("parameters")
        if spheres := [p.name for p in self.parameters if p.type == "unit_vector"]:
            raise InputError(
                f"{spheres[0]} is a unit_vector, whose draws lose the length that Stan samples; "
                "declare a vector with a std_normal prior, and divide it by its norm."
            )
        self.program = Program(self.name, with_constants(self.source.text))
        self._check_shapes()
        self.density = self._checked_density()
        self.audit, self.improper = self._audit(improper, normalised)

    def _check_shapes(self) -> None:
        if check := data_check.shape_check(self.source, self.data):
            try:
                embedded.density(Program(self.name, check), self.data)
            except EngineError as error:  # any other fault is reported for the program itself
                if stated := str(error).partition(data_check.SHAPE_MARK)[2]:
                    raise InputError(f"The data's {stated}") from None

    def _checked_density(self) -> Density:
        try:
            return engine_of(self.sampling).density(self.program, self.data)
        except EngineError as error:
            if missing := data_check.missing_variables(self.source, self.data):
                raise InputError(f"The data lack {', '.join(missing)}.") from None
            reason = str(error).partition(": ")[2]
            if any(sign in reason for sign in ("variable name=", "must be", "negative")):
                raise InputError(f"The data do not fit {self.name}.stan: {reason}") from None
            raise EngineError(
                f"{error} If the program is beyond the embedded engine, install CmdStan and set "
                "BRIDGESTAN to BridgeStan's source."
            ) from None

    def _audit(self, improper: Any, normalised: Any) -> tuple[PriorAudit, tuple[str, ...]]:
        """The audit of the priors, and the parameters whose prior is improper."""
        vouched = self._named("normalised", normalised)
        flat = self._named("improper", False if improper is True else improper)
        audit = PriorAudit(self.source, vouched | flat)
        if (bare := audit.without_prior()) and improper is not True:
            raise InputError(
                f"{', '.join(bare)} has no prior statement, and without a proper prior a marginal "
                "likelihood has no scale. Add one; or pass improper=True (--improper) if that is "
                f"meant, or normalised={bare} (--normalised) if it is written out by hand."
            )
        return audit, tuple(sorted({*flat, *bare}))

    def _named(self, argument: str, names: bool | str | Collection[str]) -> set[str]:
        known = {parameter.name for parameter in self.parameters}
        if isinstance(names, bool):
            return known if names else set()
        chosen = {names} if isinstance(names, str) else set(names)
        if unknown := chosen - known:
            raise InputError(
                f"{argument} names {min(unknown)!r}; the parameters are {sorted(known)}."
            )
        return chosen

    def log_correction(self, points: Array) -> float:
        """The audit's correction. Its edited programs are evaluated at these posterior points."""

        @cache
        def evaluate(text: str) -> Array:
            program = Program(self.name, with_constants(text))
            try:
                density = embedded.density(program, self.data)  # a compile would take a minute
            except EngineError:
                density = engine_of(self.sampling).density(program, self.data)
            if not np.isfinite(values := density(points)).all():
                raise EngineError(f"An edited copy of {self.name}.stan has no density.")
            return values

        return self.audit.log_correction(evaluate)
