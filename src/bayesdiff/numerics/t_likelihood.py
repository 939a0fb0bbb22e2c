"""The likelihood of the standardised effect in a normal model, with sigma integrated out.

Write `total` for the sum of squares about the null, and s = sqrt(total) / sigma. For an effect of
`shift` standard errors, and r = t / sqrt(df + t²), the likelihood is exp(-shift² (1 - r²) / 2) J,

    where J(a) = integral over s > 0 of s^(k - 1) exp(-(s - a)² / 2 - tilt / (2 s²)), a = r * shift.

The Jeffreys prior on sigma gives k = df + 1 and no tilt; HalfNormal(1) gives k = df and a tilt of
`total`. J's integrand is positive with one peak, so nothing cancels in either tail.
"""

import math

import numpy as np

from bayesdiff.core.arrays import Array, Numbers

_SERIES_FROM = 16  # from this k on, three terms of Laplace's series are good to 1e-7
_STEP = 0.5
_OFFSETS = np.arange(-16, 6.1, _STEP)


def log_j(a: Numbers, df: Numbers, tilt: Numbers = None) -> Array:
    """log J(a), less k / 2 * log k, which would swamp the rest for large k."""
    k = df + 1 if tilt is None else df
    root = np.sqrt(a * a + 4 * k)
    smaller = 2 * k / (root + np.abs(a))
    mode = np.where(a > 0, k / smaller, smaller)
    if tilt is not None:
        return _by_trapezoid(a, k, tilt, _tilted_mode(a, k, tilt, mode))
    mode2 = mode * mode
    inverse = 1 / (mode2 + k)
    p = mode2 * inverse
    third = (((1105 / 18 * p - 745 / 12) * p + 157 / 12) * p - 1 / 36) * p
    third = ((third - 1 / 60) * p - 1 / 120) * p - 1 / 360
    second = p * p * p * (5 * p - 2.5)
    series = inverse * ((5 / 6 * p + 1 / 12) * p + 1 / 12 + inverse * (second + inverse * third))
    result = 0.5 * (k * (np.log(mode2 / k) - k / mode2) + np.log(2 * math.pi * inverse)) + series
    if np.any(k < _SERIES_FROM):
        a, k, mode = np.broadcast_arrays(a, k, mode)
        few = k < _SERIES_FROM
        result = np.array(result)
        result[few] = _by_trapezoid(a[few], k[few], 0.0, mode[few])
    return result


def log_j_error(df: Numbers) -> Numbers:
    """A bound on the error of `log_j`, which is greatest where each of its two methods starts."""
    return np.where(df + 1 < _SERIES_FROM, 3e-6 / df, 1e-7 * (_SERIES_FROM / (df + 1)) ** 4)


def log_null_likelihood(df: Numbers, total: Numbers, half_normal: bool) -> Array:
    """The log integral over sigma of its prior times (2 pi sigma²)^(-(df + 1) / 2) exp(-s² / 2)."""
    k = df if half_normal else df + 1
    prior_constant = 0.5 * math.log(2 / math.pi) if half_normal else 0.0
    constant = prior_constant - (df + 1) / 2 * math.log(2 * math.pi)
    return constant + k / 2 * np.log(k / total) + log_j(0.0, df, total if half_normal else None)


def _tilted_mode(a: Numbers, k: Numbers, tilt: Numbers, mode: Array) -> Array:
    # Newton's method in log s, on the log ratio of the slope's rising and falling terms.
    for _ in range(6):
        pull, push, wall = np.maximum(a, 0) * mode, np.maximum(-a, 0) * mode, tilt / mode**2
        rising, falling = k + pull + wall, mode**2 + push
        slope = (2 * mode**2 + push) / falling - (pull - 2 * wall) / rising
        mode = mode * (rising / falling) ** (1 / slope)
    return mode


def _by_trapezoid(a: Numbers, k: Numbers, tilt: Numbers, mode: Array) -> Array:
    width = 1 / np.sqrt(mode**2 + k + 3 * tilt / mode**2)
    gap, wall = mode - a, tilt / mode**2
    total = np.zeros_like(width)
    for offset in _OFFSETS:
        step = offset * width
        growth = np.exp(step)
        change = mode * (growth - 1)
        total += np.exp(k * step - change * (gap + change / 2) - wall / 2 * (growth**-2 - 1))
    return 0.5 * (k * np.log(mode**2 / k) - gap**2 - wall) + np.log(total * width * _STEP)
