"""Sorting chains into the regions of a posterior's peaks."""

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Draws, Indices
from bayesdiff.engines.base import POINTS
from bayesdiff.numerics.laplace import Mode, nearest_mode

MOST_MISSED = 0.02  # of the mass; up to this, it joins the evidence's error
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
    while len(peaks := np.unique(owner).tolist()) > 1:
        inside = owner[nearest] == np.reshape(peaks, (-1, 1, 1))
        if (sizes := inside.sum(axis=(1, 2))).min() >= chains * length / 4:
            return owner, {
                p: _visits(pooled, i, chains, p) for p, i in zip(peaks, inside, strict=True)
            }
        weakest = peaks[sizes.argmin()]
        hosts = inside[:, weakest * chains : (weakest + 1) * chains].sum(axis=(1, 2))
        owner[owner == weakest] = peaks[hosts.argmax()]
    return owner, {peaks[0]: tables[peaks[0]]}


def _visits(pooled: Draws, inside: np.ndarray, chains: int, peak: int) -> Draws:
    """Joined end to end and cut to one length, as warm-up may have carried some chains away.

    Too short a length fails the checks, and is at least long enough for them.
    """
    worth = inside.sum(axis=1) * np.where(np.arange(len(inside)) // chains == peak, 1, _FOREIGN)
    longest = np.argsort(-worth, kind="stable")[:chains]
    visits = np.nonzero(inside[longest])
    rows, steps = (np.resize(each, (chains, max(len(each) // chains, 8))) for each in visits)
    return {name: values[longest[rows], steps] for name, values in pooled.items()}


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


def apart(chains: Array, others: Array) -> np.ndarray:
    """For each parameter, whether a chain's median lies outside the span of one of the others."""
    middles = np.median(chains, axis=1)[:, None]
    return ((middles < others.min(axis=1)) | (middles > others.max(axis=1))).any(axis=(0, 1))


def rough_log_masses(table: Draws) -> Array:
    """About the most that each chain's region can hold: a normal has the greatest entropy."""
    with np.errstate(all="ignore"):
        entropy = np.log(2 * np.pi * np.e * table[POINTS].var(axis=1)).sum(axis=1) / 2
    return table["lp__"].mean(axis=1) + entropy
