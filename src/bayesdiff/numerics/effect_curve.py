"""The likelihood of an effect, with all else integrated out, from draws and its value at 0.

Draws show the curve where they are many. They cannot show a prior's spike at 0, or a null that lies
far out, but the Bayes factor gives the curve's height there. Between the two it is taken to fall as
a Student-t does. The error has both the draws' noise and how much that shape matters.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.hypotheses import Hypotheses, Region
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.quadrature import Integral, log_sum_exp

_BLOCKS = 8
_TAIL = 0.006  # the share of draws on each side that are too few to show the curve
_KNOTS = 81
_BANDWIDTH = 0.16  # in normal scores, so that each knot rests on about a tenth of the draws
_DRAWS_BEHIND = 1000  # about what such a curve is worth, for a posterior's mean
_NEAR = 0.3  # in spreads
_LOOKS_NORMAL = 15  # degrees of freedom
_DFS = np.geomspace(1, 1e7, 200)
_REACH = special.stdtrit(_DFS, 1 - _TAIL) / special.stdtrit(_DFS, 0.84)
_STEPS = np.sinh(np.linspace(0, 22, 260)) / 50


def _t_shape(z: Numbers, df: Numbers) -> Array:
    return -(df + 1) / 2 * np.log1p(np.square(z) / df)


@dataclass(frozen=True, eq=False)
class EffectCurve(Likelihood):
    """`heights` has a row for all the draws, and one for each block of them."""

    centre: float
    spread: float
    df: float
    least_df: float
    knots: Array
    heights: Array
    log_at_zero: float
    error: float = 0.0

    @classmethod
    def of(
        cls, draws: Array, log_weights: Array, log_at_zero: float, size: float = 0
    ) -> EffectCurve:
        """The weights and the height at 0 take the draws' own prior out of their density.

        A likelihood of `size` informative values is skewed by about 1 / sqrt(size), which limits
        how far from normal its tails can be where the draws look normal.
        """
        draws, weights = draws.ravel(), np.exp(log_weights.ravel() - log_weights.max())
        first, low, centre, high, last = np.quantile(draws, [_TAIL, 0.16, 0.5, 0.84, 1 - _TAIL])
        df = float(_DFS[np.abs(_REACH - (last - first) / (high - low)).argmin()])
        least_df = 5 * math.sqrt(size) if df > _LOOKS_NORMAL else 0
        df = max(df, least_df)
        spread = (high - low) / 2 / special.stdtrit(df, 0.84)

        # On the draws' own normal scores, a kernel narrows where they crowd. It smooths only
        # their ratio to a Student-t density, which is nearly flat, and so has little bias.
        order = np.argsort(draws)
        ordered, ranks = draws[order], np.arange(len(draws))
        at = np.linspace(-1, 1, _KNOTS) * special.ndtri(1 - _TAIL)
        cells = np.linspace(-1, 1, 241) * special.ndtri(1 - 0.5 / len(draws))
        knots, edges = (
            np.interp(special.ndtr(scores) * len(draws) - 0.5, ranks, ordered)
            for scores in (at, cells)
        )
        expected = -np.diff(special.stdtr(df, -(edges - centre) / spread))
        kernel = np.exp(-0.5 * ((at[:, None] - (cells[1:] + cells[:-1]) / 2) / _BANDWIDTH) ** 2)
        cell = np.searchsorted(edges[1:-1], ordered, "right")
        block = order * _BLOCKS // len(draws) * len(expected)
        totals = np.bincount(block + cell, weights[order], _BLOCKS * len(expected))
        seen = totals.reshape(_BLOCKS, -1) * _BLOCKS / len(draws)
        ratios = np.vstack([seen.mean(axis=0), seen]) @ kernel.T / (kernel @ expected)
        log_constant = special.betaln(df / 2, 0.5) + math.log(math.sqrt(df) * spread)
        heights = np.log(np.maximum(ratios, ratios[0] / 20 + 1e-300)) - log_constant
        return cls(centre, spread, df, least_df, knots, heights + log_weights.max(), log_at_zero)

    def log_values(self, effects: Array) -> Array:
        """Rows: the estimate; one from each block; and one with a tail of another shape."""
        z, z_null = (effects - self.centre) / self.spread, -self.centre / self.spread
        both, z_both = np.append(effects, 0.0), np.append(z, z_null)
        rows = np.array([np.interp(both, self.knots, row) for row in self.heights])
        rows = np.vstack([rows, rows[0]]) + _t_shape(z_both, self.df)
        z_end = (np.clip(both, self.knots[0], self.knots[-1]) - self.centre) / self.spread
        tail_dfs = np.full(len(both), self.df)
        if abs(z_null - z_end[-1]) < _NEAR:  # a null by the draws corrects only its neighbours
            pull = np.exp(-0.5 * ((z_both - z_null) / _NEAR) ** 2)
        else:
            start = rows[0, -1] - _t_shape(z_null, self.df) + _t_shape(z_end[-1], self.df)
            falls = _t_shape(z_null, _DFS) - _t_shape(z_end[-1], _DFS)
            is_beyond = (z_both - z_end) * z_null > 0
            tail_dfs[is_beyond] = np.interp(start - self.log_at_zero, -falls, _DFS)
            pull = is_beyond * np.log1p((z_both**2 - z_end**2) / tail_dfs)
            pull = np.minimum(pull / pull[-1], 2)  # uncapped, noise would outgrow the tail
        for which, dfs in (
            (slice(-1), tail_dfs),
            (-1, np.minimum(tail_dfs, max(2 * z_null**2 + 20, self.least_df)) / 2),
        ):
            rows[which] += _t_shape(z_both, dfs) - _t_shape(z_end, dfs)
            rows[which] -= _t_shape(z_both, self.df) - _t_shape(z_end, self.df)
        return (rows + (self.log_at_zero - rows[:, -1:]) * pull)[:, :-1]

    def log_ratio(self, effects: Array) -> Array:
        return self.log_values(effects)[0] - self.log_at_zero

    def _grids(self, prior: Any, regions: Sequence[Region]) -> list[Array]:
        """Points in each region, close together near its ends, the peak, 0 and the prior's peak."""
        marks = [(self.centre, self.spread), (0.0, self.spread), *prior.marks]
        finest = min(width for _, width in marks)
        grids = []
        for region in regions:
            ends = [(end, finest / 20) for end in region if math.isfinite(end)]
            points = [at + side * width * _STEPS for at, width in marks + ends for side in (-1, 1)]
            grids.append(np.unique(np.concatenate(points).clip(*region)))
        return grids

    def average(self, prior: Any, scales: Numbers, regions: Sequence[Region]) -> Integral:
        priors = [prior if s == prior.scale else prior.with_scale(s) for s in np.ravel(scales)]
        found = np.transpose([self._average(each, regions) for each in priors])
        return Integral(*(part.reshape(np.shape(scales)) for part in found))

    def _average(self, prior: Any, regions: Sequence[Region]) -> Integral:
        grids = self._grids(prior, regions)
        effects = np.concatenate(grids)
        terms = prior.log_pdf(effects) + np.concatenate(list(map(_log_widths, grids)))
        whole, *blocks, other_tail = log_sum_exp(terms + self.log_values(effects))
        noise = np.std(blocks, ddof=1) / math.sqrt(_BLOCKS)
        log_value = whole - log_sum_exp(terms) - self.log_at_zero
        return Integral(log_value, math.hypot(noise, (whole - other_tail) / 2))

    def posterior(self, tested: Hypotheses) -> Marginal:
        grids = self._grids(tested.prior, tested.regions)
        effects = np.concatenate(grids)
        logs = self.log_ratio(effects) + tested.prior.log_pdf(effects)
        widths = np.concatenate([np.diff(grid, append=grid[-1]) for grid in grids])
        found = Marginal.on_grid(effects, np.exp(logs - logs.max()), widths)
        return replace(found, draws_behind=_DRAWS_BEHIND)


def _log_widths(grid: Array) -> Array:
    """The trapezoid rule's weights."""
    edges = np.concatenate([grid[:1], (grid[1:] + grid[:-1]) / 2, grid[-1:]])
    return np.log(np.diff(edges) + 1e-300)
