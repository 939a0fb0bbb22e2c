"""Two groups' means under flat priors on each mean, log SD and slope (Behrens and Fisher).

Given the ratio of the variances, the two means have a Student-t distribution. So each density is a
mixture of closed forms, over a grid of that ratio which is checked against a finer one.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Indices, Numbers
from bayesdiff.core.samples import Moments
from bayesdiff.numerics import normal_model
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.marginals import Marginals
from bayesdiff.numerics.normal_model import Given, Slopes
from bayesdiff.numerics.spread_grid import nodes, rho_mark, sd_marks, settled

_STEP = 0.5
_MOST_CHANGE = 2e-3  # on doubling the step; the error at the step itself is under its square
_CHECKED = 1e-5  # of the peak's height
_NEGLIGIBLE = 40  # in log units

_Density = Callable[["FlatPosterior", Array, Given], Array]
"""At values shaped (study, point, 1), given each ratio of the variances."""


class _Mixture(NamedTuple):
    """At each ratio of the variances, the Student-t's centres, squared scales and weight."""

    given: Given
    weights: Array


class FlatPosterior:
    """The moments are in units of about their SD, and from `origin`.

    They may be arrays, of many studies. Arrays within are shaped (study, point, ratio).
    """

    def __init__(self, x: Moments, y: Moments, slopes: Slopes, origin: Numbers) -> None:
        self._table = np.array([*x, *y, origin], float).reshape(7, -1, 1, 1)
        self.x, self.y = Moments(*self._table[:3]), Moments(*self._table[3:6])
        self.slopes, self.origin = slopes, self._table[6]
        self.df = self.x.n + self.y.n - 2 - len(slopes.share_x)
        self._ratio_mark = rho_mark(sd_marks((self.x, self.y), slopes))
        self._mixtures: dict[float, _Mixture] = {}

    @cached_property
    def best(self) -> Given:
        """At the likeliest ratio of the variances."""
        return self._given(self._ratio_mark[0])[0]

    @property
    def centre(self) -> Array:
        """The difference's posterior mean, or without covariates its point of symmetry."""
        given, weights = self._mixture(_STEP)
        return np.sum(weights * given.difference, axis=(1, 2))

    def difference(self) -> Marginals:
        return self._linear(lambda given: (given.difference, given.difference_variance))

    def mean(self, group: int) -> Marginals:
        return self._linear(lambda given: (given.means[group], given.variances[group]))

    def relative_difference(self) -> Marginals:
        """The difference over the size of y's mean."""
        best = self.best
        size = np.sqrt((best.means[1] + self.origin) ** 2 + best.variances[1])
        centre = best.difference / size
        width = np.sqrt(best.difference_variance + centre**2 * best.variances[1]) / size
        return self._marginals(FlatPosterior._ratio_density, centre, width)

    def _linear(self, moments_of: Callable[[Given], tuple[Numbers, Numbers]]) -> Marginals:
        def density(own: FlatPosterior, values: Array, given: Given) -> Array:
            centre, variance = moments_of(given)
            squares = (values - centre) ** 2 / (variance * own.df)
            return np.exp(-(own.df + 1) / 2 * np.log1p(squares)) / np.sqrt(variance)

        centre, variance = moments_of(self.best)
        return self._marginals(density, centre, np.sqrt(variance))

    def _marginals(self, density: _Density, centres: Array, widths: Array) -> Marginals:
        def checked(values: Array, studies: Indices) -> Array:
            terms = self._of(studies)._terms(density, values, _STEP)
            heights, coarse = terms.sum(axis=-1), 2 * terms[..., ::2].sum(axis=-1)
            floor = _CHECKED * heights.max(axis=1, keepdims=True)
            is_sure = np.abs(coarse - heights) < _MOST_CHANGE * np.maximum(heights, floor)
            return np.where(is_sure, np.log(heights), np.nan)

        def traced(study: int) -> Marginal:
            own = self._of(np.array([study]))
            return settled(
                lambda values, step: np.log(own._terms(density, values, step)[0].sum(axis=-1)),
                [(centres[study].item(), widths[study].item())],
            )

        return Marginals.of(checked, centres.ravel(), widths.ravel(), traced)

    def _terms(self, density: _Density, values: Array, step: float) -> Array:
        given, weights = self._mixture(step)
        return density(self, values[..., None], given) * weights

    def _of(self, studies: Indices) -> FlatPosterior:
        if len(studies) == len(self.df):
            return self
        table = self._table[:, studies]
        return FlatPosterior(Moments(*table[:3]), Moments(*table[3:6]), self.slopes, table[6])

    def _ratio_density(self, ratio: Array, given: Given) -> Array:
        """A sign that y's mean cannot have is left out, for speed."""
        score = (given.means[1] + self.origin) / np.sqrt(given.variances[1])
        is_sure = np.abs(score) > _far(self.df)
        density = self._ray_density(ratio, given, sign := np.where(score < 0, -1, 1))
        if not is_sure.all():
            density += ~is_sure * self._ray_density(ratio, given, -sign)
        return np.maximum(density, 0)

    def _ray_density(self, ratio: Array, given: Given, sign: Array) -> Array:
        """The joint density's integral along the ray (difference, y's mean) = u (ratio, sign)."""
        df, difference, mean = self.df, given.difference, given.means[1] + self.origin
        of_difference, of_mean = given.difference_variance, given.variances[1]
        covariance = given.covariance - of_mean
        determinant = given.variances[0] * of_mean - given.covariance**2
        # Along the ray, the squared distance is a parabola in u, whose least value is df * miss.
        spread = (of_mean * ratio - 2 * covariance * sign) * ratio + of_difference
        by_difference = of_mean * difference - covariance * mean
        by_mean = of_difference * mean - covariance * difference
        root = np.sqrt(spread)
        toward = (ratio * by_difference + sign * by_mean) / root
        miss = ((ratio * mean - sign * difference) / root) ** 2 / df
        distance = (difference * by_difference + mean * by_mean) / determinant
        at_origin = np.exp(-df / 2 * np.log1p(distance / df)) * np.sqrt(determinant)
        along = toward * np.exp(-(df + 1) / 2 * np.log1p(miss))
        score = toward / np.sqrt((1 + miss) * (determinant * df / (df + 1)))
        if (is_near := score < _far(df + 1)).any():
            along[is_near] *= special.stdtr(
                np.broadcast_to(df + 1, score.shape)[is_near], score[is_near]
            )
        height = np.sqrt(df) * np.exp(special.betaln(0.5, (df + 1) / 2))
        return (at_origin + height * along) / spread

    def _given(self, log_ratio: Numbers) -> tuple[Given, Array]:
        """With the common scale integrated out; and the log likelihood of that ratio."""
        a, b = np.exp(-log_ratio / 2), np.exp(log_ratio / 2)
        given = normal_model.two_groups(a, b, self.x, self.y, self.slopes)
        scale = given.within / self.df
        variances = given.variances[0] * scale, given.variances[1] * scale
        scaled = given._replace(variances=variances, covariance=given.covariance * scale)
        return scaled, given.log_factor - self.df / 2 * np.log(scale)

    def _mixture(self, step: float) -> _Mixture:
        if step not in self._mixtures:
            log_ratios, log_widths = nodes(self._ratio_mark, step)
            given, log_likelihood = self._given(log_ratios)
            weights = special.softmax(log_likelihood + log_widths, axis=-1)
            self._mixtures[step] = _Mixture(given, weights)
        return self._mixtures[step]


def _far(df: Array) -> Array:
    """The score beyond which a Student-t's tail is negligible."""
    return np.sqrt(df * np.expm1(2 * _NEGLIGIBLE / df))
