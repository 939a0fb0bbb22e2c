"""One run of a built-in model's Stan program: start it well, sample it, check it, bridge it."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.arrays import Array, Draws
from bayesdiff.diagnostics import Convergence, require_same_density
from bayesdiff.engines import engine_of
from bayesdiff.engines.base import Sampling, Start, shipped, stan_json
from bayesdiff.engines.density import Density
from bayesdiff.errors import EvidenceError
from bayesdiff.evidence import MarginalLikelihood, mixture
from bayesdiff.models.base import Model, Part
from bayesdiff.numerics.bridge import LogDensity, bridge_sample
from bayesdiff.numerics.laplace import Mode, distinct_modes, nearest_mode


@dataclass(frozen=True, eq=False)
class Run:
    """The posterior of one part of a hypothesis, and its evidence or why there is none."""

    part: Part
    params: Draws
    stats: Draws
    convergence: Convergence
    marginal: MarginalLikelihood | None = None
    failure: str | None = None

    def evidence(self) -> MarginalLikelihood:
        if self.marginal is None:
            raise EvidenceError(self.failure)
        return self.marginal


def mix_draws(parts: list[Draws], log_weights: Any, seed: int) -> Draws:
    """At each chain and iteration, the draw of one part, picked by these weights."""
    shape = next(iter(parts[0].values())).shape
    picks = np.random.default_rng(seed).choice(len(parts), shape, p=special.softmax(log_weights))
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.choose(picks, [part[name] for part in parts]) for name in shared}


class Sampler:
    """A model's program with the data of one part. It holds native memory; do not keep it."""

    def __init__(self, model: Model, part: Part, sampling: Sampling, *, reported: bool) -> None:
        """`reported` checks convergence on the model's quantities, and not its parameters."""
        self.model, self.part, self.sampling, self.reported = model, part, sampling, reported
        self.program, self.data = shipped(model.program), stan_json(model.data(part))
        self.density: Density = engine_of(sampling).density(self.program, self.data)
        guesses = model.guesses(part)
        points = self._unconstrain(
            {k: np.array([g[k] for g in guesses]) for k in self.density.names}
        )
        self.modes = distinct_modes(self.density, self.density.with_gradient, points)

    @property
    def rough_log_mass(self) -> float:
        """The part's share of its hypothesis's evidence, by Laplace's method; NaN if unknown."""
        return self.modes[0].log_mass + self.part.log_weight if self.modes else math.nan

    def run(self, rng: np.random.Generator) -> Run:
        """Sample and bridge, and once more with care if a check fails."""
        run = self._attempt(self.sampling, rng, last=False)
        return run if run.marginal else self._attempt(self.sampling.more_careful(), rng, last=True)

    def draw(self, sampling: Sampling, rng: np.random.Generator, peak: int = 0) -> Draws:
        """Draws of the parameters and the sampler's statistics, from chains started at a peak."""
        seed = int(rng.integers(2**31))
        start = self._start(self.modes[peak], rng) if self.modes else None
        chains = engine_of(sampling).sample(self.program, self.data, sampling, seed, start)
        return {name: chains.draws[name] for name in self.density.names} | chains.stats

    def _unconstrain(self, params: Draws) -> Array:
        return self.model.unconstrain(self.part, params, self.density.names)

    def _start(self, mode: Mode, rng: np.random.Generator) -> Start:
        """Chains start more scattered than the posterior, so that R-hat has something to test."""
        normals = rng.normal(size=(self.sampling.chains, self.density.size))
        points = mode.centre + 1.5 * normals @ np.linalg.cholesky(mode.covariance).T
        lost = ~(self.density(points) > self.density(mode.centre[None]) - 50)
        points[lost] = mode.centre
        # Stan refuses a lone variance under 1e-8. The step size makes up for any common factor.
        return Start(points, mode.covariance * max(1, 1e-7 / mode.covariance.max()))

    def _attempt(self, sampling: Sampling, rng: np.random.Generator, last: bool) -> Run:
        tables = [self.draw(sampling, rng, peak) for peak in range(max(1, len(self.modes)))]
        peaks, cells = self._by_peak(tables) if len(tables) > 1 else ([0], tables)
        if len(peaks) == 1:
            return self._bridged(tables[peaks[0]], self.density, rng, last)
        modes = [self.modes[peak] for peak in peaks]
        # Chains may never cross between peaks, as when H0 lets either group's spread absorb a
        # large difference. So each peak's own region is bridged, and the regions are added up.
        runs = [
            self._bridged(cell, partial(self._density_near, modes, index), rng, last)
            for index, cell in enumerate(cells)
        ]
        shape = tables[0]["lp__"].shape
        cells = [{name: np.resize(v, shape) for name, v in cell.items()} for cell in cells]
        seed = int(rng.integers(2**31))
        try:
            marginals = [run.evidence() for run in runs]
        except EvidenceError as failure:
            rough = mix_draws(cells, [mode.log_mass for mode in modes], seed)
            return replace(self._checked(rough), failure=str(failure))
        whole = self._checked(mix_draws(cells, [each.log_value for each in marginals], seed))
        return replace(whole, marginal=mixture(marginals, [0] * len(runs)))

    def _by_peak(self, tables: list[Draws]) -> tuple[list[int], list[Draws]]:
        """The peaks that hold their chains, and all the draws sorted by the nearest of them."""
        pooled = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        points, peaks = self._unconstrain(pooled), list(range(len(tables)))
        while True:
            nearest = nearest_mode([self.modes[peak] for peak in peaks], points).ravel()
            sizes = np.bincount(nearest, minlength=len(peaks))
            if sizes.min() >= tables[0]["lp__"].size / 4:
                break
            del peaks[sizes.argmin()]
        cells, chains = [], self.sampling.chains
        for index, size in enumerate(sizes):
            rows = np.flatnonzero(nearest == index)[: size // chains * chains].reshape(chains, -1)
            cells.append({name: values.ravel()[rows] for name, values in pooled.items()})
        return peaks, cells

    def _density_near(self, modes: list[Mode], index: int, points: Array) -> Array:
        return np.where(nearest_mode(modes, points) == index, self.density(points), -np.inf)

    def _checked(self, table: Draws) -> Run:
        params = {name: table[name] for name in self.density.names}
        stats = {name: values for name, values in table.items() if name not in params}
        checked = self.model.quantities(params) if self.reported else params
        return Run(self.part, params, stats, Convergence.of(checked, stats))

    def _bridged(
        self, table: Draws, density: LogDensity, rng: np.random.Generator, last: bool
    ) -> Run:
        run = self._checked(table)
        if (problems := run.convergence.problems()) and (run.convergence.hopeless or not last):
            return replace(run, failure=f"sampling failed its checks ({problems[0]})")
        points, log_density = self._unconstrain(table), table["lp__"]
        some = self.density(points[:, ::100].reshape(-1, self.density.size))
        advice = f"Please report this fault in {self.program.name}.stan."
        require_same_density(log_density[:, ::100], some, advice)
        bridge = bridge_sample(points, log_density, density, rng)
        if bridge.failure:
            return replace(run, failure=f"bridge sampling failed its checks ({bridge.failure})")
        return replace(run, marginal=self.model.marginal(bridge.log_value, bridge.error, "bridge"))
