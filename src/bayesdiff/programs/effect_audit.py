"""The audit for a Bayes factor: of the effect's prior, and of the priors that depend on the effect.

Every other prior is the same under both hypotheses, so its constant cancels, known or not.
"""

import math
from collections import defaultdict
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
        bounds: Those of its prior, as far as they depend on no parameter.
        allowed: Those that are declared, of which some may be the likelihood's.
    """

    def __init__(self, trace: Trace, told: Overrules, rng: np.random.Generator) -> None:
        self.trace, self.told, self.rng = trace, told, rng
        declared = trace.parameters[EFFECT]
        self.effect = declared.value.operands[0]
        self.likelihood = Likelihood(trace, terms_of(trace))
        self._readers = self._dependants()
        self.audited = self._readers - (told.normalised - {EFFECT})
        self.priors = Priors(trace, self.likelihood, frozenset(trace.parameters) - self.audited)
        flat = Prior("flat", (self.effect,), (), declared.statement, declared.lower, declared.upper)
        self.prior = self.priors.of.get(self.effect, flat)
        if len(self.prior.elements) > 1:
            fault = f"gives {EFFECT} a prior jointly with others, which H0 cannot leave out"
            raise Refusal(self.prior.statement, fault, f"Give it its own. {_USE_PRIOR}", [])
        self.allowed = self.prior.lower, self.prior.upper
        self._require_sound_parts()
        self.blocks = [block for block in blocks_of(self.priors) if block[0] is not self.prior]
        self._bounds = Bounds(trace, self.likelihood, [(self.prior,), *self.blocks])
        self.prior = self._without_likelihoods_bounds((self.prior,))[0]
        self.scatter(None)
        ends = self.scales.values([self.prior.lower, self.prior.upper])
        self.has_fixed_bounds = bool((ends == ends[0]).all())
        self.bounds: Region = tuple(ends[0].tolist()) if self.has_fixed_bounds else EVERYWHERE
        Losses(self.priors, rng).error(told.likelihood_bounds)

    def _require_sound_parts(self) -> None:
        if bare := [name for name in self.priors.bare if name != EFFECT]:
            fault = f"has no prior, and its bounds or another's prior tie it to {EFFECT}"
            raise Refusal(self.trace.parameters[bare[0]].statement, fault, "Give it one.", [])
        loose = (term.parameters for term, _ in self.priors.loose)
        is_read = EFFECT in self.likelihood.parameters.union(*loose) or self._readers != {EFFECT}
        if not is_read:
            fault = f"was taken for the prior of {EFFECT}, and no likelihood reads that"
            raise Refusal(self.prior.statement, fault, AS_LIKELIHOOD, [])

    def _without_likelihoods_bounds(self, block: Block) -> Block:
        name, prior = block[0].name, block[0]
        if name in self.told.likelihood_bounds:
            return self._bounds.without(block, self._bounds.of_likelihood(name))
        is_truncated = any(term.node.op == "#truncated" for term in prior.terms)
        if name == EFFECT and not is_truncated and self._bounds.doubtful(name):
            fault = f"is cut by {self._bounds.quoted(name)}, which may belong to the likelihood"
            remedy = (
                f"If the data are impossible beyond that, name {EFFECT}'s variable in "
                "likelihood_bounds= (--likelihood-bounds). If its prior ends there, write T[ , ]."
            )
            raise Refusal(prior.statement, fault, remedy, [])
        return block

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

    def scatter(self, draws: Array | None) -> None:
        """Measure near 0 from now on, and given unconstrained draws, around those too.

        The two halves of the points differ only in the parameters that are audited.
        """
        text = self.trace.source.only("functions", "data", "transformed data", "parameters")
        density = embedded.density(Program("audit", with_constants(text)), self.trace.given.data)
        names = [name.partition(".")[0] for name in density.model.param_unc_names()]
        pairs = self.rng.uniform(-_REACH, _REACH, (2, _PAIRS, density.size))
        if draws is not None:
            pairs[:, 2:] = 2 * self.rng.choice(draws, (2, _PAIRS - 2)) - draws.mean(axis=0)
        points = np.vstack([pairs[0], np.where(np.isin(names, [*self.audited]), *pairs[::-1])])
        self.scales = Scales(
            self.trace, self.trace.points(density.names, density.constrain(points)), 2 * _PAIRS
        )

    def require_whole_dependants(self, tested: list[float]) -> None:
        """If their mass moved with the effect, it would be a second prior on the effect."""
        effects = self.scales.points[self.effect].copy()
        low, high = self.scales.values(self.allowed).T
        for place, value in enumerate(np.resize(tested, _PAIRS // 2)):
            if low[-1 - place] <= value <= high[-1 - place]:
                effects[-1 - place] = value
        scales = Scales(self.trace, {**self.scales.points, self.effect: effects}, 2 * _PAIRS)
        scales.prepare(self.blocks)
        sizes: dict[str, Any] = defaultdict(int)
        for block in self.blocks:
            sizes[block[0].statement] += _log_mass(scales, self._without_likelihoods_bounds(block))
        for term, claim in self.priors.loose:
            if claim is Claim.NONE and term.parameters & self.audited:
                sizes[term.statement] += scales.values([term.weighted(self.trace.graph)])[:, 0]
        if not _is_level(sum(sizes.values(), np.zeros(2 * _PAIRS))):
            statement = next(text for text, size in sizes.items() if not _is_level(size))
            fault = f"has a mass that changes with {EFFECT}, and so alters the prior of that"
            remedy = (
                "If a bound cuts it, write T[lower, upper]; or for censored values, pass "
                f"likelihood_bounds= (--likelihood-bounds). {AS_LIKELIHOOD}"
            )
            raise Refusal(statement, fault, remedy, [])

    @property
    def is_missing(self) -> bool:
        return self.effect not in self.priors.of

    def log_mass(self, region: Region) -> float:
        """That of its own prior as written, within its bounds and this region."""
        graph, prior = self.trace.graph, self.prior
        low, high = (graph.number(float(end)) for end in region)
        ends = [
            graph.scalar(op if bound.value is not None else f"f{op}", [bound, end])
            for op, bound, end in (("max", prior.lower, low), ("min", prior.upper, high))
        ]
        found = _log_mass(self.scales, (prior._replace(lower=ends[0], upper=ends[1]),))
        if not np.isfinite(found).all():
            fault = f"gives {EFFECT} a prior whose mass is 0, infinite or cannot be measured"
        elif np.ptp(found) > TOLERANCE:
            fault = f"gives {EFFECT} a prior whose mass depends on other parameters"
        else:
            return float(found.mean())
        where = "" if region == self.bounds else f", from {region[0]:g} to {region[1]:g}"
        remedy = f"Write it as one of Stan's densities of {EFFECT}, with T[ , ] for any cut."
        raise Refusal(prior.statement, fault + where, f"{remedy} {_USE_PRIOR}", [])

    def _at(self, value: float) -> tuple[bool, bool]:
        """Whether the declared bounds always allow it, and its own prior is finite there."""
        nodes, count = [log_density(self.trace.graph, self.prior), *self.allowed], 2 * _PAIRS
        points = {**self.scales.points, self.effect: np.full(count, value)}
        found = self.trace.calculator.at(nodes, points, count)
        density, low, high = (found[node] for node in nodes)
        return bool(((low <= value) & (value <= high)).all()), bool(np.isfinite(density).all())

    def require_density_at(self, null: float) -> None:
        """The program's own prior is undone by subtracting it, so it must be finite."""
        is_allowed, is_finite = self._at(null)
        if not is_allowed:
            raise InputError(f"The bounds of {EFFECT} do not always allow a value of {null:g}.")
        if not is_finite:
            fault = f"gives {EFFECT} a density of 0 or infinity at {null:g}, which is tested"
            raise Refusal(self.prior.statement, fault, f"Use another. {_USE_PRIOR}", [])

    def require_replaceable(self, values: Iterable[float]) -> None:
        for value in values:
            if value not in self.bounds and self._at(value) == (True, False):
                fault = f"gives {EFFECT} a density of 0 at {value:g}, where prior= gives it more"
                raise Refusal(self.prior.statement, fault, "Take it out of the program.", [])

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


def _log_mass(scales: Scales, block: Block) -> Array:
    """NaN where it cannot be measured."""
    try:
        mass = scales.mass(block)
    except EngineError:
        return np.full(scales.count, math.nan)
    return mass.log_value if mass.error < 1e-3 else mass.log_value * math.nan


def _is_level(sizes: Array) -> bool:
    first, second = sizes.reshape(2, -1)
    return bool((np.abs(first - second) < TOLERANCE).all())
