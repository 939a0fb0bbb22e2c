"""How much of each prior's mass lies within its parameter's constraints, at some points."""

import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError
from bayesdiff.numerics.quadrature import Integral
from bayesdiff.programs.audit.distributions import distribution_of, support, untruncated
from bayesdiff.programs.audit.integration import Line, LogDensity, log_mass, log_ordered_mass
from bayesdiff.programs.audit.ordering import Block
from bayesdiff.programs.audit.priors import Prior
from bayesdiff.programs.tracing.graph import Graph, Node, reachable
from bayesdiff.programs.tracing.measuring import Points
from bayesdiff.programs.tracing.operations import apply
from bayesdiff.programs.tracing.trace import Trace

_LEAST_FROM_CDF = 1e-5
"""A smaller mass is integrated, as Stan's tail functions lose their digits far out."""
TOLERANCE = 1e-4
"""Log masses that differ by less are taken for the same, and the difference joins the error."""


class Mass(NamedTuple):
    """NaN where it is unknown. `is_whole` says that with no constraint it would be 1."""

    log_value: Array
    error: float = 0.0
    is_whole: bool = True


def log_density(graph: Graph, prior: Prior) -> Node:
    """A prior's terms as one expression that Stan can compute."""
    total = graph.zero
    for term in prior.terms:
        node = _written_out(graph, term.node) if term.node.op == "#truncated" else term.node
        total = graph.scalar("+", [total, term._replace(node=node).weighted(graph)])
    return total


def _written_out(graph: Graph, truncated: Node) -> Node:
    density, low, high = truncated.operands
    (variate, *arguments), name = density.operands, distribution_of(density)
    has_low, has_high = (not math.isinf(end.value or 0) for end in (low, high))
    below_low, below_high = (apply(graph, f"{name}_lcdf", end, *arguments) for end in (low, high))
    if has_low and has_high:
        kept = graph.scalar("log_diff_exp", [below_high, below_low])
    elif has_low:
        kept = apply(graph, f"{name}_lccdf", low, *arguments)
    else:
        kept = below_high if has_high else graph.zero
    outside = [graph.scalar("<", [variate, low]), graph.scalar(">", [variate, high])]
    inside = graph.scalar("-", [density, kept])
    return graph.scalar("?:", [graph.scalar("||", outside), graph.lowest, inside])


class Scales:
    """Weighs priors given the parameters' values at `count` points. Raises EngineError."""

    def __init__(self, trace: Trace, points: Points, count: int) -> None:
        self.trace, self.graph, self.points, self.count = trace, trace.graph, points, count
        self._values: dict[Node, Array] = {}
        self._integrals: dict[Hashable, Integral] = {}
        self._cuts: dict[Hashable, Mass] = {}
        self._tail_functions: dict[str | None, Callable[[Array], Array]] = {}

    def values(self, nodes: Sequence[Node]) -> Array:
        """Shaped (point, node)."""
        fresh = [node for node in nodes if node not in self._values]
        self._values |= self.trace.calculator.at(fresh, self.points, self.count)
        return np.array([self._values[node] for node in nodes]).reshape(-1, self.count).T

    def prepare(self, blocks: Sequence[Block]) -> None:
        """Compute in one program what built-in priors need. Any that fail do so later, alone."""
        priors = [prior for block in blocks for prior in block if prior.form == "univariate"]
        with suppress(EngineError):
            self.values([n for p in priors if self._may_be_cut(p) for n in self._settings(p)])

    def mass(self, block: Block) -> Mass:
        prior, count = block[0], len(block)
        if count == 1:
            return self._alone(prior)
        are_alike = all(each.form == "univariate" for each in block) and (
            len({self._likeness(each) for each in block}) == 1
        )
        if are_alike:  # every order is as likely as any other
            one = self._alone(prior)
            return Mass(count * one.log_value - math.lgamma(count + 1), count * one.error)
        found = self._integrated(block, prior.lower, prior.upper)
        return found._replace(is_whole=all(self._alone(each).is_whole for each in block))

    def _alone(self, prior: Prior) -> Mass:
        graph, nothing = self.graph, np.zeros(self.count)
        if prior.form == "flat" and len(prior.elements) > 1:
            return Mass(nothing - math.lgamma(len(prior.elements)))
        if prior.form == "flat":
            low, high = self.values([prior.lower, prior.upper]).T
            is_simplex = not self.trace.parameters[prior.name].declaration.bounds
            return Mass(nothing if is_simplex else np.log(high - low))
        if prior.form == "general":
            found = self._integrated([prior], prior.lower, prior.upper)
            ends = graph.lowest, graph.highest
            if distribution_of(prior.terms[0].node) == "von_mises" and found.log_value.max() < 0:
                ends = graph.zero, graph.number(math.tau)  # it repeats, so one turn is all of it
            whole = self._integrated([prior], *ends).log_value
            is_one = (np.abs([whole, found.log_value]) < TOLERANCE).all(axis=1).any()
            return found._replace(is_whole=bool(is_one))
        if prior.form == "multivariate" or not self._may_be_cut(prior):
            return Mass(nothing)
        if (key := self._likeness(prior)) not in self._cuts:
            self._cuts[key] = self._cut(prior)
        return self._cuts[key]

    def _settings(self, prior: Prior) -> list[Node]:
        """Its bounds, truncation and support, each as two ends; and then its arguments."""
        node = prior.terms[0].node
        limits = (
            node.operands[1:]
            if node.op == "#truncated"
            else (self.graph.lowest, self.graph.highest)
        )
        ends = prior.lower, prior.upper, *limits, *support(self.graph, node)
        return [*ends, *untruncated(node).operands[1:]]

    def _likeness(self, prior: Prior) -> Hashable:
        settings = (node if node.value is None else node.value for node in self._settings(prior))
        return distribution_of(prior.terms[0].node), *settings

    def _may_be_cut(self, prior: Prior) -> bool:
        def keeps(bound: Node, edge: Node, sign: int) -> bool:
            if bound.value is None or edge.value is None:
                return bound is edge or bound.value == sign * math.inf
            return sign * bound.value >= sign * edge.value

        ends = self._settings(prior)[:6]
        return not all(
            any(keeps(ends[side], edge, sign) for edge in ends[side + 2 :: 2])
            for side, sign in enumerate((-1, 1))
        )

    def _cut(self, prior: Prior) -> Mass:
        table = self.values(self._settings(prior))
        lows, highs, arguments = table[:, 0:6:2], table[:, 1:6:2], table[:, 6:]
        with suppress(EngineError), np.errstate(all="ignore"):
            shares = []
            for first in (0, 1):  # with the bounds, and without
                low, high = lows[:, first:].max(axis=1), highs[:, first:].min(axis=1)
                below = np.where(low <= lows[:, 2], 0, self._cdf(prior, low, arguments))
                up_to = np.where(high >= highs[:, 2], 1, self._cdf(prior, high, arguments))
                shares.append(up_to - below)
            if np.isfinite(np.array(shares)).all() and (shares[0] > _LEAST_FROM_CDF).all():
                return Mass(np.log(shares[0] / shares[1]))
        return self._integrated([prior], prior.lower, prior.upper)

    def _cdf(self, prior: Prior, ends: Array, arguments: Array) -> Array:
        if (name := distribution_of(prior.terms[0].node)) not in self._tail_functions:
            inputs = [Node("#parameter", (), (), "real") for _ in range(1 + arguments.shape[1])]
            cdf = apply(self.graph, f"{name}_cdf", *inputs)
            self._tail_functions[name] = self.trace.calculator.function(cdf, inputs.__contains__)[1]
        return self._tail_functions[name](np.column_stack([ends, arguments]))

    def _integrated(self, block: Sequence[Prior], lower: Node, upper: Node) -> Mass:
        curves, found = [_Curve(self, prior) for prior in block], []
        for point, (low, high) in enumerate(self.values([lower, upper])):
            key = low, high, *((curve.compute, *curve.given[point]) for curve in curves)
            if key not in self._integrals:
                marks = [x for c in curves for x in (*c.landmarks, *c.given[point])]
                drawn = [self.points[prior.elements[0]][point] for prior in block]
                line = Line(low, high, [*drawn, *marks])
                log_fs = [curve.at(point) for curve in curves]
                self._integrals[key] = (
                    log_ordered_mass(log_fs, line) if log_fs[1:] else log_mass(log_fs[0], line)
                )
            found.append(self._integrals[key])
        log_values, errors = np.array(found, dtype=float).T
        return Mass(log_values, float(errors.max()))


class _Curve:
    """A prior's log density along its one element. `given` holds its other inputs, by point."""

    def __init__(self, scales: Scales, prior: Prior) -> None:
        element, total = prior.elements[0], log_density(scales.graph, prior)
        moving = {element}
        for node in reachable([total], lambda node: prior.name in node.traits.parameters):
            if not moving.isdisjoint(node.operands):
                moving.add(node)

        # The user's own function may take only data as an argument.
        calls = (node for node in moving if node.op in scales.trace.source.functions)
        literal = {each for call in calls for each in call.operands if not each.traits.parameters}

        def is_input(node: Node) -> bool:
            is_fixed = node not in moving and (node.shape, node.kind) == ((), "real")
            return node is element or (
                is_fixed and node not in literal and math.isfinite(node.value or 0)
            )

        inputs, self.compute = scales.trace.calculator.function(total, is_input)
        self._place = inputs.index(element)
        self.given = scales.values([node for node in inputs if node is not element])
        known = (each.value for node in moving for each in node.operands if each.op == "#known")
        self.landmarks = sorted({value for value in known if isinstance(value, int | float)})

    def at(self, point: int) -> LogDensity:
        def log_f(x: Array) -> Array:
            others = np.broadcast_to(self.given[point], (len(x), self.given.shape[1]))
            return self.compute(np.insert(others, self._place, x, axis=1))

        return log_f
