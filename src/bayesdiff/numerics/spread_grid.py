"""Grids over the SDs of a normal model, on which a density is summed and then checked."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.hypotheses import EVERYWHERE, Region
from bayesdiff.core.samples import Moments
from bayesdiff.numerics.marginal import Marginal, Marks
from bayesdiff.numerics.normal_model import Slopes

_GRID_STEPS = (0.5, 0.2, 0.08)  # in widths; the first is enough but for the smallest samples
_GRID_TOLERANCE = 2e-3  # in the log density
_PROBES = np.array([0.005, 0.03, 0.15, 0.4, 0.65, 0.9, 0.98, 0.995])


def sd_marks(groups: Sequence[Moments], slopes: Slopes, equal_var: bool = False) -> Marks:
    """Where each group's log SD lies."""
    kept = 1 - len(slopes.share_x) / sum(group.n - 1 for group in groups)
    sums = [(group.ss, kept * (group.n - 1)) for group in groups]
    pairs = [np.sum(sums, axis=0)] * 2 if equal_var else sums
    return [(np.log(ss / df) / 2, 1 / np.sqrt(2 * df)) for ss, df in pairs]


def rho_mark(marks: Marks) -> tuple[float, float]:
    """Where the log of y's variance over x's lies, from the marks of their log SDs."""
    (x, width_x), (y, width_y) = marks
    return 2 * (y - x), 2 * np.hypot(width_x, width_y)


def nodes(mark: tuple[float, float], step: float, first: float = -6.5) -> tuple[Array, Array]:
    """The trapezoid rule, with its log weights, stretched to reach heavy tails."""
    (centre, width), t = mark, np.arange(first, 6.6, step) / 2
    return centre + 2 * width * np.sinh(t), np.log(width * step * np.cosh(t))


def settled(
    log_density: Callable[..., Array], marks: Marks, regions: Sequence[Region] = (EVERYWHERE,)
) -> Marginal:
    """From the coarsest grid that a finer one bears out. The density takes the grid's `step`."""
    for step, finer in pairwise(_GRID_STEPS):
        found = Marginal.of(partial(log_density, step=step), marks, regions)
        probes = found.quantile(_PROBES)
        with np.errstate(all="ignore"):
            if np.ptp(log_density(probes, finer) - log_density(probes, step)) < _GRID_TOLERANCE:
                return found
    raise EvidenceError("its numerical integration did not converge")
