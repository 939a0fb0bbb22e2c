"""A few weighted points that stand in for many observations in a likelihood."""

import numpy as np
from scipy import linalg

from bayesdiff.core.arrays import Array
from bayesdiff.core.samples import Points

_ORDER = 8
_PANEL_WIDTH = 2.0
_FEW = 32
_HEAVY_SHARE = 0.05


def gauss_points(distinct: Points, centre: float, scale: float, refinement: int) -> Points:
    """Points whose weighted sum matches the data's, for any smooth function of a value.

    A Student-t log density is smooth in asinh((value - centre) / scale), even far out. Each panel
    of that axis gets the Gauss rule of its own observations, which is exact for polynomials of
    twice the degree that as many Chebyshev nodes reach, and has positive weights. Each step of
    `refinement` halves the panels, and ends in the distinct values themselves. The panels nest,
    so a finer step's points serve for the data.
    """
    if len(distinct.values) <= _FEW << refinement:
        return distinct
    heavy = distinct.weights > _HEAVY_SHARE * distinct.weights.sum()
    parts = [Points(distinct.values[heavy], distinct.weights[heavy])]
    values, weights = distinct.values[~heavy], distinct.weights[~heavy]
    position = np.arcsinh((values - centre) / scale)
    panel = np.floor((position / _PANEL_WIDTH + 0.5) * 2**refinement)
    edges = np.flatnonzero(np.diff(panel, prepend=-np.inf, append=np.inf))
    for rows in map(slice, edges[:-1], edges[1:], strict=True):
        if rows.stop - rows.start <= _ORDER:
            parts.append(Points(values[rows], weights[rows]))
        else:
            nodes, node_weights = _gauss_rule(position[rows], weights[rows])
            parts.append(Points(centre + scale * np.sinh(nodes), node_weights))
    return Points(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _gauss_rule(sorted_values: Array, weights: Array) -> tuple[Array, Array]:
    """Golub and Welsch's rule, with the recurrence found by Lanczos steps."""
    middle = (sorted_values[0] + sorted_values[-1]) / 2
    centred = sorted_values - middle
    total = weights.sum()
    previous, current = np.zeros_like(centred), np.sqrt(weights / total)
    diagonal, beside = [], [0.0]
    for _ in range(_ORDER):
        following = centred * current - beside[-1] * previous
        diagonal.append(np.einsum("i,i", following, current))
        following -= diagonal[-1] * current
        beside.append(np.sqrt(np.einsum("i,i", following, following)))
        if beside[-1] <= 1e-8 * centred[-1]:  # the values form fewer clusters than nodes
            break
        previous, current = current, following / beside[-1]
    nodes, vectors = linalg.eigh_tridiagonal(diagonal, beside[1:-1])
    return middle + nodes, total * vectors[0] ** 2
