"""Whose a declared bound is: a prior's, or the likelihood's, as `lower=max(y)` may be."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from bayesdiff.core.errors import EngineError
from bayesdiff.programs.audit.distributions import support
from bayesdiff.programs.audit.likelihood import Likelihood
from bayesdiff.programs.audit.ordering import Block, conditions
from bayesdiff.programs.audit.priors import Prior
from bayesdiff.programs.syntax import Edit
from bayesdiff.programs.tracing.graph import Node
from bayesdiff.programs.tracing.trace import Trace

SIDES = ("lower", "upper")


class Bounds:
    def __init__(self, trace: Trace, likelihood: Likelihood, blocks: list[Block]) -> None:
        self.trace, self.likelihood = trace, likelihood
        self._priors: dict[str, list[Prior]] = defaultdict(list)
        self._used = set(likelihood.parameters)
        for prior in (prior for block in blocks for prior in block):
            self._priors[prior.name].append(prior)
            self._used.update(
                *(node.traits.parameters - {prior.name} for node in conditions(prior))
            )

    def look_censored(self, name: str) -> bool:
        """Whether it is in the observations' call, or has their distribution and two more signs.

        Those are that nothing depends on it, that it has their arguments, and a bound other than 0.
        """
        terms = self._priors[name][0].terms
        if not terms or not self._written(name):
            return False
        is_in_their_call = any(
            (each.origin, each.place) == (terms[0].origin, terms[0].place)
            for each in self.likelihood.terms
        )
        signs = (
            name not in self._used,
            self.likelihood.resembles(terms[0]),
            not all(map(self._is_zero, self._written(name).values())),
        )
        return is_in_their_call or (
            self.likelihood.has_distribution_of(terms[0]) and sum(signs) > 1
        )

    def doubtful(self, name: str) -> list[str]:
        """The sides on which its bound may be the likelihood's."""
        if self.look_censored(name):
            return [*self._written(name)]
        return [
            side
            for side, bound in self._written(name).items()
            if bound.traits.data & self.likelihood.observed
            or (
                not self._is_zero(bound)
                and (name in self.likelihood.edges or self._is_extreme(bound))
            )
        ]

    def of_likelihood(self, name: str) -> list[str]:
        """The sides that `likelihood_bounds=` gives to the likelihood."""
        written = self._written(name)
        not_zero = [side for side, bound in written.items() if not self._is_zero(bound)]
        return self.doubtful(name) or not_zero or [*written]

    def without(self, block: Block, sides: list[str]) -> Block:
        graph = self.trace.graph
        return tuple(
            prior._replace(
                lower=graph.lowest if "lower" in sides else prior.lower,
                upper=graph.highest if "upper" in sides else prior.upper,
            )
            for prior in block
        )

    def quoted(self, name: str) -> str:
        bounds = self.trace.parameters[name].declaration.bounds
        sides = self.of_likelihood(name)
        return ", ".join(f"{side}={self.trace.source[bounds[side].span]}" for side in sides)

    def _written(self, name: str) -> dict[str, Node]:
        parameter = self.trace.parameters[name]
        return {
            side: getattr(parameter, side) for side in SIDES if side in parameter.declaration.bounds
        }

    @staticmethod
    def _is_zero(bound: Node) -> bool:
        return bound.shape == () and bound.value == 0

    def _is_extreme(self, bound: Node) -> bool:
        """Whether it is the least or greatest observation, handed over as a number of its own."""
        if bound.shape != () or bound.value is None:
            return False
        is_round = not bound.traits.data and float(bound.value).is_integer()
        return not is_round and bound.value in self._extremes

    @cached_property
    def _extremes(self) -> set[float]:
        observed = (self.trace.data[name] for name in self.likelihood.observed)
        arrays = [n.value for n in observed if n.kind != "int" and n.value is not None]
        return {float(end(a)) for a in arrays if np.size(a) for end in (np.min, np.max)}

    def narrowings(self) -> Iterator[Edit]:
        """Edits that draw bounds in to a prior's support, at whose edges NUTS would diverge."""
        shared = [parameter.declaration.limits for parameter in self.trace.parameters.values()]
        for name, priors in self._priors.items():
            declared = self.trace.parameters[name].declaration
            is_free = declared.type == declared.kind and declared.bounds.keys() <= {*SIDES}
            if is_free and shared.count(declared.limits) == 1:
                with suppress(EngineError):
                    if limits := self._narrower(priors):
                        yield declared.limits, limits

    def _narrower(self, priors: list[Prior]) -> str | None:
        if any(prior.form != "univariate" for prior in priors):
            return None
        graph, rows = self.trace.graph, set()
        for prior in priors:
            node = prior.terms[0].node
            limits = node.operands[1:] if node.op == "#truncated" else (graph.lowest, graph.highest)
            rows.add((prior.lower, prior.upper, *limits, *support(graph, node)))
        if any(node.traits.parameters for row in rows for node in row):
            return None
        values = self.trace.calculator.at([node for row in rows for node in row], {}, 1)
        table = np.array([[values[node].item() for node in row] for row in rows])
        ends = table[:, ::2].max(axis=1), table[:, 1::2].min(axis=1)
        is_same = all(len({*end}) == 1 for end in ends)
        if not is_same or (np.transpose(ends) == table[:, :2]).all() or not ends[0][0] < ends[1][0]:
            return None
        written = zip(SIDES, (float(end[0]) for end in ends), strict=True)
        return f"<{', '.join(f'{side}={end!r}' for side, end in written if math.isfinite(end))}> "
