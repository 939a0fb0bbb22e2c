"""The share of true effects in a batch, and their sizes, learnt together.

As in adaptive shrinkage (Stephens 2017), an effect is 0 or comes from a mixture over many sizes. It
departs from that twice. The learnt parts are bumps at plus and minus each size, as normals around 0
would take the nulls for the middle of the effects. And a row's prior is learnt from the other rows
alone, and two imaginary ones: a null, and one with the row's own default prior. So a lone row keeps
that prior, at even odds, and each further row moves it a little. Correlated rows count as fewer.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array

SIZES = 2 ** np.arange(-22, 9.1, 0.5)
"""In SDs of the data: a scale that all metrics share."""
EDGES = np.sqrt(SIZES[1:] * SIZES[:-1])
_BUMP_WIDTH = 0.25  # of its size; neighbours then overlap
_LEAST_LEARNT = 1.8  # in its standard errors; a row cannot tell smaller effects from none
_LARGEST_Z, _MOST_ROUNDS = 40, 1000


class Rows(NamedTuple):
    """Estimates over their errors; those errors in SDs; and priors, as normals of each size.

    `worth` is the share of an independent row that each is.
    """

    z: Array
    errors: Array
    priors: Array
    worth: Array

    @property
    def kept(self) -> Array:
        """The share of an estimate that a normal of each size leaves."""
        return 1 / (1 + (self.errors[:, None] / SIZES) ** 2)

    def log_ratios(self, side: int) -> Array:
        """The likelihood of each size, against no effect. `side` is 1, -1, or 0 for both."""
        z, kept = self.z[:, None].clip(-_LARGEST_Z, _LARGEST_Z), self.kept
        logs = (z * z * kept - np.log1p((SIZES / self.errors[:, None]) ** 2)) / 2
        return logs + np.log(2) + special.log_ndtr(side * z * np.sqrt(kept)) if side else logs

    def matched(self, log_bf10: Array, side: int) -> "Rows":
        """With the z's that give these Bayes factors, which know each likelihood's real tails."""
        signs = np.full(len(self.z), side) if side else np.where(self.z < 0, -1, 1)
        z = np.full(len(self.z), 0 if side else _LARGEST_Z / 2)
        step = _LARGEST_Z / (1 if side else 2)
        for _ in range(18):
            logs = self._replace(z=signs * z).log_ratios(side)
            peak = np.max(logs, axis=1, where=self.priors > 0, initial=-np.inf)
            terms = self.priors * np.exp(np.minimum(logs - peak[:, None], 0))
            step /= 2
            z = z + step * np.sign(log_bf10 - peak - np.log(terms.sum(axis=1)))
        return self._replace(z=signs * z)


def _bumps(rows: Rows, sizes: Array, side: int) -> tuple[Array, Array]:
    """Each one's log likelihood against no effect, and the share of the estimate that it leaves."""
    z = rows.z[:, None].clip(-_LARGEST_Z, _LARGEST_Z)
    z, centres = np.where(z == 0, 1e-9, z), sizes / rows.errors[:, None]
    variances = 1 + (_BUMP_WIDTH * centres) ** 2
    signs = np.array([side] if side else [1, -1])[:, None, None]
    logs = (z * z - (z - signs * centres) ** 2 / variances - np.log(variances)) / 2
    means = z + (signs * centres - z) / variances
    if side:  # or a bump's tail would explain a large effect on the other side
        logs += special.log_ndtr(side * means * np.sqrt(variances) / (_BUMP_WIDTH * centres))
    means = (special.softmax(logs, axis=0) * means).sum(axis=0)
    return special.logsumexp(logs, axis=0) - np.log(len(signs)), means / z


def learn(rows: Rows, side: int = 0, log_bf10: Array | None = None) -> tuple[Array, Array]:
    """Each row's probability of an effect, and the share of its estimate that it should keep."""
    with np.errstate(divide="ignore"):
        logs = rows.log_ratios(side) + np.log(rows.priors)
    if log_bf10 is not None:
        logs += (log_bf10.clip(max=_LARGEST_Z**2 / 2) - special.logsumexp(logs, axis=1))[:, None]
    least = np.minimum(_LEAST_LEARNT * rows.errors, SIZES[-1])
    most = max(np.abs(rows.z * rows.errors).max(), least.max()) * 2
    is_learnt, can_tell = (least.min() <= SIZES) & (most >= SIZES), least[:, None] <= SIZES
    log_bumps, kept = _bumps(rows, SIZES[is_learnt], side)
    peak = np.maximum(np.maximum(logs.max(axis=1), log_bumps.max(axis=1)), 0)[:, None]
    by_default, bumps, at_null = np.exp(logs - peak), np.exp(log_bumps - peak), np.exp(-peak[:, 0])
    default, seen = by_default.sum(axis=1), (by_default * can_tell).sum(axis=1)
    # An effect from the default prior counts toward the sizes that suit it, if it is not too small.
    can_tell = can_tell[:, is_learnt]
    taught = seen[:, None] * special.softmax(np.where(can_tell, log_bumps, -np.inf), axis=1)
    shares = taught / np.maximum(at_null + default, 1e-300)[:, None]
    for _ in range(_MOST_ROUNDS):
        others = (rows.worth @ shares - shares).clip(0)
        nulls = (rows.worth.sum() - others.sum(axis=1)).clip(1)
        terms, null = others * bumps, nulls * at_null
        total = np.maximum(terms.sum(axis=1) + default + null, 1e-300)
        shares, before = (terms * can_tell + taught) / total[:, None], shares
        # Between no effect and one too small for it to see, a row goes with the others.
        unseen = others * ~can_tell
        shares += unseen * ((1 - shares.sum(axis=1)) / (unseen.sum(axis=1) + nulls))[:, None]
        if np.abs(shares - before).max() < 1e-6:
            break
    whole = (terms * kept).sum(axis=1) + (by_default * rows.kept).sum(axis=1)
    return 1 - null / total, (whole / total).clip(0, 1)
