"""A small arm that misses the rare large values has too low an SD, so it borrows from the other."""

from collections.abc import Sequence

import numpy as np

from bayesdiff.core.samples import Sample

_HALF_AT = 3  # the noise in an arm's variance, as below, at which it takes half of the other's


def borrowed_squares(arms: Sequence[Sample], lack_spread: Sequence[bool]) -> list[float]:
    """What to add to each arm's sum of squares. One that lacks a spread takes the other's."""
    return [
        (own.n - 1) * (other.sd**2 if lacks else _added_variance(own, other))
        for own, other, lacks in zip(arms, arms[::-1], lack_spread, strict=True)
    ]


def _added_variance(own: Sample, other: Sample) -> float:
    if not other.observed or own.n >= other.n or own.sd >= other.sd:  # totals show no tails
        return 0.0
    # How much noisier heavy tails make the small arm's variance than the large one's.
    noise = max(_excess_kurtosis(other), 0) * (1 / own.n - 1 / other.n)
    return noise / (noise + _HALF_AT) * (other.sd**2 - own.sd**2)


def _excess_kurtosis(sample: Sample) -> float:
    squares = (sample.values - sample.mean) ** 2 / (sample.moments.ss / sample.n)
    return float(np.average(squares**2, weights=sample.counts)) - 3
