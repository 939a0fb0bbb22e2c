"""Whether a family that assumes a shape is right about the means, by one that assumes none."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.samples import Sample
from bayesdiff.numerics.marginal import Marginal

_CENTRAL_95, _CENTRAL_68 = (0.025, 0.975), (0.16, 0.84)
_LOG_TOLERANCE = 0.12  # an error this much too small takes a 95% interval's coverage under 92%


def unfair_estimate(draws: Draws, fair: Mapping[str, float]) -> str | None:
    """Say so if a quantity's 95% interval leaves out the estimate that assumes no shape."""
    for name, value in fair.items():
        low, high = np.quantile(draws[name], _CENTRAL_95)
        if not low <= value <= high:
            return (
                f"it puts {name} between {low:.4g} and {high:.4g}, where the means give {value:.4g}"
            )
    return None


def unfair_error(draws: Array, fair: Marginal, samples: Sequence[Sample]) -> str | None:
    """Say so if the posterior is much narrower or wider than the one that assumes no shape."""
    ratio = np.ptp(np.quantile(draws, _CENTRAL_68)) / np.ptp(fair.quantile(_CENTRAL_68))
    # A skewed sample's SD is itself uncertain, by about 1 / sqrt(its values other than 0).
    fewest = min(sample.weights @ (sample.values != 0) for sample in samples)
    if abs(math.log(ratio)) < _LOG_TOLERANCE + 1 / math.sqrt(max(fewest, 1)):
        return None
    return f"its error is {ratio:.2g} times what the data's spread implies"


def as_problems(reason: str | None, family: str, plain_family: str) -> list[str]:
    if not reason:
        return []
    return [
        f"mean_diff is not a fair estimate of the difference in means: {reason}. The shape of "
        f"{family}, or its priors, do not suit these data; for means, use family={plain_family!r}."
    ]
