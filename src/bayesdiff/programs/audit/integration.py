"""Integrating densities of one variable whose scale, and whose reach, are not known."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Indices
from bayesdiff.core.errors import EvidenceError
from bayesdiff.numerics.quadrature import Integral, log_integral

LogDensity = Callable[[Array], Array]
UNKNOWN = Integral(math.nan, math.nan)
_REACH = 5.0
"""The double-exponential map is followed to within 1e-50 of an end, and out to 1e50."""
_PANELS = 10
_MOST_LANDMARKS = 12
_STEPS = 2048


class Line:
    """An interval cut at landmarks. Positions k to k + 1 fill piece k, thickest at its ends."""

    def __init__(self, low: float, high: float, landmarks: Iterable[float]) -> None:
        inside = [*dict.fromkeys(x for x in (0.0, *landmarks) if low < x < high)]
        self.ends = np.array([low, *sorted(inside[:_MOST_LANDMARKS]), high])
        self.pieces = len(self.ends) - 1

    def log_density(self, log_f: LogDensity, positions: Array) -> Array:
        """The density of the position."""
        piece = np.minimum(positions.astype(int), self.pieces - 1)
        left, right = self.ends[piece], self.ends[piece + 1]
        t = _REACH * (2 * (positions - piece) - 1)
        s = math.pi / 2 * np.sinh(t)
        with np.errstate(all="ignore"):
            near = (right - left) * special.expit(-np.abs(s))
            between = np.where(s < 0, left + near, right - near)
            log_width = np.log(right - left) + special.log_expit(s) + special.log_expit(-s)
            cases = [np.isinf(left), np.isinf(right)]
            x = np.select(cases, [right - np.exp(-s), left + np.exp(s)], between)
            values = log_f(x.ravel()).reshape(x.shape) + np.select(cases, [-s, s], log_width)
        values += np.log(math.pi * _REACH * np.cosh(t))
        return np.where(np.isfinite(values), values, -np.inf)


def log_mass(log_f: LogDensity, line: Line) -> Integral:
    """NaN if the integral does not settle, or its tails do not die away."""

    def integrand(positions: Array, _: Indices) -> Array:
        return line.log_density(log_f, positions)

    try:
        found = log_integral(
            integrand, np.linspace(0, line.pieces, _PANELS * line.pieces + 1)[None]
        )
    except EvidenceError:
        return UNKNOWN
    total, error = float(np.sum(found.log_value)), float(np.sum(found.error))
    outermost = line.log_density(log_f, np.array([0.0, line.pieces])).max()
    return Integral(total, error) if outermost < total + math.log(1e-6) else UNKNOWN


def log_ordered_mass(log_fs: Sequence[LogDensity], line: Line) -> Integral:
    """The mass on which independent variables rise in turn: one running integral for each."""
    positions = (np.arange(_STEPS * line.pieces) + 0.5) / _STEPS
    estimates = []
    for coarseness in (3, 1):  # every third midpoint is the midpoint of a step three times as long
        grid = positions[coarseness // 2 :: coarseness]
        below = np.zeros(len(grid))
        for log_f in log_fs:
            steps = below + line.log_density(log_f, grid) + math.log(coarseness / _STEPS)
            running = np.logaddexp.accumulate(steps)
            below = np.logaddexp(np.append(-np.inf, running[:-1]), steps - math.log(2))
        estimates.append(float(running[-1]))
    coarse, fine = estimates
    return Integral(fine + (fine - coarse) / 8, abs(fine - coarse) / 8)
