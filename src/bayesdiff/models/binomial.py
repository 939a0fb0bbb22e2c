"""stan/binomial.stan: two rates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import EvidenceError, InputError
from bayesdiff.core.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.core.hypotheses import EVERYWHERE, Region
from bayesdiff.core.priors import Beta
from bayesdiff.models.base import DIFFERENCE, Part, Quantity, Words, for_each_group
from bayesdiff.models.two_group import TwoGroupModel
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.rates import ERROR, Panels, Rates, of_rate

_UNIFORM, _JEFFREYS = Beta(1, 1), Beta(0.5, 0.5)
_UNEQUAL = 3  # with no events in either, the smaller group then wins three times in four


class _Triangle:
    """The difference of two uniform rates."""

    @staticmethod
    def log_mass(low: float, high: float) -> float:
        ends = np.clip([low, high], -1, 1)
        return float(np.log(np.diff(ends - ends * np.abs(ends) / 2)[0] + 1e-300))


@dataclass(frozen=True, eq=False)
class Binomial(TwoGroupModel):
    program = "binomial"
    is_discrete = True
    priors_on_means = ("mu", "mu_x", "mu_y")

    def __post_init__(self) -> None:
        if not self.is_rate:
            raise InputError("family='binomial' needs values that are all 0 or 1; recode them.")
        if min(map(sum, self.settings(Part(None)).values())) <= 1:
            raise InputError(
                "priors gives equal rates an infinite density; use Beta shapes over 0.5."
            )

    @cached_property
    def priors(self) -> dict[str, Any]:
        """Those of the test."""
        return self._with_chosen({"mu_x": _UNIFORM, "mu_y": _UNIFORM})

    @cached_property
    def _for_estimates(self) -> dict[str, Any]:
        return self._with_chosen({"mu_x": _JEFFREYS, "mu_y": _JEFFREYS})

    def estimates_part(self) -> Part:
        return Part(EVERYWHERE, for_estimates=self._for_estimates != self.priors)

    def settings(self, part: Part) -> dict[str, Any]:
        x, y = (self._for_estimates if part.for_estimates else self.priors).values()
        return {"mu_alpha": [x.alpha, y.alpha], "mu_beta": [x.beta, y.beta]}

    @property
    def quantities(self) -> dict[str, Quantity]:
        return {
            DIFFERENCE: Quantity("Difference in rates", is_share=True),
            "relative_mean_diff": Quantity("Lift", "", divisor="mu_y", is_share=True),
            "risk_ratio": Quantity("Risk ratio", "", divisor="mu_y", is_one_if_equal=True),
            "odds_ratio": Quantity("Odds ratio", "", divisor="mu_y", is_one_if_equal=True),
            **for_each_group("mu", Quantity("Rate", is_share=True)),
        }

    @property
    def words(self) -> Words:
        words = self._words("binomial likelihood", self._for_estimates)
        if self._for_estimates == self.priors:
            return words
        in_test = self._words("", self.priors).priors.items()
        others = {f"{name} in the test": text for name, text in in_test if name.startswith("mu")}
        return words._replace(priors=words.priors | others)

    def problems(self, quantities: Draws) -> list[str]:
        small, large = sorted(self.samples, key=lambda sample: sample.n)
        expected = small.n * min(self.pooled_mean, 1 - self.pooled_mean)
        if self.chosen or expected >= 1 or large.n < _UNEQUAL * small.n:
            return super().problems(quantities)
        return [
            *super().problems(quantities),
            f"{self.name_of(small)} is too small for so rare an outcome: at the pooled rate it "
            f"would have {expected:.2g}. Its prior pulls it further than the other group, "
            "and may decide which is higher. Give priors={'mu': Beta(a, b)} for what is plausible.",
        ]

    def guesses(self, part: Part) -> list[dict[str, float]]:
        x, y = ((sample.mean * sample.n + 1) / (sample.n + 2) for sample in self.samples)
        return [{"own_mu_x": x, "mu_y": y}]

    @cached_property
    def _rates(self) -> Rates:
        return self._updated(self.priors)

    def _updated(self, priors: dict[str, Beta]) -> Rates:
        x, y = (
            (prior.alpha + ones, prior.beta + sample.n - ones)
            for prior, sample in zip(priors.values(), self.samples, strict=True)
            for ones in [round(sample.mean * sample.n)]
        )
        return Rates(x, y)

    @property
    def is_exact(self) -> bool:
        return all(prior == _UNIFORM for prior in self.priors.values()) and not self.untestable

    def _panels_for(self, prior: Any) -> Panels:
        regions = [*self.tested.regions, *filter(None, [self.tested.interval])]
        return self._rates.of_difference(regions, prior.marks if prior else [])

    def _log_bf(self, prior: Any) -> float:
        """The posterior over the uniform rates' prior is the difference's likelihood."""
        panels = self._panels_for(prior)
        own = self.own_log_prior(panels.values)
        log_ratios = prior.log_pdf(panels.values) - own if prior else 0 * own

        def log_mean(regions: list[Region]) -> float:
            mass = np.logaddexp.reduce([(prior or _Triangle).log_mass(*cut) for cut in regions])
            return panels.log_integral(log_ratios, regions) - mass

        null = self.tested.interval
        log_bf = log_mean(self.tested.regions) - (
            log_mean([null]) if null else self._rates.log_density_at_zero
        )
        if not math.isfinite(log_bf):
            raise EvidenceError("a hypothesis holds no difference that two rates can have")
        return float(log_bf)

    def exact(self) -> tuple[MarginalLikelihood, BayesFactor] | None:
        if not self.is_exact:
            return None
        error = ERROR + 1e-14 * sum(self.sizes)
        log_value = float(sum(special.betaln(*shapes) for shapes in self._rates))
        factor = BayesFactor(self._log_bf(self.tested.prior), error, "exact")
        return self.own(MarginalLikelihood(log_value, 1e-14 * sum(self.sizes), "exact")), factor

    def log_bf_at(self, scales: Array) -> tuple[Array, Array]:
        priors = map(self.tested.prior.with_scale, scales)
        return np.array([*map(self._log_bf, priors)]), ERROR + 0 * scales

    def marginal(self, name: str, regions: Sequence[Region] = (EVERYWHERE,)) -> Marginal | None:
        if {*self._for_estimates.values()} - {_UNIFORM, _JEFFREYS}:
            return None
        rates = self._updated(self._for_estimates)
        if name == DIFFERENCE:
            return rates.of_difference().marginal()
        if name in ("relative_mean_diff", "risk_ratio"):
            ratio = rates.of_log_ratio().marginal()
            return ratio.mapped(np.exp if name == "risk_ratio" else np.expm1, np.exp)
        if name == "odds_ratio":
            return rates.of_log_odds_ratio().mapped(np.exp, np.exp)
        return of_rate(rates[name == "mu_y"])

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
