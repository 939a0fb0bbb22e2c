"""One group's distribution at each posterior draw, for LOO, prediction and Savage-Dickey.

Parameters are arrays of any one shape. Every method adds a last axis, over the values.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from bayesdiff.arrays import Array, Numbers
from bayesdiff.numerics.compression import gauss_points
from bayesdiff.samples import Points, Sample


class Likelihood(Protocol):
    def log_pdf(self, values: Array) -> Array:
        """In the data's own units."""

    def log_likelihood(self, points: Points) -> Array:
        """Summed over points as the Stan program gets them."""

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """In the data's own units."""


def _column(parameter: Numbers) -> Array:
    return np.asarray(parameter)[..., None]


@dataclass(frozen=True)
class LocationScale:
    """Student-t, or normal if `nu` is None, for (value - centre) / unit."""

    location: Numbers
    scale: Numbers
    nu: Numbers
    centre: float
    unit: float

    def _kernel(self, standardised: Array) -> Array:
        z = standardised - _column(self.location)
        z *= z
        if self.nu is None:
            return z * _column(-0.5 / self.scale**2)
        return np.log1p(z / _column(self.nu * self.scale**2)) * _column(-(self.nu + 1) / 2)

    def _constant(self) -> Array:
        if self.nu is None:
            return -np.log(self.scale * self.unit * math.sqrt(2 * math.pi))
        return -special.betaln(self.nu / 2, 0.5) - np.log(np.sqrt(self.nu) * self.scale * self.unit)

    def log_pdf(self, values: Array) -> Array:
        return self._kernel((values - self.centre) / self.unit) + _column(self._constant())

    def log_likelihood(self, points: Points) -> Array:
        kernel = np.einsum("...i,i", self._kernel(points.values), points.weights)
        return kernel + self._constant() * points.weights.sum()

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        shape = (*np.shape(self.scale), size)
        z = rng.normal(size=shape) if self.nu is None else rng.standard_t(_column(self.nu), shape)
        return self.centre + self.unit * (_column(self.location) + _column(self.scale) * z)


def normal_points(sample: Sample, centre: float, unit: float) -> Points:
    """Two points with the sample's mean and variance, which are all that a normal model sees."""
    n, mean, ss = sample.moments
    return Points((mean - centre + math.sqrt(ss / n) * np.array([-1, 1])) / unit, np.full(2, n / 2))


def student_t_points(sample: Sample, centre: float, unit: float, refinement: int) -> Points:
    """A few dozen points with nearly the sample's Student-t likelihood."""
    values, weights = sample.distinct
    scale = sample.mad or float(np.diff(values).min())
    standardised = Points((values - centre) / unit, weights)
    return gauss_points(standardised, (sample.median - centre) / unit, scale / unit, refinement)


@dataclass(frozen=True)
class HurdleGamma:
    """Zero with probability 1 - rate, and otherwise gamma."""

    positive_mean: Numbers
    shape: Numbers
    rate: Numbers

    def log_pdf(self, values: Array) -> Array:
        # Arranged as in functions/hurdle_gamma.stan, so that a large shape loses no digits.
        shape, rate = _column(self.shape), _column(self.rate)
        stirling = 0.5 * np.log(shape / (2 * math.pi)) - 1 / (12 * shape)
        direct = shape * (np.log(shape) - 1) - special.gammaln(shape)
        constant = np.log(rate) + np.where(shape > 1000, stirling, direct)
        with np.errstate(divide="ignore", invalid="ignore"):
            u = np.log(values / _column(self.positive_mean))
            positive = constant + shape * (u - np.expm1(u)) - np.log(values)
            return np.where(values == 0, np.log1p(-rate), positive)

    def log_likelihood(self, points: Points) -> Array:
        return np.einsum("...i,i", self.log_pdf(points.values), points.weights)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        shape = (*np.shape(self.shape), size)
        positive = rng.gamma(_column(self.shape), _column(self.positive_mean / self.shape), shape)
        # A tiny shape underflows to 0, which would read as the hurdle's zero.
        return np.maximum(positive, 1e-300) * (rng.random(shape) < _column(self.rate))

    @property
    def mean(self) -> Array:
        return self.rate * self.positive_mean

    @property
    def sd(self) -> Array:
        return self.positive_mean * np.sqrt(self.rate * (1 / self.shape + (1 - self.rate)))


def log_mean_gap(positive: Sample) -> float:
    """log(mean) - mean(log), the statistic that sets a gamma's shape."""
    u = np.log(positive.values / positive.mean)
    return float(np.average(np.expm1(u) - u, weights=positive.counts))


def best_shape(gap: float) -> float:
    """The shape of greatest likelihood, by Minka's closed form, which is within 1.5%."""
    return (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)


def fit_hurdle_gamma(sample: Sample) -> HurdleGamma:
    positive = sample.positive
    return HurdleGamma(positive.mean, best_shape(log_mean_gap(positive)), positive.n / sample.n)


def gamma_points(sample: Sample) -> Points:
    """The zeros, and two points with the mean and mean log that are all a gamma model sees."""
    positive = sample.positive
    gap = log_mean_gap(positive)
    upper = 1 + math.sqrt(-math.expm1(-2 * gap))
    values = positive.mean * np.array([0, math.exp(-2 * gap) / upper, upper])
    weights = np.array([sample.n - positive.n, positive.n / 2, positive.n / 2])
    return Points(values[weights > 0], weights[weights > 0])
