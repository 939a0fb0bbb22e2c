"""A model's hypotheses, each run by the sampler that was asked for, or by NUTS if that fails."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.evidence import MarginalLikelihood, mixture
from bayesdiff.core.progress import track
from bayesdiff.engines import EMBEDDED, engine_of
from bayesdiff.engines.base import POINTS, Sampling
from bayesdiff.engines.density import Density
from bayesdiff.fit.checks import Convergence
from bayesdiff.fit.peak_search import UserTarget
from bayesdiff.fit.pipeline import Run, Target, mix_runs, without_parameters
from bayesdiff.fit.replication import PART, density_of
from bayesdiff.models.program import Part, StanProgram, column

_NEGLIGIBLE_LOG_MASS = 25  # a side of H1 this far below the other is not sampled
_LOG_LIKELIHOOD_TOLERANCE = 2e-4  # under the error of any Bayes factor that is built on it


class Hypothesis(NamedTuple):
    """Its parts, each with its run."""

    parts: list[Part]
    runs: list[Run]

    def evidence(self) -> MarginalLikelihood:
        return mixture([run.evidence() for run in self.runs], [p.log_weight for p in self.parts])

    def posterior(self, seed: int) -> Run:
        runs = [
            replace(run, draws=run.draws | {PART: np.full_like(run.draws["lp__"], index)})
            for index, run in enumerate(self.runs)
        ]
        if len(runs) == 1:
            return runs[0]
        try:
            sides = zip(self.parts, runs, strict=True)
            return mix_runs(runs, [p.log_weight + r.evidence().log_value for p, r in sides], seed)
        except EvidenceError as failure:
            raise EvidenceError(f"The two sides of H1 cannot be weighed, as {failure}.") from None


class Runs(NamedTuple):
    """With the program as it was refined to match the full data, and the sampler that ran.

    `unrestricted` gives the estimates, and is `alternative` itself unless that is cut. A point null
    has no draws unless it needed NUTS. `null_density` holds native memory, so a result drops it.
    """

    program: StanProgram
    sampling: Sampling
    alternative: Hypothesis
    null: Hypothesis | None
    unrestricted: Hypothesis
    null_density: Density | None
    h1_dimensions: list[str]

    def problems(self) -> list[str]:
        named = {"H1": self.alternative, "H0": self.null}
        if self.unrestricted is not self.alternative:
            named["the estimates"] = self.unrestricted
        return [
            f"Sampling {name} failed its checks: {'; '.join(found)}."
            for name, hypothesis in named.items()
            if hypothesis and (found := [text for run in hypothesis.runs for text in run.problems])
        ]


class _Job(NamedTuple):
    part: Part
    target: Target


def target_of(
    program: StanProgram, part: Part, sampling: Sampling, *, checked: bool = True
) -> Target:
    data = program.data(part, program.rows)
    # Importance sampling is over before a compiled program would have loaded.
    engine = engine_of(sampling if sampling.sampler == "nuts" else EMBEDDED)
    density = engine.density(program.source, data)
    if program.users:
        return UserTarget(program.source, data, density, inits=program.users.inits_for(part))
    return Target(
        program.source,
        data,
        density,
        program.guesses(part),
        program.reported if checked else None,
        partial(program.unconstrained, part),
    )


def _sides_of_h1(program: StanProgram, sampling: Sampling) -> list[_Job]:
    jobs = [_Job(part, target_of(program, part, sampling)) for part in program.h1_parts]
    rough = [t.modes[0].log_mass + part.log_weight if t.modes else math.nan for part, t in jobs]
    floor = np.max(rough) - _NEGLIGIBLE_LOG_MASS
    return [job for job, log_mass in zip(jobs, rough, strict=True) if not log_mass < floor]


def run_hypotheses(
    program: StanProgram, effect: str, sampling: Sampling, seed: int, *, estimates: bool = True
) -> Runs:
    """H1 and H0; and for `estimates`, the model without any cut, if that is not H1."""
    jobs = _sides_of_h1(program, sampling)
    sides, null, whole = [job.part for job in jobs], program.null_part, program.estimates_part
    if null:
        jobs.append(_Job(null, target_of(program, null, sampling, checked=False)))
    if is_cut := estimates and program.h1_parts != [whole]:
        jobs.append(_Job(whole, target_of(program, whole, sampling)))
    runs: list[Run] = []
    with track("Sampling", len(jobs), sampling.progress) as advance:
        for index, job in enumerate(jobs):
            if not (run := _run(job, sampling, np.random.default_rng([seed, index]))):
                nuts = replace(sampling, sampler="nuts")
                return run_hypotheses(program, effect, nuts, seed, estimates=estimates)
            # A null among H1's draws was checked with them.
            is_covered = job.part.region is None and _straddles_zero(column(runs[0].draws, effect))
            if not is_covered and _is_too_coarse(program, job, run):
                finer = program.refined()
                return run_hypotheses(finer, effect, sampling, seed, estimates=estimates)
            if job.part.region and program.users:
                more = program.users.generated(job.part, run.draws)
                run = _rechecked(program, replace(run, draws=run.draws | more), sampling)
            runs.append(replace(run, marginal=run.marginal and program.marked(run.marginal)))
            advance()
    alternative = Hypothesis(sides, runs[: len(sides)])
    return Runs(
        program,
        sampling,
        alternative,
        Hypothesis([null], [runs[len(sides)]]) if null else None,
        Hypothesis([whole], runs[-1:]) if is_cut else alternative,
        jobs[len(sides)].target.density if null else None,
        jobs[0].target.density.model.param_unc_names(),
    )


def _run(job: _Job, sampling: Sampling, rng: np.random.Generator) -> Run | None:
    """None if importance sampling was asked for, and failed. A point null tries that first."""
    if not (density := job.target.density).size:
        checks = Convergence.of_independent([], 1)
        return Run({POINTS: np.empty((1, 1, 0))}, checks, (), without_parameters(density))
    needs_draws = job.part.region is not None
    if sampling.sampler != "nuts":
        return job.target.weigh(sampling, rng, draws=needs_draws)
    quick = None if needs_draws else job.target.weigh(sampling, rng, draws=False)
    return quick or job.target.run(sampling, rng)


def _rechecked(program: StanProgram, run: Run, sampling: Sampling) -> Run:
    """A user's run was checked on the sampler's scale. This is of all that is reported."""
    draws = run.draws
    reported = program.reported(draws)
    # A constant, such as a correlation matrix's diagonal, has nothing to converge.
    varying = {name: v for name, v in reported.items() if np.isfinite(v).all() and np.ptp(v) > 0}
    found = Convergence.of(varying or {"lp__": draws["lp__"]}, draws, sampling.max_depth)
    places = {name: place for place, name in enumerate(varying)}
    size, columns = draws["lp__"].size, dict[str, Any]()
    for key, perfect in (("r_hat", 1), ("ess_bulk", size), ("ess_tail", size), ("mcse_share", 0)):
        own = np.append(getattr(found, key), perfect)
        columns[key] = own[[places.get(name, -1) for name in reported]]
    return replace(run, convergence=replace(found, names=[*reported], **columns))


def with_draws(runs: Runs, part: Part, run: Run, seed: int, *, chains: bool = False) -> Run:
    """The run, or another if it lacks draws, or lacks the `chains` of NUTS."""
    if ("energy__" if chains else "lp__") in run.draws:
        return run
    target = target_of(runs.program, part, runs.sampling, checked=False)
    rng = np.random.default_rng(seed)
    quick = None if chains else target.weigh(runs.sampling, rng, draws=True)
    return quick or target.run(runs.sampling, rng)


def _straddles_zero(effects: Array) -> bool:
    return bool(0.01 < (effects > 0).mean() < 0.99)


def _is_too_coarse(program: StanProgram, job: _Job, run: Run) -> bool:
    """Whether the compressed rows miss the likelihood of finer ones, at any extreme point."""
    if program.finer_rows is None:
        return False
    points = np.concatenate(run.draws[POINTS])
    points = points[np.r_[0, points.argmin(axis=0), points.argmax(axis=0)]]
    finer = density_of(program, job.part, program.finer_rows)(points)
    return not np.allclose(job.target.density(points), finer, 1e-12, _LOG_LIKELIHOOD_TOLERANCE)
