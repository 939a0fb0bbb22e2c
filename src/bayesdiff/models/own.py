"""A user's own Stan program, as a model like ours."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import InputError
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.core.hypotheses import Region
from bayesdiff.core.samples import ROUNDING, Sample
from bayesdiff.engines import embedded
from bayesdiff.engines.base import POINTS, Program, stan_json
from bayesdiff.models.base import Model
from bayesdiff.models.program import Part, StanProgram, stan_column
from bayesdiff.models.quantities import Quantity, printed
from bayesdiff.models.study import Study
from bayesdiff.models.words import Margin, Words

_EFFECT_COLUMN = "bayesdiff_effect.1"
_MOST_CELLS = 200_000_000
_CHUNK_CELLS = 2_000_000  # draws × outputs at a time, to bound the memory
_MOST_PRINTED, _LONGEST_PRINTED = 24, 12  # rows in all, and elements of one variable
_MOST_IN_A_SENTENCE = 6


@dataclass(frozen=True, eq=False)
class OwnData(Study):
    """It has no samples, as only the program knows which of its data are observations."""

    name: str = field(kw_only=True)
    data: str = field(kw_only=True)

    @property
    def contrast(self) -> str:
        return self.name

    @property
    def observed(self) -> None:
        return None

    @cached_property
    def data_id(self) -> str:
        return hashlib.sha256(self.data.encode()).hexdigest()

    def variables(self, size: int) -> dict[str, Array]:
        arrays = {k: np.array(v, dtype=float).ravel() for k, v in json.loads(self.data).items()}
        return {name: values for name, values in arrays.items() if len(values) == size}


@dataclass(frozen=True, eq=False)
class OwnProgram(StanProgram):
    """Its generated quantities cost time and memory, so they are found after sampling.

    Attributes:
        texts: The program without its generated quantities, and with them.
        more_data: What the rewritten program takes beside the user's data and the switches.
        log_masses: Those of the program's own prior in each region, if `own` has no prior.
        alone: The program and data of that prior alone, if it depends on no other parameter.
    """

    study: OwnData
    texts: tuple[Program, Program]
    inits: Mapping[str, float] = field(default_factory=dict)
    more_data: Mapping[str, Any] = field(default_factory=dict)
    log_masses: Mapping[Region, float] = field(default_factory=dict)
    alone: tuple[Program, str] | None = None

    can_fix_effect = False
    takes_any_prior = True

    @property
    def source(self) -> Program:
        return self.texts[0]

    @property
    def users(self) -> Self:
        return self

    def _log_mass(self, region: Region) -> float:
        prior = self.own and self.own.prior
        return float(prior.log_mass(*region)) if prior else self.log_masses[region]

    @property
    def estimates_part(self) -> Part:
        return Part(self.own.bounds) if self.own else super().estimates_part

    @property
    def h1_parts(self) -> list[Part]:
        if not self.own:
            return super().h1_parts
        masses = [self._log_mass(region) for region in self.own.regions]
        weights = np.subtract(masses, np.logaddexp.reduce(masses)).tolist()
        return [*map(Part, self.own.regions, weights, strict=True)]

    def settings(self, part: Part) -> dict[str, Any]:
        if not self.own:
            return {}
        prior = self.own.prior
        return {
            **self.more_data,
            "bayesdiff_has_effect": int(part.region is not None),
            "bayesdiff_null": self.own.point,
            "bayesdiff_range": list(part.region or self.own.bounds),
            "bayesdiff_log_mass": self._log_mass(part.region) if part.region else 0,
            "bayesdiff_prior": [prior.df, prior.loc, prior.scale] if prior else [0, 0, 0],
        }

    def data(self, part: Part, rows: Sequence[Sample], *write: str) -> str:
        return stan_json(json.loads(self.study.data) | self.settings(part))

    def guesses(self, part: Part) -> list[dict[str, float]]:
        return []

    def inits_for(self, part: Part) -> Mapping[str, float]:
        """The effect's own is dropped for a hypothesis that rules it out."""
        low, high = part.region or (0, 0)
        return {k: v for k, v in self.inits.items() if k != _EFFECT_COLUMN or low < v < high}

    def marked(self, marginal: MarginalLikelihood) -> MarginalLikelihood:
        return marginal

    def reported(self, table: Draws) -> Draws:
        """What varies only by rounding, as a correlation matrix's diagonal may, is a constant."""
        found = super().reported(table)
        for name, draws in found.items():
            if np.isfinite(draws).all() and np.ptp(draws) <= ROUNDING * abs(draws.flat[0]):
                found[name] = np.full_like(draws, np.median(draws))
        return found

    def generated(self, part: Part, table: Draws, variable: str = "") -> Draws:
        density = embedded.density(self.texts[1], self.data(part, ()))
        wanted = {stan_column(name) for name in self.outputs} - table.keys()
        if variable:
            wanted = {name for name in density.columns if name.partition(".")[0] == variable}
        places = [place for place, name in enumerate(density.columns) if name in wanted]
        places.sort(key=lambda place: [*map(int, density.columns[place].split(".")[1:])])  # by rows
        if not places:
            return {}
        points = np.concatenate(table[POINTS])
        if len(places) * len(points) > _MOST_CELLS:
            raise InputError(
                f"{variable or 'The output'} has {len(places):,} values at each of {len(points):,} "
                f"draws, and the limit is {_MOST_CELLS:,} in all; ask for fewer draws."
            )
        chunks = np.array_split(
            points, math.ceil(len(points) * len(density.columns) / _CHUNK_CELLS)
        )
        # The points differ with the seed, so one stream of random numbers serves every fit.
        rows = np.vstack([density.constrain(c, seed)[:, places] for seed, c in enumerate(chunks)])
        columns = rows.T.reshape(len(places), *table[POINTS].shape[:2])
        return {density.columns[place]: each for place, each in zip(places, columns, strict=True)}

    def effect_prior(self, values: Array) -> Array | None:
        if not (self.own and self.alone):
            return None
        is_kept = np.any([(low <= values) & (values <= high) for low, high in self.own.regions], 0)
        log_mass = np.logaddexp.reduce([*map(self._log_mass, self.own.regions)])
        return np.where(
            is_kept, np.exp(embedded.density(*self.alone)(values[:, None]) - log_mass), 0
        )


@dataclass(frozen=True, eq=False)
class OwnModel(Model):
    """`tested` counts only if an element is named as the effect."""

    study: OwnData
    own_program: OwnProgram
    named: str = ""
    prior_in_words: str = ""
    doubts: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    @property
    def effect(self) -> str:  # type: ignore[override]
        return self.named or self.own_program.outputs[0]

    estimand = effect

    @property
    def program(self) -> OwnProgram:
        return self.own_program

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        names = self.own_program.outputs
        sizes = Counter(name.partition("[")[0] for name in names)
        short = [name for name in names if sizes[name.partition("[")[0]] <= _LONGEST_PRINTED]
        shown = {self.effect, *short[:_MOST_PRINTED]}
        return {name: Quantity(name, "", printed=name in shown) for name in names}

    @property
    def words(self) -> Words:
        name, effect, tested = self.study.name, self.named, self.tested
        words = Words(
            "analysis",
            "user-written Stan program",
            {},
            in_sds=f"{'All other' if effect else 'The'} priors are those of {name}.",
            centre=f"parameter {self.effect}",
            reported=(effect,) if effect else tuple(printed(self.quantities)[:_MOST_IN_A_SENTENCE]),
        )
        if not effect:
            return words._replace(conclusion=f"This is the posterior of {name}, with no test.")
        sizes = f"{tested.prior.scale:.3g}" if tested.prior else ""
        words = words.testing(tested, effect, effect, sizes)
        return words._replace(
            priors={effect: self.prior_in_words},
            test_prior=f"{effect} ~ {self.prior_in_words}",
            is_informed=False,
        )

    @property
    def classical(self) -> None:  # type: ignore[override]
        return None

    @property
    def margin(self) -> Margin | None:
        return self.tested.margin and Margin(self.effect, self.tested, is_ours=False)

    def is_pulled(self, estimate: float) -> bool:
        return False

    def problems(self, draws: Draws) -> list[str]:
        failed = {name: np.isnan(values).mean() for name, values in draws.items()}
        names = dict.fromkeys(name.partition("[")[0] for name, share in failed.items() if share)
        undefined = (
            f"{', '.join(names)} could not be computed at up to {max(failed.values()):.1%} of the "
            "draws. One error in the generated quantities spoils them all."
        )
        return [*super().problems(draws), *self.doubts, *[undefined] * bool(names)]

    def notes(self) -> list[str]:
        return [*self.remarks]
