"""One run of a built-in model's Stan program: start it well, sample it, check it, bridge it."""

from dataclasses import dataclass, replace

import numpy as np

from bayesdiff.arrays import Array, Draws
from bayesdiff.diagnostics import Convergence
from bayesdiff.engines import engine_of
from bayesdiff.engines.base import Sampling, Start, shipped, stan_json
from bayesdiff.engines.density import Density
from bayesdiff.errors import EngineError
from bayesdiff.evidence import MarginalLikelihood
from bayesdiff.models.base import Model, Part
from bayesdiff.numerics.bridge import bridge_sample
from bayesdiff.numerics.laplace import Mode, find_mode

_NEGLIGIBLE_LOG_MASS = 7.0


@dataclass(frozen=True, eq=False)
class Run:
    """The posterior of one part of a hypothesis, and its evidence or why there is none."""

    part: Part
    params: Draws
    stats: Draws
    convergence: Convergence
    marginal: MarginalLikelihood | None = None
    failure: str | None = None


class Sampler:
    """A model's program with the data of one part. It holds native memory; do not keep it."""

    def __init__(self, model: Model, part: Part, sampling: Sampling) -> None:
        self.model, self.part, self.sampling = model, part, sampling
        self.program, self.data = shipped(model.program), stan_json(model.data(part))
        self.density: Density = engine_of(sampling).density(self.program, self.data)
        self.modes = self._find_modes()

    def _unconstrain(self, params: Draws) -> Array:
        return self.model.unconstrain(self.part, params, self.density.names)

    def _find_modes(self) -> list[Mode]:
        """The distinct peaks that hold any mass, the heaviest first."""
        guesses = self.model.guesses(self.part)
        points = [self._unconstrain({k: np.array(v) for k, v in g.items()}) for g in guesses]
        with np.errstate(all="ignore"):
            found = [find_mode(self.density.with_gradient, point) for point in points]
        modes: list[Mode] = []
        for mode in sorted(filter(None, found), key=lambda mode: -mode.log_mass):
            is_new = all(
                np.any(np.abs(mode.centre - other.centre) > np.sqrt(np.diag(other.covariance)))
                for other in modes
            )
            if not modes or (is_new and mode.log_mass > modes[0].log_mass - _NEGLIGIBLE_LOG_MASS):
                modes.append(mode)
        return modes

    def _start(self, rng: np.random.Generator) -> Start | None:
        """Chains start scattered about every peak, so that R-hat shows if they cannot mix."""
        if not self.modes:
            return None
        modes = [self.modes[chain % len(self.modes)] for chain in range(self.sampling.chains)]
        centres = np.array([mode.centre for mode in modes])
        steps = [np.linalg.cholesky(m.covariance) @ rng.normal(size=m.centre.size) for m in modes]
        points = centres + 1.5 * np.array(steps)
        lost = ~(self.density(points) > self.density(centres) - 50)
        points[lost] = centres[lost]
        return Start(points, self.modes[0].covariance)

    def draw(self, sampling: Sampling, rng: np.random.Generator) -> tuple[Draws, Draws]:
        """The parameters' draws, and the sampler's statistics."""
        seed, start = int(rng.integers(2**31)), self._start(rng)
        chains = engine_of(sampling).sample(self.program, self.data, sampling, seed, start)
        return {name: chains.draws[name] for name in self.density.names}, chains.stats

    def run(self, rng: np.random.Generator, *, reported: bool) -> Run:
        """Sample, and once more with care if a check fails. `reported` checks the quantities."""
        # A sampler that is told of one peak's shape crosses to another too rarely to be trusted.
        if len(self.modes) < 2:
            run = self._attempt(self.sampling, rng, reported, last=False)
            if run.marginal:
                return run
        return self._attempt(self.sampling.more_careful(), rng, reported, last=True)

    def _attempt(
        self, sampling: Sampling, rng: np.random.Generator, reported: bool, last: bool
    ) -> Run:
        params, stats = self.draw(sampling, rng)
        convergence = Convergence.of(self.model.quantities(params) if reported else params, stats)
        run, problems = Run(self.part, params, stats, convergence), convergence.problems()
        if convergence.hopeless or (problems and not last):
            return replace(run, failure=f"sampling failed its checks ({problems[0]})")
        points, log_density = self._unconstrain(params), stats["lp__"]
        self._check_agreement(points[:, ::100], log_density[:, ::100])
        bridge = bridge_sample(points, log_density, self.density, rng)
        if bridge.failure:
            return replace(run, failure=f"bridge sampling failed its checks ({bridge.failure})")
        return replace(run, marginal=self.model.marginal(bridge.log_value, bridge.error, "bridge"))

    def _check_agreement(self, points: Array, sampler_values: Array) -> None:
        """The bridge mixes the sampler's lp__ with BridgeStan's values, so they must be one."""
        values = self.density(points.reshape(-1, self.density.size))
        gap = np.median(np.abs(values - sampler_values.ravel()))
        if not gap <= 1e-5 + 1e-12 * np.abs(sampler_values).max():
            raise EngineError(
                f"The sampler's log density of {self.program.name}.stan is {gap:.3g} from "
                "BridgeStan's, so no evidence can be trusted. Please report this."
            )
