"""stan/binomial.stan: two rates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError
from bayesdiff.core.priors import Beta
from bayesdiff.models.base import DIFFERENCE, Part, Quantity, Words, for_each_group
from bayesdiff.models.shape import is_binary
from bayesdiff.models.two_group import TwoGroupModel

_UNIFORM = Beta(1, 1)


@dataclass(frozen=True, eq=False)
class Binomial(TwoGroupModel):
    program = "binomial"
    is_discrete = is_rate = True
    priors_on_means = ("mu", "mu_x", "mu_y")

    def __post_init__(self) -> None:
        if not is_binary(self.samples):
            raise InputError("family='binomial' needs values that are all 0 or 1; recode them.")
        if min(map(sum, self.settings(Part(None)).values())) <= 1:
            raise InputError(
                "priors gives equal rates an infinite density; use Beta shapes over 0.5."
            )

    @cached_property
    def priors(self) -> dict[str, Any]:
        return self._with_chosen({"mu_x": _UNIFORM, "mu_y": _UNIFORM})

    def settings(self, part: Part) -> dict[str, Any]:
        x, y = self.priors.values()
        return {"mu_alpha": [x.alpha, y.alpha], "mu_beta": [x.beta, y.beta]}

    @property
    def quantities(self) -> dict[str, Quantity]:
        return {
            DIFFERENCE: Quantity("Difference in rates", is_share=True),
            "relative_mean_diff": Quantity("Lift", "", divisor="mu_y", is_share=True),
            "risk_ratio": Quantity("Risk ratio", "", divisor="mu_y"),
            "odds_ratio": Quantity("Odds ratio", "", divisor="mu_y"),
            **for_each_group("mu", Quantity("Rate", is_share=True)),
        }

    @property
    def words(self) -> Words:
        return self._words("binomial likelihood", self.priors)

    def guesses(self, part: Part) -> list[dict[str, float]]:
        x, y = ((sample.mean * sample.n + 1) / (sample.n + 2) for sample in self.samples)
        return [{"own_mu_x": x, "mu_y": y}]

    def own_log_prior(self, effects: Array) -> Array:
        """That of the difference of the two rates."""
        x, y = self.priors.values()
        overlap = np.maximum(1 - np.abs(effects), 1e-300)
        if x == y == _UNIFORM:
            return np.log(overlap)
        lesser = overlap[..., None] * (np.arange(2000) + 0.5) / 2000
        rates = (lesser + np.maximum(sign * effects[..., None], 0) for sign in (1, -1))
        terms = sum(prior.log_pdf(rate) for prior, rate in zip((x, y), rates, strict=True))
        return special.logsumexp(terms, axis=-1) + np.log(overlap / 2000)
