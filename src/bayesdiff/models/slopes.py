"""The slopes of an ANCOVA, by name and in the covariates' own units."""

from typing import NamedTuple

from bayesdiff.models.quantities import Quantity
from bayesdiff.models.study import Study

_MOST_PRINTED = 10  # categories; more are sites or days, which would bury the result


class Slope(NamedTuple):
    """Its column of the design, the SD that the column was divided by, and its description."""

    column: int
    scale: float
    quantity: Quantity


def slopes_of(study: Study) -> dict[str, Slope]:
    """A category's is its difference from the first category."""
    found: dict[str, Slope] = {}
    for term in study.adjustment.terms if study.adjustment else ():
        name, levels = term.covariate.name, term.covariate.levels
        labels = {f"slope_{name}": f"Slope of {name}"}
        if levels:
            labels = {
                f"slope_{name}[{levels[code]}]": f"{name}: {levels[code]} − {levels[term.base]}"
                for code in term.codes
            }
        for (key, label), scale in zip(labels.items(), term.scale, strict=True):
            quantity = Quantity(label, None if levels else "", printed=len(labels) < _MOST_PRINTED)
            found[key] = Slope(len(found), float(scale), quantity)
    return found


def base_notes(study: Study) -> list[str]:
    terms = study.adjustment.terms if study.adjustment else ()
    return [
        f"Each slope of {name} is that category's difference from {levels[term.base]}."
        for term in terms
        for _, name, levels in [term.covariate]
        if levels
    ]


def slope_quantities(study: Study) -> dict[str, Quantity]:
    return {name: slope.quantity for name, slope in slopes_of(study).items()}
