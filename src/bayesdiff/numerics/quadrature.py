"""Many one-dimensional integrals at once, adaptively and on the log scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Indices, Numbers
from bayesdiff.core.errors import EvidenceError

LogIntegrand = Callable[[Array, Indices], Array]
"""Takes points shaped (row, node), and a column saying which integral each row belongs to."""

_CHUNK = 512  # integrals worked on together, so that their arrays stay in cache
_MAX_HALVINGS = 80
_MAX_PANELS = 1000  # of one integral at once


# Clenshaw-Curtis. Unlike Gauss-Kronrod it includes a panel's ends, so it sees a thin layer there.
_NODES = (1 - np.cos(np.pi * np.arange(17) / 16)) / 2
_TO_CHEBYSHEV = np.linalg.inv(np.polynomial.chebyshev.chebvander(2 * _NODES - 1, 16)).T
_WEIGHTS = _TO_CHEBYSHEV @ [0 if degree % 2 else 1 / (1 - degree**2) for degree in range(17)]
_LAST_COEFFICIENTS = _TO_CHEBYSHEV[:, -3:].copy()


class Integral(NamedTuple):
    """A log integral, with the error that its rule measured in that log."""

    log_value: Numbers
    error: Numbers

    def scaled(self, log_factor: Numbers) -> Integral:
        return Integral(self.log_value + log_factor, self.error)

    def over(self, other: Integral) -> Integral:
        return Integral(self.log_value - other.log_value, self.error + other.error)

    def plus(self, other: Integral) -> Integral:
        return Integral(
            np.logaddexp(self.log_value, other.log_value), np.maximum(self.error, other.error)
        )


def log_sum_exp(terms: Array) -> Numbers:
    """Along the last axis, where NaN counts for nothing. SciPy's takes five times as long."""
    peak = np.fmax.reduce(terms, axis=-1, initial=-1e300)
    return peak + np.log(np.fmax(np.exp(terms - peak[..., None]), 0).sum(axis=-1))


def log_integral(log_f: LogIntegrand, breakpoints: Array, tolerance: float = 3e-6) -> Integral:
    """The log of the integral of exp(log_f) from each row's first breakpoint to its last.

    Put a breakpoint near every separate peak. Panels are halved until their last Chebyshev
    terms are under `tolerance` of the whole. Those terms are the stated error, which errs high.

    Raises:
        EvidenceError: If an integral does not settle.
    """
    totals = np.empty((2, len(breakpoints)))
    for start in range(0, len(breakpoints), _CHUNK):
        rows = slice(start, start + _CHUNK)
        totals[:, rows] = _integrate(log_f, breakpoints[rows], start, tolerance)
    return Integral(*totals)


def _integrate(log_f: LogIntegrand, breakpoints: Array, first: int, tolerance: float) -> Integral:
    widths = np.diff(breakpoints)
    owner, column = np.nonzero(widths > 0)
    left, width = breakpoints[owner, column], widths[owner, column]
    settled, settled_error = np.full((2, len(breakpoints)), -np.inf)
    for _ in range(_MAX_HALVINGS):
        values = log_f(left[:, None] + width[:, None] * _NODES, first + owner[:, None])
        peak = np.maximum(values.max(axis=1), -1e300)
        heights = np.exp(values - peak[:, None])
        with np.errstate(divide="ignore", invalid="ignore"):
            area = peak + np.log(width * (heights @ _WEIGHTS))
            error = peak + np.log(width * np.abs(heights @ _LAST_COEFFICIENTS).sum(axis=1))
            total = settled.copy()
            np.logaddexp.at(total, owner, area)
            # Rounding in a huge log density limits what any rule can reach.
            rough = error > (total + np.log(tolerance + 1e-14 * np.abs(total)))[owner]
            np.logaddexp.at(settled_error, owner[~rough], error[~rough])
        if np.isnan(total).any() or rough.sum() > _MAX_PANELS * len(total):
            break
        if not rough.any():
            return Integral(total, np.exp(settled_error - np.maximum(total, -1e300)))
        np.logaddexp.at(settled, owner[~rough], area[~rough])
        owner, width = np.tile(owner[rough], 2), np.tile(width[rough] / 2, 2)
        left = np.concatenate([left[rough], left[rough] + width[: len(width) // 2]])
    raise EvidenceError("its numerical integration did not converge")


def log_bump_integral(log_f: LogIntegrand, low: Array, high: Array) -> Integral:
    """As `log_integral` on 17 points, for a smooth bump between `low` and `high`; else NaN.

    On such a function, halving the trapezoid rule's step at least squares its error.
    """
    values = log_f(np.linspace(low, high, 17, axis=1), np.arange(len(low))[:, None])
    peak = values.max(axis=1)
    heights = np.exp(values - peak[:, None])
    fine = heights.sum(axis=1)
    change = np.abs(2 * heights[:, ::2].sum(axis=1) / fine - 1)
    broad = fine > 2.5  # a narrow bump midway between two points would pass for settled
    ends = np.maximum(heights[:, 0], heights[:, -1])
    trusted = (change < 2e-3) & broad & (ends < 1e-6)
    log_value = peak + np.log(fine * (high - low) / 16)
    return Integral(np.where(trusted, log_value, np.nan), change**2 + ends / fine)
