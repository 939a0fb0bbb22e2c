"""What the normal and Student-t models share: standardised data, and their compression."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from bayesdiff.arrays import Array, Draws, Numbers
from bayesdiff.models.base import Model
from bayesdiff.models.likelihoods import LocationScale, normal_points, student_t_points
from bayesdiff.samples import Points, Sample

FAMILIES = ("normal", "student_t")
_LOG_LIKELIHOOD_TOLERANCE = 2e-4  # under the error of any Bayes factor that is built on it


class Estimates(NamedTuple):
    """Each sample's standardised location and scale, and how far nu is above its lower bound."""

    groups: list[tuple[float, float]]
    nu_excess: float


@dataclass(frozen=True, eq=False)
class LocationScaleModel(Model):
    """The program sees (value - centre) / unit."""

    refinement: int = field(default=0, kw_only=True)

    @property
    @abstractmethod
    def centre(self) -> float: ...

    @property
    @abstractmethod
    def unit(self) -> float: ...

    @property
    def robust(self) -> bool:
        return self.family == "student_t"

    @property
    def likelihood_name(self) -> str:
        return "Student-t likelihood" if self.robust else "normal likelihood"

    def _standardised(self, values: Numbers) -> Array:
        return (values - self.centre) / self.unit

    def _summarise(self, sample: Sample) -> Points:
        if self.robust:
            return student_t_points(sample, self.centre, self.unit, self.refinement)
        return normal_points(sample, self.centre, self.unit)

    def _likelihood(self, location: Numbers, scale: Numbers, params: Draws) -> LocationScale:
        return LocationScale(location, scale, params.get("nu.1"), self.centre, self.unit)

    def _estimates(self) -> list[Estimates]:
        """By moments, for light tails; and if the model is robust, by medians, for heavy ones."""

        def standardised(pairs: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
            return [(float(self._standardised(at)), scale / self.unit) for at, scale in pairs]

        ways = [Estimates(standardised((s.mean, s.sd) for s in self.samples), 6.0)]
        if self.robust:
            medians = ((s.median, s.mad or s.sd / 100) for s in self.samples)
            ways.append(Estimates(standardised(medians), 0.5))
        return ways

    def refined(self, params: Draws) -> Self | None:
        sizes = zip(self.points, self.samples, strict=True)
        if not self.robust or all(len(p.values) == len(s.distinct.values) for p, s in sizes):
            return None
        # The log density is least smooth where nu * scale² is least.
        groups = [g for g in self.likelihoods(params) if isinstance(g, LocationScale)]
        rows = {0} | {int(np.argmin(group.nu * group.scale**2)) for group in groups}
        everything = self.all_points()
        for row in rows:
            draw = {name: np.asarray(values.flat[row]) for name, values in params.items()}
            full = self.log_likelihood(draw, everything)
            error = abs(self.log_likelihood(draw, self.points) - full)
            if error > _LOG_LIKELIHOOD_TOLERANCE + 1e-12 * abs(full):
                return replace(self, refinement=self.refinement + 1)
        return None
