"""The audit for a Bayes factor: of the effect's prior, and of the priors that depend on the effect.

Every other prior is the same under both hypotheses, so its constant cancels, known or not.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError, InputError
from bayesdiff.core.hypotheses import EVERYWHERE, Region
from bayesdiff.core.priors import Cauchy, EffectPrior, Normal, StudentT
from bayesdiff.engines import embedded
from bayesdiff.engines.base import Program, stan_json
from bayesdiff.programs.audit.bounds import Bounds
from bayesdiff.programs.audit.distributions import distribution_of
from bayesdiff.programs.audit.likelihood import Claim, Likelihood
from bayesdiff.programs.audit.losses import Losses
from bayesdiff.programs.audit.masses import TOLERANCE, Scales, log_density
from bayesdiff.programs.audit.ordering import Block, blocks_of, conditions
from bayesdiff.programs.audit.priors import Prior, Priors, label
from bayesdiff.programs.audit.refusal import AS_LIKELIHOOD, Refusal
from bayesdiff.programs.audit.settlement import Overrules, cautions_about
from bayesdiff.programs.audit.terms import terms_of
from bayesdiff.programs.densities import with_constants
from bayesdiff.programs.splitting import EFFECT, VALUE
from bayesdiff.programs.tracing.graph import Names, Node, traits_of
from bayesdiff.programs.tracing.measuring import Listing
from bayesdiff.programs.tracing.trace import Trace

_PAIRS, _REACH = 8, 3  # of points at which masses are measured, and how far they are scattered
_PRIORS = {"std_normal": Normal, "normal": Normal, "cauchy": Cauchy, "student_t": StudentT}
_USE_PRIOR = "Or leave it out of the program, and pass prior= (--prior)."


class EffectAudit:
    """Of a program whose effect has been split off. Raises InputError.

    Attributes:
        prior: The effect's own. It has no terms if the program gives it none.
        bounds: The effect's, as far as they depend on no parameter.
    """

    def __init__(self, trace: Trace, told: Overrules, rng: np.random.Generator) -> None:
        self.trace, self.told, self.rng = trace, told, rng
        declared = trace.parameters[EFFECT]
        self.effect = declared.value.operands[0]
        self.likelihood = Likelihood(trace, terms_of(trace))
        self.audited = self._dependants() - (told.normalised - {EFFECT})
        self.priors = Priors(trace, self.likelihood, frozenset(trace.parameters) - self.audited)
        flat = Prior("flat", (self.effect,), (), declared.statement, declared.lower, declared.upper)
        self.prior = self.priors.of.get(self.effect, flat)
        if len(self.prior.elements) > 1:
            fault = f"gives {EFFECT} a prior jointly with others, which H0 cannot leave out"
            raise Refusal(self.prior.statement, fault, f"Give it its own. {_USE_PRIOR}", [])
        self.scales = Scales(trace, self._points(), 2 * _PAIRS)
        ends = self.scales.values([self.prior.lower, self.prior.upper])
        self.bounds: Region = float(ends[:, 0].min()), float(ends[:, 1].max())
        self.has_fixed_bounds = bool((ends == ends[0]).all())
        if not self.has_fixed_bounds:
            self.bounds = EVERYWHERE
        self._require_whole_dependants()

    def _dependants(self) -> Names:
        """The effect, and each parameter whose prior or bound reads it, or reads one of those."""
        reads = []
        for term in self.likelihood.others:
            variates = traits_of(each.operands[0] for each in term.prior_densities()).parameters
            if variates or self.likelihood.claim(term) is Claim.NONE:
                reads.append((variates or term.parameters, term.parameters))
        for name, declared in self.trace.parameters.items():
            reads.append(
                (frozenset([name]), traits_of([declared.lower, declared.upper]).parameters)
            )
        found = frozenset([EFFECT])
        while more := {name for of, read in reads if read & found for name in of} - found:
            found |= more
        return found

    def _points(self) -> dict[Node, Array]:
        """The two halves differ only in the parameters that are audited."""
        text = self.trace.source.only("functions", "data", "transformed data", "parameters")
        density = embedded.density(Program("audit", with_constants(text)), self.trace.given.data)
        names = [name.partition(".")[0] for name in density.model.param_unc_names()]
        first, second = self.rng.uniform(-_REACH, _REACH, (2, _PAIRS, density.size))
        points = np.vstack([first, np.where(np.isin(names, [*self.audited]), second, first)])
        return self.trace.points(density.names, density.constrain(points))

    def _log_mass(self, block: Block) -> Array:
        try:
            mass = self.scales.mass(block)
        except EngineError:
            return np.full(2 * _PAIRS, math.nan)
        return mass.log_value if mass.error < 1e-3 else mass.log_value * math.nan

    def _require_whole_dependants(self) -> None:
        """If their mass moved with the effect, it would be a second prior on the effect."""
        if bare := [name for name in self.priors.bare if name != EFFECT]:
            fault = f"has no prior, and its bounds or another's prior tie it to {EFFECT}"
            raise Refusal(self.trace.parameters[bare[0]].statement, fault, "Give it one.", [])
        blocks = blocks_of(self.priors)
        bounds, sizes = Bounds(self.trace, self.likelihood, blocks), dict[str, Any]()
        self.scales.prepare(blocks)
        for block in (each for each in blocks if each[0] is not self.prior):
            if (name := block[0].name) in self.told.likelihood_bounds:
                block = bounds.without(block, bounds.of_likelihood(name))
            sizes[block[0].statement] = sizes.get(block[0].statement, 0) + self._log_mass(block)
        for term, claim in self.priors.loose:
            if claim is Claim.NONE and term.parameters & self.audited:
                size = self.scales.values([term.weighted(self.trace.graph)])[:, 0]
                sizes[term.statement] = sizes.get(term.statement, 0) + size
        if not _is_level(sum(sizes.values(), np.zeros(2 * _PAIRS))):
            statement = next(text for text, size in sizes.items() if not _is_level(size))
            fault = f"has a mass that changes with {EFFECT}, and so alters the prior of that"
            remedy = (
                "If a bound cuts it, write T[lower, upper]; or for censored values, pass "
                f"likelihood_bounds= (--likelihood-bounds). {AS_LIKELIHOOD}"
            )
            raise Refusal(statement, fault, remedy, [])
        Losses(self.priors, self.rng).error(self.told.likelihood_bounds)

    @property
    def is_missing(self) -> bool:
        return self.effect not in self.priors.of

    def log_mass(self, region: Region) -> float:
        """That of its own prior as written, within its bounds and this region."""
        graph, prior = self.trace.graph, self.prior
        low, high = (graph.number(float(end)) for end in region)
        ends = graph.scalar("max", [prior.lower, low]), graph.scalar("min", [prior.upper, high])
        found = self._log_mass((prior._replace(lower=ends[0], upper=ends[1]),))
        if not np.isfinite(found).all():
            fault = f"gives {EFFECT} a prior whose mass is 0, infinite or cannot be measured"
        elif np.ptp(found) > TOLERANCE:
            fault = f"gives {EFFECT} a prior whose mass depends on other parameters"
        else:
            return float(found.mean())
        where = "" if region == self.bounds else f", from {region[0]:g} to {region[1]:g}"
        remedy = f"Write it as one of Stan's densities of {EFFECT}, with T[ , ] for any cut."
        raise Refusal(prior.statement, fault + where, f"{remedy} {_USE_PRIOR}", [])

    def require_density_at(self, values: Iterable[float]) -> None:
        """The program's own prior is undone by subtracting it, so it must be finite."""
        total, count = log_density(self.trace.graph, self.prior), self.scales.count
        nodes = [total, self.prior.lower, self.prior.upper]
        for value in values:
            points = {**self.scales.points, self.effect: np.full(count, value)}
            found, low, high = map(
                self.trace.calculator.at(nodes, points, count).__getitem__, nodes
            )
            if not ((low <= value) & (value <= high)).all():
                raise InputError(
                    f"The bounds of {EFFECT} do not always allow a value of {value:g}."
                )
            if not np.isfinite(found).all():
                fault = f"gives {EFFECT} a density of 0 or infinity at {value:g}, which is tested"
                raise Refusal(self.prior.statement, fault, f"Use another. {_USE_PRIOR}", [])

    @property
    def _is_fixed(self) -> bool:
        return not traits_of(conditions(self.prior)).parameters

    def as_effect_prior(self) -> EffectPrior | None:
        """The same prior, if it is one that `prior=` could have given."""
        if self.prior.form != "univariate" or not self._is_fixed:
            return None
        node = self.prior.terms[0].node
        if node.op == "#truncated" or (kind := distribution_of(node)) not in _PRIORS:
            return None
        return _PRIORS[kind](*self.scales.values(node.operands[1:])[0] if node.operands[1:] else ())

    def listing(self) -> Listing:
        """Stan code for the log density of its own prior, at `VALUE`."""

        def named(node: Node) -> str | None:
            if node.op != "#parameter":
                return None
            return VALUE if node is self.effect else label(node)

        return Listing([log_density(self.trace.graph, self.prior)], named)

    def alone(self) -> tuple[Program, str] | None:
        """A program of that density and its data, if it depends on no other parameter."""
        if not self._is_fixed:
            return None
        listing = self.listing()
        text = (
            f"{self.trace.calculator.functions(listing)}"
            f"data {{ {' '.join(listing.declarations)} }}"
            f"parameters {{ real {VALUE}; }}"
            f"model {{ {' '.join(listing.lines)} target += {listing.results[0]}; }}"
        )
        return Program("prior", text), stan_json(listing.data)

    def cautions(self) -> list[str]:
        terms = [*self.likelihood.terms, *(term for term, _ in self.priors.loose)]
        reading = {term.statement for term in terms if term.parameters & self.audited}
        loose = [t.statement for t, claim in self.priors.loose if claim is Claim.PRESUMED]
        presumed = [text for text in (*self.likelihood.presumed, *loose) if text in reading]
        return cautions_about(presumed, [s for s in self.likelihood.tempered if s in reading])


def _is_level(sizes: Array) -> bool:
    first, second = sizes.reshape(2, -1)
    return bool((np.abs(first - second) < TOLERANCE).all())
