"""stan/gamma_shape_rate.stan: the gamma model as tutorials write it. It has no point null."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bayesdiff.core.priors import Exponential
from bayesdiff.core.samples import Sample
from bayesdiff.models import two_group_words
from bayesdiff.models.gamma import fitted_shape, gamma_rows, require_gamma_data
from bayesdiff.models.program import Part, StanProgram
from bayesdiff.models.quantities import COMPARISONS, Quantity, for_each_group
from bayesdiff.models.shaped import ShapedModel, with_chosen
from bayesdiff.models.words import Words

_FAR_IN_TAIL = 10  # times the prior's mean
_OWN = {
    **for_each_group("shape", Quantity("Shape", "", printed=False)),
    **for_each_group("rate", Quantity("Rate", "1 / the data's unit", printed=False)),
}


@dataclass(frozen=True, eq=False)
class ShapeRateProgram(StanProgram):
    priors: dict[str, Any]

    name = "gamma_shape_rate"
    can_fix_effect = False

    def settings(self, part: Part) -> dict[str, Any]:
        return {
            f"{name}_prior_rate": [self.priors[f"{name}_{group}"].rate for group in "xy"]
            for name in ("shape", "rate")
        }

    def compressed(self, sample: Sample) -> Sample:
        return gamma_rows(sample)

    def guesses(self, part: Part) -> list[dict[str, float]]:
        guess: dict[str, float] = {}
        for group, rows in zip("xy", self.rows, strict=True):
            shape = fitted_shape(rows)
            guess |= {f"shape_{group}": shape, f"rate_{group}": shape / rows.mean}
        return [guess]


@dataclass(frozen=True, eq=False)
class GammaShapeRate(ShapedModel):
    def __post_init__(self) -> None:
        require_gamma_data(self.study.samples, self.family)

    @cached_property
    def program(self) -> ShapeRateProgram:
        priors = with_chosen(self, dict.fromkeys(_OWN, Exponential(0.1)))
        return ShapeRateProgram(self.study, tuple(self.quantities), None, priors)

    @property
    def quantities(self) -> dict[str, Quantity]:
        return COMPARISONS | _OWN

    @property
    def words(self) -> Words:
        return Words(
            two_group_words.NAME,
            "gamma likelihood by shape and rate",
            two_group_words.shared_once(self.program.priors),
            symbols=(("shape", "a gamma's shape"), ("rate", "its rate")),
        )

    @property
    def has_vague_priors(self) -> bool:
        """They are vague for shapes near 10, and a note says where they are not."""
        return not self.chosen and not self.notes()

    def notes(self) -> list[str]:
        shape = max(map(fitted_shape, self.program.rows))
        if shape * self.program.priors["shape_x"].rate < _FAR_IN_TAIL:
            return []
        return [
            f"The prior on shape fights the data, which put it near {shape:.0f}. That widens the "
            "intervals; family='gamma' has no such prior."
        ]
