"""The data and transformed data of a program, and which data each of them comes from."""

import json
import math
from collections import defaultdict
from functools import partial

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError
from bayesdiff.engines import embedded
from bayesdiff.engines.base import Program
from bayesdiff.programs.densities import with_constants
from bayesdiff.programs.syntax import Declaration, Expression, Source, Statement
from bayesdiff.programs.tracing.graph import KIND_RANKS, Graph, Node, Shape, Traits
from bayesdiff.programs.tracing.measuring import type_text
from bayesdiff.programs.tracing.operations import SIZES


def size_name(variable: str) -> str:
    """What stands among a value's data for the size of this variable."""
    return f"size({variable})"


def names_in(expression: Expression) -> set[str]:
    if expression.form == "name":
        return {expression.name}
    if expression.name in SIZES and [each.form for each in expression.operands] == ["name"]:
        return {size_name(expression.operands[0].name)}
    return {name for operand in expression.operands for name in names_in(operand)}


class Given:
    def __init__(self, source: Source, data: str, graph: Graph) -> None:
        self.source, self.data, self.graph = source, data, graph
        self.values = json.loads(data)
        self.supplied = {declared.name for declared in source.declarations("data")}
        self.declared = {
            declared.name: declared
            for block in ("data", "transformed data")
            for declared in source.declarations(block)
        }
        self.containers = frozenset(name for name, each in self.declared.items() if each.sizes)
        self._feeds: dict[str, set[str]] = defaultdict(set)
        for statement in source.statements("transformed data"):
            self._note_flow(statement, set())

    def _note_flow(self, statement: Statement, control: set[str]) -> None:
        read = control.union(*map(names_in, statement.own_expressions()))
        for name in statement.assigned():
            self._feeds[name] |= read
        for inner in statement.body:
            self._note_flow(inner, read)

    def sources(self, name: str) -> frozenset[str]:
        """The data that a variable is computed from. A container of literals counts as data."""
        reached, pending = {name}, [name]
        while pending:
            pending += (fresh := self._feeds[pending.pop()] - reached)
            reached |= fresh
        found = {each for each in reached if each in self.supplied or each.startswith("size(")}
        return frozenset(found | ({name} & self.containers))

    def node(self, declared: Declaration, shape: Shape | None) -> Node:
        name, kind = declared.name, declared.kind
        traits = Traits(data=self.sources(name))
        if shape is None or kind not in KIND_RANKS:
            return Node("#unknown", traits=traits)
        if name in self.supplied or 0 in shape:
            values = np.array(self.values.get(name, []), dtype=float).reshape(shape)
            return self.graph.gathered(
                values.astype(int) if kind == "int" else values, kind, traits
            )
        compute = partial(self._computed, name, shape, kind)
        if shape:  # it may be large, and is seldom needed
            return Node("#data", (), shape, kind, compute, traits)
        if (value := compute()) is None:
            return Node("#unknown", (), shape, kind, None, traits)
        return self.graph.gathered(value, kind, traits)

    def _computed(self, name: str, shape: Shape, kind: str) -> Array | None:
        """None if the embedded engine cannot run the block, which a compiled one may."""
        text = with_constants(self.source.only("functions", "data", "transformed data"))
        text += "parameters { real bayesdiff_in; }"
        text += f"generated quantities {{ {type_text(shape, kind)} bayesdiff_out = {name}; }}"
        try:
            density = embedded.density(Program("audit", text), self.data)
        except EngineError:
            return None
        row = density.constrain(np.zeros((1, 1)), seed=1)[0]
        if math.isnan(row[0]) or len(row) != 1 + math.prod(shape):
            return None
        values = row[1:].reshape(shape, order="F")
        return values.astype(int) if kind == "int" else values
