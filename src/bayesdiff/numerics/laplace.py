"""The modes of a density and its curvature there, to start the sampler with."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Indices

ValueAndGradient = Callable[[Array], tuple[float, Array]]
_NEGLIGIBLE_LOG_MASS = 9.0
_ALONG = np.linspace(0, 1, 33)[:, None] ** 2


class Mode(NamedTuple):
    """A normal approximation, with its log mass up to a constant."""

    centre: Array
    covariance: Array
    log_mass: float


def distinct_modes(
    log_density: Callable[[Array], Array], evaluate: ValueAndGradient, guesses: Array
) -> list[Mode]:
    """The peaks that these guesses lead to, and that hold any mass; the heaviest first."""
    modes: list[Mode] = []
    with np.errstate(all="ignore"):
        for guess in guesses[np.argsort(-log_density(guesses), kind="stable")]:
            # A guess with a steady ascent to a known peak is taken to be on that peak's slope.
            paths = (guess + _ALONG * (mode.centre - guess) for mode in modes)
            if any((np.diff(log_density(path)) > -1e-3).all() for path in paths):
                continue
            found = _climb(evaluate, guess)
            if found and all(_distance2(mode, found.centre) > 1 for mode in modes):
                modes.append(found)
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - _NEGLIGIBLE_LOG_MASS]


def nearest_mode(modes: list[Mode], points: Array) -> Indices:
    return np.argmin([_distance2(mode, points) for mode in modes], axis=0)


def _distance2(mode: Mode, points: Array) -> Array:
    whitened = (points - mode.centre) @ np.linalg.inv(np.linalg.cholesky(mode.covariance)).T
    return (whitened**2).sum(axis=-1)


def _climb(evaluate: ValueAndGradient, point: Array) -> Mode | None:
    """Climb by damped Newton steps; None if they reach no peak.

    SciPy's optimisers assume parameters of like scale. Here posterior SDs can differ by 1e8, so
    differences, damping and stopping are all measured in those SDs.
    """
    value, gradient = evaluate(point)
    widths = np.full(len(point), 1e-4)
    for _ in range(100):
        steps = 1e-3 * widths + 1e-14 * np.abs(point)
        curvature = np.array([gradient - evaluate(point + step)[1] for step in np.diag(steps)])
        curvature /= steps[:, None]
        if not np.isfinite(curvature).all():
            return None
        widths = 1 / np.sqrt(np.maximum(np.abs(np.diag(curvature)), 1e-4))
        roots, axes = np.linalg.eigh((curvature + curvature.T) / 2 * np.outer(widths, widths))
        axes = axes * widths[:, None]
        covariance = axes / np.maximum(np.abs(roots), 1e-10) @ axes.T
        step = covariance @ gradient
        if step @ gradient < 1e-3 and roots[0] > 0:
            covariance = (covariance + covariance.T) / 2
            return Mode(point, covariance, value + np.log(widths).sum() - np.log(roots).sum() / 2)
        for _ in range(50):
            next_value, next_gradient = evaluate(point + step)
            if next_value > value + 0.1 * (step @ gradient) and np.isfinite(next_gradient).all():
                break
            step /= 2
        else:
            return None
        point, value, gradient = point + step, next_value, next_gradient
    return None
