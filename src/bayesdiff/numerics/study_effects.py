"""The likelihood of the mean effect of several studies, which may differ by an SD of tau."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.hypotheses import Hypotheses, Region
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.marginal import Marginal, Marks
from bayesdiff.numerics.quadrature import Integral, log_sum_exp

LogDensity = Callable[[Numbers, Numbers], Array]
"""That of all the studies' results, given the mean effect and tau."""

TAU_SCALE = 0.15
"""tau ~ InverseGamma(1, 0.15), as fitted to psychology's meta-analyses (Gronau et al. 2021)."""
_COARSE_STEP = 0.25  # in log tau, where the log density is smooth however many studies there are
_OFFSETS = np.sinh(np.linspace(-5, 5, 31)) / 2  # in SDs of one study; further out is no mass
_EVERY = 6  # of a posterior's points, which are then a tenth of its SD apart


def pooled(sizes: Array, errors: Array, tau: float = 0) -> tuple[float, float]:
    """The inverse-variance mean, and its standard error."""
    weights = 1 / (errors**2 + tau**2)
    return float(np.average(sizes, weights=weights)), float(weights.sum() ** -0.5)


def cochrans_q(sizes: Array, errors: Array) -> float:
    return float((((sizes - pooled(sizes, errors)[0]) / errors) ** 2).sum())


def tau_by_moments(sizes: Array, errors: Array) -> float:
    """DerSimonian and Laird's estimate."""
    weights, excess = errors**-2, cochrans_q(sizes, errors) - (len(sizes) - 1)
    per_variance = weights.sum() - (weights**2).sum() / weights.sum()
    return math.sqrt(excess / per_variance) if excess > 0 and per_variance > 0 else 0.0


class FixedEffect(Likelihood):
    """Every study has the same effect."""

    def __init__(self, log_density: LogDensity, sizes: Array, errors: Array) -> None:
        self._log_density, self._peak = log_density, pooled(sizes, errors)
        self.at_zero = float(self.log_density(np.zeros(1))[0])

    def log_density(self, effects: Array) -> Array:
        return self._log_density(effects, 0.0)

    def log_ratio(self, effects: Array) -> Array:
        return self.log_density(effects) - self.at_zero

    @property
    def peak(self) -> tuple[float, float]:
        return self._peak

    def evidence(self, tested: Hypotheses) -> Integral:
        """The log marginal likelihood, where H1 and H0 are equally likely."""
        h1, h0 = self.under_both(tested)
        return h1.plus(h0).scaled(self.at_zero - math.log(2))


class RandomEffects(FixedEffect):
    """The studies' effects are normal about the mean one.

    The density is tabulated once, over log tau and the mean effect, and then read from a spline.
    """

    def __init__(self, log_density: LogDensity, sizes: Array, errors: Array) -> None:
        from scipy.interpolate import RectBivariateSpline

        count, (self._centre, error) = len(sizes), pooled(sizes, errors)
        self._typical_error = error * math.sqrt(count)
        # Studies that agree pull tau down to about its scale over their number.
        first = math.log(TAU_SCALE / (50 + 3 * count))
        last = math.log(1e4 * max(1, np.abs(sizes).max()))
        coarse = np.arange(first, last + _COARSE_STEP, _COARSE_STEP)
        table = [
            log_density(self._centre + _OFFSETS * self._spread(each), math.exp(each))
            for each in coarse
        ]
        self._spline = RectBivariateSpline(coarse, _OFFSETS, table, kx=5, ky=5)
        step = min(0.1, (2 * count) ** -0.5)  # the SD of log tau is never less
        self._log_taus = np.arange(first, last, step)
        inverse = TAU_SCALE * np.exp(-self._log_taus)
        self._log_weights = np.log(inverse * step) - inverse
        self._peak = pooled(sizes, errors, max(tau_by_moments(sizes, errors), TAU_SCALE))
        self.at_zero = float(self.log_density(np.zeros(1))[0])
        self.error = sum(self._miss(log_density, effect) for effect in (0, self._peak[0]))

    def _spread(self, log_tau: Numbers) -> Array:
        return np.hypot(np.exp(log_tau), self._typical_error)

    def _joint(self, effects: Array) -> Array:
        """With tau's prior mass, on a last axis."""
        offsets = (effects[..., None] - self._centre) / self._spread(self._log_taus)
        return self._spline.ev(self._log_taus, offsets.clip(*_OFFSETS[[0, -1]])) + self._log_weights

    def _miss(self, log_density: LogDensity, effect: float) -> float:
        """The spline's, at the likeliest few values of tau."""
        joint = self._joint(np.array(effect))
        best = np.argsort(joint)[-3:]
        direct = log_density(effect, np.exp(self._log_taus[best])) + self._log_weights[best]
        return float(np.abs(direct - joint[best]).max())

    def log_density(self, effects: Array) -> Array:
        return log_sum_exp(self._joint(effects))

    def _cells(self, effect: Marginal) -> tuple[Array, Array, Array]:
        """Of the effect's posterior: their middles, their widths, and their masses by tau."""
        edges = effect.values[::_EVERY]
        middles, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        by_tau = special.softmax(self._joint(middles), axis=1)
        return middles, widths, np.diff(effect.below[::_EVERY])[:, None] * by_tau

    def tau(self, effect: Marginal) -> Marginal:
        """Its posterior, from that of the mean effect under this model."""
        from scipy.interpolate import CubicSpline

        masses = self._cells(effect)[2].sum(axis=0)
        first, last = np.flatnonzero(masses > 1e-15)[[0, -1]]
        kept = slice(first, last + 1)
        log_density = CubicSpline(self._log_taus[kept], np.log(masses[kept] + 1e-20))
        fine = np.linspace(self._log_taus[first], self._log_taus[last], 4001)
        return Marginal.on_grid(fine, np.exp(log_density(fine))).mapped(np.exp, np.exp)

    def new_study(self, effect: Marginal) -> Callable[[Array], Array]:
        """The density of a new study's effect, from the posterior of the mean one."""
        middles, widths, masses = self._cells(effect)
        cells, taus = np.nonzero(masses > 1e-13)
        # A tau that is narrower than its cell would leave ripples.
        sds = np.maximum(np.exp(self._log_taus[taus]), 0.8 * widths[cells])
        means, heights = middles[cells], masses[cells, taus] / (sds * math.sqrt(2 * math.pi))
        return lambda values: np.array(
            [np.exp(-0.5 * ((value - means) / sds) ** 2) @ heights for value in values]
        )


class AveragedEffect(Likelihood):
    """Over models of equal prior weight, the widest first."""

    def __init__(self, models: Sequence[FixedEffect]) -> None:
        self.models, self.error = models, max(model.error for model in models)
        at_zero = np.array([model.at_zero for model in models])
        self.at_zero = float(special.logsumexp(at_zero) - math.log(len(models)))
        self._log_shares = special.log_softmax(at_zero)

    def log_ratio(self, effects: Array) -> Array:
        total: Numbers = np.logaddexp.reduce([model.log_density(effects) for model in self.models])
        return total - math.log(len(self.models)) - self.at_zero

    @property
    def peak(self) -> tuple[float, float]:
        return self.models[0].peak

    @property
    def marks(self) -> Marks:
        return [model.peak for model in self.models]

    def _terms(self, prior: Any, scales: Numbers, region: Region) -> list[Integral]:
        pairs = zip(self.models, self._log_shares, strict=True)
        return [model.integral(prior, scales, region).scaled(share) for model, share in pairs]

    def integral(self, prior: Any, scales: Numbers, region: Region) -> Integral:
        return reduce(Integral.plus, self._terms(prior, scales, region))

    def weights(self, prior: Any) -> Array:
        """Each model's posterior probability, given an effect with this prior."""
        terms = self._terms(prior, prior.scale, self.support)
        return special.softmax([term.log_value for term in terms])
