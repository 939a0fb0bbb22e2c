"""Evenly spread random points."""

from functools import lru_cache, reduce
from operator import xor

import numpy as np
from numpy.typing import NDArray

from bayesdiff.core.arrays import Array

_BITS = 30
# Joe and Kuo's (2008) primitive polynomials and first direction numbers, from the second dimension.
_DIRECTIONS = (
    (3, [1]),
    (7, [1, 3]),
    (11, [1, 3, 1]),
    (13, [1, 1, 1]),
    (19, [1, 1, 3, 3]),
    (25, [1, 3, 5, 13]),
    (37, [1, 1, 5, 5, 17]),
)


def _direction_numbers(polynomial: int, first: list[int]) -> list[int]:
    numbers, degree = [*first], len(first)
    while len(numbers) < _BITS:
        lags = (lag for lag in range(1, degree + 1) if polynomial >> (degree - lag) & 1)
        numbers.append(reduce(xor, (numbers[-lag] << lag for lag in lags), numbers[-degree]))
    return numbers


@lru_cache(maxsize=32)
def _net(exponent: int, dimensions: int) -> NDArray[np.int64]:
    """The built-in models do without scipy.stats, whose import takes a quarter of a short run."""
    if dimensions > len(_DIRECTIONS) + 1:
        from scipy.stats import qmc

        found = qmc.Sobol(dimensions, bits=_BITS, rng=0).random_base2(exponent)
        return (found * 2**_BITS).astype(np.int64)
    numbers = [[1] * _BITS, *(_direction_numbers(*each) for each in _DIRECTIONS[: dimensions - 1])]
    points = np.zeros((1, dimensions), np.int64)
    for bit, column in enumerate(np.array(numbers, np.int64).T[:exponent], start=1):
        points = np.concatenate([points, points[::-1] ^ (column << (_BITS - bit))])
    return points


def uniforms(
    exponent: int, dimensions: int, rng: np.random.Generator, sets: tuple[int, ...] = ()
) -> Array:
    """Independent sets of 2**exponent Sobol points, each under a random digital shift."""
    shifts = rng.integers(2**_BITS, size=(*sets, 1, dimensions))
    return ((_net(exponent, dimensions) ^ shifts) + 0.5) / 2**_BITS
