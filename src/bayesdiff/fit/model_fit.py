"""From a built-in model to its draws, its evidence, and what went wrong."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Draws
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.engines.base import Sampling
from bayesdiff.fit import evidence
from bayesdiff.fit.checks import Convergence
from bayesdiff.fit.evidence import Evidence
from bayesdiff.fit.hypotheses import Runs, run_hypotheses
from bayesdiff.fit.replication import Replicator
from bayesdiff.models.base import Model
from bayesdiff.models.quantities import estimated
from bayesdiff.numerics.marginal import Marginal

_SHARES = np.array([0.1, 0.5, 0.9])
_SIGMAS = 7  # an effective sample size is itself an estimate


class Sampled(NamedTuple):
    """What a model's program gave. `posterior` and `convergence` are those of the estimates."""

    runs: Runs
    posterior: Replicator
    convergence: Convergence


@dataclass(frozen=True, eq=False)
class Fit:
    """Everything that a fit found. One that rests on a closed form alone has nothing `sampled`."""

    model: Model
    sampling: Sampling
    seed: int
    evidence: Evidence
    problems: tuple[str, ...]
    sampled: Sampled | None = None
    audited: MarginalLikelihood | str | None = None
    """For a user's program, its marginal likelihood, or why there is none."""

    @property
    def sampler(self) -> str:
        return self.sampling.sampler if self.sampled else "exact"

    @property
    def has_null(self) -> bool:
        return not self.sampled or self.sampled.runs.null is not None

    @property
    def bayes_factor(self) -> BayesFactor | None:
        return self.evidence.bayes_factor

    @cached_property
    def marginal(self) -> MarginalLikelihood | None:
        """That of the program's own H1, or if there is no program, of the tested one."""
        if self.audited:
            return None if isinstance(self.audited, str) else self.audited
        form, program = self.model.closed_form, self.model.program
        with suppress(EvidenceError):
            if form and (h1 := program.own if program else self.model.tested):
                at_zero = form.evidence_at_zero()
                ratio, error = form.likelihood.average(h1.prior, h1.prior.scale, h1.regions)
                value, error = at_zero.log_value + float(ratio), math.hypot(at_zero.error, error)
                found = replace(at_zero, log_value=value, error=error)
                return program.marked(found) if program else found
        with suppress(EvidenceError):
            return self.sampled.runs.alternative.evidence() if self.sampled else None
        return None

    @cached_property
    def draws(self) -> Draws:
        if self.sampled:
            return self.sampled.posterior.quantities
        known = {name: self.exact(name) for name in estimated(self.model.quantities)}
        marginals = {name: marginal for name, marginal in known.items() if marginal}
        return draws_from(marginals, self.model, self.sampling, self.seed)

    @cached_property
    def convergence(self) -> Convergence:
        if self.sampled:
            return self.sampled.convergence
        size = self.sampling.chains * self.sampling.draws
        return Convergence.of_independent([*estimated(self.model.quantities)], size)

    def exact(self, name: str) -> Marginal | None:
        """A quantity's exact posterior, if there is one, and any sampler's draws bear it out."""
        if not (form := self.model.closed_form):
            return None
        if not self.sampled:
            return form.marginal(name)
        with suppress(EvidenceError):
            found, checks = form.marginal(name), self.convergence
            index = checks.names.index(name)
            size = min(checks.ess_bulk[index], checks.ess_tail[index])
            below = (self.draws[name].ravel()[:, None] < found.quantile(_SHARES)).mean(axis=0)
            if (np.abs(below - _SHARES) < _SIGMAS * np.sqrt(_SHARES * (1 - _SHARES) / size)).all():
                return found
        return None


def draws_from(
    marginals: Mapping[str, Marginal], model: Model, sampling: Sampling, seed: int
) -> Draws:
    """Independent ones, of quantities that rise with the effect, unless they are drawn apart."""
    rng, shape = np.random.default_rng(seed), (sampling.chains, sampling.draws)
    shares = rng.random(shape)
    return {
        name: marginal.quantile(rng.random(shape) if model.quantities[name].is_apart else shares)
        for name, marginal in marginals.items()
    }


def fit_model(model: Model, sampling: Sampling, seed: int) -> Fit:
    if not model.program:
        return fit_in_closed_form(model, sampling, seed)
    runs, found = _weighed(model, sampling, seed, in_full=True)
    estimates = runs.unrestricted.posterior(seed)
    posterior = Replicator(runs.program, runs.unrestricted.parts, estimates.draws)
    problems = *model.problems(posterior.quantities), *found.problems, *runs.problems()
    sampled = Sampled(runs._replace(null_density=None), posterior, estimates.convergence)
    return Fit(model, runs.sampling, seed, found, problems, sampled)


def fit_in_closed_form(model: Model, sampling: Sampling, seed: int) -> Fit:
    """Without running any program, which is all that a row of a batch needs."""
    return Fit(model, sampling, seed, evidence.in_closed_form(model), tuple(model.problems({})))


def factor_alone(model: Model, sampling: Sampling, seed: int) -> BayesFactor | None:
    """By the quickest route, with no estimates and no cross-checks."""
    if model.closed_form:
        return evidence.in_closed_form(model).bayes_factor
    return _weighed(model, sampling, seed, in_full=False)[1].bayes_factor


def _weighed(model: Model, sampling: Sampling, seed: int, in_full: bool) -> tuple[Runs, Evidence]:
    assert model.program
    runs = run_hypotheses(model.program, model.effect, sampling, seed, estimates=in_full)
    found = evidence.of_runs(model, runs, seed, checked=in_full)
    if "importance" in found.withheld:
        return _weighed(model, replace(sampling, sampler="nuts"), seed, in_full)
    return runs, found
