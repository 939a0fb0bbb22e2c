"""The values of a traced program: known numbers, parameters, and operations on them."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

Shape = tuple[int, ...]
Names = frozenset[str]
KIND_RANKS = {"int": 0, "real": 0, "vector": 1, "row_vector": 1, "matrix": 2}
_DEEPEST = 60
"""A longer chain of operations on whole containers is not followed element by element."""


class Traits(NamedTuple):
    """What a value is computed from. An index picks a value, and is not counted."""

    parameters: Names = frozenset()
    data: Names = frozenset()
    observed: Names = frozenset()
    """The data that densities in it are of."""
    holds: Names = frozenset()
    """Any of "likelihood", "prior" and "tail": densities of data, of parameters, and CDFs."""


NO_TRAITS = Traits()


@lru_cache(maxsize=4096)
def _union(traits: frozenset[Traits]) -> Traits:
    return Traits(*(frozenset().union(*sets) for sets in zip(*traits, strict=True)))


def traits_of(nodes: Iterable[Node], extra: Traits = NO_TRAITS) -> Traits:
    return _union(frozenset([extra, *[node.traits for node in nodes]]))


class Node:
    """`op` is a Stan function or operator, or one of these.

    | op | Is | detail |
    |---|---|---|
    | #known | A number or an array of them | |
    | #data | Transformed data, not yet computed | What computes it |
    | #parameter | One element of a parameter | Its name and index |
    | #pack | A container of its operands, by rows | |
    | #each | An operation on containers, element by element | The operation |
    | #index, #range | Indexing that could not be carried out | |
    | #as | Its operand, with a declared type | |
    | #stated | Its operand, as one statement wrote it | That `Origin` |
    | #truncated | A density, and the ends of its `T[ , ]` | |
    | #word | A function's name, a string or an empty index | The text |
    | #unknown | Some function of its operands | |

    `shape` and `kind` are None where they are not known. `kind` is that of an array's items.
    """

    __slots__ = ("depth", "detail", "kind", "op", "operands", "shape", "traits", "value")

    def __init__(
        self,
        op: str,
        operands: tuple[Node, ...] = (),
        shape: Shape | None = None,
        kind: str | None = None,
        detail: Any = None,
        traits: Traits = NO_TRAITS,
        value: Any = None,
    ) -> None:
        self.op, self.operands, self.shape, self.kind = op, operands, shape, kind
        self.detail, self.value, self.traits = detail, value, traits_of(operands, traits)
        self.depth: int = 1 + max(n.depth for n in operands) if op in ("#each", "#as") else 0

    def known(self) -> Any:
        """Its value, or None."""
        if self.op == "#data":
            self.value = self.detail()
            self.op = "#unknown" if self.value is None else "#known"
        return self.value

    @property
    def array_rank(self) -> int | None:
        if self.shape is None or self.kind not in KIND_RANKS:
            return None
        return len(self.shape) - KIND_RANKS[self.kind]

    def bare(self) -> Node:
        """Itself, without the marks that change no value."""
        node = self
        while node.op in ("#stated", "#as") and node.operands[0].shape == node.shape:
            node = node.operands[0]
        return node


def reachable(roots: Iterable[Node], enter: Callable[[Node], Any]) -> Iterator[Node]:
    """Each node once, after its operands. Only those that pass `enter` are visited."""
    seen: set[Node] = set()
    pending = [(root, False) for root in roots]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            yield node
        elif node not in seen and enter(node):
            seen.add(node)
            pending.append((node, True))
            pending += [(operand, False) for operand in reversed(node.operands)]


def parameters_in(roots: Iterable[Node]) -> list[Node]:
    found = reachable(roots, lambda node: node.traits.parameters)
    return [node for node in found if node.op == "#parameter"]


class Graph:
    """Makes nodes. The same operation on the same operands gives the same node."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Node] = {}
        self._elements: dict[Node, np.ndarray] = {}
        self.zero, self.one = self.number(0.0), self.number(1.0)
        self.lowest, self.highest = self.number(-math.inf), self.number(math.inf)

    def make(
        self,
        op: str,
        operands: Sequence[Node] = (),
        shape: Shape | None = None,
        kind: str | None = None,
        detail: Any = None,
        traits: Traits = NO_TRAITS,
    ) -> Node:
        key = op, tuple(operands), shape, kind, detail
        if (node := self._made.get(key)) is None:
            node = self._made[key] = Node(*key, traits)
        return node

    def number(self, value: float, traits: Traits = NO_TRAITS) -> Node:
        kind = "real" if isinstance(value, float) else "int"
        if (node := self._made.get(key := (value, kind, traits))) is None:
            node = self._made[key] = Node("#known", (), (), kind, None, traits, value)
        return node

    def gathered(self, items: Any, kind: str | None, traits: Traits = NO_TRAITS) -> Node:
        """The value that a NumPy array of nodes, or of numbers with these traits, stands for."""
        if isinstance(items, Node):
            return items
        if items.dtype != object:
            if not items.shape:
                return self.number(items.item(), traits)
            return Node("#known", (), items.shape, kind, None, traits, items)
        if not items.shape:
            return items.item()
        node = self.make("#pack", items.ravel().tolist(), items.shape, kind)
        if node.value is None and all(item.value is not None for item in node.operands):
            values = [item.value for item in node.operands]
            node.value = np.array(values, int if kind == "int" else float).reshape(items.shape)
        return node

    def elements(self, node: Node) -> np.ndarray:
        """An array of the nodes in a value whose shape is known."""
        assert node.shape is not None
        if not node.shape:
            return np.array(node, dtype=object)
        if node not in self._elements:
            items = [self.element(node, index) for index in np.ndindex(node.shape)]
            self._elements[node] = np.array(items, dtype=object).reshape(node.shape)
        return self._elements[node]

    def element(self, node: Node, index: Shape) -> Node:
        """One scalar, by its index from 0. A scalar stands for every element."""
        if node.shape == ():
            return node
        if node.op == "#pack" and node.shape:
            position = 0
            for place, size in zip(index, node.shape, strict=True):
                position = position * size + place
            return node.operands[position]
        if (value := node.known()) is not None:
            return self.number(value[index].item(), node.traits)
        if node.op == "#each" and node.depth < _DEEPEST:
            return self.scalar(node.detail, [self.element(each, index) for each in node.operands])
        kind = "int" if node.kind == "int" else "real"
        return self.make("#index", [node, *(self.number(i + 1) for i in index)], (), kind)

    def scalar(self, op: str, operands: Sequence[Node]) -> Node:
        """An operation on scalars, carried out if they are known and it is a simple one."""
        values = [operand.value for operand in operands]
        is_whole = all(operand.kind == "int" for operand in operands)
        if op in _FOLDED and None not in values:
            try:
                value = _FOLDED["%/%" if op == "/" and is_whole else op](*values)
                kind = int if op in _WHOLE or (is_whole and op in _KEEPS_WHOLE) else float
                return self.number(kind(value), traits_of(operands))
            except ArithmeticError, TypeError, ValueError:
                pass  # Stan has infinities and NaN for these
        if op == "?:":
            is_whole = all(operand.kind == "int" for operand in operands[1:])
        is_whole = op in _WHOLE or (is_whole and op in _KEEPS_WHOLE)
        return self.make(op, operands, (), "int" if is_whole else "real")


_WHOLE: dict[str, Callable[..., Any]] = {
    "==": lambda a, b: a == b,
    "!=": lambda a, b: a != b,
    "<": lambda a, b: a < b,
    "<=": lambda a, b: a <= b,
    ">": lambda a, b: a > b,
    ">=": lambda a, b: a >= b,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    "!": lambda a: not a,
    "%": math.fmod,
    "%/%": lambda a, b: a / b,  # made whole by cutting towards 0, as Stan does
    "choose": math.comb,
    "to_int": int,
    "is_inf": math.isinf,
    "is_nan": math.isnan,
}
_FOLDED: dict[str, Callable[..., Any]] = _WHOLE | {
    "+": lambda a, b: a + b,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
    "^": math.pow,
    "abs": abs,
    "min": min,
    "max": max,
    "positive_infinity": lambda: math.inf,
    "negative_infinity": lambda: -math.inf,
}
_KEEPS_WHOLE = ("+", "-", "*", "/", "abs", "min", "max", "?:")
