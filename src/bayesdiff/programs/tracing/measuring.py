"""Having Stan compute traced values, by writing them out as small programs."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError
from bayesdiff.engines import embedded
from bayesdiff.engines.base import Program, stan_json
from bayesdiff.engines.density import Density
from bayesdiff.programs.densities import SPREAD, call_text, with_constants
from bayesdiff.programs.parser import parse
from bayesdiff.programs.syntax import Source
from bayesdiff.programs.tracing.graph import KIND_RANKS, Node, Shape, reachable

Points = Mapping[Node, Array]
"""The values that each element of the parameters takes, at some points."""

_LONGEST_LINE = 300


def type_text(shape: Shape, kind: str) -> str:
    split = len(shape) - KIND_RANKS[kind]
    array, own = (str(list(sizes)) if sizes else "" for sizes in (shape[:split], shape[split:]))
    return f"{f'array{array} ' if array else ''}{kind}{own}"


class Listing:
    """Stan code for some nodes. `named` gives the text of any node that the program is handed."""

    def __init__(self, nodes: Sequence[Node], named: Callable[[Node], str | None]) -> None:
        self.data: dict[str, Any] = {}
        self.declarations: list[str] = []
        self.lines: list[str] = []
        self._texts: dict[Node, str] = {}

        def needs_writing(node: Node) -> bool:
            if node not in self._texts and (text := named(node) or self._literal(node)):
                self._texts[node] = text
            return node not in self._texts

        order = list(reachable(nodes[::-1], needs_writing))
        uses = Counter([*nodes, *(operand for node in order for operand in node.operands)])
        self.calls = {node.detail if node.op == "#word" else node.op for node in order}
        for node in order:
            text = _written(node, [self._texts[operand] for operand in node.operands])
            is_costly = uses[node] > 1 or len(text) > _LONGEST_LINE or node.op == "#as"
            if is_costly and node.shape is not None and node.kind in KIND_RANKS:
                name = f"bayesdiff_{len(self.lines)}"
                self.lines.append(f"{type_text(node.shape, node.kind)} {name} = {text};")
                text = name
            self._texts[node] = text
        self.results = [self._texts[node] for node in nodes]

    def _literal(self, node: Node) -> str | None:
        if (value := node.known()) is None:
            return None
        if node.shape and node.kind:
            name = f"bayesdiff_data_{len(self.data)}"
            self.data[name] = value
            self.declarations.append(f"{type_text(node.shape, node.kind)} {name};")
            return name
        if math.isfinite(value):
            return f"({value!r})"
        if math.isnan(value):
            return "not_a_number()"
        return "positive_infinity()" if value > 0 else "negative_infinity()"


def _written(node: Node, operands: list[str]) -> str:
    op = node.detail if node.op == "#each" else node.op
    match op:
        case "#word":
            return node.detail
        case "#as" | "#stated":
            return operands[0]
        case "#index":
            return f"{operands[0]}[{', '.join(operands[1:])}]"
        case "#range":
            return ":".join(operands)
        case "#pack" if node.operands:
            items = [text if node.kind == "int" else f"1.0 * {text}" for text in operands]
            return packed(np.array(items, dtype=object).reshape(node.shape or ()), node.kind)
        case "{}" | "[]" | "()":
            return f"{op[0]}{', '.join(operands)}{op[1]}"
        case "?:":
            return "({} ? {} : {})".format(*operands)
    if op[0] == "#":
        raise EngineError("a value cannot be followed through the program")
    if op[0].isalpha():
        return call_text(op, operands)
    return _operation(op, operands, node.shape)


def _operation(op: str, operands: list[str], shape: Shape | None) -> str:
    if len(operands) == 1:
        return f"({op}{operands[0]})" if op in "-!" else f"({operands[0]}{op})"
    # Between scalars, Stan takes only the plain operators.
    return f"({operands[0]} {op.lstrip('.') if shape == () else op} {operands[1]})"


def packed(items: Any, kind: str | None) -> str:
    """Stan's expression for a container of these expressions."""
    if isinstance(items, str):
        return items
    inside = ", ".join(packed(item, kind) for item in items)
    if items.ndim > KIND_RANKS[kind or ""]:
        return f"{{{inside}}}"
    return f"[{inside}]'" if kind == "vector" else f"[{inside}]"


class Calculator:
    """Runs listings on the embedded engine, which needs no compile. Raises EngineError."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._built: dict[tuple[str, str], Density] = {}

    def functions(self, listing: Listing, every: bool = False) -> str:
        """The `functions` block that a listing needs."""
        own = self.source.functions and (every or listing.calls & self.source.functions.keys())
        source = parse(with_constants(self.source.only("functions"))) if own else None
        text = source.text[slice(*source.blocks["functions"].span)] if source else ""
        lacks_spread = "bayesdiff_spread" in listing.calls and SPREAD not in text
        return f"functions {{ {SPREAD * lacks_spread} {text}\n}}"

    def function(self, node: Node, is_input: Callable[[Node], bool]) -> tuple[list[Node], Density]:
        """The inputs that a node rests on, and its value as a density of those.

        Nodes that are alike but for their inputs share one density.
        """
        return self._program([node], is_input, "", "{}")

    def at(self, nodes: Sequence[Node], points: Points, count: int) -> dict[Node, Array]:
        """The values of scalar nodes at `count` points. NaN at a point that Stan rejects."""
        values, left = {}, []
        for node in dict.fromkeys(nodes):
            if node.value is not None:
                values[node] = np.full(count, float(node.value))
            elif node in points:
                values[node] = points[node]
            else:
                left.append(node)
        if not left:
            return values
        # A weighted sum's gradient holds its terms. stanli drops generated quantities without an
        # error, if they fail at the points that it tries first.
        weights = f"vector[{len(left)}] bayesdiff_weight;"
        inputs, density = self._program(
            left, lambda node: node.op == "#parameter", weights, "bayesdiff_weight[{1}] * {0}"
        )
        rows = np.array([*(points[node] for node in inputs), *np.ones((len(left), count))]).T
        found = np.array([density.with_gradient(row.copy())[1][len(inputs) :] for row in rows])
        return values | dict(zip(left, found.T, strict=True))

    def _program(
        self, nodes: Sequence[Node], is_input: Callable[[Node], bool], declared: str, term: str
    ) -> tuple[list[Node], Density]:
        inputs: list[Node] = []

        def named(node: Node) -> str | None:
            if not is_input(node):
                return None
            inputs.append(node)
            return f"bayesdiff_in[{len(inputs)}]"

        listing = Listing(nodes, named)
        added = (f"target += {term.format(text, i)};" for i, text in enumerate(listing.results, 1))
        text = (
            f"data {{ {' '.join(listing.declarations)} }}"
            f"parameters {{ vector[{len(inputs)}] bayesdiff_in; {declared} }}"
            f"model {{ {' '.join([*listing.lines, *added])} }}"
        )
        if (key := (text, stan_json(listing.data))) not in self._built:
            program = Program("audit", self.functions(listing) + text)
            self._built[key] = embedded.density(program, key[1])
        return inputs, self._built[key]
