"""What a program generates at given draws: log likelihoods, new data, and its prior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.samples import Sample
from bayesdiff.engines import EMBEDDED, engine_of
from bayesdiff.engines.base import POINTS
from bayesdiff.engines.density import Density
from bayesdiff.fit.pipeline import Target, mix_draws
from bayesdiff.models.program import Part, StanProgram

PART = "part__"
"""In a table of draws, the position of each one's part of the hypothesis."""


@dataclass(frozen=True, eq=False)
class Replicator:
    """Draws of a posterior or a prior. What they generate is by group, with rows last."""

    program: StanProgram
    parts: list[Part]
    table: Draws
    is_prior: bool = False

    @property
    def quantities(self) -> Draws:
        return self.program.reported(self.table)

    @property
    def size(self) -> int:
        return self.table[PART].size

    def likeliest(self) -> Replicator:
        """The one draw of greatest density."""
        best = self.table["lp__"] == self.table["lp__"].max()
        return replace(self, table={name: v[best][None, :1] for name, v in self.table.items()})

    def thinned(self, step: int) -> Replicator:
        return replace(self, table={name: v[:, ::step] for name, v in self.table.items()})

    def some(self, count: int) -> Replicator:
        """About so many draws, evenly spaced."""
        return self.thinned(max(self.size // count, 1))

    def log_lik(self, rows: Sequence[Sample]) -> list[Array]:
        return self._generate("log_lik", rows, 0)

    def y_rep(self, rows: Sequence[Sample], seed: int) -> list[Array]:
        return self._generate("y_rep", rows, seed % 2**31)

    def _generate(self, variable: str, rows: Sequence[Sample], seed: int) -> list[Array]:
        # Parameters depend on each group's total weight, so other rows must have the same.
        rows = [
            _weighing(own, s.n * (not self.is_prior))
            for own, s in zip(rows, self.program.study.samples, strict=True)
        ]
        ends = np.cumsum([len(group.values) for group in rows])
        values = np.empty((*self.table[PART].shape, ends[-1]))
        for index, part in enumerate(self.parts):
            if (own := self.table[PART] == index).any():
                density = density_of(self.program, part, rows, variable)
                values[own] = density.generate(self.table[POINTS][own], variable, seed + index)
        return np.split(values, ends[:-1], axis=-1)


def density_of(program: StanProgram, part: Part, rows: Sequence[Sample], *write: str) -> Density:
    return engine_of(EMBEDDED).density(program.source, program.data(part, rows, *write))


def _weighing(rows: Sample, total: float) -> Sample:
    return replace(rows, counts=np.full(len(rows.values), total / len(rows.values)))


def prior_of(program: StanProgram, draws: int, seed: int, chains: int = 4) -> Replicator:
    """H1's prior, which must be proper: the posterior of rows that have no weight."""
    parts, rng = program.h1_parts, np.random.default_rng(seed)
    sampling, tables = replace(EMBEDDED, draws=draws, chains=chains, target_accept=0.9), []
    rows = [_weighing(sample.spaced(1), 0) for sample in program.study.samples]
    for index, part in enumerate(parts):
        target = Target(program.source, program.data(part, rows), density_of(program, part, rows))
        table = target.draw(sampling, rng)
        tables.append(table | {PART: np.full_like(table["lp__"], index)})
    return Replicator(program, parts, mix_draws(tables, [p.log_weight for p in parts], seed), True)
