"""Sampling a posterior that may have several peaks, with no guess at where they are.

Chains that all sit at one peak pass every check, and the bridge then gives that peak's mass alone.
"""

import math
from dataclasses import replace

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.engines.base import POINTS, Sampling
from bayesdiff.engines.density import Density
from bayesdiff.fit.checks import RETRIED
from bayesdiff.fit.peaks import MOST_MISSED, apart, missed_share, rough_log_masses
from bayesdiff.fit.pipeline import Run, Target
from bayesdiff.numerics.laplace import Mode, dispersed_modes

_FRESH_STARTS = 4
_ABSURD = 1e12
"""No log density is so high. Stan's arithmetic has broken down there."""
_MOST_PEAKS = 24  # those of a mixture of four; each takes a run of its own
_REMEDY = (
    "Constrain the program to one peak, as with lower=0 for a sign or ordered for a mixture's "
    "components, or give priors that rule the others out"
)


class UserTarget(Target):
    """Its first chains start at random. If there are several peaks, each then has its own."""

    def run(self, sampling: Sampling, rng: np.random.Generator) -> Run:
        first = self.attempt(sampling, sampling.draws, rng)
        chains = first.draws[POINTS]
        modes = _modes(self.density, chains, rng)
        # Chains may well cross between peaks, or along a ridge that the search takes for several.
        crossing = _held_to_peaks(first, self.density, modes)
        if crossing.held_to(RETRIED).marginal or len(modes) > _MOST_PEAKS:
            return crossing
        if len(modes) < 2 and not (modes and apart(chains, chains).any()):
            again = _held_to_peaks(self.mended(first, sampling, rng), self.density, modes)
            return _held_to_chains(again, first, self.density)
        self.modes = modes
        run = _held_to_chains(super().run(sampling, rng), first, self.density)
        return run if run.marginal else crossing

    def draw(self, sampling: Sampling, rng: np.random.Generator, peak: int = 0) -> Draws:
        """Warm-up can throw a chain to where rounding makes a false peak: a shape of 1e250."""
        for _ in range(_FRESH_STARTS):
            table = super().draw(sampling, rng, peak)
            is_sound = (table["lp__"] < _ABSURD).all(axis=1)
            if is_sound.all() or not is_sound.any():
                break
        return table


def held_to_search(run: Run, density: Density, rng: np.random.Generator) -> Run:
    """For draws that were made elsewhere, and cannot be added to."""
    return _held_to_peaks(run, density, _modes(density, run.draws[POINTS], rng))


def _held_to_peaks(run: Run, density: Density, modes: list[Mode]) -> Run:
    """A run from random starts keeps its evidence only if its chains cover these peaks."""
    chains = run.draws[POINTS]
    missed = missed_share(modes, np.zeros(len(modes), int), {0: run.draws})
    if run.marginal and missed <= MOST_MISSED:
        error = math.hypot(run.marginal.error, missed)
        return replace(run, marginal=replace(run.marginal, error=error))
    differ = apart(chains, chains)
    for mode in modes[1:]:
        spread = np.sqrt(np.diag(mode.covariance + modes[0].covariance))
        differ |= np.abs(mode.centre - modes[0].centre) > spread
    return _withheld(run, density, differ) if differ.any() else run


def _held_to_chains(run: Run, earlier: Run, density: Density) -> Run:
    """Wherever an earlier chain found mass, the run that replaces it must have been too."""
    if not run.marginal:
        return run
    shares = rough_log_masses(earlier.draws) - run.marginal.log_value
    is_sound = (earlier.draws["lp__"] < _ABSURD).all(axis=1)
    chains = earlier.draws[POINTS][is_sound & (shares > math.log(MOST_MISSED))]
    differ = apart(chains, run.draws[POINTS].reshape(1, -1, density.size))
    return _withheld(run, density, differ) if differ.any() else run


def _modes(density: Density, chains: Array, rng: np.random.Generator) -> list[Mode]:
    def sound(point: Array) -> tuple[float, Array]:
        value, gradient = density.with_gradient(point)
        return (value if value < _ABSURD else -math.inf), gradient

    return dispersed_modes(density, sound, chains, _MOST_PEAKS, rng)


def _withheld(run: Run, density: Density, differ: np.ndarray) -> Run:
    elements = np.array(density.model.param_unc_names())[differ]
    names = ", ".join(dict.fromkeys(name.partition(".")[0] for name in elements))
    failure = f"the chains sit at separate peaks, or miss some, which differ in {names}"
    return replace(run, marginal=None, failure=f"{failure}. {_REMEDY}")
