"""stan/gamma_shape_rate.stan: the gamma model as tutorials write it. It has no point null."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bayesdiff.core.priors import Exponential
from bayesdiff.core.samples import Sample
from bayesdiff.models.base import Part, Quantity, Words, for_each_group
from bayesdiff.models.gamma import fitted_shape, gamma_rows, require_gamma_data
from bayesdiff.models.shaped import ShapedModel
from bayesdiff.models.two_group import COMPARISONS

_OWN = {
    **for_each_group("shape", Quantity("Shape", "", printed=False)),
    **for_each_group("rate", Quantity("Rate", "1 / the data's unit", printed=False)),
}


@dataclass(frozen=True, eq=False)
class GammaShapeRate(ShapedModel):
    program = "gamma_shape_rate"

    def __post_init__(self) -> None:
        require_gamma_data(self.samples, self.family)

    @cached_property
    def priors(self) -> dict[str, Any]:
        return self._with_chosen(dict.fromkeys(_OWN, Exponential(0.1)))

    def settings(self, part: Part) -> dict[str, Any]:
        return {
            f"{name}_prior_rate": [self.priors[f"{name}_{group}"].rate for group in "xy"]
            for name in ("shape", "rate")
        }

    @property
    def quantities(self) -> dict[str, Quantity]:
        return COMPARISONS | _OWN

    @property
    def words(self) -> Words:
        symbols = ("shape", "a gamma's shape"), ("rate", "its rate")
        return self._words("gamma likelihood by shape and rate", self.priors)._replace(
            symbols=symbols
        )

    @property
    def _has_vague_priors(self) -> bool:
        """They are vague for shapes near 10, and a note says where they are not."""
        return not self.chosen and not self.notes()

    def null_part(self) -> None:
        return None

    def compressed(self, sample: Sample) -> Sample:
        return gamma_rows(sample)

    def guesses(self, part: Part) -> list[dict[str, float]]:
        guess: dict[str, float] = {}
        for group, sample in zip("xy", self.samples, strict=True):
            shape = fitted_shape(sample)
            guess |= {f"shape_{group}": shape, f"rate_{group}": shape / sample.mean}
        return [guess]

    def notes(self) -> list[str]:
        shape = max(map(fitted_shape, self.samples))
        if shape * self.priors["shape_x"].rate < 10:
            return []
        return [
            f"The prior on shape fights the data, which put it near {shape:.0f}. That widens the "
            "intervals; family='gamma' has no such prior."
        ]
