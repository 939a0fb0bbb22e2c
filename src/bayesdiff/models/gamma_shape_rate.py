"""stan/gamma_shape_rate.stan: the gamma model as tutorials write it. It has no point null."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesdiff.arrays import Draws, Numbers
from bayesdiff.models.base import Bounds, Part
from bayesdiff.models.estimation import Estimation, describe_priors
from bayesdiff.models.gamma import gamma_comparisons, require_gamma_data
from bayesdiff.models.likelihoods import HurdleGamma, fit_hurdle_gamma, gamma_points
from bayesdiff.priors import Exponential
from bayesdiff.samples import Points, Sample

_COLUMNS = {"shape_x": "shape.1", "shape_y": "shape.2", "rate_x": "rate.1", "rate_y": "rate.2"}


@dataclass(frozen=True, eq=False)
class GammaShapeRate(Estimation):
    program = "gamma_shape_rate"

    def __post_init__(self) -> None:
        require_gamma_data(self.samples, self.family)

    @cached_property
    def priors(self) -> dict[str, Any]:
        return self._with_chosen(dict.fromkeys(_COLUMNS, Exponential(0.1)))

    def _summarise(self, sample: Sample) -> Points:
        return gamma_points(sample)

    def alternative_parts(self) -> list[Part]:
        data = {
            f"{name}_rate": [self.priors[f"{name}_{group}"].rate for group in "xy"]
            for name in ("shape", "rate")
        }
        return [Part(data)]

    def null_part(self) -> None:
        return None

    def bounds(self, part: Part, params: Draws) -> Bounds:
        return dict.fromkeys(_COLUMNS.values(), (0, math.inf))

    def guesses(self, part: Part) -> list[dict[str, float]]:
        guess: dict[str, float] = {}
        for index, sample in enumerate(self.samples, start=1):
            shape = fit_hurdle_gamma(sample).shape
            guess |= {f"shape.{index}": shape, f"rate.{index}": shape / sample.mean}
        return [guess]

    def likelihoods(self, params: Draws) -> list[Any]:
        groups = ((params[f"shape.{index}"], params[f"rate.{index}"]) for index in (1, 2))
        return [HurdleGamma(shape / rate, shape, 1.0) for shape, rate in groups]

    def quantities(self, params: Draws) -> Draws:
        own = {name: params[column] for name, column in _COLUMNS.items()}
        return gamma_comparisons(*self.likelihoods(params)) | own

    def prior_params(self, rng: np.random.Generator, size: Numbers) -> Draws:
        return {
            _COLUMNS[name]: rng.exponential(1 / p.rate, size) for name, p in self.priors.items()
        }

    def notes(self) -> list[str]:
        shape = max(fit_hurdle_gamma(sample).shape for sample in self.samples)
        if shape * self.priors["shape_x"].rate < 10:
            return []
        return [
            f"The prior on shape fights the data, which put it near {shape:.0f}. That widens the "
            "intervals; family='gamma' has no such prior."
        ]

    def describe(self) -> dict[str, str]:
        return {"model": "two-group model, gamma likelihood by shape and rate"}

    def describe_priors(self) -> dict[str, str]:
        return describe_priors(self.priors)
