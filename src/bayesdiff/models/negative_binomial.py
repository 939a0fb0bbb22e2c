"""stan/negative_binomial.stan: counts."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bayesdiff.core.errors import InputError
from bayesdiff.core.priors import LogNormal, StudentT
from bayesdiff.core.samples import Sample
from bayesdiff.models.base import Part, Quantity, Words, for_each_group
from bayesdiff.models.shaped import RatioModel
from bayesdiff.models.two_group import COMPARISONS, LOG_RATIO
from bayesdiff.numerics.compression import gauss_points

_REFINEMENT = 3  # exact up to 256 distinct counts


@dataclass(frozen=True, eq=False)
class NegativeBinomial(RatioModel):
    program = "negative_binomial"
    is_discrete = True

    def __post_init__(self) -> None:
        distinct = [sample.distinct.values for sample in self.samples]
        are_counts = all(values[0] >= 0 and (values % 1 == 0).all() for values in distinct)
        if not are_counts or not self.pooled_mean:
            raise InputError("family='negative_binomial' needs whole numbers from 0, not all 0.")

    @cached_property
    def priors(self) -> dict[str, Any]:
        spreads = {"cv": LogNormal(0.7, 1.5), "cv_ratio": LogNormal(1, 1)}
        means = {"level": LogNormal(self._level, 2), "log_ratio": StudentT(3, 0, 1)}
        return self._with_chosen(means | spreads)

    def settings(self, part: Part) -> dict[str, Any]:
        logs = [self.priors[name].on_log_scale() for name in ("level", "cv", "cv_ratio")]
        own = {"log_loc": [p.loc for p in logs], "log_scale": [p.scale for p in logs]}
        return super().settings(part) | own

    @property
    def quantities(self) -> dict[str, Quantity]:
        spreads = for_each_group("cv", Quantity("Spread beyond Poisson", "", printed=False))
        return COMPARISONS | LOG_RATIO | spreads

    @property
    def words(self) -> Words:
        return self._words("negative binomial likelihood", self.priors)

    def compressed(self, sample: Sample) -> Sample:
        return Sample(sample.label, *gauss_points(sample.distinct, 0, 1, _REFINEMENT))

    def guesses(self, part: Part) -> list[dict[str, float]]:
        """The level can follow either group, with a cv that covers the other's misfit."""
        means = [max(sample.mean, 0.5 / sample.n) for sample in self.samples]
        ratios = (
            {math.log(means[0] / means[1]), self.priors["log_ratio"].loc} if part.region else {0}
        )
        guesses = []
        for ratio in sorted(ratios):
            for level in (math.log(means[0]) - ratio / 2, math.log(means[1]) + ratio / 2):
                tried = math.exp(level + ratio / 2), math.exp(level - ratio / 2)
                x, y = (
                    math.log(max((s.sd**2 + (s.mean - mu) ** 2 - mu) / (mu * own), 0.1 / own)) / 2
                    for s, mu, own in zip(self.samples, tried, means, strict=True)
                )
                guess = {"log_level": level, "own_log_ratio": ratio}
                guesses.append(guess | {"log_cv": (x + y) / 2, "log_cv_ratio": x - y})
        return guesses
