"""A program's target as a sum of terms, with densities of parameters taken element by element."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from bayesdiff.programs.audit.distributions import (
    OF_VECTORS,
    UNIVARIATE,
    distribution_of,
    is_density,
    untruncated,
)
from bayesdiff.programs.tracing.graph import Graph, Names, Node, Traits, reachable
from bayesdiff.programs.tracing.operations import TAIL, apply
from bayesdiff.programs.tracing.trace import Origin, Trace
from bayesdiff.programs.tracing.variables import Variable

_OF_A_PRIOR = Traits(holds=frozenset(["prior"]))


class Term(NamedTuple):
    """`weight` depends on no parameter. `place` counts the terms of its statement."""

    node: Node
    weight: Node
    origin: Origin
    place: int

    @property
    def statement(self) -> str:
        return self.origin.statement

    @property
    def parameters(self) -> Names:
        return self.node.traits.parameters

    @property
    def data(self) -> Names:
        return self.node.traits.data | self.weight.traits.data | self.origin.control

    def weighted(self, graph: Graph) -> Node:
        return self.node if self.weight.value == 1 else graph.scalar("*", [self.weight, self.node])

    def prior_densities(self) -> list[Node]:
        """The densities in it whose variates depend on parameters."""
        inside = reachable([self.node], lambda node: "prior" in node.traits.holds)
        return [
            n for n in inside if is_density(n) and n.op != "#truncated" and _is_of_parameters(n)
        ]

    def tails(self) -> list[Node]:
        inside = reachable([self.node], lambda node: "tail" in node.traits.holds)
        return [node for node in inside if TAIL.fullmatch(node.op)]


def _is_of_parameters(density: Node) -> bool:
    return bool(untruncated(density).operands[0].traits.parameters)


def terms_of(trace: Trace) -> Iterator[Term]:
    graph, places = trace.graph, Counter[Origin]()
    pending = [(node, graph.one, node.detail) for node in reversed(trace.increments)]
    while pending:
        node, weight, origin = pending.pop()
        if node.value == 0 or weight.value == 0:
            continue
        if node.op == "#stated" and origin.observed is None:
            origin = node.detail
        if (addends := _addends(graph, node, weight)) is not None:
            pending += [(addend, scale, origin) for addend, scale in reversed(addends)]
            continue
        places[origin] += 1
        is_split = is_density(node) and _is_of_parameters(node)
        for piece in _pieces(trace, node) if is_split else [node]:
            variate = untruncated(piece).operands[0].traits if is_split else None
            if variate and not (variate.parameters or variate.data):
                # A fixed element among parameters, such as a reference level, is no observation.
                piece = graph.make("#as", [piece], (), "real", traits=_OF_A_PRIOR)
            yield Term(piece, weight, origin, places[origin])


def _addends(graph: Graph, node: Node, weight: Node) -> list[tuple[Node, Node]] | None:
    """The weighted parts that a node is the sum of, if it is a sum."""
    operands = node.operands
    if node.op == "sum" or (node.op == "dot_self" and node.traits.parameters):
        container = operands[0]
        is_plain = node.traits.parameters and not node.traits.data
        if container.shape is None or not (is_plain or node.traits.holds or 0 in container.shape):
            return None
        items = graph.elements(container).flat
        return [(x if node.op == "sum" else graph.scalar("square", [x]), weight) for x in items]
    if is_density(node) and 0 in (untruncated(node).operands[0].shape or ()):
        return []
    if not operands or any(operand.shape != () for operand in operands):
        return None
    if node.op in ("#stated", "#as", "+"):
        return [(operand, weight) for operand in operands]
    if node.op == "-":
        return [
            *((each, weight) for each in operands[:-1]),
            (operands[-1], graph.scalar("-", [weight])),
        ]
    if node.op in ("*", "/"):
        for factor, other in [operands[::-1], operands][: 1 + (node.op == "*")]:
            if _is_constant(factor) and not _is_constant(other):
                return [(other, graph.scalar(node.op, [weight, factor]))]
    return None


def _is_constant(node: Node) -> bool:
    return not (node.traits.parameters or node.traits.holds)


def _pieces(trace: Trace, node: Node) -> list[Node]:
    """The densities that a vectorised call adds up."""
    graph, density, name = trace.graph, untruncated(node), distribution_of(node)
    op, operands = density.op, list(density.operands)
    if op in trace.source.functions or operands[0].array_rank not in (0, 1):
        return [node]
    if name == "normal_id_glm":
        variate, design, intercept, slopes, scale = operands
        mean = apply(graph, "+", apply(graph, "*", design, slopes), intercept)
        name, op, operands = "normal", "normal_lpdf", [variate, mean, scale]
    if name in OF_VECTORS:
        return _by_vector(graph, node, OF_VECTORS[name])
    if name not in UNIVARIATE and name != "von_mises":
        return [node]
    if operands[0].shape == () and any(operand.shape is None for operand in operands):
        return [node]
    count = max(math.prod(each.shape) if each.shape else 0 for each in operands)
    if not any(each.shape for each in operands):
        return [node]
    columns = [_spread(graph, operand, count) for operand in operands]
    pieces = [apply(graph, op, *(graph.element(c, (i,)) for c in columns)) for i in range(count)]
    if node is density:
        return pieces
    return [graph.make("#truncated", [piece, *node.operands[1:]], (), "real") for piece in pieces]


def _spread(graph: Graph, operand: Node, count: int) -> Node:
    if operand.shape is not None:
        return operand
    return graph.make("bayesdiff_spread", [operand, graph.number(count)], (count,), "vector")


def _by_vector(graph: Graph, density: Node, place: int) -> list[Node]:
    arrays = {
        position: Variable(graph, density.operands[position])
        for position in (0, place)
        if density.operands[position].array_rank
    }
    pieces = []
    for row in range(max(((array.shape or (0,))[0] for array in arrays.values()), default=1)):
        operands = list(density.operands)
        for position, array in arrays.items():
            if part := array.select([graph.number(row + 1)]):
                operands[position] = array.read(part)
        pieces.append(apply(graph, density.op, *operands))
    return pieces
