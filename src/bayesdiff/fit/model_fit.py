"""From a built-in model to its draws, its evidence by every route, and what went wrong."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.evidence import (
    ROUTE_NAMES,
    BayesFactor,
    MarginalLikelihood,
    bayes_factor,
    mixture,
)
from bayesdiff.core.hypotheses import EVERYWHERE
from bayesdiff.core.progress import track
from bayesdiff.engines import engine_of
from bayesdiff.engines.base import POINTS, Sampling
from bayesdiff.engines.density import Density
from bayesdiff.fit import exact
from bayesdiff.fit.checks import Convergence, disagreements
from bayesdiff.fit.effect_test import EffectTest
from bayesdiff.fit.pipeline import Run, Target, mix_runs
from bayesdiff.fit.replication import PART, Replicator, density_of
from bayesdiff.models.base import Model, Part
from bayesdiff.models.curve import CurveTest
from bayesdiff.models.two_group import TwoGroupModel
from bayesdiff.numerics import savage_dickey

_NEGLIGIBLE_LOG_MASS = 25  # a side of H1 this far below the other is not sampled
_LOG_LIKELIHOOD_TOLERANCE = 2e-4  # under the error of any Bayes factor that is built on it
_SAVAGE_DICKEY_DRAWS = 4000  # it is a cross-check, and must stay cheap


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


@dataclass(frozen=True, eq=False)
class Fit:
    """Everything that a fit found. `posterior` and `convergence` are of the estimates, which no
    hypothesis restricts. `alternative` is that same hypothesis, or a t-test's cut one.
    """

    model: Model
    sampling: Sampling
    seed: int
    alternative: Hypothesis
    null: Hypothesis | None
    posterior: Replicator
    convergence: Convergence
    marginal: MarginalLikelihood | None
    routes: dict[str, BayesFactor]
    withheld: dict[str, str]
    problems: tuple[str, ...]
    unrestricted: Hypothesis
    effect_test: EffectTest | None

    @property
    def bayes_factor(self) -> BayesFactor | None:
        return self.routes.get("exact") or self.routes.get("bridge")


def target_of(model: Model, part: Part, sampling: Sampling, *, reported: bool = True) -> Target:
    data, checked = model.data(part, model.rows), model.reported if reported else None
    density = engine_of(sampling).density(model.stan_program, data)
    return Target(model.stan_program, data, density, model.guesses(part), checked)


def run_hypotheses(
    model: Model, sampling: Sampling, seed: int, *, reported: bool = True
) -> tuple[Model, Hypothesis, Hypothesis | None]:
    """H1 and H0, with the model as it was refined to match the full data."""
    parts = model.alternative_parts()
    jobs = [(part, target_of(model, part, sampling, reported=reported)) for part in parts]
    rough = [t.modes[0].log_mass + part.log_weight if t.modes else math.nan for part, t in jobs]
    floor = np.max(rough) - _NEGLIGIBLE_LOG_MASS
    jobs = [job for job, log_mass in zip(jobs, rough, strict=True) if not log_mass < floor]
    sides, runs = [part for part, _ in jobs], []
    if null := model.null_part():
        jobs.append((null, target_of(model, null, sampling, reported=False)))
    with track("Sampling", len(jobs), sampling.progress) as advance:
        for index, (part, target) in enumerate(jobs):
            run = target.run(sampling, np.random.default_rng([seed, index]))
            if _is_too_coarse(model, part, target.density, run):
                return run_hypotheses(model.refined(), sampling, seed, reported=reported)
            runs.append(replace(run, marginal=run.marginal and model.own(run.marginal)))
            advance()
    return model, Hypothesis(sides, runs[: len(sides)]), null and Hypothesis([null], runs[-1:])


def _is_too_coarse(model: Model, part: Part, density: Density, run: Run) -> bool:
    """Whether the compressed rows miss the likelihood of finer ones, at any extreme draw."""
    if model.finer_rows is None:
        return False
    points = np.concatenate(run.draws[POINTS])
    points = points[np.r_[0, points.argmin(axis=0), points.argmax(axis=0)]]
    finer = density_of(model, part, model.finer_rows)(points)
    return not np.allclose(density(points), finer, rtol=1e-12, atol=_LOG_LIKELIHOOD_TOLERANCE)


def _fit_exactly(model: CurveTest, sampling: Sampling, seed: int) -> Fit:
    table, (marginal, factor) = exact.draws(model, [EVERYWHERE], sampling, seed), model.exact()
    checks = Convergence.of_independent(list(table), sampling.chains * sampling.draws)
    posterior = Replicator(model, [Part(EVERYWHERE)], table | {PART: 0 * table[model.effect]})
    whole = h1 = Hypothesis(posterior.parts, [])
    if model.tested.regions != [EVERYWHERE]:
        h1 = Hypothesis(list(map(Part, model.tested.regions)), [])
    null, problems = Hypothesis([Part(model.null_interval)], []), tuple(model.problems(table))
    evidence = marginal, {"exact": factor}, dict[str, str](), problems, whole, None
    return Fit(model, sampling, seed, h1, null, posterior, checks, *evidence)


def fit_model(model: Model, sampling: Sampling, seed: int) -> Fit:
    if isinstance(model, CurveTest):
        return _fit_exactly(model, sampling, seed)
    model, alternative, null = run_hypotheses(model, sampling, seed)
    whole, hypotheses = Part(EVERYWHERE), {"H1": alternative, "H0": null}
    unrestricted = alternative
    if alternative.parts[0].region != EVERYWHERE:
        run = target_of(model, whole, sampling).run(sampling, np.random.default_rng([seed, 3]))
        run = replace(run, marginal=run.marginal and model.own(run.marginal))
        unrestricted = hypotheses["the estimates"] = Hypothesis([whole], [run])
    run = unrestricted.posterior(seed)
    posterior = Replicator(model, [whole], run.draws)
    marginal, routes, withheld = _evidence(model, alternative, null, seed)
    problems, test = model.problems(posterior.quantities) + disagreements(routes), None
    if isinstance(model, TwoGroupModel) and not model.tests_own_priors:
        own, routes = routes, {}
        for route in own if "bridge" in own else ():
            with _withholding(route, withheld):
                each = EffectTest.of(model, posterior.quantities[model.effect], own[route])
                routes[route], test = each.bayes_factor(), test or each
    if isinstance(model, TwoGroupModel) and model.untestable:
        routes, withheld, test = {}, {"bridge": model.untestable}, None
    else:
        problems += [
            f"The evidence by {ROUTE_NAMES[route]} is withheld, as {withheld[route]}."
            for route in ("exact", "bridge")
            if route in withheld
        ]
    for name, hypothesis in hypotheses.items():
        if found := hypothesis and [text for each in hypothesis.runs for text in each.problems]:
            problems.append(f"Sampling {name} failed its checks: {'; '.join(found)}.")
    evidence = marginal, routes, withheld, tuple(problems), unrestricted, test
    return Fit(model, sampling, seed, alternative, null, posterior, run.convergence, *evidence)


@contextmanager
def _withholding(route: str, reasons: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except EvidenceError as failure:
        reasons[route] = str(failure)


def _evidence(
    model: Model, alternative: Hypothesis, null: Hypothesis | None, seed: int
) -> tuple[MarginalLikelihood | None, dict[str, BayesFactor], dict[str, str]]:
    """H1's marginal likelihood, the Bayes factor by each route, and why any route has none."""
    marginal, routes = None, {}
    withheld: dict[str, str] = {}
    with _withholding("exact", withheld):
        if known := model.exact():
            marginal, routes["exact"] = known
    with _withholding("bridge", withheld):
        by_bridge = alternative.evidence()
        marginal = marginal or by_bridge
        if null:
            routes["bridge"] = bayes_factor(by_bridge, null.evidence())
    with _withholding("savage_dickey", withheld):
        if null and null.parts[0].region is None:
            run = alternative.posterior(seed)
            posterior = Replicator(model, alternative.parts, run.draws)
            routes["savage_dickey"] = _savage_dickey(posterior, run, null.parts[0])
    return marginal, routes, withheld


def _savage_dickey(posterior: Replicator, run: Run, null: Part) -> BayesFactor:
    if run.failure:
        raise EvidenceError("H1's draws failed their checks")
    model, table = posterior.model, posterior.some(_SAVAGE_DICKEY_DRAWS).table
    density, effect = density_of(model, null, model.rows), model.reported(table)[model.effect]
    # A table starts with H1's parameters, and H0 has all but one of them.
    names = [name for name in table if not name.endswith("__")]
    tested = next(index for index, name in enumerate(names) if name not in density.names)
    found = savage_dickey.log_bayes_factor(table[POINTS], table["lp__"], tested, effect, density)
    if found is None:
        raise EvidenceError("the null lies too far out in the posterior's tail")
    return BayesFactor(*found, "savage_dickey")
