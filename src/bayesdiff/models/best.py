"""stan/best.stan: Kruschke's two-group model, with a Student-t or a normal likelihood."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import InputError
from bayesdiff.core.priors import Exponential, Normal, Uniform
from bayesdiff.core.samples import Sample, pooled_sd
from bayesdiff.models import fairness
from bayesdiff.models.base import DIFFERENCE, Part, Quantity, Words, for_each_group
from bayesdiff.models.location_scale import LocationScaleModel
from bayesdiff.models.mean import own_ratios
from bayesdiff.models.shaped import ShapedModel
from bayesdiff.models.two_group import COMPARISONS

_STUDENT_T_SYMBOLS = (("mu", "a group's location"), ("sigma", "its scale"))
_CLIP_MADS = 20
_PILED_SHARE = 0.02  # of the draws within 0.1 SD of a bound: half a normal density's peak


def _clipped(sample: Sample) -> Sample:
    if sample.mad == 0:
        return sample
    reach = _CLIP_MADS * sample.mad
    return replace(sample, values=sample.values.clip(sample.median - reach, sample.median + reach))


@dataclass(frozen=True, eq=False)
class Best(ShapedModel, LocationScaleModel):
    lower: float = -math.inf

    program = "best"
    priors_on_means = ("mu", "mu_x", "mu_y")

    def __post_init__(self) -> None:
        for sample in self.samples:
            sample.require_spread(self.name_of(sample))
        if self.expected_diff is not None and {"mu", "mu_x"} & set(self.chosen):
            raise InputError("expected_diff and priors both set the prior on mu_x; give one.")
        if self.lower >= (largest := max(sample.values.max() for sample in self.samples)):
            raise InputError(
                f"lower is {self.lower:g}, but no value is above {largest:g}; "
                "give a bound that the means can lie above."
            )
        for name in ("sigma_x", "sigma_y"):
            if self.priors[name].low < 0:
                raise InputError(f"priors has {self.priors[name]} for {name}; start it from 0.")

    @cached_property
    def _typical_samples(self) -> tuple[Sample, ...]:
        """Those that default priors are set from."""
        return tuple(map(_clipped, self.samples)) if self.robust else self.samples

    @cached_property
    def unit(self) -> float:
        return pooled_sd(self._typical_samples)

    @cached_property
    def _level_and_spread(self) -> tuple[float, float]:
        """The mean of both groups together, and twice their SD. Strays must not set these."""
        x, y = (sample.moments for sample in self._typical_samples)
        n = x.n + y.n
        variance = (x.ss + y.ss + x.n * y.n / n * (x.mean - y.mean) ** 2) / n
        return y.mean + x.n / n * (x.mean - y.mean), 2 * math.sqrt(variance)

    @cached_property
    def priors(self) -> dict[str, Any]:
        level, spread = self._level_and_spread
        floor = min(spread, *(sample.mad or spread for sample in self.samples)) / 1000
        defaults = {
            "mu_x": Normal(level + (self.expected_diff or 0), spread),
            "mu_y": Normal(level, spread),
            "sigma_x": Uniform(floor, 10 * spread),
            "sigma_y": Uniform(floor, 10 * spread),
        }
        return self._with_chosen(defaults | ({"nu": Exponential(1 / 29)} if self.robust else {}))

    def settings(self, part: Part) -> dict[str, Any]:
        means, sigmas = ([self.priors[f"{name}_{g}"] for g in "xy"] for name in ("mu", "sigma"))
        return {
            "mu_loc": [prior.loc for prior in means],
            "mu_scale": [prior.scale for prior in means],
            "mu_lower": self.lower,
            "sigma_lower": [prior.low for prior in sigmas],
            "sigma_upper": [prior.high for prior in sigmas],
            "robust": int(self.robust),
            "nu_rate": self.priors["nu"].rate if self.robust else 1.0,
            "centre": self._level_and_spread[0],
            "unit": self._level_and_spread[1],
        }

    @property
    def quantities(self) -> dict[str, Quantity]:
        if self.per or not self.has_observations:
            return self._of_means(COMPARISONS)
        scales = for_each_group("sigma", Quantity("Scale (not an SD)", printed=False)) | {
            "sigma_diff": Quantity("Difference in scale (not SD)"),
            "effect_size": Quantity("Effect size", "scales, not SDs"),
            DIFFERENCE: Quantity("Location difference"),
            "relative_mean_diff": Quantity("Relative location difference", "", divisor="mu_y"),
            **for_each_group("mu", Quantity("Location")),
        }
        return COMPARISONS | (scales if self.robust else {}) | self._nu(printed=False)

    @property
    def comparable(self) -> tuple[Sample, ...] | None:
        return tuple(map(own_ratios, self.samples)) if self.per else None

    @property
    def words(self) -> Words:
        words = self._words(self._likelihood_name, self.priors)
        cut = f" above {self.lower:g}" if self.lower > -math.inf else ""
        priors = {
            "nu − 1" if name == "nu" else name: text + (cut if name.startswith("mu") else "")
            for name, text in words.priors.items()
        }
        return words._replace(
            priors=priors,
            centre=words.centre if self.per else self._centre,
            sources=("best", *words.sources),
            symbols=_STUDENT_T_SYMBOLS * self.robust,
        )

    def guesses(self, part: Part) -> list[dict[str, float]]:
        """A mean can settle at its data or its prior; a shared one, at either group's data."""
        (centre, unit), guesses = self._level_and_spread, []
        expected = self.priors["mu_x"].loc, self.priors["mu_y"].loc
        for estimates in self._estimates():
            own, scales = np.transpose(estimates.groups)
            shared = [(mu, mu) for mu in (*own, *expected, np.mean(expected))]
            for tried in product(*zip(own, expected, strict=True)) if part.region else shared:
                means = np.maximum(tried, self.lower + scales.max() / 100)
                values = [*(means - centre) / unit, *np.hypot(scales, own - means)]
                guess = dict(zip(("z_mu_x", "z_mu_y", "sigma_x", "sigma_y"), values, strict=True))
                guesses.append(guess | {"nu": 1 + estimates.nu_excess})
        return guesses

    def own_log_prior(self, effects: Array) -> Array:
        x, y = self.priors["mu_x"], self.priors["mu_y"]
        difference = Normal(x.loc - y.loc, math.hypot(x.scale, y.scale))
        # Given the difference, this share of mu_y's prior leaves both means above `lower`.
        pull = (y.scale / difference.scale) ** 2
        headroom = y.loc + pull * (difference.loc - effects) + np.minimum(effects, 0) - self.lower
        kept = special.log_ndtr(headroom / (x.scale * math.sqrt(pull)))
        whole = x.log_mass(self.lower, math.inf) + y.log_mass(self.lower, math.inf)
        return difference.log_pdf(effects) + kept - whole

    def problems(self, quantities: Draws) -> list[str]:
        problems = super().problems(quantities)
        for name in filter(quantities.__contains__, ("sigma_x", "sigma_y")):
            prior, sigma = self.priors[name], quantities[name]
            near = math.exp(0.1 * np.log(sigma).std())
            sides = {"lower": sigma < prior.low * near, "upper": sigma > prior.high / near}
            problems += [
                f"The posterior of {name} is piled against the {side} bound of its prior, "
                f"{prior}, so the result depends on that bound."
                for side, piled in sides.items()
                if piled.mean() > _PILED_SHARE
            ]
        return problems

    def notes(self) -> list[str]:
        scale = ["sigma is the Student-t scale, not an SD; so too in sigma_diff and effect_size."]
        return super().notes() + scale * self.robust

    def _far_value_notes(self) -> list[str]:
        return [] if self.robust else super()._far_value_notes()

    def _unfairness(self, quantities: Draws) -> str | None:
        """A location may rightly be more precise than a mean, but not be elsewhere."""
        if not self.robust:
            return super()._unfairness(quantities)
        x, y = self.group_means
        return fairness.unfair_estimate(quantities, {DIFFERENCE: x - y, "mu_x": x, "mu_y": y})
