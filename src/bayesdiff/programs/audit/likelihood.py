"""Which terms of the target are likelihood, and what the likelihood says about the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import Enum, auto

from bayesdiff.programs.audit.distributions import (
    UNIVARIATE,
    distribution_of,
    is_density,
    support,
    untruncated,
)
from bayesdiff.programs.audit.terms import Term
from bayesdiff.programs.tracing.given import names_in, size_name
from bayesdiff.programs.tracing.graph import Names, Node, reachable, traits_of
from bayesdiff.programs.tracing.trace import Origin, Trace

Signature = tuple[str | None, Names]


class Claim(Enum):
    """How good a reason there is to count a term that is no density of data as likelihood."""

    NONE = auto()
    WEAK = auto()
    """A constant that may as well be a prior's. It stands only where no prior needs correcting."""
    PRESUMED = auto()
    FIRM = auto()


def signature(node: Node) -> Signature:
    """A density's or tail's distribution, and the parameters in its arguments."""
    name = re.sub("std_|_id_glm", "", distribution_of(node) or "")
    return name, traits_of(untruncated(node).operands[1:]).parameters


def _is_of_literal(term: Term) -> bool:
    """Whether it is a continuous density of a number written in the program."""
    is_continuous = untruncated(term.node).op.endswith("_lpdf") and term.origin.observed is None
    is_literal = term.node.traits.holds == {"likelihood"} and not term.node.traits.observed
    return bool(is_continuous and is_literal and not term.origin.control)


def _tempered(terms: list[Term]) -> list[str]:
    weights = defaultdict(set)
    for term in terms:
        weights[term.statement].add(None if term.weight.shape else term.weight.value)
    return [text for text, own in weights.items() if len(own) == 1 and 0 < (own.pop() or 0) < 1]


class Likelihood:
    """Sorts out the densities of data, and the terms by hand that join data to parameters.

    Attributes:
        others: The terms that are neither.
        presumed: The statements that were counted as likelihood for the data that they read.
        tempered: The statements whose densities of data all have one weight between 0 and 1.
        observed: The data that are observations.
        edges: The parameters that decide which observations are possible.
    """

    def __init__(self, trace: Trace, terms: Iterable[Term]) -> None:
        self.trace = trace
        self._sizes = {
            name: {each for size in declared.sizes for each in names_in(size)} | {size_name(name)}
            for name, declared in (
                trace.given.declared | {n: p.declaration for n, p in trace.parameters.items()}
            ).items()
        }
        self._size_names = frozenset().union(*self._sizes.values())
        self.terms: list[Term] = []
        rest: list[Term] = []
        terms = list(terms)
        self._has_data = any(term.node.traits.observed for term in terms)
        for term in terms:
            (self.terms if self._is_of_data(term) else rest).append(term)
        self.observed = (
            frozenset().union(
                *{
                    term.node.traits.observed | (term.origin.observed or set())
                    for term in self.terms
                }
            )
            - self._size_names
        )
        self._has_densities = bool(self.terms)
        self._density_origins = {term.origin for term in self.terms}
        self._runs = Counter(origin.statement for origin in self._density_origins)
        self._explained = traits_of(term.node for term in self.terms).data
        priors = [term for term in rest if is_density(term.node) and not self._is_residual(term)]
        self._prior_origins = {term.origin for term in priors}
        self._prior_signatures = {signature(term.node) for term in priors}
        self._prior_arguments = {traits_of(untruncated(t.node).operands[1:]) for t in priors}

        readings = [(term, self._observations_in(term)) for term in rest]
        self.others = [term for term, names in readings if not names]
        by_hand = [term for term, names in readings if names]
        self.presumed = [t.statement for t in [*by_hand, *filter(_is_of_literal, self.terms)]]
        self.tempered = _tempered(self.terms)
        self.presumed_parameters = {name: t.statement for t in by_hand for name in t.parameters}
        self.observed = self.observed.union(*{names for _, names in readings})
        self.terms += by_hand
        self.origins: set[Origin] = {term.origin for term in self.terms}
        self.parameters = frozenset().union(*{term.parameters for term in self.terms})
        self.observed_sizes = {size for name in self.observed for size in self._sizes[name]}
        self._by_hand_origins = {term.origin for term in by_hand}

        inside = reachable([term.node for term in self.terms], lambda node: node.traits.holds)
        self.densities = [node for node in inside if is_density(node)]
        self.signatures = {signature(node) for node in self.densities}
        self.edges = traits_of(e for node in self.densities for e in self._edges(node)).parameters

    def _is_of_data(self, term: Term) -> bool:
        traits = term.node.traits
        if term.origin.observed is not None:
            variates = (density.operands[0] for density in term.prior_densities())
            return all(variate.traits.data & term.origin.observed for variate in variates)
        if _is_of_literal(term) and (self._has_data or not term.parameters):
            return False  # such as 0 ~ normal(sum(b), 0.1), a prior written backwards
        # Subtracted, the density of a literal is a normaliser.
        is_added = traits.observed or (term.weight.value or 0) >= 0
        return "likelihood" in traits.holds and "prior" not in traits.holds and bool(is_added)

    def _is_residual(self, term: Term) -> bool:
        """Whether its densities are all of data less a prediction, such as `y - t0`."""
        return all(self._is_shifted(each.operands[0]) for each in term.prior_densities())

    def _is_shifted(self, node: Node, in_sum: bool = False, depth: int = 8) -> bool:
        node = node.bare()
        if not node.traits.parameters:
            return in_sum and bool(node.traits.data & self.trace.given.containers)
        op = node.detail if node.op == "#each" else node.op
        is_sum = op in ("+", "-")
        if depth == 0 or (in_sum and not is_sum):
            return False
        in_sum |= is_sum and len(node.operands) == 2
        return any(self._is_shifted(each, in_sum, depth - 1) for each in node.operands[:2])

    def _observations_in(self, term: Term) -> Names:
        """The data that may be observations, in a term that is written by hand."""
        traits = term.node.traits
        if not traits.parameters or not self._is_residual(term):
            return frozenset()
        if "prior" not in traits.holds and any(
            traits.parameters <= arguments.parameters and traits.data <= arguments.data
            for arguments in self._prior_arguments
            if term.origin in self._prior_origins or traits.data
        ):
            return frozenset()  # it could be a prior's normaliser
        if "tail" in traits.holds and not any(
            t.operands[0].traits.parameters for t in term.tails()
        ):
            return frozenset()  # it is censoring or truncation, if anything
        return frozenset(name for name in term.data if self._may_be_observed(name, term))

    def _may_be_observed(self, name: str, term: Term) -> bool:
        if not (declared := self.trace.given.declared.get(name)):
            return False
        if not self._has_densities:
            return bool(declared.sizes) or (declared.type == "int" and name not in self._size_names)
        goes_on = is_density(term.node) and term.origin in self._density_origins
        if not declared.sizes or (
            name in self.observed and (goes_on or name in term.origin.control)
        ):
            return bool(declared.sizes)
        # Beside densities of data, what they read already is no further observation, and what is
        # shaped like a parameter is a setting of its prior.
        is_setting = names_in(declared.sizes[0]) & self.sizes(term.parameters)
        return name not in self._explained and not is_setting

    def sizes(self, parameters: Iterable[str]) -> set[str]:
        return {size for name in parameters for size in self._sizes[name]}

    def _edges(self, density: Node) -> list[Node]:
        found = list(density.operands[1:]) if density.op == "#truncated" else []
        name = distribution_of(density)
        if name in UNIVARIATE and UNIVARIATE[name].support != "real":
            found += [untruncated(density).operands[0], *support(self.trace.graph, density)]
        return found

    def claim(self, term: Term) -> Claim:
        """For one of `others` that holds no prior."""
        beside_likelihood = term.origin in self.origins
        beside_prior = term.origin in self._prior_origins
        if beside_prior and not beside_likelihood:
            return Claim.NONE
        if tails := term.tails():
            return (
                Claim.FIRM if all(self._is_its_tail(tail, term) for tail in tails) else Claim.NONE
            )
        if not term.parameters and (term.data & self.observed or beside_likelihood):
            return Claim.PRESUMED if beside_prior else Claim.FIRM
        is_beside_hand = term.origin in self._by_hand_origins
        # Beside a likelihood by hand, a loop over the observations says more than a shared size.
        own_sizes = set() if is_beside_hand and term.origin.control else self.sizes(term.parameters)
        is_counted = term.data & self.observed_sizes - own_sizes
        is_repeated = beside_likelihood and self._runs[term.statement] > 1
        if is_repeated or (is_counted and (term.parameters or self._by_hand_origins)):
            return Claim.PRESUMED
        is_weak = not term.parameters and (is_counted or self._by_hand_origins)
        return Claim.WEAK if is_weak else Claim.NONE

    def _is_its_tail(self, tail: Node, term: Term) -> bool:
        """Subtracted, a tail truncates one of its densities; added, it is a censored value's."""
        mark, variate = signature(tail), tail.operands[0]
        if variate.traits.parameters and mark not in self.signatures:
            return False
        if mark in self.signatures and (mark[1] or mark not in self._prior_signatures):
            return True
        is_beside = term.origin in self.origins and term.origin not in self._prior_origins
        if is_beside or (term.weight.value or 0) < 0 or mark in self._prior_signatures:
            return is_beside or (mark in self.signatures and self._repeats_arguments(tail))
        return bool(variate.traits.data) or any(mark[0] == name for name, _ in self.signatures)

    def _repeats_arguments(self, node: Node) -> bool:
        def arguments(each: Node) -> list[object]:
            operands = untruncated(each).operands[1:]  # only std_normal has none
            return [n if n.shape or n.value is None else n.value for n in operands] or [0, 1]

        mark = signature(node), arguments(node)
        return any((signature(each), arguments(each)) == mark for each in self.densities)

    def has_distribution_of(self, prior: Term) -> bool:
        return any(name == signature(prior.node)[0] for name, _ in self.signatures)

    def resembles(self, prior: Term) -> bool:
        """Whether a prior has the arguments of the observations' density."""
        if not is_density(prior.node):
            return False
        name, parameters = signature(prior.node)
        if parameters:
            return any(name == other and parameters & theirs for other, theirs in self.signatures)
        return (name, parameters) in self.signatures and self._repeats_arguments(prior.node)
