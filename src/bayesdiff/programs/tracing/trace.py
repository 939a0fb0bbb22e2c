"""What tracing a program finds."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bayesdiff.programs.syntax import Declaration, Source
from bayesdiff.programs.tracing.given import Given
from bayesdiff.programs.tracing.graph import Graph, Names, Node
from bayesdiff.programs.tracing.measuring import Calculator


@dataclass(frozen=True, eq=False, slots=True)
class Origin:
    """One run of one statement.

    Attributes:
        control: The data that decided whether, or how often, it ran.
        observed: If it is a call of the user's own density of data, those data.
    """

    statement: str
    control: Names = frozenset()
    observed: Names | None = None


class Declared(NamedTuple):
    """A parameter or a transformed parameter. A bound that it lacks is infinite."""

    declaration: Declaration
    statement: str
    value: Node
    lower: Node
    upper: Node

    def units(self, graph: Graph) -> list[tuple[Node, ...]]:
        """The groups of elements that its type constrains together."""
        kind, items = self.declaration.type, graph.elements(self.value)
        if kind == "column_stochastic_matrix":
            items = items.swapaxes(-1, -2)
        length = math.prod(
            items.shape[-1 if "stochastic" in kind else self.declaration.array_rank :]
        )
        return [tuple(unit) for unit in items.reshape(-1, length)] if items.size else []


class Rejection(NamedTuple):
    """A `reject` that depends on parameters."""

    condition: Node
    statement: str


@dataclass(frozen=True)
class Trace:
    """`increments` holds what each `~` and `target +=` added, marked with its origin."""

    source: Source
    graph: Graph
    given: Given
    calculator: Calculator
    data: dict[str, Node] = field(default_factory=dict)
    parameters: dict[str, Declared] = field(default_factory=dict)
    transformed: dict[str, Declared] = field(default_factory=dict)
    increments: list[Node] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)

    def points(self, names: list[str], rows: np.ndarray) -> dict[Node, np.ndarray]:
        """Columns under Stan's names, such as `theta.2.1`, by their elements."""
        columns = dict(zip(names, rows.T, strict=True))
        return {
            element: columns[name]
            for parameter in self.parameters.values()
            for element in parameter.value.operands or [parameter.value]
            if element.op == "#parameter"
            if (name := ".".join([element.detail[0], *(str(i + 1) for i in element.detail[1])]))
            in columns
        }
