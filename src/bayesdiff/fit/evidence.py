"""A model's Bayes factor by every route that applies, and why any of them has none."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.evidence import CHECKS, ROUTE_NAMES, BayesFactor, bayes_factor
from bayesdiff.core.hypotheses import Hypotheses
from bayesdiff.fit import cross_checks, likelihoods
from bayesdiff.fit.checks import disagreements
from bayesdiff.fit.hypotheses import Runs
from bayesdiff.models.base import Model
from bayesdiff.numerics.likelihood import Likelihood


@dataclass
class Evidence:
    """`routes` come in order of accuracy."""

    likelihood: Likelihood | None = None
    routes: dict[str, BayesFactor] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def bayes_factor(self) -> BayesFactor | None:
        return next((factor for name, factor in self.routes.items() if name not in CHECKS), None)

    @contextmanager
    def trying(self, route: str) -> Iterator[None]:
        try:
            yield
        except EvidenceError as failure:
            self.withheld[route] = str(failure)


def factor_of(likelihood: Likelihood, tested: Hypotheses, method: str) -> BayesFactor:
    log_bf10, error = map(float, likelihood.log_bayes_factor(tested))
    if math.isnan(log_bf10):
        is_exact = method == "exact"
        raise EvidenceError(
            "its integral did not converge"
            if is_exact
            else "a hypothesis lies where the posterior has too few draws"
        )
    return BayesFactor(log_bf10, error, method)


def in_closed_form(model: Model) -> Evidence:
    """Raises `EvidenceError` if it cannot be integrated."""
    assert model.closed_form
    if model.untestable:
        return Evidence(withheld={"bridge": model.untestable})
    likelihood = model.closed_form.likelihood
    return Evidence(likelihood, {"exact": factor_of(likelihood, model.on_effect, "exact")})


def of_runs(model: Model, runs: Runs, seed: int, *, checked: bool = True) -> Evidence:
    """The closed form leads if there is one. The program's routes follow, and check it."""
    found = Evidence()
    if model.untestable:
        return Evidence(withheld={"bridge": model.untestable})
    if model.closed_form:
        with found.trying("exact"):
            found = in_closed_form(model)
    sampled = "bridge" if runs.sampling.sampler == "nuts" else "importance"
    own: dict[str, BayesFactor] = {}
    with found.trying(sampled):
        h1 = runs.alternative.evidence()
        if runs.null:
            own[sampled] = bayes_factor(h1, runs.null.evidence())
    if checked and runs.null and runs.null.parts[0].region is None:
        own |= _checks(found, model, runs, seed)
    is_own = model.on_effect is runs.program.own
    is_needed = model.tested.prior or not is_own  # a family's own H1 has no scale to vary
    if is_needed and not found.likelihood and sampled in own:
        found.likelihood = likelihoods.from_draws(runs, model.effect, own[sampled], seed)
    if is_own:
        found.routes |= own
        found.problems = disagreements(found.routes)
    elif found.likelihood:
        _carry_over(found, own, model, runs, sampled)
    found.problems += cross_checks.prior_problems(runs, model.effect)
    found.problems += [
        f"The evidence by {ROUTE_NAMES[route]} is withheld, as {found.withheld[route]}."
        for route in ("exact", "bridge")
        if route in found.withheld
    ]
    return found


def _checks(found: Evidence, model: Model, runs: Runs, seed: int) -> dict[str, BayesFactor]:
    checks = {}
    routes = ["savage_dickey"]
    if runs.sampling.sampler == "nuts" and runs.program.can_fix_effect and not found.routes:
        routes.append("pinned")
    for route in routes:
        with found.trying(route):
            if (h1 := runs.alternative.posterior(seed)).failure:
                raise EvidenceError("H1's draws failed their checks")
            if route == "pinned":
                checks[route] = cross_checks.by_pinning(runs, model.effect, h1, seed)
            else:
                checks[route] = cross_checks.by_savage_dickey(runs, model.effect, h1)
    return checks


def _carry_over(
    found: Evidence, own: dict[str, BayesFactor], model: Model, runs: Runs, sampled: str
) -> None:
    """Take the routes from the program's own hypotheses to the tested ones, by the likelihood."""
    assert found.likelihood and runs.program.own
    with found.trying(sampled):
        if tested := found.routes.get("exact"):
            own = {"exact": factor_of(found.likelihood, runs.program.own, "exact")} | own
        found.problems = disagreements(own)
        tested = tested or factor_of(found.likelihood, model.on_effect, sampled)
        found.routes[tested.method] = tested
        shift = tested.log_bf10 - own.pop(tested.method).log_bf10
        for route, factor in own.items():
            error = math.hypot(factor.error, tested.error)
            found.routes[route] = replace(factor, log_bf10=factor.log_bf10 + shift, error=error)
