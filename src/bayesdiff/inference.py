"""From a model to its draws, its evidence by every route, and what went wrong."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from bayesdiff.arrays import Array, Draws, Indices
from bayesdiff.diagnostics import Convergence, disagreements
from bayesdiff.engines.base import Sampling
from bayesdiff.errors import EvidenceError, InputError
from bayesdiff.evidence import BayesFactor, MarginalLikelihood, bayes_factor, mixture
from bayesdiff.models.base import Model
from bayesdiff.numerics.savage_dickey import log_density_at_zero
from bayesdiff.progress import track
from bayesdiff.runs import Run, Sampler, mix_draws

_NEGLIGIBLE_LOG_MASS = 25  # a side of H1 this far below the other is not sampled
_SAVAGE_DICKEY_BUDGET = 24_000  # draws × points; it is a cross-check, and must stay cheap


@dataclass(frozen=True, eq=False)
class Inference:
    """Everything that a fit found. `params`, `stats` and `convergence` are H1's posterior's."""

    model: Model
    sampling: Sampling
    seed: int
    alternative: list[Run]
    null: Run | None
    params: Draws
    stats: Draws
    convergence: Convergence
    marginal: MarginalLikelihood | None
    routes: dict[str, BayesFactor]
    withheld: dict[str, str]
    problems: tuple[str, ...]

    @property
    def bayes_factor(self) -> BayesFactor | None:
        return self.routes.get("exact") or self.routes.get("bridge")


def seed_from(rng: Any) -> int:
    """The whole number that repeats a fit. `rng` is anything that NumPy can seed from."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng is {rng!r}; give a whole number from 0, or a Generator.") from None
    return int(rng) if isinstance(rng, Integral) else int(generator.integers(2**32))


def run_hypotheses(
    model: Model, sampling: Sampling, seed: int, *, reported: bool = True
) -> tuple[Model, list[Run], Run | None]:
    """The runs of H1 and H0, with the model as it was refined to match the full data."""
    null = model.null_part()
    samplers = [Sampler(model, p, sampling, reported=reported) for p in model.alternative_parts()]
    floor = max(sampler.rough_log_mass for sampler in samplers) - _NEGLIGIBLE_LOG_MASS
    samplers = [sampler for sampler in samplers if not sampler.rough_log_mass < floor]
    sides = len(samplers)
    samplers += [Sampler(model, null, sampling, reported=False)] if null else []
    runs = []
    with track("Sampling", len(samplers), sampling.progress) as advance:
        for index, sampler in enumerate(samplers):
            runs.append(sampler.run(np.random.default_rng([seed, index])))
            if finer := model.refined(runs[-1].params):
                return run_hypotheses(finer, sampling, seed, reported=reported)
            advance()
    return model, runs[:sides], runs[-1] if null else None


def bridged(runs: list[Run]) -> MarginalLikelihood:
    """A hypothesis's marginal likelihood from the runs of its parts."""
    return mixture([run.evidence() for run in runs], [run.part.log_weight for run in runs])


def infer(model: Model, sampling: Sampling, seed: int) -> Inference:
    model, alternative, null = run_hypotheses(model, sampling, seed)
    params, stats, convergence = _posterior(model, alternative, seed)
    marginal, routes, withheld = None, {}, {}
    if exact := model.exact():
        marginal, routes["exact"] = exact
    problems = model.problems(params)
    try:
        by_bridge = bridged(alternative)
        marginal = marginal or by_bridge
        if null:
            routes["bridge"] = bayes_factor(by_bridge, bridged([null]))
    except EvidenceError as failure:
        withheld["bridge"] = str(failure)
        problems.append(f"The evidence by bridge sampling is withheld, as {failure}.")
    try:
        routes |= _savage_dickey(model, params, convergence)
    except EvidenceError as failure:
        withheld["savage_dickey"] = str(failure)
    for name, runs in (("H1", alternative), ("H0", [null] if null else [])):
        found = [problem for run in runs for problem in run.convergence.problems()]
        if found:
            problems.append(f"Sampling {name} failed its checks: {'; '.join(found)}.")
    problems += disagreements(routes)
    posterior = params, stats, convergence
    evidence = marginal, routes, withheld
    return Inference(
        model, sampling, seed, alternative, null, *posterior, *evidence, tuple(problems)
    )


def _posterior(model: Model, runs: list[Run], seed: int) -> tuple[Draws, Draws, Convergence]:
    if len(runs) == 1:
        return runs[0].params, runs[0].stats, runs[0].convergence
    try:
        log_weights = [bridged([run]).log_value for run in runs]
    except EvidenceError as failure:
        raise EvidenceError(f"The two sides of H1 cannot be weighed, as {failure}.") from None
    params = mix_draws([run.params for run in runs], log_weights, seed)
    stats = mix_draws([run.stats for run in runs], log_weights, seed)
    return params, stats, Convergence.of(model.quantities(params), stats)


def _savage_dickey(model: Model, params: Draws, convergence: Convergence) -> dict[str, BayesFactor]:
    total = convergence.total_draws
    size = sum(len(points.values) for points in model.points)
    step = max(1, min(math.ceil(total * size / _SAVAGE_DICKEY_BUDGET), total // 400))
    thinned = {name: values[:, ::step] for name, values in params.items()}
    if (nested := model.nested(thinned)) is None:
        return {}
    if convergence.hopeless:
        raise EvidenceError("sampling failed its checks")
    flat = {name: values.ravel() for name, values in thinned.items()}

    def log_joint(tested: Array, draw: Indices) -> Array:
        moved, log_prior = model.moved({name: flat[name][draw] for name in flat}, tested)
        return log_prior + model.log_likelihood(moved, model.points)

    low, high = (
        np.broadcast_to(end, nested.draws.shape).ravel() for end in (nested.low, nested.high)
    )
    with np.errstate(all="ignore"):
        estimate = log_density_at_zero(log_joint, nested.draws, low, high)
    if estimate is None:
        raise EvidenceError("the null lies too far out in the posterior's tail")
    log_bf10 = nested.log_prior_at_zero - estimate[0]
    return {"savage_dickey": BayesFactor(log_bf10, estimate[1], "savage_dickey")}
