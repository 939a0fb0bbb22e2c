"""One Stan program with its data: sample it, check it, bridge it, and retry once if need be."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Draws, Indices
from bayesdiff.core.errors import EvidenceError, InputError
from bayesdiff.core.evidence import MarginalLikelihood, mixture
from bayesdiff.engines import engine_of
from bayesdiff.engines.base import MAX_DEPTH, POINTS, Program, Sampling, Start
from bayesdiff.engines.density import Density
from bayesdiff.fit.checks import (
    MINOR_SHARE,
    RETRIED,
    USABLE,
    USABLE_IF_MINOR,
    Convergence,
    Limits,
    require_same_density,
)
from bayesdiff.fit.peaks import MOST_MISSED, by_peak, missed_share
from bayesdiff.fit.starts import starting_points
from bayesdiff.numerics.bridge import LogDensity, bridge_sample
from bayesdiff.numerics.importance import MAX_DIMENSIONS, importance_sample
from bayesdiff.numerics.laplace import Mode, distinct_modes, nearest_mode

_LEAST_EXPONENT = 10  # 1,024 points, so that the Pareto check has a tail to fit
# With its mode's curvature, a sound chain takes under 16 steps a draw. One that needs 128 is lost.
_DEPTH_FROM_A_MODE, _USUAL_ACCEPT = 7, 0.9
_MORE_STEPS = 3  # what small steps cost
_AFFORDABLE_STEPS = 16  # a draw; past it, a retry's chains are shorter


@dataclass(frozen=True, eq=False)
class Run:
    """A posterior, the checks that its chains failed, and its evidence or why there is none."""

    draws: Draws
    convergence: Convergence
    problems: tuple[str, ...]
    marginal: MarginalLikelihood | None = None
    failure: str | None = None
    chains: Convergence | None = None
    """The checks of all its draws, if `convergence` is of fewer."""

    def held_to(self, limits: Limits) -> Run:
        if faults := (self.chains or self.convergence).problems(limits):
            failure = f"sampling failed its checks ({'; '.join(faults)})"
            return replace(self, marginal=None, failure=failure)
        return self

    def evidence(self) -> MarginalLikelihood:
        if self.marginal is None:
            raise EvidenceError(self.failure)
        return self.marginal


def mix_draws(parts: Sequence[Draws], log_weights: Sequence[float], seed: int) -> Draws:
    """At each chain and iteration, the draw of one part, picked by these weights."""
    shape = next(iter(parts[0].values())).shape[:2]
    picks = np.random.default_rng(seed).choice(len(parts), shape, p=special.softmax(log_weights))
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    place = picks, *np.indices(shape)
    return {name: np.array([part[name] for part in parts])[place] for name in shared}


def mix_runs(runs: Sequence[Run], log_weights: Sequence[float], seed: int) -> Run:
    """The posterior that these make up, without its evidence."""
    draws = mix_draws([run.draws for run in runs], log_weights, seed)
    checks, weights = [run.convergence for run in runs], special.softmax(log_weights)
    problems = dict.fromkeys(problem for run in runs for problem in run.problems)
    convergence = Convergence.of_mixture(checks, weights, draws["lp__"].size)
    return Run(draws, convergence, (*problems,))


def judged(
    table: Draws,
    density: Density,
    rng: np.random.Generator,
    checked: Draws | None = None,
    within: LogDensity | None = None,
    max_depth: int = MAX_DEPTH,
) -> Run:
    """Check a table's chains, and bridge them to the density, or to its part `within` a region."""
    points, log_density = table[POINTS], table["lp__"]
    if checked is None:
        parameters = zip(density.model.param_unc_names(), np.moveaxis(points, -1, 0), strict=True)
        checked = dict(parameters) | {"lp__": log_density}
    convergence = Convergence.of(checked, table, max_depth)
    run = Run(table, convergence, tuple(convergence.problems()))
    if (run := run.held_to(USABLE_IF_MINOR if within else USABLE)).failure:
        return run
    require_same_density(log_density[:, ::100], density(np.concatenate(points[:, ::100])))
    bridge = bridge_sample(points, log_density, within or density, rng)
    if bridge.failure:
        return replace(run, failure=f"bridge sampling failed its checks ({bridge.failure})")
    return replace(run, marginal=MarginalLikelihood(bridge.log_value, bridge.error))


def without_parameters(density: Density) -> MarginalLikelihood:
    log_value = float(density(np.empty((1, 0)))[0])
    if not np.isfinite(log_value):
        raise InputError("The program gives these data no probability.")
    return MarginalLikelihood(log_value, 0.0, "exact")


class Target:
    """It holds native memory, so do not keep it.

    Args:
        guesses: Parameters near each peak that the posterior could have. Without any, chains
            start at random, and tune their own metric.
        reported: Picks the quantities to check from a table. By default the parameters are checked.
        unconstrained: May give a table's parameters on the sampler's scale, if Stan is slow to.
        inits: Values of some parameters, by column, for chains that would start at random.
    """

    def __init__(
        self,
        program: Program,
        data: str,
        density: Density,
        guesses: Sequence[dict[str, float]] = (),
        reported: Callable[[Draws], Draws] | None = None,
        unconstrained: Callable[[Draws], Draws | None] = lambda table: None,
        inits: Mapping[str, float] | None = None,
    ) -> None:
        self.unconstrained, self.inits = unconstrained, inits
        self.program, self.data, self.density, self.reported = program, data, density, reported
        self.modes: list[Mode] = []
        self.is_built_in = bool(guesses)
        if guesses:
            rows = [[guess[name.removesuffix(".1")] for name in density.names] for guess in guesses]
            points = density.unconstrain_guesses(np.array(rows, dtype=float))
            self.modes = distinct_modes(density, density.with_gradient, points)

    def run(self, sampling: Sampling, rng: np.random.Generator) -> Run:
        if self.is_built_in and sampling.target_accept <= _USUAL_ACCEPT:
            sampling = replace(sampling, max_depth=_DEPTH_FROM_A_MODE)
        return self.mended(self.attempt(sampling, sampling.draws, rng), sampling, rng)

    def mended(self, run: Run, sampling: Sampling, rng: np.random.Generator) -> Run:
        """The run, or if it needs one, its retry."""
        if run.held_to(RETRIED).marginal:
            return run
        if self.is_built_in and run.convergence.deepest > run.convergence.total_draws / 2:
            return run  # smaller steps would only be cut off sooner
        again = self.attempt(self._remedy(sampling, run), sampling.draws, rng)
        # A long warm-up can carry chains off a peak that the short one sampled well enough.
        return run if again.failure and run.marginal and len(self.modes) > 1 else again

    def _remedy(self, sampling: Sampling, run: Run) -> Sampling:
        """Where the curvature is known: smaller steps for divergences, and else longer chains."""
        careful = sampling.more_careful()
        if not self.modes:
            return careful
        remedy = careful if run.convergence.divergences else sampling
        steps = run.draws["n_leapfrog__"].mean() * (_MORE_STEPS if remedy is careful else 1)
        draws = round(careful.draws * min(_AFFORDABLE_STEPS / steps, 1))
        return replace(remedy, draws=max(draws, sampling.draws), warmup=sampling.warmup)

    def weigh(self, sampling: Sampling, rng: np.random.Generator, *, draws: bool) -> Run | None:
        """By importance sampling, with one point for eight draws; None if it cannot be trusted."""
        if len(self.modes) != 1 or self.density.size > MAX_DIMENSIONS:
            return None
        shape = sampling.chains, sampling.draws
        exponent = max(round(math.log2(shape[0] * shape[1] / 8)), _LEAST_EXPONENT)
        # Where it stands beside a bridge, it must be as precise.
        exponent += 2 * (sampling.sampler == "nuts") - (not draws and sampling.sampler != "nuts")
        if not (found := importance_sample(self.modes[0], self.density, exponent, rng)):
            return None
        table = {POINTS: found.points[None, found.resampled(len(found.points), rng)]}
        if draws:
            picks = found.resampled(shape[0] * shape[1], rng).reshape(shape)
            is_used = np.bincount(picks.ravel()) > 0
            used, places = np.flatnonzero(is_used), (is_used.cumsum() - 1)[picks]
            rows = self.density.constrain(found.points[used], seed=0)
            table = dict(zip(self.density.columns, rows.T.take(places, axis=1), strict=True))
            table |= {"lp__": found.log_density[picks], POINTS: found.points.take(picks, axis=0)}
        size = 1 / (1 / found.effective_size + 1 / (shape[0] * shape[1]))
        checks = Convergence.of_independent(
            [*self.reported(table)] if draws and self.reported else [], size
        )
        return Run(
            table, checks, (), MarginalLikelihood(found.log_value, found.error, "importance")
        )

    def draw(self, sampling: Sampling, rng: np.random.Generator, peak: int = 0) -> Draws:
        """A table from chains started at a peak."""
        seed = int(rng.integers(2**31))
        start = self._start(self.modes[peak], sampling.chains, rng) if self.modes else None
        if self.inits and not start:
            start = Start(starting_points(self.density, self.inits, sampling.chains, rng), None)
        table = engine_of(sampling).sample(self.program, self.data, sampling, seed, start)
        free = self.unconstrained(table)
        rows = np.column_stack([(free or table)[name].ravel() for name in self.density.names])
        points = rows if free else self.density.unconstrain_draws(rows)
        return table | {POINTS: points.reshape(*table["lp__"].shape, -1)}

    def _start(self, mode: Mode, chains: int, rng: np.random.Generator) -> Start:
        """Chains start more scattered than the posterior, so that R-hat has something to test."""
        normals = rng.normal(size=(chains, self.density.size))
        points = mode.centre + 1.5 * normals @ np.linalg.cholesky(mode.covariance).T
        lost = ~(self.density(points) > self.density(mode.centre[None]) - 50)
        points[lost] = mode.centre
        # Stan refuses a lone variance under 1e-8. The step size makes up for any common factor.
        return Start(points, mode.covariance * max(1, 1e-7 / mode.covariance.max()))

    def attempt(self, sampling: Sampling, kept: int, rng: np.random.Generator) -> Run:
        """The evidence rests on all the draws, and the posterior on `kept` of each chain's."""
        tables = [self.draw(sampling, rng, peak) for peak in range(max(1, len(self.modes)))]
        owner, regions = by_peak(self.modes, tables)
        if len(regions) == 1:
            run = self._judged(regions[owner[0]], sampling.max_depth, kept, rng)
        else:
            run = self._added_up(owner, regions, sampling.max_depth, kept, rng)
        missed = missed_share(self.modes, owner, regions)
        if missed > MOST_MISSED:
            failure = f"no chain stays at a peak that holds about {missed:.0%} of the posterior"
            return replace(run, marginal=None, failure=failure)
        if run.marginal:
            error = math.hypot(run.marginal.error, missed)
            return replace(run, marginal=replace(run.marginal, error=error))
        return run

    def _added_up(
        self,
        owner: Indices,
        regions: dict[int, Draws],
        depth: int,
        kept: int,
        rng: np.random.Generator,
    ) -> Run:
        """Each region is checked and bridged alone, as chains may never cross between peaks."""
        runs = [
            self._judged(table, depth, kept, rng, partial(self._density_near, owner == peak))
            for peak, table in regions.items()
        ]
        seed = int(rng.integers(2**31))
        try:
            log_masses = [run.evidence().log_value for run in runs]
            marginals = [
                (run.held_to(USABLE) if share > MINOR_SHARE else run).evidence()
                for run, share in zip(runs, special.softmax(log_masses), strict=True)
            ]
        except EvidenceError as failure:
            rough = [self.modes[peak].log_mass for peak in regions]
            return replace(mix_runs(runs, rough, seed), failure=str(failure))
        whole = mix_runs(runs, log_masses, seed)
        return replace(whole, marginal=mixture(marginals, [0] * len(runs)))

    def _judged(
        self,
        table: Draws,
        depth: int,
        kept: int,
        rng: np.random.Generator,
        within: LogDensity | None = None,
    ) -> Run:
        """With `kept` evenly spaced draws. Too few may fail a check that the evidence passed."""
        run = judged(
            table, self.density, rng, self.reported(table) if self.reported else None, within, depth
        )
        length = run.draws["lp__"].shape[1]
        steps = np.arange(kept) * length // kept
        draws = {name: values.take(steps, axis=1) for name, values in run.draws.items()}
        if length <= kept or not self.reported:
            return replace(run, draws=draws)
        fewer = Convergence.of(self.reported(draws), run.draws, depth)
        problems = run.problems or tuple(fewer.problems())
        return replace(
            run, draws=draws, convergence=fewer, problems=problems, chains=run.convergence
        )

    def _density_near(self, peaks: np.ndarray, points: Array) -> Array:
        return np.where(peaks[nearest_mode(self.modes, points)], self.density(points), -np.inf)
