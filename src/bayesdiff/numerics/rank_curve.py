"""The likelihood of the latent effect in a rank test (van Doorn et al. 2020), with its error."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array
from bayesdiff.numerics.rank_likelihood import Ordering, pooled_quantile

_BLOCKS = 40
_FIRST_DRAWS, _MOST_DRAWS = 256, 16_384
_TARGET_ERROR, _TARGET_SHARE = 0.005, 2e-4  # of the log likelihood ratio
_FURTHEST_SHIFT = 9.0  # 18 SDs apart, no two values of the 1e10 allowed would be out of order
_NODES = np.sinh(np.arange(-24, 25) * 0.45) * 1.5  # in standard errors
_SAMPLED = np.array([-12, -5, -2.5, -1, 0, 1, 2.5, 5, 12])


def superiority(counts: Array, signed: bool) -> float:
    """The share of pairs in which the first kind is higher, or of rank sums that are positive."""
    sizes = counts.sum(axis=0)
    if signed:
        ranks = sizes.cumsum() - (sizes - 1) / 2
        return float(counts[0] @ ranks / (sizes @ ranks))
    return float(counts[0] @ (counts[1].cumsum() - counts[1] / 2) / counts.sum(axis=1).prod())


def _added(values: Array, starts: Any) -> Array:
    return np.add.reduceat(values, np.flatnonzero(starts), axis=-1)


def _runs(counts: Array) -> Array:
    """Neighbours of one kind are one block: their order says nothing."""
    kind = np.sign(counts[0]) - np.sign(counts[1])
    return _added(counts, np.append(True, (kind[1:] != kind[:-1]) | (kind[1:] == 0)))


def _merged(runs: Array, shift: float, signed: bool, blocks: int) -> Ordering:
    """Runs that lie close together become one block, which keeps how its kinds lean."""
    if runs.shape[1] <= blocks:
        return Ordering(runs, 0 * runs[0], 0 * runs[0], signed)
    sizes = runs.sum(axis=0)
    shares = sizes.cumsum()[:-1] / (sizes.sum() + 1)
    edges = pooled_quantile(shares, shift, runs[0].sum() / sizes.sum(), signed)
    # The first and last runs reach without limit, so they stay apart, as wide ones do.
    places = np.concatenate([edges[:1], (edges[1:] + edges[:-1]) / 2, edges[-1:]])
    widths, step = np.diff(edges, prepend=-np.inf, append=np.inf), np.ptp(edges) / blocks
    is_wide = widths > step
    starts = np.append(True, (np.diff(places // step) > 0) | is_wide[1:] | is_wide[:-1])
    block, counts = starts.cumsum() - 1, _added(runs, starts)
    total = counts.sum(axis=0)
    places = (places - (_added(sizes * places, starts) / total)[block]) / (
        _added(widths, starts)[block]
    )
    variance = counts.prod(axis=0) / total**2 * _added(sizes * places**2, starts)
    return Ordering(counts, _added(runs[0] * places, starts), variance, signed)


@dataclass(frozen=True, eq=False)
class RankCurve:
    """The log likelihood ratio against no effect, known at `deltas`, and constant beyond them."""

    estimate: float
    standard_error: float
    deltas: Array
    log_ratios: Array
    errors: Array

    @classmethod
    def of(cls, counts: Array, signed: bool) -> RankCurve:
        """From each kind's count at each distinct value, or if `signed` at each distinct size."""
        per_shift, runs, n = (1 if signed else 2), _runs(counts), counts.sum()
        pairs = n * (n + 1) / 2 if signed else counts.sum(axis=1).prod()
        shift = special.ndtri((superiority(counts, signed) * pairs + 0.5) / (pairs + 1)) / 2**0.5
        error = math.sqrt((1 / n if signed else n / pairs / 4) + shift**2 / n)
        if runs.shape[1] == 1:  # all of one sign, or all tied
            shifts = np.linspace(-1, 1, 721) * _FURTHEST_SHIFT
            logs = signed * (special.log_ndtr(np.outer(shifts, [1, -1])) + math.log(2)) @ runs[:, 0]
            return cls(per_shift * shift, per_shift * error, per_shift * shifts, logs, 0 * logs)
        fine, coarse = (_merged(runs, shift, signed, size) for size in (_BLOCKS, _BLOCKS // 2))
        nodes = np.concatenate([shift + error * _NODES, [-_FURTHEST_SHIFT, 0, _FURTHEST_SHIFT]])
        shifts = _spaced(nodes, error / 4)
        logs = fine.peaks(shifts).log_values
        logs -= logs[shifts == 0]
        sampled = _spaced(np.append(shift + error * _SAMPLED, 0), error / 4)
        wanted, draws = _TARGET_ERROR + _TARGET_SHARE * logs.max(), _FIRST_DRAWS
        shares = special.softmax(np.interp(sampled, shifts, logs) - np.log1p(sampled**2))
        while True:
            corrections, errors = fine.corrections(sampled, draws)
            if (excess := shares @ errors / wanted) <= 1 or draws == _MOST_DRAWS:
                break
            draws = min(math.ceil(1.3 * draws * excess**2), _MOST_DRAWS)
        if runs.shape[1] > _BLOCKS:
            # Twice as wide a block errs at least four times as much.
            rough = coarse.peaks(sampled).log_values
            rough += corrections - corrections[sampled == 0] - rough[sampled == 0]
            exact = _smooth(shifts, logs)(sampled) + corrections
            errors = np.hypot(errors, (rough - exact) / 3)
        logs += _smooth(sampled, corrections)(shifts.clip(*sampled[[0, -1]]))
        errors = np.interp(shifts, sampled, errors)
        return cls(per_shift * shift, per_shift * error, per_shift * shifts, logs, errors)

    def __call__(self, delta: Array) -> Array:
        return _smooth(self.deltas, self.log_ratios)(np.clip(delta, *self.deltas[[0, -1]]))

    def error(self, delta: Array) -> Array:
        return np.interp(delta, self.deltas, self.errors)


def _spaced(shifts: Array, least_gap: float) -> Array:
    """In order, within reach, and with none too near 0 or an end."""
    shifts = np.unique(shifts.clip(-_FURTHEST_SHIFT, _FURTHEST_SHIFT))
    gaps = np.minimum(np.abs(shifts), _FURTHEST_SHIFT - np.abs(shifts))
    return shifts[(gaps == 0) | (gaps > least_gap)]


def _smooth(nodes: Array, values: Array) -> Any:
    from scipy.interpolate import CubicSpline

    return CubicSpline(nodes, values)
