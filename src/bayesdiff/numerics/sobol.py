"""Evenly spread random points."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bayesdiff.core.arrays import Array

_BITS = 30


@lru_cache(maxsize=32)
def _net(exponent: int, dimensions: int) -> NDArray[np.int64]:
    from scipy.stats import qmc

    points = qmc.Sobol(dimensions, bits=_BITS, rng=0).random_base2(exponent)
    return (points * 2**_BITS).astype(np.int64)


def uniforms(
    exponent: int, dimensions: int, rng: np.random.Generator, sets: tuple[int, ...] = ()
) -> Array:
    """Independent sets of 2**exponent Sobol points, each under a random digital shift."""
    shifts = rng.integers(2**_BITS, size=(*sets, 1, dimensions))
    return ((_net(exponent, dimensions) ^ shifts) + 0.5) / 2**_BITS
