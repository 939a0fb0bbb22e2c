"""What Stan's functions and operators do to traced values: their shapes, and which are copies.

A function that is not listed here gives a value that depends on every element of its operands.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayesdiff.programs.tracing.graph import KIND_RANKS, Graph, Node, Shape, Traits, traits_of

DENSITY = re.compile(r"(\w+)_lp[dm]f")
TAIL = re.compile(r"(\w+)_(?:l?cdf|lccdf)")
SIZES = ("size", "rows", "cols", "num_elements")
_ELEMENTWISE = re.compile(
    r"[-+]|\.[*/^]|\?:|f?abs|exp(2|m1)?|log(2|10|1p|1m|it|1p_exp|1m_exp|_inv_logit|1m_inv_logit)?"
    r"|sqrt|cbrt|square|pow|fm(in|ax)|inv(_logit|_sqrt|_square|_Phi|_cloglog)?|Phi(_approx)?"
    r"|a?(sin|cos|tan)h?|[lt]gamma|lbeta|lchoose|erfc?|floor|ceil|round|lmultiply"
)
_REDUCTION = re.compile(
    r"sum|prod|min|max|mean|sd|variance|log_sum_exp|log_mix|dot_(product|self)|norm[12]"
    r"|(squared_)?distance|(log_)?determinant(_spd)?|trace\w*|integrate_1d|hmm_marginal|reduce_sum\w*"
)
_BUILDS_CONTAINER = re.compile(
    r"(rep|linspaced|one_hot|ones|zeros|identity|uniform|to)_(?!int$)\w+"
)
_TRANSPOSED = {"vector": "row_vector", "row_vector": "vector", "matrix": "matrix"}
_PRODUCTS: dict[tuple[str | None, str | None], str] = {
    ("matrix", "vector"): "vector",
    ("matrix", "matrix"): "matrix",
    ("row_vector", "matrix"): "row_vector",
    ("row_vector", "vector"): "real",
}
_Rearrangement = tuple[Callable[..., Any], str | None, int]
"""How to move the elements, the kind of the result, and how many operands hold elements."""


def apply(graph: Graph, op: str, *operands: Node) -> Node:
    if DENSITY.fullmatch(op) or TAIL.fullmatch(op):
        return graph.make(op, operands, (), "real", traits=density_traits(op, operands[0]))
    shapes = [operand.shape for operand in operands]
    builds = op in ("{}", "[]", "()") or _BUILDS_CONTAINER.fullmatch(op)
    if all(shape == () for shape in shapes) and not builds:
        return graph.scalar(op, operands)
    if None not in shapes and (moved := _rearranged(graph, op, operands)):
        return moved
    if _REDUCTION.fullmatch(op):
        return _reduced(graph, op, operands)
    containers = [operand for operand in operands if operand.shape != ()]
    is_scaled = len(containers) == 1 and (op == "*" or (op == "/" and shapes[1] == ()))
    if None not in shapes and (_ELEMENTWISE.fullmatch(op) or is_scaled):
        kinds = {each.kind for each in containers}
        if len(kinds) == 1 and "int" not in kinds and len({*shapes} - {()}) == 1:
            return graph.make("#each", operands, containers[0].shape, kinds.pop(), op)
    if op == "*" and shapes[0] and shapes[1] and not any(each.array_rank for each in operands):
        kind = _PRODUCTS.get((operands[0].kind, operands[1].kind))
        return graph.make(op, operands, shapes[0][:-1] + shapes[1][1:] if kind else None, kind)
    return graph.make(op, operands)


def _reduced(graph: Graph, op: str, operands: Sequence[Node]) -> Node:
    first = operands[0]
    if op not in ("sum", "min", "max") or first.kind not in ("int", None):
        return graph.make(op, operands, (), "real")
    if first.kind == "int" and first.known() is not None and np.size(first.value):
        return graph.number(getattr(np, op)(first.value).item(), first.traits)
    return graph.make(op, operands, ())


def density_traits(op: str, variate: Node) -> Traits:
    if TAIL.fullmatch(op):
        return Traits(holds=frozenset(["tail"]))
    if variate.traits.parameters:
        return Traits(holds=frozenset(["prior"]))
    return Traits(observed=variate.traits.data, holds=frozenset(["likelihood"]))


def size(function: str, shape: Shape, kind: str | None) -> int:
    if function == "num_elements" or (function == "size" and (kind, len(shape)) == ("matrix", 2)):
        return int(np.prod(shape))
    if function == "size" or not shape:
        return shape[0] if shape else 1
    rows, columns = (*shape, 1)[:2] if kind != "row_vector" else (1, *shape)
    return rows if function == "rows" else columns


def typed(graph: Graph, node: Node, shape: Shape | None, kind: str | None) -> Node:
    """A value as a variable of this type holds it."""
    if shape is None or (node.shape, node.kind) == (shape, kind):
        return node
    if node.shape == shape and node.op == "#known":
        return graph.gathered(np.asarray(node.value, float), kind, node.traits)
    if node.shape == shape and node.op == "#pack":
        return graph.gathered(graph.elements(node), kind)
    return graph.make("#as", [node], shape, kind)


def _rearranged(graph: Graph, op: str, operands: Sequence[Node]) -> Node | None:
    """The result of a function that only moves elements about, if this is one."""
    if not operands or not (found := _rearrangement(op, operands)):
        return None
    move, kind, count = found
    moved, settings = operands[:count], [operand.value for operand in operands[count:]]
    if any(not isinstance(setting, int) for setting in settings):
        return None
    sources = {each.traits for each in moved}
    if len(sources) == 1 and all(each.known() is not None for each in moved):
        arrays = [np.asarray(each.value, int if kind == "int" else float) for each in moved]
    else:
        arrays = [graph.elements(each) for each in moved]
    return graph.gathered(move(*arrays, *settings), kind, traits_of(moved))


def _rearrangement(op: str, operands: Sequence[Node]) -> _Rearrangement | None:
    first, count = operands[0], len(operands)
    kinds = {operand.kind for operand in operands}
    if not kinds <= KIND_RANKS.keys():
        return None
    widest = max(kinds, key=lambda kind: (KIND_RANKS[kind or ""], kind != "int"))
    return (
        _reshaping(op, first, count)
        or _joining(op, first, count, widest)
        or _selection(op, first, count)
    )


def _reshaping(op: str, first: Node, count: int) -> _Rearrangement | None:
    order = "C" if first.array_rank else "F"
    items = "int" if first.kind == "int" else "real"
    match op, count:
        case "'" | "transpose", 1:
            return np.transpose, _TRANSPOSED.get(first.kind or ""), 1
        case "to_vector" | "to_row_vector" | "to_array_1d", 1:
            return lambda a: a.ravel(order), items if op == "to_array_1d" else op[3:], 1
        case "to_matrix", 1 if len(first.shape or ()) == 2:
            return np.asarray, "matrix", 1
        case "to_matrix", 3:
            return lambda a, *shape: a.reshape(shape, order="F"), "matrix", 1
        case "rep_vector" | "rep_row_vector" | "rep_matrix" | "rep_array", _ if not first.shape:
            kind = items if op == "rep_array" else op[4:]
            return lambda a, *shape: np.broadcast_to(a, shape), kind, 1
    return None


def _joining(op: str, first: Node, count: int, widest: str | None) -> _Rearrangement | None:
    match op, count:
        case "{}" | "[]", _:
            kind = "matrix" if first.shape else "row_vector"
            return lambda *parts: np.stack(parts), widest if op == "{}" else kind, count
        case "append_row" | "append_col", 2 if widest == ("vector", "row_vector")[op[-1] == "l"]:
            return lambda *parts: np.hstack(parts), widest, 2
        case "append_array", 2:
            return lambda *parts: np.concatenate(parts), widest, 2
    return None


def _selection(op: str, first: Node, count: int) -> _Rearrangement | None:
    match op, count:
        case "head", 2:
            return lambda a, n: a[:n], first.kind, 1
        case "tail", 2:
            return lambda a, n: a[len(a) - n :], first.kind, 1
        case "segment", 3:
            return lambda a, start, n: a[start - 1 : start - 1 + n], first.kind, 1
        case "reverse", 1:
            return lambda a: a[::-1], first.kind, 1
        case "col", 2:
            return lambda a, j: a[:, j - 1], "vector", 1
        case "row", 2:
            return lambda a, i: a[i - 1], "row_vector", 1
    return None
