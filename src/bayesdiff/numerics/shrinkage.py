"""The share of true effects in a batch, their sizes and their signs, learnt together.

As in adaptive shrinkage (Stephens 2017), an effect is 0 or comes from a mixture over many sizes. It
departs from that twice. The learnt parts are bumps at plus and minus each size, as normals around 0
would take the nulls for the middle of the effects. And a row's prior is learnt from the other rows
alone, and two imaginary ones: a null, and one with the row's own default prior. So a lone row keeps
that prior, at even odds, and each further row moves it a little. Correlated rows count as fewer.

Both signs share the sizes. The share of rises among the effects has a uniform prior.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array

_SIZES = 2 ** np.arange(-22, 9.1, 0.5)  # in SDs of the data: a scale that all metrics share
_EDGES = np.sqrt(_SIZES[1:] * _SIZES[:-1])
_SIGNS = np.array([1, -1])[:, None, None]
_BUMP_WIDTH = 0.25  # of its size; neighbours then overlap
_LEAST_LEARNT = 1.8  # in its standard errors; a row cannot tell smaller effects from none
_LARGEST_Z, _MOST_ROUNDS = 40, 500
_TOLERANCE = 1e-5  # of one round's change; the probabilities are then good to about 1e-4


class Rows(NamedTuple):
    """What each row shows.

    Attributes:
        z: Its estimate, over its error.
        errors: That error, in SDs.
        scales: That of its default Cauchy prior, in SDs.
        log_bf10: That of this prior against 0; NaN if it is not known.
        worth: The share of an independent row that it is; 0 for one that must teach nothing.
    """

    z: Array
    errors: Array
    scales: Array
    log_bf10: Array
    worth: Array


class Learnt(NamedTuple):
    """Each row's posterior. An axis of two is for a rise, and then a fall.

    Attributes:
        chances: Those of each sign. What is left is that of no effect.
        means: The effect's, over the row's error.
        log_support: For each sign, the learnt effects' number times their Bayes factor.
        nulls: The learnt number of nulls, with the imaginary one.
    """

    chances: Array
    means: Array
    log_support: Array
    nulls: Array

    def one_sided(self, side: int, log_bf10: Array) -> Array:
        """The probability of an effect on the side 0 or 1, which has these Bayes factors."""
        with np.errstate(invalid="ignore"):  # a row may have none
            support = np.logaddexp(self.log_support[side], log_bf10)
        return special.expit(support - np.log(self.nulls))


class _Parts(NamedTuple):
    """Of a prior: each one's log likelihood against no effect, and the posterior that it gives."""

    logs: Array
    means: Array
    sds: Array

    def summed(self, weights: Array) -> tuple[Array, Array]:
        """By row, the weights on each sign, and the weighted sum of the means."""
        scores = self.means / self.sds
        lesser = special.ndtr(-np.abs(scores)) * weights
        rises = np.where(scores > 0, weights - lesser, lesser)
        falls = np.where(scores > 0, lesser, weights - lesser)
        return np.array([rises.sum(-1), falls.sum(-1)]), (weights * self.means).sum(-1)


def _default(rows: Rows) -> tuple[Array, _Parts]:
    """The default prior as normals of each size, at the z that gives each row's Bayes factor.

    That z allows for a likelihood whose tails are not normal.
    """
    below = special.erfc(rows.scales[:, None] / _EDGES / np.sqrt(2))
    variances = (_SIZES / rows.errors[:, None]) ** 2
    with np.errstate(divide="ignore"):
        at_zero = np.log(np.diff(below, prepend=0, append=1) / np.sqrt(1 + variances))
    kept, squares = variances / (1 + variances), np.abs(rows.z).clip(max=_LARGEST_Z) ** 2
    known = rows.log_bf10.clip(max=_LARGEST_Z**2 / 2)
    for _ in range(8):  # Newton's method; the log Bayes factor is convex in z²
        logs = at_zero + squares[:, None] * kept / 2
        terms = np.exp(logs - (peak := logs.max(axis=1))[:, None])
        miss = np.nan_to_num(known - peak - np.log(total := terms.sum(axis=1)))
        squares, before = (squares + 2 * miss * total / np.vecdot(terms, kept)), squares
        if np.abs((squares := squares.clip(0, _LARGEST_Z**2)) - before).max() < _TOLERANCE:
            break
    z = np.copysign(np.sqrt(squares), rows.z)
    return z, _Parts(logs + miss[:, None], z[:, None] * kept, np.sqrt(kept))


def _bumps(z: Array, sizes: Array) -> _Parts:
    """Shaped (sign, row, size). The sizes are in each row's errors."""
    variances, gaps = 1 + (_BUMP_WIDTH * sizes) ** 2, _SIGNS * sizes - z[:, None]
    logs = (z[:, None] ** 2 - gaps**2 / variances - np.log(variances)) / 2
    return _Parts(logs, z[:, None] + gaps / variances, _BUMP_WIDTH * sizes / np.sqrt(variances))


def learn(rows: Rows) -> Learnt:
    z, default = _default(rows)
    least = np.minimum(_LEAST_LEARNT * rows.errors, _SIZES[-1])
    most = max(np.abs(z * rows.errors).max(), least.max()) * 2
    is_learnt, can_tell = (least.min() <= _SIZES) & (most >= _SIZES), least[:, None] <= _SIZES
    bumps = _bumps(z, _SIZES[is_learnt] / rows.errors[:, None])
    peak = np.maximum(np.maximum(default.logs.max(axis=1), bumps.logs.max(axis=(0, 2))), 0)
    by_default, by_bump = (np.exp(part.logs - peak[:, None]) for part in (default, bumps))
    at_null, at_default = np.exp(-peak), by_default.sum(axis=1)
    # An effect from the default prior counts toward the bumps that suit it, if it is not too small.
    seen, can_tell = np.vecdot(by_default, can_tell), can_tell[:, is_learnt]
    suited = special.softmax(np.where(can_tell, bumps.logs, -np.inf), axis=(0, 2)) * seen[:, None]
    told, is_blind, teaches = by_bump * can_tell, 1.0 - can_tell, 1.0 * (rows.worth > 0)
    taught = np.column_stack([suited.sum(axis=0), suited.sum(axis=2).T])

    def prior(shares: Array) -> tuple[Array, Array, Array]:
        """The others' effects of each size, the share of each sign among them, and their nulls."""
        others = np.maximum(rows.worth @ shares - teaches[:, None] * shares, 0)
        sizes, signs = others[:, :-2], others[:, -2:].T + 1
        nulls = np.maximum(rows.worth.sum() + 1 - teaches - sizes.sum(axis=1), 1)
        return sizes, signs / signs.sum(axis=0), nulls

    def updated(shares: Array) -> Array:
        """Each row's chances of each size, and then of each sign."""
        sizes, signs, nulls = prior(shares)
        total = (signs * np.vecdot(sizes, by_bump)).sum(axis=0) + at_default + nulls * at_null
        shares = taught.copy()
        shares[:, :-2] += sizes * np.einsum("sr,srk->rk", signs, told)
        shares[:, -2:] += (signs * np.vecdot(sizes, told)).T
        shares /= np.maximum(total, 1e-300)[:, None]
        # Between no effect and one too small for it to see, a row goes with the others.
        rest = (1 - shares[:, -2] - shares[:, -1]) / (np.vecdot(sizes, is_blind) + nulls)
        shares[:, :-2] += sizes * is_blind * rest[:, None]
        return shares

    start = taught / np.maximum(at_null + at_default, 1e-300)[:, None]
    sizes, signs, nulls = prior(_fixed_point(updated, start))
    support, learnt_mean = bumps.summed(signs[..., None] * sizes * by_bump)
    (own, own_mean), support = default.summed(by_default), support.sum(axis=1)
    total = np.maximum(support.sum(axis=0) + at_default + nulls * at_null, 1e-300)
    # Back from the z that stood in for the row's own, and from the greatest that is worked with.
    chances, within = (support + own) / total, rows.z.clip(-_LARGEST_Z, _LARGEST_Z)
    means = (learnt_mean.sum(axis=0) + own_mean) / total * np.hypot(within, 1) / np.hypot(z, 1)
    means += (rows.z - within) * chances.sum(axis=0)
    with np.errstate(divide="ignore"):
        return Learnt(chances, means, np.log(support) + peak, nulls)


def _fixed_point(updated: Callable[[Array], Array], shares: Array) -> Array:
    """By SQUAREM (Varadhan and Roland 2008), as plain rounds would take thousands."""
    longest = 1.0
    for _ in range(_MOST_ROUNDS):
        step = (once := updated(shares)) - shares
        if np.abs(step).max() < _TOLERANCE:
            return once
        bend = updated(once) - once - step
        length = float(np.clip(np.linalg.norm(step) / (np.linalg.norm(bend) or 1), 1, longest))
        longest *= 2 if length == longest else 1
        shares = updated(np.maximum(shares + 2 * length * step + length**2 * bend, 0))
    return shares
