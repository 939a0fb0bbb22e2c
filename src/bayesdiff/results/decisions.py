"""What a choice between x and y would rest on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError, require_choice, require_interval, require_number
from bayesdiff.core.hypotheses import size_of_unit
from bayesdiff.fit.model_fit import Fit
from bayesdiff.models.quantities import DIFFERENCE
from bayesdiff.numerics.distribution import Average, Distribution, Function
from bayesdiff.results import wording
from bayesdiff.results.display import Displayed

_NEW_DRAWS, _NEW_VALUES = 4000, 16  # a million pairs, so the posterior's own error leads


@dataclass(frozen=True, repr=False)
class Decision(Displayed):
    """Posterior probabilities and losses. `rope` and `at_least` are in the data's units.

    Attributes:
        prob_x_beats_y: That x's mean is the `better` one.
        prob_by_at_least: That it is better by more than `at_least`.
        prob_in_rope: That mean_diff lies in `rope`, the region of practical equivalence.
        expected_loss_x: The mean that is given up, on average, by choosing x.
        expected_loss_y: The same for choosing y.
        prob_new_x_exceeds_y: That a new x is above a new y; for pairs, within a new pair.
        prob_new_tie: That the two are equal, as two zeros under a hurdle are.
        errors: The Monte Carlo standard error of each of these.
        is_from_data: Whether the last two are shares of the observed values, as they are where the
            family assumes no shape.
    """

    contrast: str
    labels: tuple[str, str]
    at_least: float | None
    rope: tuple[float, float] | None
    better: str
    errors: dict[str, float]
    prob_x_beats_y: float
    expected_loss_x: float
    expected_loss_y: float
    prob_new_x_exceeds_y: float
    prob_new_tie: float
    prob_by_at_least: float | None = None
    prob_in_rope: float | None = None
    centre: str = "mean"
    is_from_data: bool = False
    notes: tuple[str, ...] = ()

    def rows(self) -> wording.Rows:
        (x, y), (low, high) = self.labels, self.rope or (0, 0)
        names = {
            "prob_x_beats_y": f"Probability that the {self.centre} of {x} is {self.better}",
            "prob_by_at_least": f"Probability that it is so by over {self.at_least or 0:g}",
            "prob_in_rope": f"Probability that it is in the ROPE, {low:g} to {high:g}",
            "expected_loss_x": f"Expected loss of choosing {x}",
            "expected_loss_y": f"Expected loss of choosing {y}",
            "prob_new_x_exceeds_y": f"Probability that a new value of {x} exceeds {y}",
        } | ({"prob_new_tie": "Probability that they are equal"} if self.prob_new_tie else {})
        if self.is_from_data:
            names["prob_new_x_exceeds_y"] = f"How often an observed {x} exceeds an observed {y}"
        return [["", "value", "MCSE"]] + [
            [text, self._figure(name), f"{self.errors[name]:.1g}"]
            for name, text in names.items()
            if name in self.errors
        ]

    def _figure(self, name: str) -> str:
        """Draws cannot show that anything is certain."""
        value = getattr(self, name)
        is_share = self.is_from_data and name.startswith("prob_new")
        if name.startswith("prob") and not is_share and not 0.0001 <= value <= 0.9999:
            return "> 0.9999" if value > 0.5 else "< 0.0001"
        return f"{value:.4g}"

    def __repr__(self) -> str:
        return wording.page(wording.aligned(self.rows()), wording.remarks(self.notes, ()))


def decide(
    fit: Fit, difference: Distribution, rope: Any, at_least: Any, units: str, better: str
) -> Decision:
    require_choice("better", better, ("higher", "lower"))
    model, study, sign = fit.model, fit.model.study, 1 if better == "higher" else -1
    if model.estimand != DIFFERENCE or not study.samples:
        raise InputError(
            f"decide needs a difference in means, which this {model.words.name} does not have; "
            f"use probability(), which is about {model.estimand}."
        )
    unit = size_of_unit(units, study.samples, study.baseline)
    terms: dict[str, Function] = {
        "prob_x_beats_y": lambda values: sign * values > 0,
        "expected_loss_x": lambda values: np.maximum(-sign * values, 0),
        "expected_loss_y": lambda values: np.maximum(sign * values, 0),
    }
    if at_least is not None:
        at_least = unit * require_number("at_least", at_least)
        terms["prob_by_at_least"] = lambda values: sign * values > at_least
    if rope is not None:
        rope = tuple(unit * end for end in require_interval("rope", rope))
        terms["prob_in_rope"] = lambda values: (rope[0] < values) & (values < rope[1])
    cuts = [0, sign * (at_least or 0), *(rope or ())]
    means = dict(zip(terms, difference.means_of(terms.values(), cuts), strict=True))
    means["prob_new_x_exceeds_y"], means["prob_new_tie"] = map(Average.of, _new_values(fit))
    found: dict[str, Any] = {name: mean.value for name, mean in means.items()}
    errors = {name: mean.error for name, mean in means.items()}
    x, y, *_ = *(group.label for group in study.groups), f"{study.reference:g}"
    found["centre"] = "ratio" if study.source.per else model.words.centre
    found["is_from_data"] = model.comparable is not None
    return Decision(study.contrast, (x, y), at_least, rope, better, errors, **found)


def _new_values(fit: Fit) -> tuple[Array, Array]:
    """By draw, the chances that a new x exceeds a new y, and that they are equal."""
    model, study = fit.model, fit.model.study
    # A family that assumes no shape is right about means only, so the data speak for themselves.
    if groups := model.comparable:
        x, *other = groups
        values, counts = other[0].distinct if other else ([study.reference], [1])
        shares = np.cumsum([0, *counts]) / np.sum(counts)
        below, up_to = (
            np.average(
                shares[np.searchsorted(values, x.distinct.values, side)], 0, x.distinct.weights
            )
            for side in ("left", "right")
        )
        return np.full((1, 1), below), np.full((1, 1), up_to - below)
    assert fit.sampled  # as is every fit that has a difference in means
    rows = [sample.spaced(_NEW_VALUES) for sample in study.samples]
    new = fit.sampled.posterior.some(_NEW_DRAWS).y_rep(rows, fit.seed)
    # Every new x of a draw meets every new y.
    new_x, new_y = new[0][..., None], new[1][..., None, :] if new[1:] else study.reference
    return (new_x > new_y).mean(axis=(2, 3)), (new_x == new_y).mean(axis=(2, 3))
