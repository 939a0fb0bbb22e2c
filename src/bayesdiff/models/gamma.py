"""stan/gamma.stan: positive values, with or without a hurdle at zero."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesdiff.core.errors import InputError
from bayesdiff.core.priors import Beta, LogNormal, Prior, StudentT
from bayesdiff.core.samples import Sample, require_spread
from bayesdiff.models.program import Measure, Part, StanProgram, two_sided
from bayesdiff.models.quantities import COMPARISONS, LOG_RATIO, Quantity, for_each_group
from bayesdiff.models.shaped import RatioModel, ratio_settings, with_chosen
from bayesdiff.models.words import Words


def _positive(sample: Sample) -> Sample:
    return sample if sample.values.min() > 0 else sample.select(sample.values > 0)


def require_gamma_data(samples: tuple[Sample, ...], family: str) -> None:
    for sample in samples:
        if (lowest := sample.values.min()) < 0:
            raise InputError(
                f"{sample.label} holds {lowest:g}, but family={family!r} needs positive values; "
                "use family='mean' or 'student_t'."
            )
        if lowest == 0 and family != "hurdle_gamma":
            raise InputError(
                f"{sample.label} holds zeros, but family={family!r} needs positive values; "
                "use family='hurdle_gamma', which models the zeros too."
            )
        if positives(sample) > 1:
            require_spread(_positive(sample), f"The positive part of {sample.label}")
    if not any(map(_has_shape, samples)):
        raise InputError(f"family={family!r} needs a group with two positive values; use 'mean'.")


def _has_shape(sample: Sample) -> bool:
    return bool(np.count_nonzero(sample.distinct.values) > 1)


def positives(sample: Sample) -> float:
    return float(sample.weights[sample.values > 0].sum())


def log_mean_gap(sample: Sample) -> float:
    """log(mean) - mean(log) of the positive values, the statistic that sets a gamma's shape."""
    positive = _positive(sample)
    u = np.log(positive.values / positive.mean)
    return float(np.average(np.expm1(u) - u, weights=positive.counts))


def gamma_shape(gap: float) -> float:
    """The shape of greatest likelihood, by Minka's closed form, which is within 1.5%."""
    return (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)


def fitted_shape(sample: Sample) -> float:
    return gamma_shape(log_mean_gap(sample)) if _has_shape(sample) else 1.0


def gamma_rows(sample: Sample) -> Sample:
    """The zeros, and two rows with the mean and mean log that are all a gamma likelihood sees."""
    if not _has_shape(sample):
        return sample.tally
    positive, gap = _positive(sample), log_mean_gap(sample)
    upper = 1 + math.sqrt(-math.expm1(-2 * gap))
    values = positive.mean * np.array([0, math.exp(-2 * gap) / upper, upper])
    weights = np.array([sample.n - positive.n, positive.n / 2, positive.n / 2])
    return Sample(sample.label, values[weights > 0], weights[weights > 0])


@dataclass(frozen=True, eq=False)
class GammaProgram(StanProgram):
    priors: dict[str, Any]
    hurdle: bool

    name = "gamma"

    @property
    def measure(self) -> Measure:
        has_zeros = any(sample.values.min() == 0 for sample in self.study.samples)
        return Measure(mass_at_zero=has_zeros)

    def settings(self, part: Part) -> dict[str, Any]:
        level = self.priors["level"].on_log_scale()
        cvs = [self.priors[f"cv_{group}"].on_log_scale() for group in "xy"]
        rates = [self.priors.get(f"rate_{group}", Beta(1, 1)) for group in "xy"]
        return ratio_settings(self.priors["log_ratio"]) | {
            "log_level_loc": level.loc,
            "log_level_scale": level.scale,
            "log_cv_loc": [prior.loc for prior in cvs],
            "log_cv_scale": [prior.scale for prior in cvs],
            "hurdle": int(self.hurdle),
            "rate_alpha": [prior.alpha for prior in rates],
            "rate_beta": [prior.beta for prior in rates],
        }

    def compressed(self, sample: Sample) -> Sample:
        return gamma_rows(sample)

    def guesses(self, part: Part) -> list[dict[str, float]]:
        """The level can follow either group or its prior, with a cv that covers any misfit."""
        samples = self.study.samples
        log_means = np.log([s.mean or self.study.pooled_mean / s.n for s in samples])
        rates = [(positives(s) + 0.5) / (s.n + 1) if self.hurdle else 1 for s in samples]
        shapes = [fitted_shape(rows) for rows in self.rows]
        ratios = [log_means[0] - log_means[1], self.priors["log_ratio"].loc] if part.region else [0]
        guesses = []
        for ratio in ratios:
            halves = np.array([ratio, -ratio]) / 2
            for level in (*(log_means - halves), math.log(self.priors["level"].median)):
                x, y = level + halves - np.log(rates)
                guess = {"log_positive_level": (x + y) / 2, "log_positive_ratio": x - y}
                misses = (log_means - level - halves).clip(-30, 30)
                for group, shape, rate, miss in zip("xy", shapes, rates, misses, strict=True):
                    stretched = gamma_shape(math.expm1(miss) - miss + 1e-100)
                    guess[f"log_cv_{group}"] = 0.5 * math.log(1 / shape + 1 / stretched)
                    guess[f"rate_{group}"] = rate
                guesses.append(guess)
        return guesses


@dataclass(frozen=True, eq=False)
class Gamma(RatioModel):
    def __post_init__(self) -> None:
        require_gamma_data(self.study.samples, self.family)

    @property
    def _hurdle(self) -> bool:
        return self.family == "hurdle_gamma"

    @cached_property
    def priors(self) -> dict[str, Any]:
        defaults: dict[str, Prior] = {
            "level": LogNormal(self.level, 2),
            "log_ratio": StudentT(3, 0, 1),
            "cv_x": LogNormal(0.4, 2),
            "cv_y": LogNormal(0.4, 2),
        }
        rates = {"rate_x": Beta(1, 1), "rate_y": Beta(1, 1)} if self._hurdle else {}
        return with_chosen(self, defaults | rates)

    @cached_property
    def program(self) -> GammaProgram:
        own = two_sided(self.priors["log_ratio"])
        return GammaProgram(self.study, tuple(self.quantities), own, self.priors, self._hurdle)

    @property
    def quantities(self) -> dict[str, Quantity]:
        own = COMPARISONS | LOG_RATIO
        own |= for_each_group("cv", Quantity("Coefficient of variation", "", printed=False))
        if not self._hurdle:
            return own
        return own | {
            **{name: own[name]._replace(printed=False) for name in ("sigma_diff", "effect_size")},
            "rate_diff": Quantity("Difference in the share above 0", ""),
            **for_each_group("rate", Quantity("Share above 0", "", printed=False)),
            "positive_mean_diff": Quantity("Difference in the mean above 0"),
            **for_each_group("positive_mean", Quantity("Mean above 0", printed=False)),
        }

    @property
    def words(self) -> Words:
        return self.described(f"{self.family.replace('_', ' ')} likelihood", self.priors)
