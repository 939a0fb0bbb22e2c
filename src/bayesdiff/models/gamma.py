"""stan/gamma.stan: positive values, with or without a hurdle at zero."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesdiff.arrays import Array, Draws, Numbers
from bayesdiff.errors import InputError
from bayesdiff.models.base import Bounds, Nested, Part, inside
from bayesdiff.models.estimation import Estimation, comparisons, describe_priors
from bayesdiff.models.likelihoods import HurdleGamma, best_shape, fit_hurdle_gamma, gamma_points
from bayesdiff.priors import Beta, LogNormal, Prior, StudentT
from bayesdiff.samples import Points, Sample


def require_gamma_data(samples: tuple[Sample, ...], family: str) -> None:
    for sample in samples:
        if (lowest := sample.values.min()) < 0:
            raise InputError(
                f"{sample.label} holds {lowest:g}, but family={family!r} needs positive values; "
                "use family='normal' or 'student_t'."
            )
        if lowest == 0 and family != "hurdle_gamma":
            raise InputError(
                f"{sample.label} holds zeros, but family={family!r} needs positive values; "
                "use family='hurdle_gamma', which models the zeros too."
            )
        sample.positive.require_spread(f"The positive part of {sample.label}")


def gamma_comparisons(x: HurdleGamma, y: HurdleGamma) -> Draws:
    return comparisons(x.mean - y.mean, y.mean, x.sd, y.sd)


@dataclass(frozen=True, eq=False)
class Gamma(Estimation):
    program = "gamma"

    def __post_init__(self) -> None:
        require_gamma_data(self.samples, self.family)

    @property
    def hurdle(self) -> bool:
        return self.family == "hurdle_gamma"

    @property
    def has_mass_at_zero(self) -> bool:
        return self.hurdle and any(sample.values.min() == 0 for sample in self.samples)

    @property
    def shown(self) -> tuple[str, ...]:  # type: ignore[override]
        split = ("mean_diff", "rate_diff", "positive_mean_diff", "relative_mean_diff")
        return (*split, "mu_x", "mu_y") if self.hurdle else Estimation.shown

    @cached_property
    def priors(self) -> dict[str, Any]:
        x, y = self.samples
        defaults: dict[str, Prior] = {
            "level": LogNormal(math.sqrt(x.mean * y.mean), 2),
            "log_ratio": StudentT(3, 0, 1),
            "cv_x": LogNormal(0.4, 2),
            "cv_y": LogNormal(0.4, 2),
        }
        rates = {"rate_x": Beta(1, 1), "rate_y": Beta(1, 1)} if self.hurdle else {}
        return self._with_chosen(defaults | rates)

    def _summarise(self, sample: Sample) -> Points:
        return gamma_points(sample)

    def _part(self, has_effect: int) -> Part:
        level, ratio = self.priors["level"].on_log_scale(), self.priors["log_ratio"]
        cvs = [self.priors[f"cv_{group}"].on_log_scale() for group in "xy"]
        rates = [self.priors[f"rate_{group}"] for group in "xy" if self.hurdle]
        data = {
            "level_loc": level.loc,
            "level_scale": level.scale,
            "has_effect": has_effect,
            "ratio_df": ratio.df,
            "ratio_loc": ratio.loc,
            "ratio_scale": ratio.scale,
            "log_cv_loc": [prior.loc for prior in cvs],
            "log_cv_scale": [prior.scale for prior in cvs],
            "hurdle": int(self.hurdle),
            "rate_alpha": [prior.alpha for prior in rates],
            "rate_beta": [prior.beta for prior in rates],
        }
        return Part(data)

    def alternative_parts(self) -> list[Part]:
        return [self._part(1)]

    def null_part(self) -> Part:
        return self._part(0)

    def bounds(self, part: Part, params: Draws) -> Bounds:
        return {"rate.1": (0, 1), "rate.2": (0, 1)}

    def unconstrain(self, part: Part, params: Draws, names: list[str]) -> Array:
        log_x, log_y = (np.log(params[f"rate.{i}"]) if self.hurdle else 0.0 for i in (1, 2))
        offsets = {"log_level": (log_x + log_y) / 2, "log_ratio.1": log_x - log_y}
        moved = {name: params[name] - offsets.get(name, 0.0) for name in names}
        return super().unconstrain(part, moved, names)

    def guesses(self, part: Part) -> list[dict[str, float]]:
        own = np.log([sample.mean for sample in self.samples])
        fits = [fit_hurdle_gamma(sample) for sample in self.samples]
        ratios = (
            (own[0] - own[1], self.priors["log_ratio"].loc) if part.prior["has_effect"] else (0,)
        )
        guesses = []
        # The level can follow either group or its prior, with a cv stretched to cover any misfit.
        for ratio in ratios:
            for level in (own[0] - ratio / 2, own[1] + ratio / 2, part.prior["level_loc"]):
                guess = {"log_level": level, "log_ratio.1": ratio}
                misses = (own - level - np.array([ratio, -ratio]) / 2).clip(-30, 30)
                for index, (fitted, miss) in enumerate(zip(fits, misses, strict=True)):
                    stretched = best_shape(math.expm1(miss) - miss + 1e-100)
                    guess[f"log_cv.{index + 1}"] = 0.5 * math.log(1 / fitted.shape + 1 / stretched)
                    guess[f"rate.{index + 1}"] = inside(
                        fitted.rate, 0, 1, 0.5 / self.samples[index].n
                    )
                guesses.append(guess)
        return guesses

    def likelihoods(self, params: Draws) -> list[Any]:
        groups = []
        for index, sign in ((1, 1), (2, -1)):
            mean = np.exp(params["log_level"] + sign * params.get("log_ratio.1", 0.0) / 2)
            rate = params.get(f"rate.{index}", 1.0)
            groups.append(HurdleGamma(mean / rate, np.exp(-2 * params[f"log_cv.{index}"]), rate))
        return groups

    def quantities(self, params: Draws) -> Draws:
        x, y = self.likelihoods(params)
        result = gamma_comparisons(x, y) | {"log_ratio": params["log_ratio.1"]}
        result |= {"cv_x": x.shape**-0.5, "cv_y": y.shape**-0.5}
        if self.hurdle:
            result |= {"rate_diff": x.rate - y.rate, "rate_x": x.rate, "rate_y": y.rate}
            result["positive_mean_diff"] = x.positive_mean - y.positive_mean
            result |= {"positive_mean_x": x.positive_mean, "positive_mean_y": y.positive_mean}
        return result

    def nested(self, params: Draws) -> Nested:
        at_zero = float(self.priors["log_ratio"].log_pdf(0.0))
        return Nested("log_ratio", params["log_ratio.1"], -math.inf, math.inf, at_zero)

    def moved(self, params: Draws, tested: Array) -> tuple[Draws, Array]:
        return params | {"log_ratio.1": tested}, self.priors["log_ratio"].log_pdf(tested)

    def prior_params(self, rng: np.random.Generator, size: Numbers) -> Draws:
        unbounded = {
            "log_level": self.priors["level"].on_log_scale(),
            "log_ratio.1": self.priors["log_ratio"],
            "log_cv.1": self.priors["cv_x"].on_log_scale(),
            "log_cv.2": self.priors["cv_y"].on_log_scale(),
        }
        params = {name: p.draw(rng, size, -math.inf, math.inf) for name, p in unbounded.items()}
        for index, group in enumerate("xy" if self.hurdle else "", start=1):
            rate = self.priors[f"rate_{group}"]
            params[f"rate.{index}"] = rng.beta(rate.alpha, rate.beta, size)
        return params

    def describe(self) -> dict[str, str]:
        model = f"two-group model, {self.family.replace('_', ' ')} likelihood"
        return {"model": model, "H1": "mean_diff ≠ 0", "H0": "mean_diff = 0"}

    def describe_priors(self) -> dict[str, str]:
        return describe_priors(self.priors)
