"""The data of one comparison, and what they are called."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.samples import Sample, Source, data_id, linearised, pooled_sd
from bayesdiff.models.covariates import Adjustment


class Observed(NamedTuple):
    """The difference between the samples' means, and that over their pooled SD."""

    difference: float
    cohens_d: float


class Estimates(NamedTuple):
    """Each study's standardised effect, with its standard error and its name."""

    sizes: Array
    errors: Array
    labels: list[str]


class Figure(NamedTuple):
    """A value, and how uncertain it is, which sets the digits to print."""

    value: float
    precision: float = 0.0


class Changes(NamedTuple):
    """How many pairs have x above y, below it, and equal to it."""

    up: int
    down: int
    same: int

    def in_words(self, study: Study) -> str:
        x, y, *_ = *(group.label for group in study.groups), f"{study.reference:g}"
        return (
            f"{x} was above {y} in {self.up:,} {'pair' if study.pairs else 'case'}"
            f"{'s' * (self.up != 1)}, below it in {self.down:,} and equal in {self.same:,}"
        )


@dataclass(frozen=True, eq=False)
class Study:
    """Two independent samples; or one against `reference`, which may be the `pairs`' difference.

    One that is made of several studies has their `estimates`, and no samples.
    """

    samples: tuple[Sample, ...]
    reference: float = 0.0
    pairs: tuple[Sample, Sample] | None = None
    estimates: Estimates | None = field(default=None, kw_only=True)

    def of_rows(self, rows: list[Any]) -> Study:
        """With only these rows of each sample."""
        kept = (sample.select(own) for sample, own in zip(self.samples, rows, strict=True))
        return replace(self, samples=tuple(map(linearised, kept)))

    @property
    def groups(self) -> tuple[Sample, ...]:
        """The conditions as they were measured."""
        return self.pairs or self.samples

    @property
    def source(self) -> Source:
        return next((sample.source for sample in self.groups), Source())

    @cached_property
    def adjustment(self) -> Adjustment | None:
        return Adjustment(self.samples) if self.source.covariates else None

    @property
    def residuals(self) -> tuple[Sample, ...]:
        """The samples, less what any covariates explain."""
        return self.adjustment.residuals if self.adjustment else self.samples

    @property
    def sizes(self) -> list[int]:
        return [sample.n for sample in self.samples]

    @property
    def size_in_words(self) -> str:
        return " and ".join(f"{n:,}" for n in self.sizes)

    @property
    def contrast(self) -> str:
        labels = [sample.label for sample in self.samples]
        if len(self.groups) == 2:
            return " − ".join(labels)
        return f"{labels[0]} {'+' if self.reference < 0 else '−'} {abs(self.reference):.10g}"

    @property
    def subject(self) -> str:
        """The contrast, with the columns that give a long table's labels their meaning."""
        if not self.source.by:
            return self.contrast
        outcome = "" if self.source.per else f"{self.source.outcome} "
        return f"{self.contrast} ({outcome}by {self.source.by})"

    def name_of(self, sample: Sample) -> str:
        """For an error message."""
        if self.pairs:
            return f"The difference {sample.label}"
        argument = "xy"[self.samples.index(sample)]
        return argument if sample.label == argument else f"{argument} ({sample.label!r})"

    @property
    def baseline(self) -> float:
        """What a relative difference is a share of."""
        return self.groups[1].mean if self.groups[1:] else self.reference

    @property
    def pooled_mean(self) -> float:
        return float(np.average([sample.mean for sample in self.samples], weights=self.sizes))

    @property
    def has_observations(self) -> bool:
        return bool(self.samples) and all(sample.observed for sample in self.samples)

    @cached_property
    def is_binary(self) -> bool:
        """Whether every outcome is 0 or 1."""
        if self.source.per or not self.has_observations:
            return False
        # A look at the first rows spares most large samples a pass.
        parts = [sample.values[:size] for size in (20, None) for sample in self.groups]
        return all(((values == 0) | (values == 1)).all() for values in parts)

    @property
    def observed(self) -> Observed | None:
        x, *y = self.samples
        difference = x.mean - (y[0].mean if y else self.reference)
        return Observed(difference, difference / (pooled_sd(self.samples) or math.nan))

    @property
    def value_name(self) -> str:
        """What the samples' values are called, if the data say."""
        own = self.groups[0].label if len(self.groups) == 1 else "x"
        return self.source.outcome or ("" if own == "x" else own)

    def variables(self, size: int) -> dict[str, Array]:
        """For a user's program, those of its data that have so many values."""
        return {}

    def measured(self, values: Numbers) -> Numbers:
        """Values of the samples, on the scale that the data came in."""
        return values

    def figures(self, group: Sample) -> dict[str, Figure]:
        """What a paper says of a group, beside its size."""
        precision = min(10 * group.sd / math.sqrt(group.n), group.sd)
        if group.source.per:
            return {"ratio": Figure(group.mean, precision)}
        return {"M": Figure(group.mean, precision), "SD": Figure(group.sd, precision)}

    @cached_property
    def data_id(self) -> str:
        return data_id(self.samples)
