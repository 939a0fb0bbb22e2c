"""Importance sampling from a Student-t proposal at a density's one peak, checked by PSIS."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Indices
from bayesdiff.numerics import mcmc, sobol
from bayesdiff.numerics.bridge import LogDensity
from bayesdiff.numerics.laplace import Mode

MAX_DIMENSIONS = 24
_BLOCKS = 8  # each is evenly spread too, so their spread overstates the error of all together
_SCORES = np.linspace(-6.2, 6.2, 2001)
_FIRST_DF, _SECOND_DF, _SECOND_EXTRA = 8, 5, 2
_LEAST_EFFICIENCY = (0.5, 0.25)  # effective points over points, at each try
_WORTH_A_SECOND_TRY = 0.02
_PROBES = np.array([2.0, 3.5, 5.0])  # in SDs
_HARMLESS_WEIGHT = 8  # times the mean; below it the largest weights are no tail, whatever their k


class Weighted(NamedTuple):
    points: Array
    log_density: Array
    weights: Array
    log_value: float
    error: float

    @property
    def effective_size(self) -> float:
        return float(1 / (self.weights @ self.weights))

    def resampled(self, count: int, rng: np.random.Generator) -> Indices:
        """Systematically, and in order, so that repeats show as autocorrelation."""
        places = (np.arange(count) + rng.random()) / count
        return self.weights.cumsum().searchsorted(places).clip(0, len(self.weights) - 1)


def importance_sample(
    mode: Mode, log_density: LogDensity, exponent: int, rng: np.random.Generator
) -> Weighted | None:
    """Of 2**exponent points; or four times as many, from a proposal fitted to those; or None."""
    first = _weighed(mode.centre, 1.1 * mode.covariance, _FIRST_DF, log_density, exponent, rng)
    if first is None or _is_sound(first, _LEAST_EFFICIENCY[0]):
        return first
    if first.effective_size < _WORTH_A_SECOND_TRY * len(first.weights):
        return None
    centre = first.weights @ first.points
    offsets = first.points - centre
    covariance = 0.9 * (offsets.T * first.weights) @ offsets + 0.1 * mode.covariance
    second = _weighed(centre, covariance, _SECOND_DF, log_density, exponent + _SECOND_EXTRA, rng)
    return second if second and _is_sound(second, _LEAST_EFFICIENCY[1]) else None


def _is_sound(found: Weighted, least_efficiency: float) -> bool:
    count = len(found.weights)
    if found.effective_size < least_efficiency * count:
        return False
    if found.weights.max() * count < _HARMLESS_WEIGHT:
        return True
    return mcmc.pareto_k(np.log(found.weights + 1e-300)) < mcmc.PARETO_K_LIMIT


@cache
def _log_stretches(df: int) -> Array:
    """What takes a normal to a Student-t, at each normal score: SciPy's quantiles are slow."""
    return np.log(df / special.chdtri(df, special.ndtr(_SCORES))) / 2


def _widths(centre: Array, factor: Array, df: int, log_density: LogDensity) -> tuple[Array, Array]:
    """How far to stretch each axis, as the mean and half the difference of its two sides.

    A side is stretched until the proposal falls no faster than the density (Geweke 1989).
    """
    steps = np.multiply.outer(np.outer([1, -1], _PROBES), factor.T)
    values = log_density(np.vstack([centre, centre + steps.reshape(-1, len(centre))]))
    falls = np.clip(values[0] - values[1:], 1e-3, 100).reshape(steps.shape[:-1])
    reached = np.sqrt(df * np.expm1(2 * falls / (df + len(centre))))
    up, down = (_PROBES[:, None] / reached).max(axis=1).clip(0.8, 3)
    return (up + down) / 2, (up - down) / 2


def _weighed(
    centre: Array,
    covariance: Array,
    df: int,
    log_density: LogDensity,
    exponent: int,
    rng: np.random.Generator,
) -> Weighted | None:
    # Degrees of freedom come last, and have the longest tail, so they get an axis to themselves.
    size, factor = len(centre), np.linalg.cholesky(covariance[::-1, ::-1])[::-1, ::-1].astype(float)
    normals = special.ndtri(sobol.uniforms(exponent, size + 1, rng))
    z = normals[:, 1:] * np.exp(np.interp(normals[:, :1], _SCORES, _log_stretches(df)))
    constant = (
        math.lgamma((df + size) / 2) - math.lgamma(df / 2) - size / 2 * math.log(df * math.pi)
    )
    log_proposal = constant - (df + size) / 2 * np.log1p(np.einsum("ij,ij->i", z, z) / df)
    level, lean = _widths(centre, factor, df, log_density)
    bend = np.tanh(z / 2)
    log_proposal -= np.log(np.prod(level + lean * (bend + z * (1 - bend * bend) / 2), axis=1))
    values = log_density(points := centre + z * (level + lean * bend) @ factor.T)
    if not np.isfinite(peak := (log_weights := values - log_proposal).max()):
        return None
    weights = np.exp(log_weights - peak)
    blocks = weights.reshape(_BLOCKS, -1).mean(axis=1)
    # Eight blocks can agree by luck, so the error is at least half that of independent points.
    error = max(blocks.std(ddof=1) / math.sqrt(_BLOCKS), weights.std() / math.sqrt(len(z)) / 2)
    log_value = peak + math.log(blocks.mean()) + np.log(np.diag(factor)).sum()
    return Weighted(
        points, values, weights / weights.sum(), float(log_value), error / blocks.mean()
    )
