"""The probability of an ordering, when two kinds of normal values have means of +shift and -shift.

Values fall into blocks: ties, runs of one kind, or neighbours that were merged. Given each block's
largest value, the probability is a product over blocks. It is integrated over those edges by
Laplace's method, and then corrected by importance sampling: exact draws of the edges at a shift of
0 are carried to each other shift by the linear map that matches the two normal approximations.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EvidenceError

_STENCIL = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1)])[..., None, None]
_GRID = np.linspace(-7, 7, 281)


class Peaks(NamedTuple):
    """For each shift: the edges' mode, a root of their precision, and Laplace's log integral."""

    modes: Array
    roots: Array
    log_values: Array


def _log_between(low: Array, high: Array) -> Array:
    """The log of a standard normal's mass, taken in the nearer tail."""
    is_upper = low > -high
    low, high = np.where(is_upper, -high, low), np.where(is_upper, -low, high)
    log_high = special.log_ndtr(high)
    return log_high + np.log(-np.expm1(special.log_ndtr(low) - log_high))


def pooled_quantile(shares: Array, shift: float, share_first: float, signed: bool) -> Array:
    """Roughly where these shares of all values lie below; if `signed`, of all their sizes."""
    grid = np.unique(np.concatenate([_GRID - shift, _GRID + shift, [0]]))
    if signed:
        grid = grid[grid >= 0]
        below = special.ndtr(grid - shift) - special.ndtr(-grid - shift)
    else:
        below = special.ndtr(grid[:, None] - [shift, -shift]) @ [share_first, 1 - share_first]
    # A little slope keeps apart the edges that lie in a gap between the two kinds.
    scores = special.ndtri(0.5 + below / 2 if signed else below.clip(1e-300)) + 1e-9 * grid
    return np.interp(special.ndtri(0.5 + shares / 2 if signed else shares), scores, grid)


@dataclass(frozen=True, eq=False)
class Ordering:
    """Blocks from lowest to highest. If `signed`, the values are sizes, and the kinds are signs.

    Attributes:
        counts: How many of each kind each block holds, shaped (2, blocks).
        lean: In a merged block, the sum of the first kind's places, from the block's mean place,
            and in units of its width.
        lean_variance: The variance of that sum, over all orders.
    """

    counts: Array
    lean: Array
    lean_variance: Array
    signed: bool

    @cached_property
    def _shares(self) -> Array:
        sizes = self.counts.sum(axis=0)
        return sizes.cumsum()[:-1] / (sizes.sum() + 1)

    def _ends(self, edges: Array) -> tuple[Array, Array]:
        end = np.ones((*edges.shape[:-1], 1))
        first = end * (0 if self.signed else -np.inf)
        return np.concatenate([first, edges], -1), np.concatenate([edges, end * np.inf], -1)

    def _terms(self, low: Array, high: Array, shift: Array) -> Array:
        """Each block's log density, on the scale of the log gaps between edges."""
        (first, second), width = self.counts, high - low
        masses = [_log_between(low - mean, high - mean) for mean in (shift, -shift)]
        top = np.logaddexp(
            np.log(first) - (high - shift) ** 2 / 2 - masses[0],
            np.log(second) - (high + shift) ** 2 / 2 - masses[1],
        )
        top[..., -1] = 0  # the last block has no edge above it
        is_finite = np.isfinite(width)
        tilt = 2 * shift * np.where(is_finite, width, 0)
        order = tilt * self.lean - tilt**2 * self.lean_variance / 2
        jacobian = np.log(np.where(is_finite, width, 1))
        return first * masses[0] + second * masses[1] + top + order + jacobian

    def _log_density(self, edges: Array, shift: Array) -> Array:
        with np.errstate(all="ignore"):
            total = self._terms(*self._ends(edges), shift).sum(axis=-1)
        return np.where(np.isnan(total), -np.inf, total)

    def _derivatives(self, edges: Array, shift: Array) -> tuple[Array, Array]:
        """The gradient and the negative Hessian, by differences within each block."""
        low, high = self._ends(edges)
        step = 3e-3 * np.minimum(high - low, 0.5)
        with np.errstate(all="ignore"):
            f = self._terms(low + step * _STENCIL[:, 0], high + step * _STENCIL[:, 1], shift)
        by_low, by_high = (f[1] - f[2]) / (2 * step), (f[3] - f[4]) / (2 * step)
        lows, highs, both = ((2 * f[0] - f[i] - f[i + 1]) / step**2 for i in (1, 3, 5))
        size = edges.shape[1]
        beside = ((both - lows - highs) / 2)[:, 1:, None] * np.eye(size, k=1)
        diagonal = (highs[:, :-1] + lows[:, 1:])[..., None] * np.eye(size)
        return by_high[:, :-1] + by_low[:, 1:], diagonal + beside + beside.mT

    def peaks(self, shifts: Array) -> Peaks:
        """By Newton's method, at all shifts at once."""
        share, shift = self.counts[0].sum() / self.counts.sum(), shifts[:, None]
        edges = np.array([pooled_quantile(self._shares, s, share, self.signed) for s in shifts])
        value, active = self._log_density(edges, shift), np.arange(len(shifts))
        curvatures = np.zeros((len(shifts), edges.shape[1], edges.shape[1]))
        for _ in range(80):
            gradient, curvatures[active] = self._derivatives(edges[active], shift[active])
            step = np.linalg.solve(curvatures[active], gradient[..., None])[..., 0]
            gain = (step * gradient).sum(axis=1)
            is_moving = np.abs(gain) > 1e-7 + 1e-9 * np.abs(value[active])
            active, step = active[is_moving], (step * np.sign(gain)[:, None])[is_moving]
            if not len(active):
                break
            rows = active
            for _ in range(40):
                tried = self._log_density(edges[rows] + step, shift[rows])
                rises = tried > value[rows]
                edges[rows[rises]] += step[rises]
                value[rows[rises]] = tried[rises]
                if not len(rows := rows[~rises]):
                    break
                step = step[~rises] / 2
            active = np.setdiff1d(active, rows)
        slopes = self._edges_per_coordinate(edges)
        roots, axes = np.linalg.eigh(slopes.mT @ curvatures @ slopes)
        if len(active) or not (roots > 0).all():
            raise EvidenceError("the likeliest places of the ranks could not be found")
        root = axes * np.sqrt(roots)[:, None] @ axes.mT
        return Peaks(self._coordinates(edges), root, value - np.log(roots).sum(axis=1) / 2)

    @cached_property
    def _sums(self) -> Array:
        """Takes gaps to edges. Signed edges start from 0, and others from the middle one."""
        size = len(self._shares)
        if self.signed:
            return np.tri(size)
        sums = np.tri(size) - np.tri(size)[np.abs(self._shares - 0.5).argmin()]
        sums[:, 0] = 1
        return sums

    @property
    def _is_gap(self) -> np.ndarray:
        return np.arange(len(self._shares)) >= (not self.signed)

    def _coordinates(self, edges: Array) -> Array:
        gaps = edges @ np.linalg.inv(self._sums).round().T
        return np.where(self._is_gap, np.log(np.abs(gaps) + 1e-300), gaps)

    def _edges(self, coordinates: Array) -> Array:
        return np.where(self._is_gap, np.exp(coordinates), coordinates) @ self._sums.T

    def _edges_per_coordinate(self, edges: Array) -> Array:
        return self._sums * np.where(self._is_gap, np.exp(self._coordinates(edges)), 1)[:, None]

    def corrections(self, shifts: Array, draws: int) -> tuple[Array, Array]:
        """What Laplace's log ratios against a shift of 0 lack, and the standard errors of that."""
        # The seed is fixed, so that the same ranks always give the same answer.
        sizes = self.counts.sum(axis=0) + (np.arange(self.counts.shape[1]) == len(self._shares))
        shares = np.random.default_rng(0).dirichlet(sizes, draws).cumsum(axis=1)[:, :-1]
        edges = special.ndtri(0.5 + shares / 2 if self.signed else shares)
        modes, roots, log_values = self.peaks(np.append(0, shifts))
        standard = (self._coordinates(edges) - modes[0]) @ roots[0]
        at_zero, found = self._log_density(edges, np.zeros(1)), []
        for shift, mode, root, laplace in zip(
            shifts, modes[1:], roots[1:], log_values[1:], strict=True
        ):
            moved = self._edges(mode + standard @ np.linalg.inv(root))
            log_weights = self._log_density(moved, shift) - at_zero
            log_weights += np.linalg.slogdet(roots[0])[1] - np.linalg.slogdet(root)[1]
            weights = np.exp(log_weights - log_weights.max())
            log_mean = log_weights.max() + math.log(weights.mean()) - (laplace - log_values[0])
            found.append((log_mean, weights.std() / weights.mean() / math.sqrt(draws)))
        corrections, errors = np.transpose(found)
        return corrections, errors
