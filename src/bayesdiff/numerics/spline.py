"""SciPy's `CubicSpline`, without scipy.interpolate, whose import takes a sixth of a short run."""

import numpy as np
from scipy import linalg

from bayesdiff.core.arrays import Array


def cubic_spline(knots: Array, heights: Array, at: Array) -> Array:
    """Its values, with not-a-knot ends.

    Raises:
        ValueError: If there are not three finite knots that rise, or a height is not finite.
    """
    if len(knots) < 3 or not ((widths := np.diff(knots)) > 0).all():
        raise ValueError("A spline needs three knots or more, in order.")
    slopes, bands = np.diff(heights) / widths, np.zeros((5, len(knots)))
    bands[1, 2:], bands[2, 1:-1], bands[3, :-2] = (
        widths[1:],
        2 * (knots[2:] - knots[:-2]),
        widths[:-1],
    )
    # The curvature changes at one rate over the first two pieces, and over the last two.
    first, last = widths[[0, -1]] / widths[[1, -2]] * (len(knots) > 3)
    bands[2, 0], bands[1, 1], bands[0, 2] = 1, -1 - first, first
    bands[2, -1], bands[3, -2], bands[4, -3] = 1, -1 - last, last
    bends = linalg.solve_banded((2, 2), bands, np.concatenate([[0], np.diff(slopes), [0]]))
    piece = (knots.searchsorted(at, "right") - 1).clip(0, len(widths) - 1)
    after, before = at - knots[piece], knots[piece + 1] - at
    width, left, right = widths[piece], bends[piece], bends[piece + 1]
    sag = before * (left * (width + before) + right * (width + after)) / width
    return heights[piece] + after * (slopes[piece] - sag)
