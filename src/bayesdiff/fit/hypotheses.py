"""A model's hypotheses, each run by the sampler that was asked for, or by NUTS if that fails."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.evidence import MarginalLikelihood, mixture
from bayesdiff.core.hypotheses import EVERYWHERE
from bayesdiff.core.progress import track
from bayesdiff.engines import EMBEDDED, engine_of
from bayesdiff.engines.base import POINTS, Sampling
from bayesdiff.engines.density import Density
from bayesdiff.fit.pipeline import Run, Target, mix_runs
from bayesdiff.fit.replication import PART, density_of
from bayesdiff.models.base import Model, Part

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
    """With the model as it was refined to match the full data, and the sampler that ran.

    A point null has no draws unless it needed NUTS. `null_density` holds native memory.
    """

    model: Model
    sampling: Sampling
    alternative: Hypothesis
    null: Hypothesis | None
    unrestricted: Hypothesis
    null_density: Density | None


def target_of(model: Model, part: Part, sampling: Sampling, *, reported: bool = True) -> Target:
    data, checked = model.data(part, model.rows), model.reported if reported else None
    # Importance sampling is over before a compiled program would have loaded.
    engine = engine_of(sampling if sampling.sampler == "nuts" else EMBEDDED)
    density = engine.density(model.stan_program, data)
    return Target(model.stan_program, data, density, model.guesses(part), checked)


def run_hypotheses(model: Model, sampling: Sampling, seed: int, *, estimates: bool = True) -> Runs:
    """H1 and H0; and for `estimates`, the model without any cut, if that is not H1."""
    parts = model.alternative_parts()
    jobs = [(part, target_of(model, part, sampling)) for part in parts]
    rough = [t.modes[0].log_mass + part.log_weight if t.modes else math.nan for part, t in jobs]
    floor = np.max(rough) - _NEGLIGIBLE_LOG_MASS
    jobs = [job for job, log_mass in zip(jobs, rough, strict=True) if not log_mass < floor]
    sides, whole = [part for part, _ in jobs], model.estimates_part()
    runs: list[Run] = []
    if null := model.null_part():
        jobs.append((null, target_of(model, null, sampling, reported=False)))
    if is_cut := estimates and (whole.for_estimates or parts[0].region != EVERYWHERE):
        jobs.append((whole, target_of(model, whole, sampling)))
    with track("Sampling", len(jobs), sampling.progress) as advance:
        for index, (part, target) in enumerate(jobs):
            rng, run = np.random.default_rng([seed, index]), None
            if sampling.sampler != "nuts" or part.region is None:
                run = target.weigh(sampling, rng, draws=part.region is not None)
            if run is None and sampling.sampler != "nuts":
                nuts = replace(sampling, sampler="nuts")
                return run_hypotheses(model, nuts, seed, estimates=estimates)
            run = run or target.run(sampling, rng)
            # A null among H1's draws was checked with them.
            is_covered = part.region is None and _straddles_zero(model, runs[0])
            if not is_covered and _is_too_coarse(model, part, target, run):
                return run_hypotheses(model.refined(), sampling, seed, estimates=estimates)
            runs.append(replace(run, marginal=run.marginal and model.own(run.marginal)))
            advance()
    alternative, count = Hypothesis(sides, runs[: len(sides)]), len(sides)
    return Runs(
        model,
        sampling,
        alternative,
        null and Hypothesis([null], [runs[count]]),
        Hypothesis([whole], runs[-1:]) if is_cut else alternative,
        null and jobs[count][1].density,
    )


def with_draws(
    model: Model, part: Part, run: Run, sampling: Sampling, seed: int, *, chains: bool = False
) -> Run:
    """The run, or another if it lacks draws, or lacks the `chains` of NUTS."""
    if ("energy__" if chains else "lp__") in run.draws:
        return run
    target, rng = target_of(model, part, sampling, reported=False), np.random.default_rng(seed)
    return (not chains and target.weigh(sampling, rng, draws=True)) or target.run(sampling, rng)


def _straddles_zero(model: Model, run: Run) -> bool:
    return 0.01 < (model.effects(run.draws) > 0).mean() < 0.99


def _is_too_coarse(model: Model, part: Part, target: Target, run: Run) -> bool:
    """Whether the compressed rows miss the likelihood of finer ones, at any extreme point."""
    if model.finer_rows is None:
        return False
    points = np.concatenate(run.draws[POINTS])
    points = points[np.r_[0, points.argmin(axis=0), points.argmax(axis=0)]]
    finer = density_of(model, part, model.finer_rows)(points)
    return not np.allclose(target.density(points), finer, 1e-12, _LOG_LIKELIHOOD_TOLERANCE)
