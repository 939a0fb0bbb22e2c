"""Two groups' means under flat priors on each mean, log SD and slope (Behrens and Fisher).

Given the ratio of the variances, the two means have a Student-t distribution. So each density is a
mixture of closed forms, over a grid of that ratio which is checked against a finer one.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.samples import Moments
from bayesdiff.numerics import normal_model
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.normal_model import Given, Slopes
from bayesdiff.numerics.quadrature import log_sum_exp
from bayesdiff.numerics.spread_grid import nodes, rho_mark, sd_marks, settled


class _Mixture(NamedTuple):
    """At each ratio of the variances, the Student-t's centres, squared scales and weight."""

    given: Given
    log_weights: Array


class FlatPosterior:
    """The moments are in units of about their SD."""

    def __init__(self, x: Moments, y: Moments, slopes: Slopes) -> None:
        self.x, self.y, self.slopes = x, y, slopes
        self.df = x.n + y.n - 2 - len(slopes.share_x)
        self._ratio_mark = rho_mark(sd_marks((x, y), slopes))
        self._mixtures: dict[float, _Mixture] = {}

    @property
    def best(self) -> Given:
        """At the likeliest ratio of the variances."""
        return self._given(self._ratio_mark[0])[0]

    @property
    def centre(self) -> float:
        """The difference's posterior mean, or without covariates its point of symmetry."""
        given, log_weights = self._mixture(0.5)
        return float(np.sum(special.softmax(log_weights) * given.difference))

    def difference(self) -> Marginal:
        return self._linear(lambda given: (given.difference, given.difference_variance))

    def mean(self, group: int) -> Marginal:
        return self._linear(lambda given: (given.means[group], given.variances[group]))

    def relative_difference(self, origin: float) -> Marginal:
        """The difference over the size of y's mean, which is measured from `origin`."""

        def log_density(ratios: Array, step: float) -> Array:
            given, log_weights = self._mixture(step)
            sides = (self._ratio_density(ratios[:, None], given, origin, s) for s in (1, -1))
            return np.log(np.maximum(sum(sides), 0) @ special.softmax(log_weights))

        best = self.best
        size = math.sqrt((best.means[1] + origin) ** 2 + best.variances[1])
        centre = float(best.difference) / size
        width = math.sqrt(best.difference_variance + centre**2 * best.variances[1]) / size
        return settled(log_density, [(centre, width)])

    def _linear(self, moments_of: Callable[[Given], tuple[Numbers, Numbers]]) -> Marginal:
        def log_density(values: Array, step: float) -> Array:
            given, log_weights = self._mixture(step)
            centre, variance = moments_of(given)
            squares = (values[:, None] - centre) ** 2 / (variance * self.df)
            kernel = -((self.df + 1) * np.log1p(squares) + np.log(variance)) / 2
            return log_sum_exp(log_weights + kernel)

        centre, variance = moments_of(self.best)
        return settled(log_density, [(float(centre), math.sqrt(variance))])

    def _ratio_density(self, ratio: Array, given: Given, origin: float, sign: int) -> Array:
        """The joint density's integral along the ray (difference, y's mean) = u (ratio, sign)."""
        df, difference, mean = self.df, given.difference, given.means[1] + origin
        of_difference, of_mean = given.difference_variance, given.variances[1]
        covariance = given.covariance - of_mean
        determinant = given.variances[0] * of_mean - given.covariance**2
        # Along the ray, the squared distance is bend * (u - nearest)² + miss.
        bend = (of_mean * ratio**2 - 2 * covariance * sign * ratio + of_difference) / determinant
        toward = ratio * (of_mean * difference - covariance * mean)
        toward = toward + sign * (of_difference * mean - covariance * difference)
        nearest = toward / (determinant * bend)
        miss = (ratio * mean - sign * difference) ** 2 / (determinant * bend)
        at_origin = np.exp(-df / 2 * np.log1p((miss + bend * nearest**2) / df)) / bend
        reached = special.stdtr(df + 1, nearest * np.sqrt(bend * (df + 1) / (df + miss)))
        log_height = special.betaln(0.5, (df + 1) / 2) - (df + 1) / 2 * np.log1p(miss / df)
        along = nearest * np.sqrt(df / bend) * np.exp(log_height) * reached
        return (at_origin + along) / np.sqrt(determinant)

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
            log_weights = log_likelihood - log_likelihood.max() + log_widths
            self._mixtures[step] = _Mixture(given, log_weights)
        return self._mixtures[step]
