"""The whole audit: what can be refused before sampling, and what is measured at the draws."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.programs.audit.bounds import Bounds
from bayesdiff.programs.audit.likelihood import Likelihood
from bayesdiff.programs.audit.losses import Losses
from bayesdiff.programs.audit.masses import Scales
from bayesdiff.programs.audit.ordering import blocks_of
from bayesdiff.programs.audit.priors import Priors
from bayesdiff.programs.audit.refusal import Refusal, vouching
from bayesdiff.programs.audit.settlement import Overrules, Settlement
from bayesdiff.programs.audit.terms import terms_of
from bayesdiff.programs.syntax import Statement
from bayesdiff.programs.tracing.trace import Trace


def _variates(statement: Statement) -> set[str]:
    """The variables that a statement puts a density on, by name."""
    parts = (part for each in statement.own_expressions() for part in each.walk())
    variates = [part.operands[0] for part in parts if part.name.endswith("pdf") and part.operands]
    variates += statement.expressions[: statement.kind == "~"]
    return {(each.operands[0] if each.form == "index" else each).name for each in variates}


class Audit:
    """Raises InputError, naming the statement, for a prior that it can neither trust nor correct.

    Args:
        any_improper: Whether every parameter that has no density may have an improper prior.
    """

    def __init__(
        self, trace: Trace, told: Overrules, any_improper: bool, rng: np.random.Generator
    ) -> None:
        self.trace, self.told, self.rng = trace, told, rng
        self.likelihood = Likelihood(trace, terms_of(trace))
        self.exempt = told.improper
        if any_improper:
            self._exempt_those_without_density()
        self._overruled(self._arrange)

    def _exempt_those_without_density(self) -> None:
        priors = self._overruled(lambda: Priors(self.trace, self.likelihood, self.exempt))
        with_density = {p.name for p in priors if any(t.prior_densities() for t in p.terms)}
        by_hand = {prior.name for prior in priors if prior.form == "general"} - with_density
        improper = self.told.improper | by_hand | {*priors.bare} - self.told.normalised
        self.told, self.exempt = self.told._replace(improper=improper), self.exempt | improper

    def _overruled[Found](self, step: Callable[[], Found]) -> Found:
        """`normalised=` is heeded only where a step refuses, so it hides no known shortfall."""
        while True:
            try:
                return step()
            except Refusal as refusal:
                if not (vouched := refusal.parameters & self.told.normalised - self.exempt):
                    raise InputError(str(refusal)) from None
                self.exempt |= vouched

    def _arrange(self) -> None:
        self.priors = Priors(self.trace, self.likelihood, self.exempt)
        if self.priors.bare:
            raise self._without_prior(self.priors.bare)
        self.blocks = blocks_of(self.priors)
        self.bounds = Bounds(self.trace, self.likelihood, self.blocks)

    def _without_prior(self, bare: list[str]) -> Refusal:
        source, name = self.trace.source, bare[0]
        statement, fault = self.trace.parameters[name].statement, "declares it"
        for each in (each for block in source.blocks.values() for each in block.walk()):
            if name in _variates(each):
                statement, fault = source[each.span], "is not run, or never reaches the target"
        remedy = (
            "Without a proper prior a marginal likelihood has no scale, so add one; or pass "
            "improper=True (--improper) if that is meant."
        )
        if other := self.likelihood.presumed_parameters.get(name):
            remedy += f" Or its prior may be `{other}` {vouching(name)}"
        return Refusal(statement, f"{fault}, and {', '.join(bare)} has no prior", remedy, bare)

    def settled(
        self, names: list[str], rows: Array
    ) -> Callable[[MarginalLikelihood], MarginalLikelihood]:
        """Measure the priors at these posterior draws, and give what corrects an evidence."""
        scales = Scales(self.trace, self.trace.points(names, rows), len(rows))

        def measure() -> tuple[Settlement, float]:
            if self.priors.exempt != self.exempt:
                self._arrange()
            settlement = Settlement(self.priors, self.blocks, self.bounds, scales, self.told)
            return settlement, Losses(self.priors, self.rng).error(self.told.likelihood_bounds)

        settlement, lost = self._overruled(measure)
        return lambda found: replace(
            found,
            log_value=found.log_value + sum(each.log_size for each in settlement.corrections),
            error=math.hypot(found.error, settlement.error, lost),
            corrections=tuple(settlement.corrections),
            improper=tuple(sorted(self.told.improper)),
            problems=(*found.problems, *settlement.cautions),
        )
