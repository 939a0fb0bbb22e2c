"""The inequalities, other than parameters' own constraints, outside which Stan rejects a point.

They come from `reject`, from the types of transformed parameters, and from priors' arguments.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesdiff.programs.audit.distributions import UNIVARIATE, distribution_of, is_density
from bayesdiff.programs.audit.priors import Priors
from bayesdiff.programs.tracing.graph import Names, Node, reachable
from bayesdiff.programs.tracing.operations import apply
from bayesdiff.programs.tracing.trace import Declared, Trace

Inequalities = Iterator[tuple[Node, Node]]
_LARGEST_BY_HAND = 100
_NEVER_NEGATIVE = {"exp", "square", "abs", "inv_logit", "Phi", "log1p_exp"}
_ALWAYS_DEFINED = {"+", "-", "*", ".*", "/", "./", "sum", "#as", "#stated", "#index", "#pack"}
_KEEP_SIGN = _ALWAYS_DEFINED - {"-"} | {"sqrt", "^", "pow", "min"}


class Wall(NamedTuple):
    """Stan rejects a point unless `low <= high`. `name` is a transformed parameter's."""

    low: Node
    high: Node
    statement: str
    name: str = ""

    @property
    def parameters(self) -> Names:
        return self.low.traits.parameters | self.high.traits.parameters


def walls_of(priors: Priors) -> list[Wall]:
    """Those that depend on parameters, but for any that the signs of their parts show to hold."""
    walls = [wall for wall in dict.fromkeys(_all_walls(priors)) if wall.parameters]
    sure = _never_negative(priors.trace, [wall.high for wall in walls])
    return [w for w in walls if not (w.high in sure and (w.low is w.high or _is_zero(w.low)))]


def _is_zero(node: Node) -> bool:
    return node.shape == () and node.value == 0


def _never_negative(trace: Trace, roots: list[Node]) -> set[Node]:
    found: set[Node] = set()
    defined: set[Node] = set()  # never NaN, overflow apart
    for node in reachable(roots, lambda node: True):
        op, operands = node.detail if node.op == "#each" else node.op, node.operands
        if op in ("#parameter", "#known", "#data"):
            least = (
                trace.parameters[node.detail[0]].lower.value if op == "#parameter" else node.known()
            )
            defined.add(node)
            is_sure = least is not None and bool(np.all(least >= 0))
        elif not defined.issuperset(operands):
            continue
        elif op in ("^", "pow") and operands[1].shape == () and operands[1].value == 2:
            is_sure = True
        else:
            is_sure = op in _NEVER_NEGATIVE or (op in _KEEP_SIGN and found.issuperset(operands))
        if is_sure:
            found.add(node)
        if is_sure or op in _ALWAYS_DEFINED:
            defined.add(node)
    return found


def _all_walls(priors: Priors) -> Iterator[Wall]:
    trace, graph = priors.trace, priors.trace.graph
    for rejection in trace.rejections:
        is_met = graph.scalar("!=", [rejection.condition, graph.zero])
        yield Wall(is_met, graph.zero, rejection.statement)
    for name, variable in trace.transformed.items():
        yield from (Wall(*sides, variable.statement, name) for sides in _declared(trace, variable))
    for prior in priors:
        inside = reachable([t.node for t in prior.terms], lambda n: "prior" in n.traits.holds)
        for node in inside:
            yield from (Wall(*sides, prior.statement) for sides in _assumed(trace, node))
        if _are_finite(prior.lower, prior.upper):
            yield Wall(prior.lower, prior.upper, trace.parameters[prior.name].statement)


def _are_finite(*ends: Node) -> bool:
    return all(end.shape == () and math.isfinite(end.value or 0) for end in ends)


def _declared(trace: Trace, variable: Declared) -> Inequalities:
    graph, value, kind = trace.graph, variable.value, variable.declaration.type
    if value.shape is None or 0 in value.shape:
        return
    lower = graph.zero if kind == "simplex" or "stochastic" in kind else variable.lower
    for low, high in ((lower, value), (value, variable.upper)):
        if low is graph.lowest or high is graph.highest:
            continue
        if value.shape and value.array_rank == 0 and value.op != "#pack":
            gap = high if _is_zero(low) else apply(graph, "-", high, low)
            yield graph.zero, apply(graph, "min", gap)
        else:
            for index in np.ndindex(value.shape):
                yield graph.element(low, index), graph.element(high, index)
    if "ordered" in kind:
        for unit in variable.units(graph):
            yield from pairwise(unit)
    if kind in ("cov_matrix", "corr_matrix") and not value.array_rank:
        yield from _definite(trace, value)


def _assumed(trace: Trace, node: Node) -> Inequalities:
    """What a density asks of its arguments."""
    graph, name = trace.graph, distribution_of(node) or ""
    if node.op == "log_mix" and node.operands[0].shape == ():
        yield from ((graph.zero, node.operands[0]), (node.operands[0], graph.one))
    elif node.op == "#truncated" or name == "uniform":
        if _are_finite(*node.operands[1:]):
            yield node.operands[1], node.operands[2]
    elif is_density(node) and name in UNIVARIATE:
        for place, argument in enumerate(node.operands[1:], 1):
            least = apply(graph, "min", argument) if argument.shape else argument
            if place in UNIVARIATE[name].positive:
                yield graph.zero, least
            elif argument.operands and argument.shape is not None:
                yield least, least  # which fails for NaN
    elif name in ("multi_normal", "multi_normal_prec", "multi_student_t"):
        yield from _definite(trace, node.operands[-1])


def _definite(trace: Trace, matrix: Node) -> Inequalities:
    """Only a small matrix that is filled in by hand is tried."""
    is_parameter = any(matrix is each.value for each in trace.parameters.values())
    if matrix.op == "#pack" and len(matrix.operands) <= _LARGEST_BY_HAND and not is_parameter:
        values = apply(trace.graph, "eigenvalues_sym", matrix)
        ends = [apply(trace.graph, end, values) for end in ("min", "max")]
        yield trace.graph.zero, trace.graph.scalar("/", ends)
