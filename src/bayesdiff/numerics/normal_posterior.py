"""The exact posterior of a normal t-test's quantities but delta, in units of the data's SD.

Given the groups' SDs, every density is closed. So each is a sum over a grid of those SDs, which is
checked against a finer grid.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.hypotheses import EVERYWHERE, Region
from bayesdiff.core.priors import EffectPrior
from bayesdiff.core.samples import Moments
from bayesdiff.numerics import normal_evidence, normal_model
from bayesdiff.numerics.marginal import Marginal, Marks
from bayesdiff.numerics.normal_model import Given, Slopes
from bayesdiff.numerics.quadrature import log_sum_exp
from bayesdiff.numerics.spread_grid import nodes, rho_mark, sd_marks, settled
from bayesdiff.numerics.t_evidence import log_weighted_ratio

_LOG_SD_RANGE = (-12, 80)  # lower, and a group that its covariates fit exactly leaves only rounding


class _Linear(NamedTuple):
    """The estimate of a quantity that is linear in the data, given the groups' variances."""

    centre: Numbers
    variance: Numbers
    with_difference: Numbers  # its covariance


@dataclass(frozen=True, eq=False)
class NormalPosterior:
    prior: EffectPrior
    groups: Sequence[Moments]
    half_normal: bool
    equal_var: bool = True
    slopes: Slopes = normal_model.NO_SLOPES
    _grids: dict[float, tuple[Given, Array, Array]] = field(default_factory=dict, init=False)

    def difference(self, regions: Sequence[Region] = (EVERYWHERE,)) -> Marginal:
        def log_density(values: Array, step: float) -> Array:
            given, log_weight, _ = self._grid(step)
            values, sd = values[:, None], np.sqrt(given.pooled_variance)
            fit = _log_normal(given.difference - values, given.difference_variance)
            return log_sum_exp(log_weight + fit + self.prior.log_pdf(values / sd) - np.log(sd))

        best = self._best_fit()
        own = float(best.difference), math.sqrt(best.difference_variance)
        return settled(log_density, [own, *self.prior.marks], regions)

    def mean(self, group: int) -> Marginal:
        def linear(given: Given, _: Array) -> _Linear:
            with_difference = (given.variances[group] - given.covariance) * (-1 if group else 1)
            return _Linear(given.means[group], given.variances[group], with_difference)

        return self._of_linear(linear)

    def slope(self, row: Array) -> Marginal:
        """Of a sum of the turned covariates' slopes, with these weights."""
        share_x, products, (offset_x, offset_y) = self.slopes

        def linear(given: Given, precisions: Array) -> _Linear:
            spread = 1 / (precisions @ [share_x, 1 - share_x])
            best = spread * (precisions @ products)
            return _Linear(best @ row, spread @ row**2, spread @ (row * (offset_y - offset_x)))

        return self._of_linear(linear)

    def _of_linear(self, linear: Callable[[Given, Array], _Linear]) -> Marginal:
        """`linear` takes what is known given the groups' variances, and their two precisions."""

        def log_density(values: Array, step: float) -> Array:
            given, log_weight, precisions = self._grid(step)
            centre, variance, with_difference = linear(given, precisions)
            miss, slope = values[:, None] - centre, with_difference / variance
            rest = given.difference_variance - slope**2 * variance
            effect = self._log_effect(given, given.difference + slope * miss, rest)
            return log_sum_exp(log_weight + _log_normal(miss, variance) + effect)

        log_sds = np.array([centre for centre, _ in self._sd_marks])
        best = linear(self._best_fit(), np.exp(-2 * log_sds))
        return settled(log_density, [(float(best.centre), math.sqrt(best.variance))])

    def sd(self, group: int) -> Marginal:
        def log_density(log_sd: Array, step: float) -> Array:
            own = log_sd[:, None]
            other, log_weight = (own, 0) if self.equal_var else nodes(marks[1 - group], step)
            given, log_prior = self._given(*((other, own) if group else (own, other)))
            effect = self._log_effect(given, given.difference, given.difference_variance)
            return log_sum_exp(log_weight + log_prior + effect)

        marks = self._sd_marks
        limits = marks[group][0] + _LOG_SD_RANGE[0], marks[group][0] + _LOG_SD_RANGE[1]
        return settled(log_density, [marks[group]], [limits]).mapped(np.exp, np.exp)

    def rho(self) -> Marginal:
        def log_density(logit_rho: Array) -> Array:
            null, statistic = self._given_share(logit_rho)
            return null + log_weighted_ratio(statistic, self.prior, self.prior.scale, EVERYWHERE)[0]

        centre = rho_mark(self._sd_marks)[0]
        logit = Marginal.of(log_density, [rho_mark(self._sd_marks)], [(centre - 30, centre + 30)])
        return logit.mapped(special.expit, lambda z: special.expit(z) * special.expit(-z))

    def _given_share(self, logit_rho: Numbers) -> tuple[Array, normal_evidence.Statistic]:
        """With rho's prior."""
        x, y = self.groups
        null, statistic = normal_evidence.given_share(
            logit_rho, x, y, self.half_normal, self.slopes
        )
        return null + normal_evidence.log_logistic(logit_rho), statistic

    @property
    def _sd_marks(self) -> Marks:
        return sd_marks(self.groups, self.slopes, self.equal_var)

    def _best_fit(self) -> Given:
        return self._given(*(centre for centre, _ in self._sd_marks))[0]

    def _given(self, log_sd_x: Numbers, log_sd_y: Numbers) -> tuple[Given, Array]:
        """With the log of all that does not depend on the effect."""
        a, b = np.exp(2 * log_sd_x), np.exp(2 * log_sd_y)
        if len(self.groups) == 1:
            given = normal_model.one_group(a, self.groups[0])
        else:
            given = normal_model.two_groups(a, b, self.groups[0], self.groups[1], self.slopes)
        log_rest = given.log_factor - given.within / 2 + normal_evidence.log_logistic(np.log(b / a))
        variance = 2 / (1 / a + 1 / b)
        return given, log_rest + self.half_normal * (np.log(variance) - variance) / 2

    def _grid(self, step: float) -> tuple[Given, Array, Array]:
        """With each node's log weight, and its two precisions."""
        if step not in self._grids:
            (x, weight_x), (y, weight_y) = (nodes(mark, step, -4) for mark in self._sd_marks)
            if not self.equal_var:
                x, y = (each.ravel() for each in np.meshgrid(x, y, indexing="ij"))
                weight_x = np.add.outer(weight_x, weight_y).ravel()
            given, log_rest = self._given(x, y)
            self._grids[step] = given, log_rest + weight_x, np.exp(-2 * np.column_stack([x, y]))
        return self._grids[step]

    def _log_effect(self, given: Given, estimate: Numbers, variance: Numbers) -> Array:
        """The density of an estimate of the difference, with the effect integrated out."""
        sd = np.sqrt(given.pooled_variance)
        return self.prior.log_pdf_blurred(estimate / sd, np.sqrt(variance) / sd) - np.log(sd)


def _log_normal(miss: Numbers, variance: Numbers) -> Array:
    return -(miss**2 / variance + np.log(variance)) / 2
