"""The exact posterior of two independent beta rates' difference, or of the log of their ratio."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Indices, Numbers
from bayesdiff.core.hypotheses import Region
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.marginal import Marginal, Marks
from bayesdiff.numerics.marginals import Marginals
from bayesdiff.numerics.quadrature import Integral, log_integral

Shapes = tuple[Numbers, Numbers]
_EDGE = 1 - 1e-13  # the greatest difference that leaves each rate some room
MANY = 30  # of each outcome; then the integral over y's rate is close to normal
_WIDEST = 1.5  # on the logit scale. Two shapes of 1/2 make a plateau, whose edges are that sharp
_NODES = np.polynomial.legendre.leggauss(5)[0]
_FINE = np.linspace(-1, 1, 33)[:-1]
_TO_FINE = np.vander(_FINE, 5) @ np.linalg.inv(np.vander(_NODES, 5))
_AROUND = np.array([0, 1.2, 2.5, 4, 6, 9])
_FURTHER = np.array([0, 0.6, 1.2, 1.8, 2.5, 3.2, 4, 5, 6, 7.5, 9, 12, 16, 22, 32])
_MARKS = np.array([-6, 0, 6])  # in widths of the likelihood
_LADDER = 2.5 ** np.arange(-1, 36)
_HERMITE = np.polynomial.hermite_e.hermegauss(5)
_STEPS = np.arange(-7.5, 7.6, 0.6) / 2
_RULES = (
    (_HERMITE[0], np.log(_HERMITE[1]) + _HERMITE[0] ** 2 / 2),
    (2 * np.sinh(_STEPS), np.log(0.6 * np.cosh(_STEPS))),
)


class Rates(NamedTuple):
    """Each rate's beta shapes, which must be at least 1/2. They may be arrays, of many studies."""

    x: Shapes
    y: Shapes

    @property
    def has_many(self) -> bool:
        """Whether every outcome is common, in every study."""
        return bool(np.min(self) >= MANY)

    def at(self, studies: Numbers) -> Rates:
        return Rates(*np.reshape(self, (2, 2, -1))[:, :, studies])

    @property
    def difference(self) -> tuple[Numbers, Numbers]:
        """Its mean and SD."""
        (x, sd_x), (y, sd_y) = map(_moments, self)
        return x - y, np.hypot(sd_x, sd_y)

    @property
    def log_density_at_zero(self) -> Numbers:
        joint = special.betaln(self.x[0] + self.y[0] - 1, self.x[1] + self.y[1] - 1)
        return joint - special.betaln(*self.x) - special.betaln(*self.y)

    @property
    def z(self) -> Array:
        """The normal score that has the same density at no difference, in SDs."""
        centre, sd = self.difference
        squared = -2 * self.log_density_at_zero - np.log(2 * np.pi * sd * sd)
        return np.sign(centre) * np.sqrt(np.maximum(squared, 0))

    def log_line(self, shift: Array, slope: Array) -> Array:
        """The log of the joint density's integral over y's rate, where x's is shift + slope * y's.

        It is taken on the logit of the range that keeps both rates legal, around its one peak.
        """
        (c, d), (a, b) = np.subtract(self, 1)
        shift, slope, _ = np.broadcast_arrays(shift, slope, a)
        low, high = np.maximum(-shift / slope, 0), np.minimum((1 - shift) / slope, 1)
        width = high - low
        # How far each rate's ends lie beyond that range, in its widths.
        gaps = (
            np.maximum([low, low + shift / slope, 1 - high, (1 - shift) / slope - high], 0) / width
        )
        powers = np.array(np.broadcast_arrays(a, c, b, d, width)[:4])
        u, sd = _peak(powers.reshape(4, -1), gaps.reshape(4, -1)).reshape(2, *width.shape)
        nodes, log_weights = _RULES[not self.has_many]
        sd = np.minimum(sd, _WIDEST)
        along = (-1, *[1] * u.ndim)
        odds = np.exp(u + sd * nodes.reshape(along))
        up = odds * (down := 1 / (1 + odds))
        logs = log_weights.reshape(along) + np.log(up * down)
        for power, gap, part in zip((a, c, b, d), gaps, (up, up, down, down), strict=True):
            logs += power * np.log(gap + part)
        peak = logs.max(axis=0)
        scale = (a + b + c + d + 1) * np.log(width) + (c + d) * np.log(slope)
        constant = special.betaln(*self.x) + special.betaln(*self.y)
        return peak + np.log(sd * np.exp(logs - peak).sum(axis=0)) + scale - constant

    def _edges(self, centre: float, sd: float, kinks: Marks) -> Array:
        """With few of an outcome, panels narrow toward each kink."""
        steps, reach = _AROUND if self.has_many else _FURTHER, abs(centre) + 9 * sd
        edges: list[Any] = [centre - sd * steps, centre + sd * steps]
        near = [kink for kink in kinks if not self.has_many and abs(kink[0] - centre) < 12 * sd]
        for at, width in near:
            count = math.log(max((reach + abs(at)) / width, 1), _LADDER[1] / _LADDER[0])
            rungs = width * _LADDER[: math.ceil(count) + 3]
            edges += [at - rungs, [at], at + rungs]
        return np.concatenate(edges)

    def differences(self) -> Marginals:
        marks = self.difference
        return self._marginals(Rates._log_of_difference, marks, Rates.of_difference)

    def log_ratios(self) -> Marginals:
        (x, y), (of_x, of_y) = self._log_moments
        marks = x - y, np.sqrt(of_x + of_y)
        return self._marginals(Rates._log_of_log_ratio, marks, Rates.of_log_ratio)

    def _marginals(
        self,
        log_density: Callable[[Rates, Array], Array],
        marks: tuple[Numbers, Numbers],
        traced: Callable[[Rates], Marginal],
    ) -> Marginals:
        def smooth(values: Array, studies: Indices) -> Array:
            if not self.has_many:  # then there are kinks
                return np.full_like(values, np.nan)
            return log_density(self.at(studies[:, None]), values)

        centres, widths = map(np.ravel, marks)
        return Marginals.of(smooth, centres, widths, lambda study: traced(self.at(study)))

    def _log_of_difference(self, values: Array) -> Array:
        return self.log_line(values, np.ones(1))

    def _log_of_log_ratio(self, values: Array) -> Array:
        # The ratio's Jacobian is x's rate, which raises the first shape of y's by one.
        raised = Rates(self.x, (self.y[0] + 1, self.y[1]))
        return raised.log_line(np.zeros(1), np.exp(values)) + values

    @property
    def _log_moments(self) -> list[list[Numbers]]:
        """The means of the rates' logs, and their variances."""
        return [[f(a) - f(a + b) for a, b in self] for f in (special.psi, _trigamma)]

    def of_difference(self) -> Marginal:
        (centre, sd), ((x, sd_x), (y, sd_y)) = self.difference, map(_moments, self)
        # Where one rate is at 0 or 1, its density ends, blurred only by the other's.
        kinks = [(-y, sd_y), (1 - y, sd_y), (x, sd_x), (x - 1, sd_x)]
        if min(np.add(self.x, self.y)) <= 1:  # the density has a logarithmic pole at 0
            kinks.append((0, 1e-5 * min(sd_x, sd_y)))
        edges = np.append(self._edges(centre, sd, kinks), 0)
        edges = np.unique(edges.clip(-_EDGE, _EDGE).round(15))
        return _interpolated(edges, self._log_of_difference(_nodes(edges)))

    def of_log_ratio(self) -> Marginal:
        (x, y), (of_x, of_y) = self._log_moments
        sd, kinks = math.sqrt(of_x + of_y), [(-y, math.sqrt(of_y)), (x, math.sqrt(of_x))]
        if self.x[1] + self.y[1] <= 1:  # with no failures, the density has a logarithmic pole at 0
            kinks.append((0, 1e-5 * math.sqrt(min(of_x, of_y))))
        edges = np.append(self._edges(x - y, sd, kinks), np.clip(0, x - y - 9 * sd, x - y + 9 * sd))
        edges = np.unique(edges.clip(-80, 80))
        return _interpolated(edges, self._log_of_log_ratio(_nodes(edges)))

    def of_log_odds_ratio(self) -> Marginal:
        """The wider logit's density, averaged over the narrower one."""
        wide, narrow = sorted(self, key=lambda shapes: -sum(map(_trigamma, shapes)))
        (centre, sd), steps = _logit_moments(narrow), np.linspace(-3.75, 3.75, 61)
        others, sign = centre + sd * np.sinh(steps), 1 if wide is self.x else -1
        log_weights = np.log(np.cosh(steps)) + _log_logit(narrow, others)
        far, width = _logit_moments(wide)
        return Marginal.of(
            lambda values: special.logsumexp(
                _log_logit(wide, others + sign * values[:, None]) + log_weights, axis=1
            ),
            [(sign * (far - centre), math.hypot(sd, width))],
            [(-300, 300)],
        )


def _peak(powers: Array, gaps: Array) -> Array:
    """The logit at which each line's integrand is highest, and its SD there, by Newton's method."""
    a, c, b, d = powers
    found = np.log([np.maximum(a + c + 1, 0.5) / np.maximum(b + d + 1, 0.5)] * 2)
    left, u = np.arange(len(a)), found[0]
    for _ in range(60):
        odds = np.exp(u)
        up = odds * (down := 1 / (1 + odds))
        inverse = 1 / (gaps + np.array([up, up, down, down]))
        second = (first := powers * inverse) * inverse
        rise, fall = first[0] + first[1] + 1 / up, first[2] + first[3] + 1 / down
        bend = second[0] + second[1] + 1 / (up * up), second[2] + second[3] + 1 / (down * down)
        sd = 1 / (up * down * np.sqrt(bend[0] + bend[1]))
        step = np.log(rise / fall) / (up * down * (bend[0] / rise + bend[1] / fall))
        found[:, left] = u + step.clip(-3, 3), sd
        if not len(going := np.flatnonzero(np.abs(step) >= 0.3 * sd)):
            break
        left, powers, gaps = left[going], powers.take(going, 1), gaps.take(going, 1)
        u = found[0, left]
    return found


def _moments(shapes: Shapes) -> tuple[Numbers, Numbers]:
    a, b = shapes
    return a / (a + b), np.sqrt(a * b / (a + b + 1)) / (a + b)


def of_rate(shapes: Shapes) -> Marginal:
    return of_rates(shapes).only


def of_rates(shapes: Shapes) -> Marginals:
    """By way of its logit, whose density is smooth even where the rate's has a pole."""
    table = np.reshape(shapes, (2, -1))
    centres, sds = _logit_moments((table[0], table[1]))

    def on_grid(study: int) -> Marginal:
        logits = centres[study] + sds[study] * np.sinh(np.linspace(-3.7, 3.7, 1501))
        logs = _log_logit(table[:, study], logits)
        return Marginal.on_grid(logits, np.exp(logs - logs.max()))

    logit = Marginals.of(lambda z, own: _log_logit(table[:, own, None], z), centres, sds, on_grid)
    return logit.mapped(special.expit, lambda z: special.expit(z) * special.expit(-z))


def _logit_moments(shapes: Shapes) -> tuple[Numbers, Numbers]:
    return special.psi(shapes[0]) - special.psi(shapes[1]), np.sqrt(sum(map(_trigamma, shapes)))


def _log_logit(shapes: Numbers, logits: Array) -> Array:
    return shapes[0] * special.log_expit(logits) + shapes[1] * special.log_expit(-logits)


def _trigamma(shape: float) -> float:
    return special.zeta(2, shape)


def _nodes(edges: Array) -> Array:
    return np.ravel(edges[:-1, None] + np.diff(edges)[:, None] * (_NODES + 1) / 2)


def _interpolated(edges: Array, logs: Array) -> Marginal:
    """From a log density at the Gauss nodes of each panel."""
    logs = (logs - logs.max()).reshape(-1, len(_NODES))
    first, last = np.flatnonzero(logs.max(axis=1) > -30)[[0, -1]]
    edges, logs = edges[first : last + 2], logs[first : last + 1]
    fine = np.minimum(logs @ _TO_FINE.T, logs.max(axis=1, keepdims=True) + 1)
    values = edges[:-1, None] + np.diff(edges)[:, None] * (_FINE + 1) / 2
    heights = np.exp(np.append(fine, logs[-1, -1]))
    return Marginal.on_grid(np.append(values, edges[-1]), heights)


class DifferenceLikelihood(Likelihood):
    """That of two rates' difference, where y's is uniform over the range that keeps x's legal.

    It is their posterior under uniform priors, over the triangle that those give the difference.
    """

    support = -_EDGE, _EDGE
    tolerance = 2e-4
    error = 1e-4  # that of `Rates.log_line`

    def __init__(self, posterior: Rates) -> None:
        self.rates = posterior

    def log_ratio(self, effects: Array) -> Array:
        inside = np.atleast_1d(effects).clip(*self.support)
        logs = self.rates.log_line(inside, np.ones(1)) - np.log1p(-np.abs(inside))
        return logs.reshape(effects.shape) - self.rates.log_density_at_zero

    def integral(self, prior: Any, scales: Numbers, region: Region) -> Integral:
        """For many studies at once, on the scale asinh((effect - centre) / width)."""
        studies: Numbers = np.arange(np.size(self.rates.x[0])).reshape(np.shape(self.rates.x[0]))
        arrays = np.broadcast_arrays(studies, scales, *self.peak)
        studies, scales, centres, widths = map(np.ravel, arrays)

        def log_f(steps: Array, i: Indices) -> Array:
            effects = centres[i] + widths[i] * np.sinh(steps)
            log_ratio = DifferenceLikelihood(self.rates.at(studies[i])).log_ratio(effects)
            return (
                log_ratio + prior.log_pdf(effects, scales[i]) + np.log(widths[i] * np.cosh(steps))
            )

        low, high, loc = ((at - centres) / widths for at in (*region, prior.loc))
        marks = np.sort(np.clip([low, high, loc, *np.outer(_MARKS, widths > 0)], low, high).T)
        found = log_integral(log_f, np.arcsinh(marks), self.tolerance)
        return Integral(*(part.reshape(arrays[0].shape) for part in found))

    @property
    def peak(self) -> tuple[float, float]:
        return self.rates.difference
