"""A distribution on a fine grid, traced from its log density."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.hypotheses import EVERYWHERE, Region
from bayesdiff.numerics.distribution import Average, Distribution, Function, plain
from bayesdiff.numerics.spline import cubic_spline

Curve = Callable[[Array], Array]
Marks = Sequence[tuple[float, float]]
"""Where a density changes, and over what width. The first is its main peak."""

_ACCURACY = 1e-4  # of a mean or an SD, as a share of the SD
_HALF = np.array([0.3, 0.6, 0.9, 1.2, 1.5, 1.8, 2.1, 2.4, 2.7, 3, 3.5, 4, 5, 6, 8, 11, 15, 19, 24])
_STEPS = np.concatenate([-_HALF[::-1], [0], _HALF])
_NEGLIGIBLE = 40  # in log units below the peak; rounding hides anything lower
_STEEP = 8  # in log units between two nodes, which a spline cannot follow
_TOLERANCE = 1e-6  # of the whole mass, in any one interval
_MOST_NODES = 3000  # ten times what any smooth density has needed
_SUBDIVISIONS = 24  # between nodes, so that straight lines keep the stated accuracy
_ROUGH_STARTS, _NEAR_STARTS = np.linspace(0, 1, 21), np.linspace(0, 0.1, 41)
# A moment is taken not to exist if so far a tail gives it more than this share.
_FAR_TAIL = 1e-7
_MOST_FROM_TAIL = 0.05


@dataclass(frozen=True, eq=False)
class Marginal(Distribution):
    """A density on a fine grid, with the mass that each point stands for and the mass below it.

    If the density was itself estimated from draws, `draws_behind` is their effective number.
    The arrays may have a row for each of several studies, and what is read of them then has too.
    """

    values: Array
    density: Array
    masses: Array
    below: Array
    draws_behind: float = math.inf

    @classmethod
    def of(
        cls, log_density: Curve, marks: Marks, regions: Sequence[Region] = (EVERYWHERE,)
    ) -> Marginal:
        """The density need not be normalised. It is cut to the regions, which are in order.

        Raises:
            EvidenceError: If it is too rough to interpolate.
        """
        sides = [_traced(log_density, marks, region) for region in regions]
        steps, logs = (np.concatenate(column) for column in zip(*sides, strict=True))
        (centre, width), heights = marks[0], np.exp(logs - logs.max())
        widths = np.concatenate([np.diff(own, append=own[-1]) for own, _ in sides])
        return cls.on_grid(steps, heights, widths).mapped(
            lambda step: centre + width * np.sinh(step), lambda step: width * np.cosh(step)
        )

    @classmethod
    def on_grid(cls, values: Array, heights: Array, widths: Array | None = None) -> Marginal:
        """`widths` are those of the cells after each value; one of 0 leaves a gap."""
        widths = np.diff(values, append=values[-1]) if widths is None else widths
        below = np.zeros_like(heights)
        np.cumsum(widths[:-1] / 2 * (heights[..., :-1] + heights[..., 1:]), -1, out=below[..., 1:])
        density = heights / (total := below[..., -1:])
        masses = density * ((widths + np.append(0, widths[:-1])) / 2)
        return cls(values, density, masses, below / total)

    def part(self, index: int | None) -> Marginal:
        """One study's row; or for None, this as the only row."""
        return Marginal(
            self.values[index], self.density[index], self.masses[index], self.below[index]
        )

    def mapped(self, function: Curve, slope: Curve) -> Marginal:
        """That of an increasing function of the quantity."""
        with np.errstate(all="ignore"):
            density = np.fmin(self.density / slope(self.values), 1e300)
        return replace(self, values=function(self.values), density=density)

    def in_units(self, unit: Numbers, origin: Numbers = 0) -> Marginal:
        return replace(self, values=origin + unit * self.values, density=self.density / unit)

    @property
    def is_exact(self) -> bool:
        return math.isinf(self.draws_behind)

    @property
    def _error_share(self) -> float:
        return max(_ACCURACY, self.draws_behind**-0.5)

    def chance(self, low: Numbers, high: Numbers) -> Numbers:
        below_low, below_high = self.cdf(np.stack(np.broadcast_arrays(low, high), axis=-1)).T
        return plain(below_high - below_low)

    def errors(self) -> tuple[Numbers, Numbers]:
        error = self._error_share * self.moments()[1]
        return error, error

    def means_of(self, functions: Iterable[Function], cuts: Sequence[float]) -> list[Average]:
        # Small intervals, none of which spans a cut, stand in for draws.
        inside = np.clip(cuts, self.values[..., :1], self.values[..., -1:])
        edges, below = (
            np.sort(np.concatenate(both, axis=-1), kind="stable")
            for both in ((self.values, inside), (self.below, self.cdf(inside)))
        )
        middles, masses = edges[..., :-1] + np.diff(edges) / 2, np.diff(below)
        found = []
        for function in functions:
            mean = np.vecdot(masses, terms := function(middles))
            sd = np.sqrt(np.vecdot(masses, (terms - mean[..., None]) ** 2))
            found.append(Average(plain(mean), plain(self._error_share * sd)))
        return found

    def cdf(self, value: Numbers) -> Numbers:
        return _interpolated(value, self.values, self.below)

    def quantile(self, share: Numbers) -> Numbers:
        return _interpolated(share, self.below, self.values)

    def moments(self) -> tuple[Numbers, Numbers]:
        """The mean and SD; NaN for one that rests on the far tails, and so does not exist."""
        low, middle, high = self.quantile([0.16, 0.5, 0.84]).T[..., None]
        z = (self.values - middle) / (spread := np.where(high > low, high - low, 1))
        far = self.masses * (np.abs(self.below - 0.5) > 0.5 - _FAR_TAIL)
        first, second = (
            np.where(
                np.vecdot(far, size) <= _MOST_FROM_TAIL * np.vecdot(self.masses, size),
                np.vecdot(self.masses, term),
                math.nan,
            )
            for term, size in ((z, np.abs(z)), (z * z,) * 2)
        )
        middle, spread = middle[..., 0], spread[..., 0]
        return plain(middle + spread * first), plain(spread * np.sqrt(second - first**2))

    def hdi(self, probability: float) -> tuple[Numbers, Numbers]:
        """The shortest interval. Its width is flat there, so its ends are found by their height."""

        def ends(starts: Array) -> Array:
            """Each start is a share of the mass that is left out."""
            below = (1 - probability) * starts
            return self.quantile(np.concatenate([below, below + probability], axis=-1))

        def rise(at_ends: Array) -> Array:
            half = at_ends.shape[-1] // 2
            return at_ends[..., half:] - at_ends[..., :half]

        rough = _ROUGH_STARTS[rise(ends(_ROUGH_STARTS)).argmin(axis=-1, keepdims=True)]
        first = np.clip(rough - _NEAR_STARTS[-1] / 2, 0, 1 - _NEAR_STARTS[-1])
        near = ends(first + _NEAR_STARTS)
        best = rise(near).argmin(axis=-1, keepdims=True)
        slope = rise(_interpolated(near, self.values, self.density))
        before, after, cells = slope[..., :-1], slope[..., 1:], np.arange(len(_NEAR_STARTS) - 1)
        is_level = (before > 0) & (after <= 0) & (np.abs(cells - best) < 12)
        places = cells + before / np.where(is_level, before - after, np.inf)
        level = np.take_along_axis(places, is_level.argmax(axis=-1, keepdims=True), axis=-1)
        place = np.where(is_level.any(axis=-1, keepdims=True), level, best)
        low, high = ends(first + place * _NEAR_STARTS[1]).T
        return plain(low), plain(high)


def _interpolated(at: Numbers, grid: Array, heights: Array) -> Numbers:
    """`numpy.interp`, for each row if there are rows."""
    if grid.ndim == 1:
        return np.interp(at, grid, heights)
    at = np.clip(at, grid[:, :1], grid[:, -1:])
    after = np.array([row.searchsorted(own, "right") for row, own in zip(grid, at, strict=True)])
    after = np.minimum(after, grid.shape[1] - 1) + np.arange(0, grid.size, grid.shape[1])[:, None]
    (left, right), (low, high) = (each.take([after - 1, after]) for each in (grid, heights))
    return low + (high - low) * ((at - left) / np.where(right > left, right - left, np.inf))


def _traced(log_density: Curve, marks: Marks, region: Region) -> tuple[Array, Array]:
    """The log density of asinh((value - centre) / width), on which any tail is smooth."""
    centre, width = marks[0]

    def at(steps: Array) -> Array:
        with np.errstate(all="ignore"):
            logs = log_density(centre + width * np.sinh(steps)) + np.log(np.cosh(steps))
        return np.where(np.isnan(logs), -np.inf, logs)

    others = [at + own * np.sinh(_STEPS[1::3]) for at, own in marks[1:] if own < 2 * width]
    others += [end + width * np.array([-1, -0.1, 0, 0.1, 1]) for end in region]
    ends = np.arcsinh((np.array(region) - centre) / width).clip(*_STEPS[[0, -1]])
    steps = np.concatenate([_STEPS, np.arcsinh((np.concatenate(others) - centre) / width)])
    steps = np.unique(
        np.concatenate([steps.round(12).clip(*ends), np.linspace(ends[0], ends[1], 3)])
    )
    logs = at(steps)
    middles = at(steps[:-1] + np.diff(steps) / 2)
    while True:
        if len(steps) > _MOST_NODES or not np.isfinite(peak := max(logs.max(), middles.max())):
            raise EvidenceError("its density is too rough to integrate")
        floored, widths = np.maximum(logs - peak, -_NEGLIGIBLE), np.diff(steps)
        guesses = np.minimum(cubic_spline(steps, floored, steps[:-1] + widths / 2), 50)
        heights = np.exp(middles - peak)
        misses = np.abs(np.exp(guesses) - heights) * widths
        total = heights @ widths + np.trapezoid(np.exp(floored), steps)
        # A steep fall may hide an edge of the density, at which no middle would hint.
        highs = np.exp(np.maximum(floored[1:], floored[:-1]))
        misses += (np.abs(np.diff(floored)) > _STEEP) * highs * widths
        if not len(rough := np.flatnonzero(misses > _TOLERANCE * total)):
            break
        quarters = at(np.ravel(steps[rough] + np.outer([0.25, 0.75], widths[rough]))).reshape(2, -1)
        steps = np.insert(steps, rough + 1, steps[rough] + widths[rough] / 2)
        logs, middles[rough] = np.insert(logs, rough + 1, middles[rough]), quarters[0]
        middles = np.insert(middles, rough + 1, quarters[1])
    is_live = np.maximum(floored[1:], floored[:-1]) > -_NEGLIGIBLE
    first, last = np.flatnonzero(is_live)[[0, -1]]
    places = np.arange(first * _SUBDIVISIONS, (last + 1) * _SUBDIVISIONS + 1) / _SUBDIVISIONS
    fine = np.interp(places, np.arange(len(steps)), steps)
    is_live = is_live[np.minimum(places.astype(int), last)]
    return fine, peak + np.where(is_live, cubic_spline(steps, floored, fine), -50)
