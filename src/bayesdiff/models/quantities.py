"""What the reported quantities are called for people."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.numerics.marginal import Marginal

DIFFERENCE = "mean_diff"
"""The quantity that estimates, decisions and batches are about."""
RELATIVE = "relative_mean_diff"
_LARGEST_LOG = 150


class Quantity(NamedTuple):
    """One of a model's outputs.

    Attributes:
        unit: What it is measured in; None for the data's own unit, and "" for a pure number.
        group: The position of the sample that it describes, if it describes one.
        printed: Whether a printed result has room for it.
        divisor: For a ratio, the quantity that it divides by.
        is_share: Whether it reads best as a percentage.
        is_estimated: False for an effect that only the test has.
        is_apart: Whether, in a fit with no sampler, it is drawn apart from the effect.
    """

    label: str
    unit: str | None = None
    group: int | None = None
    printed: bool = True
    divisor: str | None = None
    is_share: bool = False
    is_one_if_equal: bool = False
    is_estimated: bool = True
    is_apart: bool = False

    @property
    def is_ratio(self) -> bool:
        """Its median stands for it, as its mean is at the mercy of one tail."""
        return bool(self.divisor) or self.is_one_if_equal


def for_each_group(name: str, quantity: Quantity) -> dict[str, Quantity]:
    return {f"{name}_{g}": quantity._replace(group=index) for index, g in enumerate("xy")}


def exp_within_floats(logs: Array) -> Array:
    """A heavy tail of logs would overflow, and so would its square."""
    return np.exp(logs.clip(-_LARGEST_LOG, _LARGEST_LOG))


def exponentiated(logs: Marginal) -> Marginal:
    return logs.mapped(exp_within_floats, exp_within_floats)


def estimated(quantities: Mapping[str, Quantity]) -> tuple[str, ...]:
    return tuple(name for name, each in quantities.items() if each.is_estimated)


def printed(quantities: Mapping[str, Quantity]) -> list[str]:
    return [name for name in estimated(quantities) if quantities[name].printed]


def degrees_of_freedom(*, printed: bool) -> dict[str, Quantity]:
    return {"nu": Quantity("Degrees of freedom ν", "", printed=printed)}


DELTA = Quantity("Standardised effect δ", "SDs")
LOG_RATIO = {"log_ratio": Quantity("Log ratio of means", "", printed=False)}
COMPARISONS = {
    DIFFERENCE: Quantity("Mean difference"),
    RELATIVE: Quantity("Relative mean difference", "", divisor="mu_y"),
    "sigma_diff": Quantity("Difference in SD"),
    "effect_size": Quantity("Effect size", "SDs"),
    **for_each_group("mu", Quantity("Mean")),
    **for_each_group("sigma", Quantity("SD", printed=False)),
}
"""Those of stan/blocks/comparisons.stan, and what they are made from."""
