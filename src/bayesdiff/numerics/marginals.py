"""The posteriors of one quantity in many studies, found together.

A log density that is close to a parabola is known from a few Chebyshev points, and the last terms
of its series show whether it is. Any other is traced on its own.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bayesdiff.core.arrays import Array, Indices, Numbers
from bayesdiff.numerics.distribution import Average, Distribution, Function
from bayesdiff.numerics.marginal import Curve, Marginal

LogDensities = Callable[[Array, Indices], Array]
"""Takes values shaped (study, point), and those studies' numbers. NaN says that it is unsure."""

_TOLERANCE = 1e-4  # in the log density; the last terms overstate the error
_LEAST_FALL = 24  # in log units, from the peak to either end; the mass beyond is under 1e-11
_FINE_POINTS = 481  # as close as those of a traced density


class _Rule(NamedTuple):
    """Nodes in widths from the centre; and what takes their logs to the fine grid, or the error."""

    nodes: Array
    steps: Array
    to_fine: Array
    to_last_terms: Array

    @classmethod
    def of(cls, count: int, reach: float, bend: float) -> _Rule:
        """The nodes spread out from `bend` widths on, to follow a heavy tail."""
        places, span = chebyshev.chebpts2(count), np.arcsinh(reach / bend)
        to_terms: Numbers = np.linalg.inv(chebyshev.chebvander(places, count - 1))
        steps = np.arcsinh(reach) * np.linspace(-1, 1, _FINE_POINTS)
        fine = chebyshev.chebvander(np.arcsinh(np.sinh(steps) / bend) / span, count - 1)
        return cls(bend * np.sinh(span * places), steps, (fine @ to_terms).T, to_terms[-3:].T)

    def fits(self, logs: Array) -> Numbers:
        is_smooth = np.abs(logs @ self.to_last_terms).sum(axis=1) < _TOLERANCE
        return is_smooth & (np.maximum(logs[:, 0], logs[:, -1]) < -_LEAST_FALL)

    def marginal(self, logs: Array, centres: Array, widths: Array) -> Marginal:
        # A product for each study, so that its rounding does not depend on the others.
        heights = np.exp((logs[:, None] @ self.to_fine)[:, 0]) * np.cosh(self.steps)
        standard = Marginal.on_grid(self.steps, heights).mapped(np.sinh, np.cosh)
        return standard.in_units(widths[:, None], centres[:, None])


_RULES = _Rule.of(13, 8.5, 100), _Rule.of(33, 15, 5)


@dataclass(frozen=True, eq=False)
class Marginals(Distribution):
    """Each piece has some studies' numbers, and a marginal with a row for each.

    What is a number for one distribution is here an array, with an entry for each study.
    """

    pieces: list[tuple[Indices, Marginal]]

    @classmethod
    def of(
        cls,
        log_densities: LogDensities,
        centres: Array,
        widths: Array,
        traced: Callable[[int], Marginal],
    ) -> Marginals:
        """`traced` gives the marginal of a study that no rule fits."""
        pieces, left = [], np.arange(len(centres))
        for rule in _RULES:
            if not len(left):
                break
            with np.errstate(all="ignore"):
                logs = log_densities(centres[left, None] + widths[left, None] * rule.nodes, left)
                logs -= logs.max(axis=1, keepdims=True)
                fits = rule.fits(logs)
            if len(own := left[fits]):
                pieces.append((own, rule.marginal(logs[fits], centres[own], widths[own])))
            left = left[~fits]
        return cls(pieces + [(study, traced(study.item()).part(None)) for study in left[:, None]])

    @property
    def only(self) -> Marginal:
        ((_, marginal),) = self.pieces
        return marginal.part(0)

    def mapped(self, function: Curve, slope: Curve) -> Marginals:
        return Marginals([(own, each.mapped(function, slope)) for own, each in self.pieces])

    def in_units(self, unit: Numbers, origin: Numbers = 0) -> Marginals:
        return Marginals(
            [
                (own, each.in_units(_of(unit, own)[:, None], _of(origin, own)[:, None]))
                for own, each in self.pieces
            ]
        )

    def _gathered(self, read: Callable[[Marginal, Indices], Numbers]) -> Array:
        """The studies are on the last axis of what is read."""
        order = np.concatenate([own for own, _ in self.pieces]).argsort()
        return np.concatenate([read(each, own) for own, each in self.pieces], axis=-1)[..., order]

    @property
    def is_exact(self) -> bool:
        return True

    def quantile(self, share: Numbers) -> Numbers:
        return self._gathered(lambda each, _: each.quantile(share).T)

    def chance(self, low: Numbers, high: Numbers) -> Numbers:
        return self._gathered(lambda each, own: each.chance(_of(low, own), _of(high, own)))

    def hdi(self, probability: float) -> tuple[Numbers, Numbers]:
        return tuple(self._gathered(lambda each, _: each.hdi(probability)))

    def moments(self) -> tuple[Numbers, Numbers]:
        return tuple(self._gathered(lambda each, _: each.moments()))

    def errors(self) -> tuple[Numbers, Numbers]:
        return tuple(self._gathered(lambda each, _: each.errors()))

    def means_of(self, functions: Iterable[Function], cuts: Sequence[float]) -> list[Average]:
        functions = list(functions)
        found = self._gathered(lambda each, _: each.means_of(functions, cuts))
        return [Average(*pair) for pair in found]


def _of(values: Numbers, studies: Indices) -> Array:
    return values[studies] if np.ndim(values) else np.full(len(studies), values)
