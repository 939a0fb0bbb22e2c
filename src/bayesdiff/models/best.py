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
from bayesdiff.core.samples import Sample, pooled_sd, require_spread
from bayesdiff.models import fairness, two_group_words
from bayesdiff.models.adjusted import AdjustedProgram
from bayesdiff.models.location_scale import LocationScaleProgram, centre_name, likelihood_name
from bayesdiff.models.program import Part, two_sided
from bayesdiff.models.quantities import (
    COMPARISONS,
    DIFFERENCE,
    RELATIVE,
    Quantity,
    degrees_of_freedom,
    for_each_group,
)
from bayesdiff.models.shaped import ShapedModel, with_chosen
from bayesdiff.models.words import Words
from bayesdiff.numerics.likelihood import ImpliedPrior

_CLIP_MADS = 20  # far beyond any real value, so that only a slip or a code is clipped
_PILED_SHARE = 0.02  # of the draws within 0.1 SD of a bound: half a normal density's peak
_STUDENT_T_SYMBOLS = (("mu", "a group's location"), ("sigma", "its scale"))
_STUDENT_T_LABELS = {
    DIFFERENCE: Quantity("Location difference"),
    RELATIVE: Quantity("Relative location difference", "", divisor="mu_y"),
    "sigma_diff": Quantity("Difference in scale (not SD)"),
    "effect_size": Quantity("Effect size", "scales, not SDs"),
    **for_each_group("mu", Quantity("Location")),
    **for_each_group("sigma", Quantity("Scale (not an SD)", printed=False)),
    **degrees_of_freedom(printed=False),
}


@dataclass(frozen=True, eq=False)
class BestProgram(LocationScaleProgram):
    priors: dict[str, Any]
    lower: float
    centre: float
    unit: float

    name = "best"

    def settings(self, part: Part) -> dict[str, Any]:
        means = self.priors["mu_x"], self.priors["mu_y"]
        sigmas = self.priors["sigma_x"], self.priors["sigma_y"]
        return {
            "mu_loc": [prior.loc for prior in means],
            "mu_scale": [prior.scale for prior in means],
            "mu_lower": self.lower,
            "sigma_lower": [prior.low for prior in sigmas],
            "sigma_upper": [prior.high for prior in sigmas],
            "robust": int(self.robust),
            "nu_rate": self.priors["nu"].rate if self.robust else 1.0,
            "centre": self.centre,
            "unit": self.unit,
        }

    def guesses(self, part: Part) -> list[dict[str, float]]:
        """A mean can settle at its data or its prior; a shared one, at either group's data."""
        expected = self.priors["mu_x"].loc, self.priors["mu_y"].loc
        guesses = []
        for locations, scales, nu_excess in self.estimates():
            apart = product(*zip(locations, expected, strict=True))
            shared = [(mu, mu) for mu in (*locations, *expected, np.mean(expected))]
            for tried in apart if part.region else shared:
                means = np.maximum(tried, self.lower + max(scales) / 100)
                z_x, z_y = (means - self.centre) / self.unit
                sigma_x, sigma_y = np.hypot(scales, locations - means)
                guess = {"z_mu_x": z_x, "z_mu_y": z_y, "sigma_x": sigma_x, "sigma_y": sigma_y}
                guesses.append(guess | {"nu": 1 + nu_excess})
        return guesses


@dataclass(frozen=True, eq=False)
class Best(ShapedModel):
    lower: float = -math.inf

    priors_on_means = ("mu", "mu_x", "mu_y")

    def __post_init__(self) -> None:
        for sample in self.study.samples:
            require_spread(sample, self.study.name_of(sample))
        if self.expected_diff is not None and {"mu", "mu_x"} & set(self.chosen):
            raise InputError("expected_diff and priors both set the prior on mu_x; give one.")
        if self.lower >= (largest := max(sample.values.max() for sample in self.study.samples)):
            raise InputError(
                f"lower is {self.lower:g}, but no value is above {largest:g}; "
                "give a bound that the means can lie above."
            )
        for name in ("sigma_x", "sigma_y"):
            if self.priors[name].low < 0:
                raise InputError(f"priors has {self.priors[name]} for {name}; start it from 0.")

    @property
    def _robust(self) -> bool:
        return self.family == "student_t"

    @cached_property
    def _typical(self) -> tuple[Sample, ...]:
        """The samples that default priors are set from. Strays must not set them."""
        return tuple(map(_clipped, self.study.samples)) if self._robust else self.study.samples

    @cached_property
    def unit(self) -> float:
        return pooled_sd(self._typical)

    @cached_property
    def _wide(self) -> Normal:
        """Around the mean of both groups together, with twice their SD."""
        x, y = (sample.moments for sample in self._typical)
        n = x.n + y.n
        variance = (x.ss + y.ss + x.n * y.n / n * (x.mean - y.mean) ** 2) / n
        return Normal(y.mean + x.n / n * (x.mean - y.mean), 2 * math.sqrt(variance))

    @cached_property
    def priors(self) -> dict[str, Any]:
        wide = self._wide
        floor = min(wide.scale, *(s.mad or wide.scale for s in self.study.samples)) / 1000
        defaults = {
            "mu_x": Normal(wide.loc + (self.expected_diff or 0), wide.scale),
            "mu_y": wide,
            "sigma_x": Uniform(floor, 10 * wide.scale),
            "sigma_y": Uniform(floor, 10 * wide.scale),
        }
        return with_chosen(self, defaults | ({"nu": Exponential(1 / 29)} if self._robust else {}))

    @cached_property
    def program(self) -> BestProgram:
        x, y = self.priors["mu_x"], self.priors["mu_y"]
        prior: Any = Normal(x.loc - y.loc, math.hypot(x.scale, y.scale))
        if self.lower > -math.inf:
            prior = ImpliedPrior(self._log_prior_above_lower, prior.loc, prior.scale)
        given = self.study, tuple(self.quantities), two_sided(prior), self._robust
        return BestProgram(*given, self.priors, self.lower, self._wide.loc, self._wide.scale)

    def _log_prior_above_lower(self, effects: Array) -> Array:
        x, y = self.priors["mu_x"], self.priors["mu_y"]
        difference = Normal(x.loc - y.loc, math.hypot(x.scale, y.scale))
        # Given the difference, this share of mu_y's prior leaves both means above `lower`.
        pull = (y.scale / difference.scale) ** 2
        headroom = y.loc + pull * (difference.loc - effects) + np.minimum(effects, 0) - self.lower
        kept = special.log_ndtr(headroom / (x.scale * math.sqrt(pull)))
        whole = x.log_mass(self.lower, math.inf) + y.log_mass(self.lower, math.inf)
        return difference.log_pdf(effects) + kept - whole

    @property
    def quantities(self) -> dict[str, Quantity]:
        if self.study.source.per or not self.study.has_observations:
            return two_group_words.of_means(self.study)
        return COMPARISONS | (_STUDENT_T_LABELS if self._robust else {})

    @property
    def words(self) -> Words:
        words = self.described(likelihood_name(self._robust), self.priors)
        cut = f" above {self.lower:g}" if self.lower > -math.inf else ""
        priors = {
            "nu − 1" if name == "nu" else name: text + (cut if name.startswith("mu") else "")
            for name, text in words.priors.items()
        }
        return words._replace(
            priors=priors,
            centre=words.centre if self.study.source.per else centre_name(self._robust),
            sources=("best",),
            symbols=_STUDENT_T_SYMBOLS if self._robust else (),
        )

    def problems(self, draws: Draws) -> list[str]:
        problems = super().problems(draws)
        for name in filter(draws.__contains__, ("sigma_x", "sigma_y")):
            prior, sigma = self.priors[name], draws[name]
            near = math.exp(0.1 * np.log(sigma).std())
            sides = {"lower": sigma < prior.low * near, "upper": sigma > prior.high / near}
            problems += [
                f"The posterior of {name} is piled against the {side} bound of its prior, "
                f"{prior}, so the result depends on that bound."
                for side, piled in sides.items()
                if piled.mean() > _PILED_SHARE
            ]
        return problems

    def influence_notes(self) -> list[str]:
        if not self._robust:
            return super().influence_notes()
        return ["sigma is the Student-t scale, not an SD; so too in sigma_diff and effect_size."]

    def unfairness(self, draws: Draws) -> str | None:
        """A location may rightly be more precise than a mean, but not be elsewhere."""
        if not self._robust:
            return super().unfairness(draws)
        x, y = self.group_means
        return fairness.unfair_estimate(draws, {DIFFERENCE: x - y, "mu_x": x, "mu_y": y})


def _clipped(sample: Sample) -> Sample:
    if sample.mad == 0:
        return sample
    reach = _CLIP_MADS * sample.mad
    return replace(sample, values=sample.values.clip(sample.median - reach, sample.median + reach))


@dataclass(frozen=True, eq=False)
class AdjustedNormal(ShapedModel):
    """With covariates: the normal family's prior on the difference, the t-test's on the rest."""

    def __post_init__(self) -> None:
        for sample in self.study.samples:
            require_spread(sample, self.study.name_of(sample))

    @property
    def _prior(self) -> Normal:
        x, y = self.study.samples
        spread = math.hypot(pooled_sd((x, y)), x.mean - y.mean)
        return Normal(self.expected_diff or 0, 2 * math.sqrt(2) * spread)

    @cached_property
    def program(self) -> AdjustedProgram:
        given = self.study, tuple(self.quantities), two_sided(self._prior)
        return AdjustedProgram(*given, standardised=False)

    @property
    def quantities(self) -> dict[str, Quantity]:
        return two_group_words.of_means(self.study)

    @property
    def words(self) -> Words:
        vague = {"mu": "flat", "sigma": "Jeffreys", "rho": "Beta(1, 1)"}
        return self.described("normal likelihood", {DIFFERENCE: self._prior, **vague})
