"""Sorting chains into the regions of a posterior's peaks."""

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Draws, Indices
from bayesdiff.engines.base import POINTS
from bayesdiff.numerics.laplace import Mode, nearest_mode

_FOREIGN = 0.25  # the worth of a draw from a chain that was tuned at another peak


def by_peak(modes: list[Mode], tables: list[Draws]) -> tuple[Indices, dict[int, Draws]]:
    """The peak that owns each peak's region, and for each owner the chains that stayed longest.

    A peak that cannot hold its own chains joins the one that they went to. A chain's visits to a
    region, in order, are a Markov chain of the posterior within it.
    """
    owner, (chains, length) = np.arange(len(tables)), tables[0]["lp__"].shape
    if len(tables) == 1:
        return owner, {0: tables[0]}
    pooled = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    nearest = nearest_mode(modes, pooled[POINTS])
    while len(peaks := np.unique(owner)) > 1:
        inside = owner[nearest] == peaks[:, None, None]
        if (sizes := inside.sum(axis=(1, 2))).min() >= chains * length / 4:
            return owner, {
                p: _visits(pooled, i, chains, p) for p, i in zip(peaks, inside, strict=True)
            }
        weakest = peaks[sizes.argmin()]
        hosts = inside[:, weakest * chains : (weakest + 1) * chains].sum(axis=(1, 2))
        owner[owner == weakest] = peaks[hosts.argmax()]
    return owner, {peaks[0]: tables[peaks[0]]}


def _visits(pooled: Draws, inside: np.ndarray, chains: int, peak: int) -> Draws:
    """Cut to one length. Too short a one fails the checks, and is at least long enough for them."""
    worth = inside.sum(axis=1) * np.where(np.arange(len(inside)) // chains == peak, 1, _FOREIGN)
    longest = np.argsort(-worth, kind="stable")[:chains]
    length = max(inside[longest].sum(axis=1).min(), 8)
    steps = np.argsort(~inside[longest], axis=1, kind="stable")[:, :length]
    return {name: values[longest[:, None], steps] for name, values in pooled.items()}


def missed_share(modes: list[Mode], owner: Indices, regions: dict[int, Draws]) -> float:
    """By Laplace's method, the mass of peaks that joined a region whose chains hardly go there."""
    if len(regions) >= len(modes):
        return 0.0
    shares, missed = special.softmax([mode.log_mass for mode in modes]), 0.0
    for peak, table in regions.items():
        nearest = nearest_mode(modes, table[POINTS]).ravel()
        visited = (
            np.bincount(nearest, minlength=len(modes)) / len(nearest) * shares[owner == peak].sum()
        )
        missed += shares[(owner == peak) & (visited < shares / 4)].sum()
    return float(missed)
