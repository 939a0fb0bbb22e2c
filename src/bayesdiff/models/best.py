"""stan/best.stan: Kruschke's two-group model, with a Student-t or a normal likelihood."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.arrays import Array, Draws, Numbers
from bayesdiff.errors import InputError
from bayesdiff.models.base import Bounds, Nested, Part, inside
from bayesdiff.models.estimation import Estimation, comparisons, describe_priors
from bayesdiff.models.likelihoods import Likelihood
from bayesdiff.models.location_scale import LocationScaleModel
from bayesdiff.priors import Exponential, Normal, Uniform
from bayesdiff.samples import Sample

_CLIP_MADS = 20
_PILED_SHARE = 0.02  # of the draws within 0.1 SD of a bound: half a normal density's peak


def _clipped(sample: Sample) -> Sample:
    if sample.mad == 0:
        return sample
    reach = _CLIP_MADS * sample.mad
    return replace(sample, values=sample.values.clip(sample.median - reach, sample.median + reach))


@dataclass(frozen=True, eq=False)
class Best(Estimation, LocationScaleModel):
    expected_diff: float | None = None
    lower: float = -math.inf

    program = "best"

    def __post_init__(self) -> None:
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
    def _level_and_spread(self) -> tuple[float, float]:
        """The mean of both groups together, and twice their SD. Strays must not set these."""
        x, y = ((_clipped(s) if self.robust else s).moments for s in self.samples)
        n = x.n + y.n
        variance = (x.ss + y.ss + x.n * y.n / n * (x.mean - y.mean) ** 2) / n
        return y.mean + x.n / n * (x.mean - y.mean), 2 * math.sqrt(variance)

    @property
    def centre(self) -> float:
        return self._level_and_spread[0]

    @property
    def unit(self) -> float:
        return self._level_and_spread[1]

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

    @cached_property
    def _means(self) -> list[Normal]:
        """The priors on the two means, standardised."""
        priors = self.priors["mu_x"], self.priors["mu_y"]
        return [Normal(float(self._standardised(p.loc)), p.scale / self.unit) for p in priors]

    @property
    def _lowest(self) -> float:
        return float(self._standardised(self.lower))

    def _part(self, means: list[Normal]) -> Part:
        sigmas = self.priors["sigma_x"], self.priors["sigma_y"]
        data = {
            "unit": self.unit,
            "N_mu": len(means),
            "mu_loc": [prior.loc for prior in means],
            "mu_scale": [prior.scale for prior in means],
            "mu_lower": self._lowest,
            "sigma_lower": [prior.low / self.unit for prior in sigmas],
            "sigma_upper": [prior.high / self.unit for prior in sigmas],
            "robust": int(self.robust),
            "nu_rate": self.priors["nu"].rate if self.robust else 1.0,
        }
        return Part(data)

    def alternative_parts(self) -> list[Part]:
        return [self._part(self._means)]

    def _mu_y_given(self, difference: Numbers) -> tuple[Numbers, float]:
        """The location and scale of mu_y's prior, given mu_x - mu_y."""
        x, y = self._means
        share = y.scale**2 / (x.scale**2 + y.scale**2)
        return y.loc + share * (x.loc - difference - y.loc), x.scale * math.sqrt(share)

    def null_part(self) -> Part:
        return self._part([Normal(*self._mu_y_given(0.0))])

    def _log_prior_of_difference(self, difference: Numbers) -> Array:
        x, y = self._means
        loc, scale = self._mu_y_given(difference)
        kept = special.log_ndtr((loc - self._lowest + np.minimum(difference, 0)) / scale)
        kept = kept - sum(prior.log_mass(self._lowest, math.inf) for prior in self._means)
        return Normal(x.loc - y.loc, math.hypot(x.scale, y.scale)).log_pdf(difference) + kept

    def lead_prior_density(self, values: Array) -> Array:
        return np.exp(self._log_prior_of_difference(values / self.unit)) / self.unit

    def bounds(self, part: Part, params: Draws) -> Bounds:
        x, y = zip(part.prior["sigma_lower"], part.prior["sigma_upper"], strict=True)
        mu = (self._lowest, math.inf)
        return {"mu.1": mu, "mu.2": mu, "sigma_x": x, "sigma_y": y, "nu.1": (1, math.inf)}

    def guesses(self, part: Part) -> list[dict[str, float]]:
        bounds, guesses = self.bounds(part, {}), []
        for estimates in self._estimates():
            # A mean can settle at its data or at its prior; a shared one, at either group's data.
            own = [location for location, _ in estimates.groups]
            tried: Any = product(*zip(own, part.prior["mu_loc"], strict=False))
            if part.prior["N_mu"] == 1:
                tried = [(mu, mu) for mu in (*own, *part.prior["mu_loc"])]
            for means in tried:
                guess = {"nu.1": 1 + estimates.nu_excess}
                for index, name in enumerate(("sigma_x", "sigma_y")):
                    location, scale = estimates.groups[index]
                    mu = inside(means[index], *bounds["mu.1"], scale / 10)
                    guess[f"mu.{index + 1}"] = mu
                    guess[name] = inside(
                        math.hypot(scale, location - mu), *bounds[name], scale / 100
                    )
                guesses.append(guess)
        return guesses

    def quantities(self, params: Draws) -> Draws:
        result = comparisons(
            self.unit * (params["mu.1"] - params["mu.2"]),
            self.centre + self.unit * params["mu.2"],
            self.unit * params["sigma_x"],
            self.unit * params["sigma_y"],
        )
        return result | ({"nu": params["nu.1"]} if self.robust else {})

    def likelihoods(self, params: Draws) -> list[Likelihood]:
        return [
            self._likelihood(params["mu.1"], params["sigma_x"], params),
            self._likelihood(params.get("mu.2", params["mu.1"]), params["sigma_y"], params),
        ]

    def _share_x(self, params: Draws) -> Array:
        """How much of a change in the difference falls to x, if the weighted level stays put."""
        var_x, var_y = (
            params[f"sigma_{g}"] ** 2 / s.n for g, s in zip("xy", self.samples, strict=True)
        )
        return var_x / (var_x + var_y)

    def nested(self, params: Draws) -> Nested:
        difference, share = params["mu.1"] - params["mu.2"], self._share_x(params)
        low = difference - (params["mu.1"] - self._lowest) / share
        high = difference + (params["mu.2"] - self._lowest) / (1 - share)
        return Nested("mean_diff", difference, low, high, float(self._log_prior_of_difference(0.0)))

    def moved(self, params: Draws, tested: Array) -> tuple[Draws, Array]:
        change = tested - (params["mu.1"] - params["mu.2"])
        mu_x = params["mu.1"] + self._share_x(params) * change
        log_prior = self._means[0].log_pdf(mu_x) + self._means[1].log_pdf(mu_x - tested)
        return params | {"mu.1": mu_x, "mu.2": mu_x - tested}, log_prior

    def prior_params(self, rng: np.random.Generator, size: Numbers) -> Draws:
        params = {}
        for index, group in enumerate("xy"):
            sigma = self.priors[f"sigma_{group}"]
            params[f"mu.{index + 1}"] = self._means[index].draw(rng, size, self._lowest, math.inf)
            params[f"sigma_{group}"] = rng.uniform(sigma.low, sigma.high, size) / self.unit
        if self.robust:
            params["nu.1"] = 1 + rng.exponential(1 / self.priors["nu"].rate, size)
        return params

    def problems(self, params: Draws) -> list[str]:
        problems = super().problems(params)
        for name in ("sigma_x", "sigma_y"):
            prior, sigma = self.priors[name], params[name] * self.unit
            near = math.exp(0.1 * np.log(sigma).std())
            sides = {"lower": sigma < prior.low * near, "upper": sigma > prior.high / near}
            problems += [
                f"The posterior of {name} is piled against the {side} bound of its prior, "
                f"{prior}, so the result depends on that bound."
                for side, piled in sides.items()
                if piled.mean() > _PILED_SHARE
            ]
        return problems

    @property
    def sigma_is_scale(self) -> bool:
        return self.robust

    def notes(self) -> list[str]:
        scale = ["sigma is the Student-t scale, not an SD; so too in sigma_diff and effect_size."]
        return super().notes() + (scale if self.sigma_is_scale else [])

    def describe(self) -> dict[str, str]:
        model = f"two-group model, {self.likelihood_name}"
        return {"model": model, "H1": "mean_diff ≠ 0", "H0": "mean_diff = 0"}

    def describe_priors(self) -> dict[str, str]:
        cut = f" above {self.lower:g}" if self.lower > -math.inf else ""
        return {
            "nu − 1" if name == "nu" else name: text + (cut if name.startswith("mu") else "")
            for name, text in describe_priors(self.priors).items()
        }
