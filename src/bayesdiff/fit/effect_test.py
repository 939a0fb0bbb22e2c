"""Any hypothesis about a two-group model's effect, from one fit under the family's own priors."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.evidence import BayesFactor
from bayesdiff.core.hypotheses import Hypotheses, Region
from bayesdiff.models.two_group import TwoGroupModel
from bayesdiff.numerics.effect_curve import EffectCurve, log_widths
from bayesdiff.numerics.quadrature import Integral

_MAX_ERROR, _MAX_RELATIVE_ERROR = 0.25, 0.1


@dataclass(frozen=True, eq=False)
class EffectTest:
    """`own` is the Bayes factor under the family's priors. All else is on the effect's scale."""

    model: TwoGroupModel
    curve: EffectCurve
    own: BayesFactor

    @classmethod
    def of(cls, model: TwoGroupModel, draws: Array, own: BayesFactor) -> "EffectTest":
        size = min(sample.n - sample.distinct.weights.max() for sample in model.samples)
        curve = EffectCurve.of(draws, -model.own_log_prior(draws), -own.log_bf10, size)
        return cls(model, curve, own)

    def by(self, own: BayesFactor) -> "EffectTest":
        """With another route's value."""
        return replace(self, curve=replace(self.curve, log_at_zero=-own.log_bf10), own=own)

    def _grids(self, regions: list[Region], prior: Any) -> list[Array]:
        step = self.model.effect_per_difference
        marks = [(0.0, self.curve.spread)] + [
            (at * step, w * step) for at, w in (prior.marks if prior else ())
        ]
        return [self.curve.grid((low * step, high * step), marks) for low, high in regions]

    def bayes_factor(self, other: Hypotheses | None = None) -> BayesFactor:
        """Of the model's hypotheses, or of others."""
        tested, null = other or self.model.tested, Integral(self.curve.log_at_zero, 0.0)

        def mean_over(regions: list[Region]) -> Integral:
            return self.curve.integral(
                partial(self.model.log_prior, tested.prior), self._grids(regions, tested.prior)
            )

        factor = mean_over(tested.regions).over(
            mean_over([tested.interval]) if tested.interval else null
        )
        error = math.hypot(factor.error, self.own.error)
        if not error <= max(_MAX_ERROR, _MAX_RELATIVE_ERROR * abs(factor.log_value)):
            raise EvidenceError("a hypothesis lies where the posterior has too few draws")
        return replace(self.own, log_bf10=float(factor.log_value), error=error)

    def densities(self) -> tuple[Array, Array, Array]:
        """Effects, with H1's prior and posterior densities there."""
        grids = self._grids(self.model.tested.regions, self.model.tested.prior)
        effects, widths = np.concatenate(grids), np.concatenate(list(map(log_widths, grids)))
        prior = self.model.log_prior(self.model.tested.prior, effects)
        both = np.array([prior, prior + self.curve.log_values(effects)[0]])
        prior, posterior = np.exp(both - np.logaddexp.reduce(both + widths, axis=1)[:, None])
        return effects, prior, posterior

    def draws(self, shape: tuple[int, ...], seed: int) -> Array:
        """From H1's posterior."""
        grids = self._grids(self.model.tested.regions, self.model.tested.prior)
        effects, _, posterior = self.densities()
        masses = posterior * np.exp(np.concatenate(list(map(log_widths, grids))))
        rng = np.random.default_rng(seed)
        picks = rng.choice(len(effects), shape, p=masses / masses.sum())
        # Each is spread over its own cell, which stops at its region's ends.
        cells = [np.concatenate([g[:1], (g[1:] + g[:-1]) / 2, g[-1:]]) for g in grids]
        lows, highs = (
            np.concatenate([c[side] for c in cells]) for side in (slice(-1), slice(1, None))
        )
        return rng.uniform(lows[picks], highs[picks])
