"""Names for what is plotted, in the data's own words."""

from collections.abc import Sequence
from typing import Any

from bayesdiff.analyses.averaging import Averaged
from bayesdiff.core.errors import InputError, require_choice
from bayesdiff.models.base import Model
from bayesdiff.models.quantities import printed
from bayesdiff.results import wording
from bayesdiff.results.result import Result

Fitted = Result | Averaged
Names = str | Sequence[str] | None


def require_kind(value: Any, plot: str, *kinds: type) -> None:
    if not isinstance(value, kinds):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"plot.{plot} got a {type(value).__name__}; give it a {names}.")


def model_of(result: Fitted) -> Model:
    """For an average, the first of its models, which all share their data and hypotheses."""
    return (result.results[0] if isinstance(result, Averaged) else result).fit.model


def chosen(result: Fitted, quantities: Names) -> list[str]:
    """The quantities asked for, or else those that the printed result shows."""
    if quantities is None:
        return [name for name in printed(model_of(result).quantities) if name in result.quantities]
    names = [quantities] if isinstance(quantities, str) else list(quantities)
    for name in names or [""]:
        require_choice("quantity", name, result.quantities)
    return names


def parts(result: Fitted, quantity: str) -> tuple[str, str | None]:
    """What a quantity is, and the label of its group if it belongs to one."""
    model = model_of(result)
    label, unit, group, *_ = model.quantities[quantity]
    if unit is None and not model.study.source.per:  # whose labels name the columns already
        unit = model.study.value_name
    name = f"{label} ({unit})" if unit else label
    return name, None if group is None else model.study.groups[group].label


def described(result: Fitted, quantity: str) -> str:
    name, group = parts(result, quantity)
    return name if group is None else f"{name} of {group}"


def rounded(centre: float, low: float, high: float) -> list[str]:
    """To the digits that the interval's width supports, as in a printed result."""
    return [wording.number(value, (high - low) / 4) for value in (centre, low, high)]


def is_share(result: Fitted, quantity: str) -> bool:
    return model_of(result).quantities[quantity].is_share
