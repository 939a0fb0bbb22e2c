"""From a built-in model to its draws, its evidence by every route, and what went wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.evidence import (
    ROUTE_NAMES,
    BayesFactor,
    MarginalLikelihood,
    bayes_factor,
)
from bayesdiff.core.hypotheses import EVERYWHERE
from bayesdiff.engines.base import POINTS, Sampling
from bayesdiff.engines.density import Density
from bayesdiff.fit import exact
from bayesdiff.fit.checks import Convergence, disagreements
from bayesdiff.fit.effect_test import EffectTest
from bayesdiff.fit.hypotheses import Hypothesis, Runs, run_hypotheses
from bayesdiff.fit.pipeline import Run
from bayesdiff.fit.replication import PART, Replicator
from bayesdiff.models.base import Model, Part
from bayesdiff.models.curve import CurveTest
from bayesdiff.models.two_group import TwoGroupModel
from bayesdiff.numerics import savage_dickey

_SAVAGE_DICKEY_DRAWS = {"bridge": 2000, "importance": 400}  # it is a check, and must stay cheap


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
    def sampler(self) -> str:
        return self.sampling.sampler if self.model.is_sampled else "exact"

    @property
    def bayes_factor(self) -> BayesFactor | None:
        return next((f for name, f in self.routes.items() if name != "savage_dickey"), None)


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
    runs = run_hypotheses(model, sampling, seed)
    model, sampling, alternative, null, unrestricted, _ = runs
    run = unrestricted.posterior(seed)
    posterior = Replicator(model, unrestricted.parts, run.draws)
    marginal, routes, withheld = _evidence(runs, seed)
    problems, test = model.problems(posterior.quantities), None
    failed = [*withheld]
    if isinstance(model, TwoGroupModel) and not model.tests_own_priors:
        own = {name: routes.pop(name) for name in [*routes] if name != "exact"}
        problems += disagreements(own)
        for route in own if {*own} - {"savage_dickey"} else ():
            with _withholding(route, withheld):
                each = (
                    test.by(own[route])
                    if test
                    else EffectTest.of(model, model.effects(alternative.runs[0].draws), own[route])
                )
                routes[route], test = each.bayes_factor(), test or each
        problems += disagreements({k: v for k, v in routes.items() if k != "savage_dickey"})
    else:
        problems += disagreements(routes)
    # Draws that do not reach a hypothesis are no fault, if its Bayes factor is known exactly.
    failed = failed if "exact" in routes else [*withheld]
    if isinstance(model, TwoGroupModel) and model.untestable:
        routes, withheld, test = {}, {"bridge": model.untestable}, None
    elif sampling.sampler != "nuts" and "importance" in failed:
        return fit_model(model, replace(sampling, sampler="nuts"), seed)
    else:
        problems += [
            f"The evidence by {ROUTE_NAMES[route]} is withheld, as {withheld[route]}."
            for route in ("exact", "bridge")
            if route in failed
        ]
    hypotheses = {"H1": alternative, "H0": null}
    hypotheses |= {} if unrestricted is alternative else {"the estimates": unrestricted}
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
    runs: Runs, seed: int
) -> tuple[MarginalLikelihood | None, dict[str, BayesFactor], dict[str, str]]:
    """H1's marginal likelihood, the Bayes factor by each route, and why any route has none."""
    model, sampling, alternative, null, _, null_density = runs
    marginal, routes = None, {}
    withheld: dict[str, str] = {}
    with _withholding("exact", withheld):
        if known := model.exact():
            marginal, routes["exact"] = known
    with _withholding(route := "bridge" if sampling.sampler == "nuts" else "importance", withheld):
        sampled = alternative.evidence()
        marginal = marginal or sampled
        if null:
            routes[route] = bayes_factor(sampled, null.evidence())
    with _withholding("savage_dickey", withheld):
        if null and null_density and null.parts[0].region is None:
            run = alternative.posterior(seed)
            some = Replicator(model, alternative.parts, run.draws).some(_SAVAGE_DICKEY_DRAWS[route])
            routes["savage_dickey"] = _savage_dickey(some, run, null_density)
    return marginal, routes, withheld


def _savage_dickey(posterior: Replicator, run: Run, density: Density) -> BayesFactor:
    if run.failure:
        raise EvidenceError("H1's draws failed their checks")
    table, effect = posterior.table, posterior.model.effects(posterior.table)
    # A table starts with H1's parameters, and H0 has all but one of them.
    names = [name for name in table if not name.endswith("__")]
    tested = next(index for index, name in enumerate(names) if name not in density.names)
    found = savage_dickey.log_bayes_factor(table[POINTS], table["lp__"], tested, effect, density)
    if found is None:
        raise EvidenceError("the null lies too far out in the posterior's tail")
    return BayesFactor(*found, "savage_dickey")
