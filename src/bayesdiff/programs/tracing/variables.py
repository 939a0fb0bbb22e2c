"""Traced variables, and the parts of them that indices pick."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from bayesdiff.programs.tracing.graph import KIND_RANKS, Graph, Node, Shape


class Selection(NamedTuple):
    """The places picked on each axis, from 0, and the type of the part that they make up."""

    axes: list[Sequence[int]]
    shape: Shape
    kind: str | None


class Variable:
    """A value and the elements written over it, so that a loop of writes takes linear time.

    `guard` is the undecided condition, if any, under which it was declared.
    """

    def __init__(self, graph: Graph, node: Node, guard: Node | None = None) -> None:
        self.graph, self.guard = graph, guard
        self.shape, self.kind = node.shape, node.kind
        self.set(node)

    def set(self, node: Node) -> None:
        self._node = node
        self._written: dict[Shape, Node] = {}

    def get(self) -> Node:
        if self._written:
            items = self.graph.elements(self._node).copy()
            for index, node in self._written.items():
                items[index] = node
            self.set(self.graph.gathered(items, self.kind))
        return self._node

    def select(self, indices: Sequence[Node]) -> Selection | None:
        """None if an index is unknown, or out of range."""
        if self.shape is None or self.kind not in KIND_RANKS or len(indices) > len(self.shape):
            return None
        axes: list[Sequence[int]] = [range(length) for length in self.shape]
        kept = [True] * len(axes)
        for axis, index in enumerate(indices):
            if (places := _places(index, self.shape[axis])) is None:
                return None
            axes[axis], kept[axis] = places, index.shape != ()
        own = tuple(kept[len(kept) - KIND_RANKS[self.kind] :])
        kinds: dict[tuple[bool, ...], str] = {(True, False): "vector", (False, True): "row_vector"}
        kind = self.kind if all(own) else kinds.get(own, "real")
        shape = tuple(len(places) for places, keep in zip(axes, kept, strict=True) if keep)
        return Selection(axes, shape, kind)

    def read(self, part: Selection) -> Node:
        node = self._node
        if part.shape and not self._written and node.op != "#pack" and node.known() is not None:
            values = node.value[np.ix_(*(np.asarray(places, int) for places in part.axes))]
            return self.graph.gathered(values.reshape(part.shape), part.kind, node.traits)
        items = [
            self._written.get(index) or self.graph.element(node, index)
            for index in product(*part.axes)
        ]
        if not part.shape:
            return items[0]
        return self.graph.gathered(np.array(items, dtype=object).reshape(part.shape), part.kind)

    def write(self, part: Selection, value: Node) -> None:
        if not self.shape:
            self.set(value)
            return
        items = self.graph.elements(value).flat if part.shape else [value]
        self._written.update(zip(product(*part.axes), items, strict=True))


def _places(index: Node, length: int) -> Sequence[int] | None:
    if index.op == "#word":
        return range(length)
    if index.op == "#range":
        first, last = (
            default if end.op == "#word" else end.value
            for end, default in zip(index.operands, (1, length), strict=True)
        )
        if first is None or last is None:
            return None
        places: Sequence[int] = range(first - 1, last)
    elif (value := index.known()) is None:
        return None
    else:
        places = (value - 1).tolist() if index.shape else [value - 1]
    return places if not places or 0 <= min(places) <= max(places) < length else None
