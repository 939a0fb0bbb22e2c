"""What a choice between x and y would rest on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdiff.core.errors import require_interval, require_number
from bayesdiff.fit.replication import Replicator
from bayesdiff.models.base import DIFFERENCE
from bayesdiff.numerics import mcmc
from bayesdiff.results import wording

_NEW_DRAWS, _NEW_VALUES = 4000, 16


@dataclass(frozen=True, repr=False)
class Decision:
    """Posterior probabilities and losses, taking larger values to be better.

    Attributes:
        prob_x_beats_y: That mean_diff is above 0.
        prob_by_at_least: That mean_diff is above `at_least`.
        prob_in_rope: That mean_diff lies in `rope`, the region of practical equivalence.
        expected_loss_x: The mean that is given up, on average, by choosing x.
        expected_loss_y: The same for choosing y.
        prob_new_x_exceeds_y: That a new x is above a new y; for pairs, within a new pair.
        prob_new_tie: That the two are equal, as two zeros under a hurdle are.
        errors: The Monte Carlo standard error of each of these.
    """

    contrast: str
    labels: tuple[str, str]
    at_least: float | None
    rope: tuple[float, float] | None
    errors: dict[str, float]
    prob_x_beats_y: float
    expected_loss_x: float
    expected_loss_y: float
    prob_new_x_exceeds_y: float
    prob_new_tie: float
    prob_by_at_least: float | None = None
    prob_in_rope: float | None = None

    def rows(self) -> wording.Rows:
        (x, y), (low, high) = self.labels, self.rope or (0, 0)
        names = {
            "prob_x_beats_y": "Probability that the mean difference is above 0",
            "prob_by_at_least": f"Probability that it is above {self.at_least or 0:g}",
            "prob_in_rope": f"Probability that it is in the ROPE, {low:g} to {high:g}",
            "expected_loss_x": f"Expected loss of choosing {x}",
            "expected_loss_y": f"Expected loss of choosing {y}",
            "prob_new_x_exceeds_y": f"Probability that a new value of {x} exceeds {y}",
        } | ({"prob_new_tie": "Probability that they are equal"} if self.prob_new_tie else {})
        return [["", "value", "MCSE"]] + [
            [text, f"{getattr(self, name):.4g}", f"{self.errors[name]:.1g}"]
            for name, text in names.items()
            if name in self.errors
        ]

    def __repr__(self) -> str:
        return wording.page(wording.aligned(self.rows()))


def decide(posterior: Replicator, seed: int, rope: Any, at_least: Any) -> Decision:
    model, difference = posterior.model, posterior.quantities[DIFFERENCE]
    new = posterior.some(_NEW_DRAWS).y_rep([s.spaced(_NEW_VALUES) for s in model.samples], seed)
    # Every new x of a draw meets every new y.
    new_x, new_y = new[0][..., None], new[1][..., None, :] if new[1:] else model.reference
    terms: dict[str, Any] = {
        "prob_x_beats_y": difference > 0,
        "expected_loss_x": np.maximum(-difference, 0),
        "expected_loss_y": np.maximum(difference, 0),
        "prob_new_x_exceeds_y": (new_x > new_y).mean(axis=(2, 3)),
        "prob_new_tie": (new_x == new_y).mean(axis=(2, 3)),
    }
    if at_least is not None:
        at_least = require_number("at_least", at_least)
        terms["prob_by_at_least"] = difference > at_least
    if rope is not None:
        rope = require_interval("rope", rope)
        terms["prob_in_rope"] = (rope[0] < difference) & (difference < rope[1])
    errors = {name: mcmc.mean_error(values) for name, values in terms.items()}
    means = {name: float(values.mean()) for name, values in terms.items()}
    x, y, *_ = [*(group.label for group in model.pairs or model.samples), f"{model.reference:g}"]
    return Decision(model.contrast, (x, y), at_least, rope, errors, **means)
