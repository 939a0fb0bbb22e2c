"""What the normal and Student-t programs share: their compression, and first estimates."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bayesdiff.core.samples import Points, Sample
from bayesdiff.models.program import StanProgram
from bayesdiff.numerics.compression import gauss_points

_FINER_STEPS = 3  # each doubles the number of points
# Guesses at how far nu is above its bound: for tails that are nearly normal, and for heavy ones.
_LIGHT_TAILS, _HEAVY_TAILS = 6.0, 0.5


class Estimates(NamedTuple):
    locations: list[float]
    scales: list[float]
    nu_excess: float


def likelihood_name(robust: bool) -> str:
    return "Student-t likelihood" if robust else "normal likelihood"


def centre_name(robust: bool) -> str:
    return "location" if robust else "mean"


def normal_rows(sample: Sample) -> Sample:
    """Two rows with the sample's mean and variance, which are all that a normal likelihood sees."""
    n, mean, ss = sample.moments
    return Sample(sample.label, mean + math.sqrt(ss / n) * np.array([-1, 1]), np.full(2, n / 2))


def _gauss_rows(sample: Sample, points: Points, refinement: int) -> Sample:
    scale = sample.mad or float(np.diff(sample.distinct.values).min())
    return Sample(sample.label, *gauss_points(points, sample.median, scale, refinement))


@dataclass(frozen=True, eq=False)
class LocationScaleProgram(StanProgram):
    robust: bool
    refinement: int = field(default=0, kw_only=True)

    def compressed(self, sample: Sample) -> Sample:
        if not self.robust:
            return normal_rows(sample)
        return _gauss_rows(sample, self._finer[sample].distinct, self.refinement)

    @cached_property
    def _finer(self) -> dict[Sample, Sample]:
        steps = self.refinement + _FINER_STEPS
        return {each: _gauss_rows(each, each.distinct, steps) for each in self.study.samples}

    @property
    def finer_rows(self) -> list[Sample] | None:
        pairs = zip(self.rows, self.study.samples, strict=True)
        if self.robust and any(len(few.values) < len(all.distinct.values) for few, all in pairs):
            return list(self._finer.values())
        return None

    def refined(self) -> Self:
        return replace(self, refinement=self.refinement + 1)

    def estimates(self) -> list[Estimates]:
        """By moments, for light tails; and if the model is robust, by medians, for heavy ones."""
        samples = self.study.samples
        ways = [Estimates([s.mean for s in samples], [s.sd for s in samples], _LIGHT_TAILS)]
        if self.robust:
            scales = [s.mad or s.sd / 100 for s in samples]
            ways.append(Estimates([s.median for s in samples], scales, _HEAVY_TAILS))
        return ways
