"""What the reported quantities are called for people."""

from collections.abc import Mapping
from typing import NamedTuple

DIFFERENCE = "mean_diff"
"""The quantity that estimates, decisions and batches are about."""
RELATIVE = "relative_mean_diff"


class Quantity(NamedTuple):
    """One of a model's outputs.

    Attributes:
        unit: What it is measured in; None for the data's own unit, and "" for a pure number.
        group: The position of the sample that it describes, if it describes one.
        printed: Whether a printed result has room for it.
        divisor: For a ratio, the quantity that it divides by.
        is_share: Whether it reads best as a percentage.
        is_estimated: False for an effect that only the test has.
    """

    label: str
    unit: str | None = None
    group: int | None = None
    printed: bool = True
    divisor: str | None = None
    is_share: bool = False
    is_one_if_equal: bool = False
    is_estimated: bool = True


def for_each_group(name: str, quantity: Quantity) -> dict[str, Quantity]:
    return {f"{name}_{g}": quantity._replace(group=index) for index, g in enumerate("xy")}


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
