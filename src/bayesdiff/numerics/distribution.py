"""One quantity's posterior, whether it is known on a grid or by draws."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.intervals import Interval
from bayesdiff.numerics import mcmc

Function = Callable[[Array], Numbers]


def plain(value: Numbers) -> Numbers:
    """A float, unless it is an array."""
    return value if np.ndim(value) else float(value)


class Average(NamedTuple):
    value: float
    error: float

    @classmethod
    def of(cls, draws: Array) -> Average:
        return cls(float(draws.mean()), mcmc.mean_error(draws))


class Distribution(ABC):
    @property
    @abstractmethod
    def is_exact(self) -> bool:
        """Whether it is free of Monte Carlo error, and so the same for every seed."""

    @abstractmethod
    def quantile(self, share: Numbers) -> Numbers: ...

    @abstractmethod
    def chance(self, low: Numbers, high: Numbers) -> Numbers:
        """That of a value strictly between the two."""

    @abstractmethod
    def hdi(self, probability: float) -> tuple[float, float]: ...

    @abstractmethod
    def moments(self) -> tuple[float, float]:
        """The mean and SD; NaN for one that does not exist."""

    @abstractmethod
    def errors(self) -> tuple[float, float]:
        """The numerical standard errors of those two."""

    @abstractmethod
    def means_of(self, functions: Iterable[Function], cuts: Sequence[float]) -> list[Average]:
        """Of functions that are smooth between the cuts."""

    def interval(self, ci: Interval) -> tuple[Numbers, Numbers, Numbers]:
        """The median, and the ends of the credible interval."""
        median, low, high = self.quantile([0.5, (1 - ci.prob) / 2, (1 + ci.prob) / 2])
        if ci.kind == "hdi":
            low, high = self.hdi(ci.prob)
        return plain(median), plain(low), plain(high)


@dataclass(frozen=True, eq=False)
class Sampled(Distribution):
    """Draws shaped (chain, draw). `error_share` is the error of their mean, over their SD."""

    draws: Array
    error_share: float = math.nan

    @property
    def is_exact(self) -> bool:
        return False

    def quantile(self, share: Numbers) -> Numbers:
        return np.quantile(self.draws, share)

    def chance(self, low: float, high: float) -> float:
        return float(np.mean((low < self.draws) & (self.draws < high)))

    def hdi(self, probability: float) -> tuple[float, float]:
        return mcmc.hdi(self.draws, probability)

    def moments(self) -> tuple[float, float]:
        return float(self.draws.mean()), float(self.draws.std(ddof=1))

    def errors(self) -> tuple[float, float]:
        return self.moments()[1] * self.error_share, mcmc.sd_error(self.draws)

    def means_of(self, functions: Iterable[Function], cuts: Sequence[float]) -> list[Average]:
        return [Average.of(function(self.draws)) for function in functions]
