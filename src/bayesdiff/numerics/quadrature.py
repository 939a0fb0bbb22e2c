"""Many one-dimensional integrals at once, adaptively and on the log scale."""

from collections.abc import Callable

import numpy as np

from bayesdiff.arrays import Array, Indices

LogIntegrand = Callable[[Array, Indices], Array]
"""Takes points shaped (row, node), and a column saying which integral each row belongs to."""

_CHUNK = 512  # integrals worked on together, so that their arrays stay in cache
_MAX_HALVINGS = 80


# Clenshaw-Curtis. Unlike Gauss-Kronrod it includes a panel's ends, so it sees a thin layer there.
_NODES = (1 - np.cos(np.pi * np.arange(17) / 16)) / 2
_TO_CHEBYSHEV = np.linalg.inv(np.polynomial.chebyshev.chebvander(2 * _NODES - 1, 16)).T
_WEIGHTS = _TO_CHEBYSHEV @ [0 if degree % 2 else 1 / (1 - degree**2) for degree in range(17)]
_LAST_COEFFICIENTS = _TO_CHEBYSHEV[:, -3:].copy()


def log_integral(log_f: LogIntegrand, breakpoints: Array, tolerance: float = 3e-6) -> Array:
    """The log of the integral of exp(log_f) from each row's first breakpoint to its last.

    Put a breakpoint near every separate peak. Panels are halved until their last Chebyshev
    terms are under `tolerance` of the whole; the error of the result is far smaller.
    """
    totals = np.empty(len(breakpoints))
    for start in range(0, len(totals), _CHUNK):
        rows = slice(start, start + _CHUNK)
        totals[rows] = _integrate(log_f, breakpoints[rows], start, tolerance)
    return totals


def _integrate(log_f: LogIntegrand, breakpoints: Array, first: int, tolerance: float) -> Array:
    widths = np.diff(breakpoints)
    owner, column = np.nonzero(widths > 0)
    left, width = breakpoints[owner, column], widths[owner, column]
    total = settled = np.full(len(breakpoints), -np.inf)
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
        if not rough.any():
            break
        np.logaddexp.at(settled, owner[~rough], area[~rough])
        owner, width = np.tile(owner[rough], 2), np.tile(width[rough] / 2, 2)
        left = np.concatenate([left[rough], left[rough] + width[: len(width) // 2]])
    return total


def log_bump_integral(log_f: LogIntegrand, low: Array, high: Array) -> Array:
    """As `log_integral` on 17 points, for a smooth bump between `low` and `high`; else NaN.

    On such a function, halving the trapezoid rule's step at least squares its error.
    """
    values = log_f(np.linspace(low, high, 17, axis=1), np.arange(len(low))[:, None])
    peak = values.max(axis=1)
    heights = np.exp(values - peak[:, None])
    fine = heights.sum(axis=1)
    resolved = np.abs(2 * heights[:, ::2].sum(axis=1) / fine - 1) < 2e-3
    broad = fine > 2.5  # a narrow bump midway between two points would pass the test above
    contained = np.maximum(heights[:, 0], heights[:, -1]) < 1e-6
    return np.where(resolved & broad & contained, peak + np.log(fine * (high - low) / 16), np.nan)
