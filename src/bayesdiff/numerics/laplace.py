"""The modes of a density and its curvature there, to start the sampler with."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Indices

ValueAndGradient = Callable[[Array], tuple[float, Array]]
_NEGLIGIBLE_LOG_MASS = 9.0
_ALONG = np.linspace(0, 1, 33)[:, None] ** 2
_STARTS = 16  # of each kind, for each peak known: one of two like peaks is missed once in 30,000
_NEWTON_STEPS = 100
_FINISHING_STEPS = 10  # after L-BFGS. More are wasted on a funnel, which has no top


class Mode(NamedTuple):
    """A normal approximation, with its log mass up to a constant."""

    centre: Array
    covariance: Array
    log_mass: float


def distinct_modes(
    log_density: Callable[[Array], Array],
    evaluate: ValueAndGradient,
    guesses: Array,
    known: Sequence[Mode] = (),
    steps: int = _NEWTON_STEPS,
) -> list[Mode]:
    """The peaks that these guesses lead to, and that hold any mass; the heaviest first."""
    modes = list(known)
    with np.errstate(all="ignore"):
        for guess in guesses[np.argsort(-log_density(guesses), kind="stable")]:
            # A guess with a steady ascent to a known peak is taken to be on that peak's slope.
            paths = (guess + _ALONG * (mode.centre - guess) for mode in modes)
            if any((np.diff(log_density(path)) > -1e-3).all() for path in paths):
                continue
            found = _climb(evaluate, guess, steps)
            if found and all(_distance2(mode, found.centre) > 1 for mode in modes):
                modes.append(found)
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - _NEGLIGIBLE_LOG_MASS]


def dispersed_modes(
    log_density: Callable[[Array], Array],
    evaluate: ValueAndGradient,
    chains: Array,
    most: int,
    rng: np.random.Generator,
) -> list[Mode]:
    """The peaks found by multistart, in rounds, until one adds none or there are over `most`.

    Starts lie at the chains, far around them, and around 0. Those around 0 favour no sign and no
    order, so they reach a peak's mirror images as often as the peak.
    """
    from threadpoolctl import threadpool_limits

    widths = np.median(chains.std(axis=1), axis=0)
    widths = np.where(widths > 0, widths, 1)
    starts = chains[:, -1]
    modes: list[Mode] = []
    while len(modes) <= most:
        known = max(len(modes), 1)
        count = _STARTS * known
        around_zero, offsets = rng.normal(size=(2, count, len(widths)))
        around_zero *= np.geomspace(0.5, 30, count)[:, None]
        offsets *= np.geomspace(3, 300, count)[:, None] * widths
        starts = np.vstack([starts, around_zero, rng.choice(chains[:, -1], count) + offsets])
        # L-BFGS's matrices are tiny. On a busy machine, threads for them make it 30 times slower.
        with threadpool_limits(1, "blas"):
            tops = np.array([_ascend(evaluate, start, widths) for start in starts])
        modes = distinct_modes(log_density, evaluate, tops, modes, _FINISHING_STEPS)
        if len(modes) <= known:
            break
        starts = starts[:0]
    return modes


def _ascend(evaluate: ValueAndGradient, start: Array, widths: Array) -> Array:
    """By L-BFGS, whose steps stay cheap with many parameters."""
    from scipy import optimize

    def objective(scaled: Array) -> tuple[float, Array]:
        value, gradient = evaluate(start + scaled * widths)
        return -value, -gradient * widths

    with np.errstate(all="ignore"):
        found = optimize.minimize(
            objective, 0 * start, jac=True, method="L-BFGS-B", options={"maxiter": 200, "ftol": 0}
        )
    return start + found.x * widths if np.isfinite(found.x).all() else start


def nearest_mode(modes: list[Mode], points: Array) -> Indices:
    return np.argmin([_distance2(mode, points) for mode in modes], axis=0)


def _distance2(mode: Mode, points: Array) -> Array:
    whitened = (points - mode.centre) @ np.linalg.inv(np.linalg.cholesky(mode.covariance)).T
    return (whitened**2).sum(axis=-1)


def _climb(evaluate: ValueAndGradient, point: Array, most_steps: int) -> Mode | None:
    """Climb by damped Newton steps; None if they reach no peak.

    SciPy's optimisers assume parameters of like scale. Here posterior SDs can differ by 1e8, so
    differences, damping and stopping are all measured in those SDs.
    """
    value, gradient = evaluate(point)
    widths = np.full(len(point), 1e-4)
    for _ in range(most_steps):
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
