"""What the normal and Student-t models share: their compression, and first estimates."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bayesdiff.core.samples import Points, Sample
from bayesdiff.models.base import Model, Quantity
from bayesdiff.numerics.compression import gauss_points

FAMILIES = ("normal", "student_t")
_FINER_STEPS = 3


class Estimates(NamedTuple):
    """Each sample's location and scale, and how far nu is above its lower bound."""

    groups: list[tuple[float, float]]
    nu_excess: float


@dataclass(frozen=True, eq=False)
class LocationScaleModel(Model):
    refinement: int = field(default=0, kw_only=True)

    @property
    def robust(self) -> bool:
        return self.family == "student_t"

    @property
    def _likelihood_name(self) -> str:
        return "Student-t likelihood" if self.robust else "normal likelihood"

    @property
    def _centre(self) -> str:
        return "location" if self.robust else "mean"

    def _nu(self, printed: bool) -> dict[str, Quantity]:
        return {"nu": Quantity("Degrees of freedom ν", "", printed=printed)} if self.robust else {}

    def compressed(self, sample: Sample) -> Sample:
        if self.robust:
            return _gauss_rows(sample, self._finer[sample].distinct, self.refinement)
        return normal_rows(sample)

    @cached_property
    def _finer(self) -> dict[Sample, Sample]:
        return {s: _gauss_rows(s, s.distinct, self.refinement + _FINER_STEPS) for s in self.samples}

    @property
    def finer_rows(self) -> list[Sample] | None:
        sizes = zip(self.rows, self.samples, strict=True)
        is_exact = not self.robust or all(len(r.values) == len(s.distinct.values) for r, s in sizes)
        return None if is_exact else list(self._finer.values())

    def refined(self) -> Self:
        return replace(self, refinement=self.refinement + 1)

    def _estimates(self) -> list[Estimates]:
        """By moments, for light tails; and if the model is robust, by medians, for heavy ones."""
        ways = [Estimates([(s.mean, s.sd) for s in self.samples], 6.0)]
        if self.robust:
            ways.append(Estimates([(s.median, s.mad or s.sd / 100) for s in self.samples], 0.5))
        return ways


def normal_rows(sample: Sample) -> Sample:
    """Two rows with the sample's mean and variance, which are all that a normal likelihood sees."""
    n, mean, ss = sample.moments
    return Sample(sample.label, mean + math.sqrt(ss / n) * np.array([-1, 1]), np.full(2, n / 2))


def _gauss_rows(sample: Sample, points: Points, refinement: int) -> Sample:
    scale = sample.mad or float(np.diff(sample.distinct.values).min())
    return Sample(sample.label, *gauss_points(points, sample.median, scale, refinement))
