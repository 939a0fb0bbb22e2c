"""Where a t statistic's Bayes factor crosses a threshold, and how often t falls there."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Indices
from bayesdiff.core.priors import EffectPrior
from bayesdiff.numerics.quadrature import log_integral

_NORMAL_NODES, _NORMAL_WEIGHTS = special.roots_hermitenorm(16)
_NORMAL_WEIGHTS /= _NORMAL_WEIGHTS.sum()
_GRID = np.linspace(-12, 12, 25)  # asinh t, out to |t| = 80,000


def intervals_below(
    log_bf: Callable[[Array, Array], Array], n: Array, levels: list[float]
) -> Array:
    """The t's for which log_bf(t, n) is below each level, shaped (level, low or high, n).

    That set is an interval, as the likelihood is totally positive in t and the effect. Where it is
    empty, both ends are the t of the smallest Bayes factor.
    """
    from scipy.optimize import elementwise

    def excess(u: Array, size: Array, level: Array) -> Array:
        return log_bf(np.sinh(u), size) - level

    values = log_bf(np.sinh(_GRID), n[:, None])
    lowest = values.argmin(axis=1)
    bottom = _GRID[lowest]
    inner = (lowest > 0) & (lowest < len(_GRID) - 1)
    if inner.any():
        bracket = tuple(_GRID[lowest[inner] + side] for side in (-1, 0, 1))
        found = elementwise.find_minimum(
            excess, bracket, args=(n[inner], 0), tolerances={"xatol": 1e-3}
        )
        bottom[inner] = np.where(found.success, found.x, bottom[inner])
    ends = np.empty((len(levels), 2, len(n)))
    for row, level in enumerate(levels):
        reached = log_bf(np.sinh(bottom), n) < level
        for side, (edge, at_edge) in enumerate(
            ((_GRID[0], values[:, 0]), (_GRID[-1], values[:, -1]))
        ):
            u = np.where(reached, edge * np.inf, bottom)
            if (crosses := reached & (at_edge > level)).any():
                bracket = np.minimum(edge, bottom[crosses]), np.maximum(edge, bottom[crosses])
                u[crosses] = elementwise.find_root(
                    excess, bracket, args=(n[crosses], level), tolerances={"xatol": 1e-7}
                ).x
            ends[row, side] = np.sinh(u)
    return ends


def t_cdf(t: Array, df: Array, effective_n: Array, effect: float | EffectPrior) -> Array:
    """The chance of a statistic below `t`, for a fixed effect or one drawn from a prior."""
    finite, root_n = np.where(np.isfinite(t), t, 0), np.sqrt(effective_n)
    if not isinstance(effect, EffectPrior):
        return np.where(np.isfinite(t), _noncentral(finite, df, effect * root_n), t > 0)

    def log_f(delta: Array, i: Indices) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(_noncentral(finite[i], df[i], delta * root_n[i])) + effect.log_pdf(delta)

    # Below this window of effects the chance is 1, and above it 0.
    window = (finite + np.array([[-8], [0], [8]]) * np.sqrt(1 + finite**2 / df)) / root_n
    breakpoints = np.sort(np.column_stack([*window, np.clip(effect.loc, window[0], window[2])]))
    below = np.exp([effect.log_mass(-math.inf, edge) for edge in window[0]])
    within = np.exp(log_integral(log_f, breakpoints, 1e-4).log_value)
    return np.where(np.isfinite(t), below + within, t > 0)


def _noncentral(t: Array, df: Array, shift: Array) -> Array:
    """The noncentral t's CDF: the chance that Z + shift < t S, where df S² is chi-square."""
    t, df, shift = np.broadcast_arrays(t, df, shift)
    chance = special.ndtr((t - shift) / np.sqrt(1 + t * t / (2 * df)))
    # SciPy's series is slow for a large shift. If t S then varies more than Z, average over Z.
    broad = (np.abs(shift) > 8) & (t * t > 2 * df)
    ratio = (shift[broad, None] + _NORMAL_NODES) / t[broad, None]
    below = special.chdtr(df[broad, None], df[broad, None] * np.maximum(ratio, 0) ** 2)
    chance[broad] = np.where(t[broad, None] > 0, 1 - below, below) @ _NORMAL_WEIGHTS
    # Far out in a tail it gives NaN, and the normal approximation's 0 or 1 stands.
    rest = ~broad & (np.abs(shift) < 20 * np.abs(t) + 20)
    exact = special.nctdtr(df[rest], shift[rest], t[rest])
    chance[rest] = np.where(np.isnan(exact), chance[rest], exact)
    return chance.clip(0, 1)
