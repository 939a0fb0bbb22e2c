"""From what the pairs that changed show, to a difference over all pairs."""

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array
from bayesdiff.numerics.marginal import Marginal

_SCORES = np.linspace(-6, 6, 241)
_EDGES = special.ndtr(np.r_[-np.inf, _SCORES[1:] - np.diff(_SCORES) / 2, np.inf])
_POINTS = 1500


def over_all_pairs(balance: Marginal, changed: Marginal) -> Marginal:
    """The product of two independent quantities.

    Args:
        balance: Among the pairs that changed, the share that rose less the share that fell.
        changed: The share of pairs that changed.
    """
    # The narrower is taken at nodes, between which the CDF of the wider is smooth.
    narrow, wide = sorted([changed, balance], key=_relative_width)
    nodes, masses = narrow.quantile(special.ndtr(_SCORES)), np.diff(_EDGES)
    corners = np.outer(nodes[[0, -1]], wide.quantile(special.ndtr(_SCORES[[0, -1]])))
    # Close together at both ends and at 0, where a density can be steep.
    values = np.unique([_clustered(*ends) for ends in _sides(corners.min(), corners.max())])
    with np.errstate(divide="ignore", invalid="ignore"):
        below = wide.cdf(np.nan_to_num(values[:, None] / nodes))
    below = np.where(nodes < 0, 1 - below, below) @ masses
    return Marginal.on_grid(values, np.maximum(np.gradient(below, values), 0))


def _relative_width(marginal: Marginal) -> float:
    low, high = marginal.quantile([0.16, 0.84])
    return (high - low) / (abs(high) + abs(low))


def _sides(low: float, high: float) -> list[tuple[float, float]]:
    return [(low, 0), (0, high)] if low < 0 < high else [(low, high)]


def _clustered(low: float, high: float) -> Array:
    shares = (1 - np.cos(np.linspace(0, np.pi, _POINTS))) / 2
    return low * (1 - shares) + high * shares
