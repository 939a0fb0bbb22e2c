"""Giving every element of the parameters exactly one prior, in an order that could draw them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayesdiff.programs.audit.distributions import (
    MADE_FOR,
    MULTIVARIATE,
    UNBOUNDED,
    UNIVARIATE,
    distribution_of,
    is_density,
    untruncated,
)
from bayesdiff.programs.audit.likelihood import Claim, Likelihood
from bayesdiff.programs.audit.refusal import AS_LIKELIHOOD, RENORMALISE, Refusal, vouching
from bayesdiff.programs.audit.terms import Term
from bayesdiff.programs.tracing.graph import Names, Node, parameters_in
from bayesdiff.programs.tracing.trace import Declared, Trace


class Prior(NamedTuple):
    """The terms that are the density of some elements of one parameter, given other parameters.

    `form` is "univariate" or "multivariate" for one of Stan's densities, "flat" where there are
    no terms, and "general" for all else.
    """

    form: str
    elements: tuple[Node, ...]
    terms: tuple[Term, ...]
    statement: str
    lower: Node
    upper: Node

    @property
    def name(self) -> str:
        return self.elements[0].detail[0]


def label(element: Node) -> str:
    name, index = element.detail
    return name + (str([i + 1 for i in index]) if index else "")


class Priors:
    """Raises Refusal. The priors of `exempt` parameters are taken as they are written.

    Attributes:
        of: The prior of each element that has one.
        loose: The terms that are no element's prior, each with the likelihood's claim to it.
        bare: The parameters that lack a prior, and cannot have a flat one.
    """

    def __init__(self, trace: Trace, likelihood: Likelihood, exempt: Names) -> None:
        self.trace, self.exempt = trace, exempt
        self.of: dict[Node, Prior] = {}
        self.loose: list[tuple[Term, Claim]] = []
        self.bare: list[str] = []
        self.exempt_statements: set[str] = set()
        self._rank = {name: rank for rank, name in enumerate(trace.parameters)}
        self._units = {
            frozenset(unit): parameter.declaration.type
            for parameter in trace.parameters.values()
            if parameter.declaration.type in MADE_FOR and parameter.value.shape
            for unit in parameter.units(trace.graph)
        }
        for name, parameter in trace.parameters.items():
            if parameter.value.shape is None and name not in exempt:
                fault = "declares a parameter whose elements cannot be followed"
                raise Refusal(parameter.statement, fault, vouching(name), [name])
        self._add_general(self._add_plain(likelihood.others), likelihood)
        for name, parameter in trace.parameters.items():
            if name not in exempt:
                self._add_flat(name, parameter)

    def __iter__(self) -> Iterator[Prior]:
        return (prior for element, prior in self.of.items() if element is prior.elements[0])

    def _add(self, form: str, elements: Sequence[Node], terms: Sequence[Term]) -> None:
        name, index = elements[0].detail
        parameter = self.trace.parameters[name]
        statement = terms[0].statement if terms else parameter.statement
        if None in (parameter.lower.shape, parameter.upper.shape):
            fault = "has a bound that cannot be followed"
            raise Refusal(parameter.statement, fault, vouching(name), [name])
        bounds = (self.trace.graph.element(b, index) for b in (parameter.lower, parameter.upper))
        prior = Prior(form, tuple(elements), tuple(terms), statement, *bounds)
        for element in elements:
            if element in self.of:
                raise self._second(statement, element)
            self.of[element] = prior

    def _second(self, statement: str, element: Node) -> Refusal:
        first = self.of[element].statement
        where = "more than once" if first == statement else f"as well as `{first}`"
        fault = f"gives {label(element)} a prior {where}, and their product does not integrate to 1"
        return Refusal(statement, fault, "Give each element one prior.", [element.detail[0]])

    def _add_plain(self, terms: list[Term]) -> list[Term]:
        """Takes Stan's own densities of copies of parameters, and gives back the other terms."""
        plain: dict[tuple[Node, tuple[Node, ...]], list[Term]] = defaultdict(list)
        rest = []
        for term in terms:
            if not (elements := self._copies(term.node)):
                rest.append(term)
            elif {element.detail[0] for element in elements} <= self.exempt:
                self.exempt_statements.add(term.statement)
            else:
                plain[term.node, elements].append(term)
        for (node, elements), repeats in plain.items():
            weight = sum(math.nan if t.weight.value is None else t.weight.value for t in repeats)
            term, name = repeats[-1], elements[0].detail[0]
            if not math.isclose(weight, 1):
                times = f"{weight:g} times" if math.isfinite(weight) else "scaled"
                fault = (
                    f"reaches the target {times}, so the prior of {name} does not integrate to 1"
                )
                raise Refusal(term.statement, fault, "Add each prior once, unscaled.", [name])
            self._check_type(term, elements)
            form = "univariate" if distribution_of(node) in UNIVARIATE else "multivariate"
            self._add(form, elements, [term._replace(weight=self.trace.graph.one)])
        return rest

    def _copies(self, node: Node) -> tuple[Node, ...]:
        """The elements that a built-in density is of, if its variate holds no function of them."""
        if node.op == "log_mix" and len(node.operands) == 3:
            return self._mixed(*(part.bare() for part in node.operands[1:]))
        name, density = distribution_of(node), untruncated(node)
        if not is_density(node) or density.op in self.trace.source.functions:
            return ()
        variate = density.operands[0].bare()
        if name in UNIVARIATE and all(each.shape == () for each in density.operands):
            return (variate,) if variate.op == "#parameter" else ()
        if name not in MULTIVARIATE or any(each.array_rank for each in density.operands):
            return ()
        # Where some elements are data, the rest are missing values.
        items = [x.bare() for x in variate.operands if x.traits.parameters or not x.traits.data]
        are_copies = variate.op == "#pack" and all(x.op == "#parameter" for x in items)
        return tuple(items) if are_copies else ()

    def _mixed(self, *components: Node) -> tuple[Node, ...]:
        """The elements of a vector whose components each have the whole line for their support."""
        variates = {each.operands[0] for each in components if is_density(each)}
        for each in components:
            name = distribution_of(each) or ""
            is_real = name in UNBOUNDED or UNIVARIATE.get(name, "_")[0] == "real"
            if not (is_real and is_density(each)) or each.op in self.trace.source.functions:
                return ()
        variate = variates.pop()
        are_copies = variate.op == "#pack" and all(x.op == "#parameter" for x in variate.operands)
        return variate.operands if are_copies and not variates and not variate.array_rank else ()

    def _check_type(self, term: Term, elements: tuple[Node, ...]) -> None:
        distribution = distribution_of(term.node) or "log_mix"
        is_free = distribution in UNIVARIATE or distribution in UNBOUNDED | {"log_mix"}
        for name in {element.detail[0] for element in elements}:
            parameter = self.trace.parameters[name]
            kind = parameter.declaration.type
            if kind in MADE_FOR or not is_free:
                legal = MADE_FOR.get(kind, ())
                is_whole = self._units.get(frozenset(elements)) == kind
                size = math.prod(untruncated(term.node).operands[0].shape or ())
                if distribution in legal and is_whole and size == len(elements):
                    continue
                remedy = f"Use {' or '.join(legal)} on the whole of it." if legal else RENORMALISE
                fault = f"is no density on a {kind}, which {name} is"
                raise Refusal(term.statement, fault, remedy, [name])
            bounds = np.append(parameter.lower.value, parameter.upper.value).tolist()
            is_cut = "ordered" in kind or any(b is None or math.isfinite(b) for b in bounds)
            if distribution not in UNIVARIATE and is_cut:
                fault = f"is cut by the constraint on {name}, by an amount that is not known"
                raise Refusal(term.statement, fault, RENORMALISE, [name])

    def _add_general(self, terms: list[Term], likelihood: Likelihood) -> None:
        """Each term goes to the last of its elements that has no plain prior."""
        owned: dict[Node, list[Term]] = defaultdict(list)
        lacking = {
            name
            for name, parameter in self.trace.parameters.items()
            if name not in self.exempt and not self.of.keys() >= {*parameters_in([parameter.value])}
        }
        for term in terms:
            variates = [density.operands[0] for density in term.prior_densities()]
            claim = Claim.NONE if variates else likelihood.claim(term)
            is_open = claim is Claim.NONE and term.parameters & lacking and not self._is_tail(term)
            subjects = parameters_in(variates or [term.node] * bool(is_open))
            free = [x for x in subjects if x not in self.of and x.detail[0] not in self.exempt]
            names = {name for variate in variates for name in variate.traits.parameters}
            if free:
                owned[max(free, key=lambda x: (self._rank[x.detail[0]], x.detail[1]))].append(term)
            elif not variates:
                self.loose.append((term, claim))
            elif names & self.exempt:
                self.exempt_statements.add(term.statement)
            else:
                fault = (
                    f"puts a density on a function of {', '.join(sorted(names))}, beside the prior "
                    "that each has already, and their product does not integrate to 1"
                )
                raise Refusal(term.statement, fault, f"Remove one. {AS_LIKELIHOOD}", names)
        for element, own in owned.items():
            name = element.detail[0]
            if (kind := self.trace.parameters[name].declaration.type) in MADE_FOR:
                fault = f"cannot be integrated over a {kind}, which {name} is"
                raise Refusal(own[0].statement, fault, f"{vouching(name)} {AS_LIKELIHOOD}", [name])
            self._add("general", [element], own)

    @staticmethod
    def _is_tail(term: Term) -> bool:
        """Whether it holds tails at fixed points, as a normaliser does and a density does not."""
        tails = term.tails()
        return bool(tails) and not any(tail.operands[0].traits.parameters for tail in tails)

    def _add_flat(self, name: str, parameter: Declared) -> None:
        declared = parameter.declaration
        is_simplex = MADE_FOR.get(declared.type) == ("dirichlet",)
        elements = self.trace.graph.elements(parameter.value).ravel()
        for unit in parameter.units(self.trace.graph) if is_simplex else zip(elements):
            if unit[0] in self.of:
                continue
            self._add("flat", unit, [])
            prior = self.of[unit[0]]
            if is_simplex or not any(math.isinf(b.value or 0) for b in (prior.lower, prior.upper)):
                continue
            del self.of[unit[0]]
            if others := [self.of[x].statement for x in elements if x in self.of]:
                fault = f"leaves {label(unit[0])} with no prior"
                raise Refusal(others[0], fault, "Give each element one.", [name])
            self.bare.append(name)
            return
