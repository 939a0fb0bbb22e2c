"""stan/binomial.stan: two rates."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import InputError
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.core.hypotheses import EVERYWHERE
from bayesdiff.core.priors import Beta
from bayesdiff.models.program import Measure, Part, StanProgram, two_sided
from bayesdiff.models.quantities import DIFFERENCE, RELATIVE, Quantity, for_each_group
from bayesdiff.models.shaped import with_chosen
from bayesdiff.models.stacks import StackableForm
from bayesdiff.models.study import Study
from bayesdiff.models.two_group import TwoGroupModel
from bayesdiff.models.two_group_words import shared_once
from bayesdiff.models.words import Words
from bayesdiff.numerics.likelihood import ImpliedPrior
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.marginals import Marginals
from bayesdiff.numerics.rates import MANY, DifferenceLikelihood, Rates, of_rates

_UNIFORM = {"mu_x": Beta(1, 1), "mu_y": Beta(1, 1)}
_JEFFREYS = {"mu_x": Beta(0.5, 0.5), "mu_y": Beta(0.5, 0.5)}
_UNEQUAL = 3  # with no events in either, the smaller group then wins three times in four
_MIDPOINTS = (np.arange(2000) + 0.5) / 2000
_QUANTITIES = {
    DIFFERENCE: Quantity("Difference in rates", is_share=True),
    RELATIVE: Quantity("Lift", "", divisor="mu_y", is_share=True),
    "risk_ratio": Quantity("Risk ratio", "", divisor="mu_y", is_one_if_equal=True),
    "odds_ratio": Quantity("Odds ratio", "", divisor="mu_y", is_one_if_equal=True),
    **for_each_group("mu", Quantity("Rate", is_share=True)),
}
Priors = dict[str, Beta]


@dataclass(frozen=True, eq=False)
class BinomialProgram(StanProgram):
    for_test: Priors
    for_estimates: Priors

    name = "binomial"
    can_fix_effect = False

    @property
    def measure(self) -> Measure:
        return Measure(discrete=True)

    @property
    def estimates_part(self) -> Part:
        return Part(EVERYWHERE, for_estimates=self.for_estimates != self.for_test)

    def settings(self, part: Part) -> dict[str, Any]:
        x, y = (self.for_estimates if part.for_estimates else self.for_test).values()
        return {"mu_alpha": [x.alpha, y.alpha], "mu_beta": [x.beta, y.beta]}

    def guesses(self, part: Part) -> list[dict[str, float]]:
        x, y = ((sample.mean * sample.n + 1) / (sample.n + 2) for sample in self.study.samples)
        return [{"own_mu_x": x, "mu_y": y}]


@dataclass(frozen=True, eq=False)
class RatesForm(StackableForm):
    """The posteriors under the test's uniform priors, and under those of the estimates."""

    for_test: Rates
    rates: Rates

    @classmethod
    def of(cls, study: Study, for_estimates: Priors) -> Self:
        counts = [(ones := round(s.mean * s.n), s.n - ones) for s in study.samples]

        def updated(priors: Priors) -> Rates:
            pairs = zip(priors.values(), counts, strict=True)
            return Rates(*((p.alpha + ones, p.beta + zeros) for p, (ones, zeros) in pairs))

        return cls(updated(_UNIFORM), updated(for_estimates))

    @property
    def kind(self) -> Hashable:
        return tuple(min(*rates.x, *rates.y) >= MANY for rates in (self.for_test, self.rates))

    @classmethod
    def joined(cls, forms: Sequence[Self]) -> Self:
        table = np.array([(form.for_test, form.rates) for form in forms])
        return cls(*(Rates(*shapes) for shapes in np.moveaxis(table, 0, -1)))

    @property
    def likelihood(self) -> DifferenceLikelihood:
        return DifferenceLikelihood(self.for_test)

    def evidence_at_zero(self) -> MarginalLikelihood:
        alpha, beta = np.add(*self.for_test) - 1
        rounding = 1e-14 * (alpha + beta)
        return MarginalLikelihood(float(special.betaln(alpha, beta)), rounding, "exact")

    def marginal(self, name: str) -> Marginal:
        if name == "odds_ratio":
            return self.rates.of_log_odds_ratio().mapped(np.exp, np.exp)
        return super().marginal(name)

    def marginals(self, name: str) -> Marginals:
        if name == DIFFERENCE:
            return self.rates.differences()
        if name in (RELATIVE, "risk_ratio"):
            return self.rates.log_ratios().mapped(np.expm1 if name == RELATIVE else np.exp, np.exp)
        return of_rates(self.rates.y if name == "mu_y" else self.rates.x)


@dataclass(frozen=True, eq=False)
class Binomial(TwoGroupModel):
    priors_on_means = ("mu", "mu_x", "mu_y")

    def __post_init__(self) -> None:
        if not self.study.is_binary:
            raise InputError("family='binomial' needs values that are all 0 or 1; recode them.")
        x, y = self._for_test.values()
        if min(x.alpha + y.alpha, x.beta + y.beta) <= 1:
            raise InputError(
                "priors gives equal rates an infinite density; use Beta shapes over 0.5."
            )

    @property
    def _for_test(self) -> Priors:
        return with_chosen(self, _UNIFORM) if self.chosen else _UNIFORM

    @property
    def _for_estimates(self) -> Priors:
        return with_chosen(self, _JEFFREYS) if self.chosen else _JEFFREYS

    @cached_property
    def program(self) -> BinomialProgram:
        own = two_sided(ImpliedPrior(self._log_prior_of_difference, 0, 0.1, (-1, 1)))
        return BinomialProgram(
            self.study, (*_QUANTITIES,), own, self._for_test, self._for_estimates
        )

    def _log_prior_of_difference(self, effects: Array) -> Array:
        overlap = np.maximum(1 - np.abs(effects), 1e-300)
        if self._for_test == _UNIFORM:
            return np.log(overlap)
        x, y = self._for_test.values()
        lesser, gap = overlap[..., None] * _MIDPOINTS, effects[..., None]
        terms = x.log_pdf(lesser + np.maximum(gap, 0)) + y.log_pdf(lesser + np.maximum(-gap, 0))
        return special.logsumexp(terms, axis=-1) + np.log(overlap / len(_MIDPOINTS))

    @cached_property
    def closed_form(self) -> RatesForm | None:
        return RatesForm.of(self.study, self._for_estimates) if self._for_test == _UNIFORM else None

    @property
    def quantities(self) -> dict[str, Quantity]:
        return _QUANTITIES

    @property
    def words(self) -> Words:
        words = self.described("binomial likelihood", self._for_estimates)
        if self._for_estimates == self._for_test:
            return words
        in_test = {
            f"{name} in the test": text for name, text in shared_once(self._for_test).items()
        }
        return words._replace(priors=words.priors | in_test)

    def problems(self, draws: Draws) -> list[str]:
        small, large = sorted(self.study.samples, key=lambda sample: sample.n)
        if self.chosen or large.n < _UNEQUAL * small.n:
            return super().problems(draws)
        rate = self.study.pooled_mean
        if (expected := small.n * min(rate, 1 - rate)) >= 1:
            return super().problems(draws)
        return [
            *super().problems(draws),
            f"{self.study.name_of(small)} is too small for so rare an outcome: at the pooled rate "
            f"it would have {expected:.2g}. Its prior pulls it further than the other group, and "
            "may decide which is higher. Give priors={'mu': Beta(a, b)} for what is plausible.",
        ]
