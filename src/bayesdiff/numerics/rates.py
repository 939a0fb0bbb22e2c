"""The exact posterior of two independent beta rates' difference, or of the log of their ratio."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.marginal import Marginal, Marks

Shapes = tuple[Numbers, Numbers]
_EDGE = 1 - 1e-13  # the greatest difference that leaves each rate some room
_MANY = 30  # of each outcome; then the integral over y's rate is close to normal
_WIDEST = 1.5  # on the logit scale. Two shapes of 1/2 make a plateau, whose edges are that sharp
_NODES = np.polynomial.legendre.leggauss(5)[0]
_FINE = np.linspace(-1, 1, 33)[:-1]
_TO_FINE = np.vander(_FINE, 5) @ np.linalg.inv(np.vander(_NODES, 5))
_AROUND = np.array([0, 1.2, 2.5, 4, 6, 9])
_FURTHER = np.array([0, 0.6, 1.2, 1.8, 2.5, 3.2, 4, 5, 6, 7.5, 9, 12, 16, 22, 32])
_LADDER = 2.5 ** np.arange(-1, 36)
_HERMITE = np.polynomial.hermite_e.hermegauss(5)
_STEPS = np.arange(-7.5, 7.6, 0.6) / 2
_RULES = (
    (_HERMITE[0], np.log(_HERMITE[1]) + _HERMITE[0] ** 2 / 2),
    (2 * np.sinh(_STEPS), np.log(0.6 * np.cosh(_STEPS))),
)


class Rates(NamedTuple):
    """Each rate's beta shapes, which must be at least 1/2. Arrays serve for the properties."""

    x: Shapes
    y: Shapes

    @property
    def _has_many(self) -> bool:
        return min(*self.x, *self.y) >= _MANY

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
        low, high = np.maximum(-shift / slope, 0), np.minimum((1 - shift) / slope, 1)
        width = high - low
        # How far each rate's ends lie beyond that range, in its widths.
        gaps = (
            np.maximum([low, low + shift / slope, 1 - high, (1 - shift) / slope - high], 0) / width
        )
        powers = np.array([[a], [c], [b], [d]])
        u = np.full(width.shape, math.log(max(a + c + 1, 0.5) / max(b + d + 1, 0.5)))
        for _ in range(60):
            up, down = special.expit(u), special.expit(-u)
            inverse = 1 / (gaps + np.array([up, up, down, down]))
            first, second = powers * inverse, powers * inverse**2
            rise, fall = first[0] + first[1] + 1 / up, first[2] + first[3] + 1 / down
            bend = second[0] + second[1] + up**-2, second[2] + second[3] + down**-2
            sd = 1 / (up * down * np.sqrt(bend[0] + bend[1]))
            step = np.log(rise / fall) / (up * down * (bend[0] / rise + bend[1] / fall))
            u = u + step.clip(-3, 3)
            if (np.abs(step) < 0.3 * sd).all():
                break
        nodes, log_weights = _RULES[not self._has_many]
        sd = np.minimum(sd, _WIDEST)
        u = u + sd * nodes[:, None]
        up, down = special.expit(u), special.expit(-u)
        logs = log_weights[:, None] + np.log(up * down)
        for power, gap, part in zip((a, c, b, d), gaps, (up, up, down, down), strict=True):
            logs += power * np.log(gap + part)
        peak = logs.max(axis=0)
        scale = (a + b + c + d + 1) * np.log(width) + (c + d) * np.log(slope)
        constant = special.betaln(*self.x) + special.betaln(*self.y)
        return peak + np.log(sd * np.exp(logs - peak).sum(axis=0)) + scale - constant

    def _edges(self, centre: float, sd: float, kinks: Marks) -> Array:
        """With few of an outcome, panels narrow toward each kink."""
        steps, reach = _AROUND if self._has_many else _FURTHER, abs(centre) + 9 * sd
        edges: list[Any] = [centre - sd * steps, centre + sd * steps]
        near = [kink for kink in kinks if not self._has_many and abs(kink[0] - centre) < 12 * sd]
        for at, width in near:
            count = math.log(max((reach + abs(at)) / width, 1), _LADDER[1] / _LADDER[0])
            rungs = width * _LADDER[: math.ceil(count) + 3]
            edges += [at - rungs, [at], at + rungs]
        return np.concatenate(edges)

    def of_difference(self) -> Marginal:
        (centre, sd), ((x, sd_x), (y, sd_y)) = self.difference, map(_moments, self)
        # Where one rate is at 0 or 1, its density ends, blurred only by the other's.
        kinks = [(-y, sd_y), (1 - y, sd_y), (x, sd_x), (x - 1, sd_x)]
        if min(np.add(self.x, self.y)) <= 1:  # the density has a logarithmic pole at 0
            kinks.append((0, 1e-5 * min(sd_x, sd_y)))
        edges = np.append(self._edges(centre, sd, kinks), 0)
        edges = np.unique(edges.clip(-_EDGE, _EDGE).round(15))
        return _interpolated(edges, self.log_line(_nodes(edges), np.ones(1)))

    def of_log_ratio(self) -> Marginal:
        (x, y), (of_x, of_y) = (
            [f(a) - f(a + b) for a, b in self] for f in (special.psi, _trigamma)
        )
        sd, kinks = math.sqrt(of_x + of_y), [(-y, math.sqrt(of_y)), (x, math.sqrt(of_x))]
        if self.x[1] + self.y[1] <= 1:  # with no failures, the density has a logarithmic pole at 0
            kinks.append((0, 1e-5 * math.sqrt(min(of_x, of_y))))
        edges = np.append(self._edges(x - y, sd, kinks), np.clip(0, x - y - 9 * sd, x - y + 9 * sd))
        edges = np.unique(edges.clip(-80, 80))
        values, (a, b) = _nodes(edges), self.y
        # The ratio's Jacobian is x's rate, which raises the first shape of y's by one.
        raised = Rates(self.x, (a + 1, b)).log_line(np.zeros(1), np.exp(values))
        return _interpolated(edges, raised + values)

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


def _moments(shapes: Shapes) -> tuple[Numbers, Numbers]:
    a, b = shapes
    return a / (a + b), np.sqrt(a * b / (a + b + 1)) / (a + b)


def of_rate(shapes: Shapes) -> Marginal:
    """By way of its logit, whose density is smooth even where the rate's has a pole."""
    centre, sd = _logit_moments(shapes)
    logits = centre + sd * np.sinh(np.linspace(-3.7, 3.7, 1501))
    logs = _log_logit(shapes, logits)
    logit = Marginal.on_grid(logits, np.exp(logs - logs.max()))
    return logit.mapped(special.expit, lambda z: special.expit(z) * special.expit(-z))


def _logit_moments(shapes: Shapes) -> tuple[float, float]:
    return special.psi(shapes[0]) - special.psi(shapes[1]), math.sqrt(sum(map(_trigamma, shapes)))


def _log_logit(shapes: Shapes, logits: Array) -> Array:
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
        flat = effects.ravel().clip(*self.support)
        logs = self.rates.log_line(flat, np.ones(1)) - np.log1p(-np.abs(flat))
        return logs.reshape(effects.shape) - self.rates.log_density_at_zero

    @property
    def peak(self) -> tuple[float, float]:
        return self.rates.difference
