"""stan/negative_binomial.stan: counts."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bayesdiff.core.errors import InputError
from bayesdiff.core.priors import LogNormal, StudentT
from bayesdiff.core.samples import Sample
from bayesdiff.models.program import Measure, Part, StanProgram, two_sided
from bayesdiff.models.quantities import COMPARISONS, LOG_RATIO, Quantity, for_each_group
from bayesdiff.models.shaped import RatioModel, ratio_settings, with_chosen
from bayesdiff.models.words import Words
from bayesdiff.numerics.compression import gauss_points

_REFINEMENT = 3  # exact up to 256 distinct counts


@dataclass(frozen=True, eq=False)
class NegativeBinomialProgram(StanProgram):
    priors: dict[str, Any]

    name = "negative_binomial"

    @property
    def measure(self) -> Measure:
        return Measure(discrete=True)

    def settings(self, part: Part) -> dict[str, Any]:
        logs = [self.priors[name].on_log_scale() for name in ("level", "cv", "cv_ratio")]
        own = {"log_loc": [p.loc for p in logs], "log_scale": [p.scale for p in logs]}
        return ratio_settings(self.priors["log_ratio"]) | own

    def compressed(self, sample: Sample) -> Sample:
        return Sample(sample.label, *gauss_points(sample.distinct, 0, 1, _REFINEMENT))

    def guesses(self, part: Part) -> list[dict[str, float]]:
        """The level can follow either group, with a cv that covers the other's misfit."""
        x, y = self.study.samples
        log_x, log_y = math.log(_mean_above_zero(x)), math.log(_mean_above_zero(y))
        ratios = {log_x - log_y, self.priors["log_ratio"].loc} if part.region else {0}
        guesses = []
        for ratio in sorted(ratios):
            for level in (log_x - ratio / 2, log_y + ratio / 2):
                cv_x = _log_cv_about(x, math.exp(level + ratio / 2))
                cv_y = _log_cv_about(y, math.exp(level - ratio / 2))
                guess = {"log_level": level, "own_log_ratio": ratio}
                guesses.append(guess | {"log_cv": (cv_x + cv_y) / 2, "log_cv_ratio": cv_x - cv_y})
        return guesses


def _mean_above_zero(sample: Sample) -> float:
    return max(sample.mean, 0.5 / sample.n)


def _log_cv_about(sample: Sample, mu: float) -> float:
    beyond_poisson = sample.sd**2 + (sample.mean - mu) ** 2 - mu
    return math.log(max(beyond_poisson / mu, 0.1) / _mean_above_zero(sample)) / 2


@dataclass(frozen=True, eq=False)
class NegativeBinomial(RatioModel):
    def __post_init__(self) -> None:
        distinct = [sample.distinct.values for sample in self.study.samples]
        are_counts = all(values[0] >= 0 and (values % 1 == 0).all() for values in distinct)
        if not are_counts or not self.study.pooled_mean:
            raise InputError("family='negative_binomial' needs whole numbers from 0, not all 0.")

    @cached_property
    def program(self) -> NegativeBinomialProgram:
        means = {"level": LogNormal(self.level, 2), "log_ratio": StudentT(3, 0, 1)}
        priors = with_chosen(self, means | {"cv": LogNormal(0.7, 1.5), "cv_ratio": LogNormal(1, 1)})
        own = two_sided(priors["log_ratio"])
        return NegativeBinomialProgram(self.study, tuple(self.quantities), own, priors)

    @property
    def quantities(self) -> dict[str, Quantity]:
        spreads = for_each_group("cv", Quantity("Spread beyond Poisson", "", printed=False))
        return COMPARISONS | LOG_RATIO | spreads

    @property
    def words(self) -> Words:
        return self.described("negative binomial likelihood", self.program.priors)
