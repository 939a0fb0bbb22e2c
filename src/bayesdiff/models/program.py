"""A Stan program with a study's data: all that a sampler needs, and no more."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, Region
from bayesdiff.core.samples import Sample
from bayesdiff.engines.base import Program, shipped, stan_json
from bayesdiff.models.study import Study

LOG_EFFECT_PRIOR = "log_effect_prior"
"""The output in which a program says what its prior on the effect is, at each draw."""


class Part(NamedTuple):
    """One run of the program: a hypothesis, or one side of a hypothesis with a gap in it.

    Attributes:
        region: Where the effect may lie; or None if it is fixed, at `fixed_effect`.
        for_estimates: Whether its priors are the estimates' own, which belong to no hypothesis.
    """

    region: Region | None
    log_weight: float = 0.0
    for_estimates: bool = False
    fixed_effect: float = 0.0


class Derived(NamedTuple):
    """A quantity that is one of the program's outputs, on another scale."""

    output: str
    function: Callable[[Array], Array]


class Measure(NamedTuple):
    """What a marginal likelihood can be compared with."""

    improper: tuple[str, ...] = ()
    mass_at_zero: bool = False
    discrete: bool = False


class UsersProgram(Protocol):
    """What a user's program has in place of guesses, samples and a prior that Python knows."""

    def inits_for(self, part: Part) -> Mapping[str, float]:
        """The values of any parameters at which chains are to start."""

    def generated(self, part: Part, table: Draws, variable: str = "") -> Draws:
        """The outputs that the sampler did not write; or all the columns of one variable."""

    def effect_prior(self, values: Array) -> Array | None:
        """Its density under H1, unless that depends on other parameters."""


@dataclass(frozen=True, eq=False)
class StanProgram(ABC):
    """A family writes `name`, `settings` and `guesses`; the rest may help.

    Attributes:
        outputs: The names of the quantities to report.
        own: The hypotheses that the program itself states, about the effect; None if it has no H0.
    """

    study: Study
    outputs: tuple[str, ...]
    own: Hypotheses | None
    derived: Mapping[str, Derived] = field(default_factory=dict, kw_only=True)

    name: ClassVar[str]
    can_fix_effect: ClassVar[bool] = True
    """Whether it takes `fixed_effect`."""
    takes_any_prior: ClassVar[bool] = False
    """Whether `own` may be any that a t-test takes."""

    @abstractmethod
    def settings(self, part: Part) -> dict[str, Any]:
        """The program's data, other than the rows and the effect's switch: mostly its priors."""

    @abstractmethod
    def guesses(self, part: Part) -> list[dict[str, float]]:
        """Values of its parameters near each peak that the posterior could have."""

    @property
    def measure(self) -> Measure:
        return Measure()

    @property
    def estimates_part(self) -> Part:
        return Part(EVERYWHERE)

    @property
    def null_part(self) -> Part | None:
        return Part(self.own.interval) if self.own else None

    @property
    def h1_parts(self) -> list[Part]:
        if self.own is None or self.own.regions == [EVERYWHERE]:
            return [Part(EVERYWHERE)]
        prior, whole = self.own.prior, self.own.log_mass()
        parts = [Part(cut, float(prior.log_mass(*cut) - whole)) for cut in self.own.regions]
        return [part for part in parts if part.log_weight > -math.inf]

    def compressed(self, sample: Sample) -> Sample:
        """A few weighted rows with the sample's likelihood."""
        return sample.tally

    @property
    def finer_rows(self) -> list[Sample] | None:
        """If the compression is not exact, rows to check it against, and then `refined` too."""
        return None

    def refined(self) -> Self:
        raise NotImplementedError

    def columns(self, rows: Sample) -> Mapping[str, Array]:
        """What the program takes of each row, beside its value and its weight."""
        return rows.columns

    def unconstrained(self, part: Part, table: Draws) -> Draws | None:
        """Each parameter's draws on the sampler's scale, where Stan would be slow to give them."""
        return None

    @property
    def users(self) -> UsersProgram | None:
        return None

    @property
    def source(self) -> Program:
        return shipped(self.name)

    @cached_property
    def rows(self) -> list[Sample]:
        return [self.compressed(sample) for sample in self.study.samples]

    def data(self, part: Part, rows: Sequence[Sample], *write: str) -> str:
        """All of the program's data, as JSON. `write` may name "log_lik" and "y_rep"."""
        data: dict[str, Any] = {}
        for group, own in zip(["x", "y"] if len(rows) == 2 else [""], rows, strict=True):
            suffix = f"_{group}" if group else ""
            data |= {f"N{suffix}": len(own.values), group or "d": own.values}
            columns = {"weight": own.weights, **self.columns(own)}
            data |= {name + suffix: column for name, column in columns.items()}
        data["has_effect"] = int(part.region is not None)
        if self.can_fix_effect:
            data["fixed_effect"] = part.fixed_effect
        data |= self.settings(part)
        data |= {f"write_{name}": int(name in write) for name in ("log_lik", "y_rep")}
        return stan_json(data)

    def reported(self, table: Draws) -> Draws:
        sources = {name: self.derived.get(name, (name, np.asarray)) for name in self.outputs}
        return {name: scale(column(table, output)) for name, (output, scale) in sources.items()}

    def marked(self, marginal: MarginalLikelihood) -> MarginalLikelihood:
        """The value, with what it can be compared with."""
        return replace(marginal, data_id=self.study.data_id, **self.measure._asdict())


def column(table: Draws, name: str) -> Array:
    """Stan calls a parameter that can be switched off `name.1`."""
    name = stan_column(name)
    return table[name if name in table else f"{name}.1"]


def stan_column(name: str) -> str:
    """`b.2` for `b[2]`."""
    return name.removesuffix("]").replace("[", ".").replace(",", ".")


def two_sided(prior: Any) -> Hypotheses:
    return Hypotheses(prior, "two-sided", None)
