"""stan/mcnemar.stan: pairs of 0 and 1, of which only those that changed show a direction."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.core.hypotheses import DEFAULT_PRIOR, EVERYWHERE, Hypotheses
from bayesdiff.core.priors import Logistic
from bayesdiff.models.base import ClosedForm, Model
from bayesdiff.models.program import Measure, Part, StanProgram, two_sided
from bayesdiff.models.quantities import DIFFERENCE, Quantity, exponentiated
from bayesdiff.models.study import Changes, Study
from bayesdiff.models.t_programs import likely_deltas
from bayesdiff.models.words import Remark, Words
from bayesdiff.numerics.changed_pairs import over_all_pairs
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.rates import of_rate

EFFECT = "log_odds_ratio"
UNIFORM_SHARE = Logistic(0, 1)
_QUANTITIES = {
    DIFFERENCE: Quantity("Difference in rates", is_share=True),
    "odds_ratio": Quantity("Odds ratio", "", is_one_if_equal=True),
    EFFECT: Quantity("Log odds ratio", "", printed=False),
    "changed": Quantity("Share of pairs that change", "", is_share=True),
}


def _changes(study: Study) -> Changes:
    (differences,) = study.samples
    return Changes(*(round(differences.weights @ (differences.values == d)) for d in (1, -1, 0)))


class RiseLikelihood(Likelihood):
    """That of the log odds that a change is a rise."""

    def __init__(self, changes: Changes) -> None:
        self.up, self.down, _ = changes

    def log_ratio(self, effects: Array) -> Array:
        rise, fall = (special.log_expit(sign * effects) + math.log(2) for sign in (1, -1))
        return self.up * rise + self.down * fall

    @property
    def peak(self) -> tuple[float, float]:
        up, down = self.up + 0.5, self.down + 0.5
        return math.log(up / down), math.sqrt(1 / up + 1 / down)


@dataclass(frozen=True, eq=False)
class McNemarProgram(StanProgram):
    own: Hypotheses

    name = "mcnemar"

    @property
    def measure(self) -> Measure:
        return Measure(discrete=True)

    def settings(self, part: Part) -> dict[str, Any]:
        prior = self.own.prior
        return {
            "logistic": int(isinstance(prior, Logistic)),
            "effect_df": getattr(prior, "df", 1),
            "effect_loc": prior.loc,
            "effect_scale": prior.scale,
            "effect_range": list(part.region or EVERYWHERE),
        }

    def guesses(self, part: Part) -> list[dict[str, float]]:
        changes = _changes(self.study)
        changed = (changes.up + changes.down + 0.5) / (sum(changes) + 1)
        effects = likely_deltas(self.own.prior, part, *RiseLikelihood(changes).peak)
        return [{"changed": changed, "effect": effect} for effect in effects]


@dataclass(frozen=True, eq=False)
class McNemarForm(ClosedForm):
    changes: Changes
    prior: Any

    @property
    def likelihood(self) -> RiseLikelihood:
        return RiseLikelihood(self.changes)

    @property
    def _shapes(self) -> tuple[float, float]:
        """Of the beta posterior of the share that change."""
        up, down, same = self.changes
        return up + down + 0.5, same + 0.5

    def evidence_at_zero(self) -> MarginalLikelihood:
        signs = (self.changes.up + self.changes.down) * math.log(2)
        log_value = special.betaln(*self._shapes) - special.betaln(0.5, 0.5) - signs
        return MarginalLikelihood(float(log_value), 1e-14 * sum(self.changes), "exact")

    def marginal(self, name: str) -> Marginal:
        if name == "changed":
            return of_rate(self._shapes)
        log_odds = self.likelihood.posterior(two_sided(self.prior))
        if name == DIFFERENCE:
            balance = log_odds.mapped(lambda e: np.tanh(e / 2), lambda e: 1 / (1 + np.cosh(e)))
            return over_all_pairs(balance, of_rate(self._shapes))
        return log_odds if name == EFFECT else exponentiated(log_odds)


@dataclass(frozen=True, eq=False)
class McNemar(Model):
    effect = EFFECT
    estimand = DIFFERENCE

    def __post_init__(self) -> None:
        if not self.study.is_binary:
            raise InputError("family='binomial' needs values that are all 0 or 1; recode them.")
        if not self.study.samples[0].values.any():
            raise InputError(
                f"No pair changed: {self.study.samples[0].label} is 0 throughout, so the data "
                "show no direction."
            )

    @cached_property
    def program(self) -> McNemarProgram:
        return McNemarProgram(self.study, tuple(_QUANTITIES), self.tested)

    @cached_property
    def closed_form(self) -> McNemarForm:
        return McNemarForm(_changes(self.study), self.tested.prior)

    @property
    def quantities(self) -> dict[str, Quantity]:
        return _QUANTITIES

    @property
    def is_rate(self) -> bool:
        return True

    @property
    def words(self) -> Words:
        prior = self.tested.prior
        uniform = ", which makes every share of rises equally likely" * (prior == UNIFORM_SHARE)
        return Words(
            "McNemar test",
            "binomial likelihood",
            {EFFECT: str(prior), "changed": "Beta(0.5, 0.5)"},
            centre="rate",
            remarks=(
                Remark(
                    "The odds ratio was that of a rise to a fall among the pairs that changed, and "
                    f"the test's prior was on its log{uniform}"
                ),
            ),
            clauses=(self.closed_form.changes.in_words(self.study),),
            sources=("mcnemar",),
            symbols=(
                (EFFECT, "the log of the odds ratio"),
                ("changed", "the share of pairs that change"),
            ),
        ).testing(self.tested, EFFECT, "the log odds ratio", f"{prior.scale:.3g} in the log odds")

    @property
    def classical(self) -> classical.Classical:
        x, y = self.study.groups
        return classical.mcnemar(x, y, *self.closed_form.changes[:2], self.tested.alternative)

    @property
    def shared_scale(self) -> tuple[float, Any]:
        up, down, same = self.closed_form.changes
        return math.sqrt((up + down) / (up + down + same)), DEFAULT_PRIOR

    def notes(self) -> list[str]:
        return [
            f"Here {self.closed_form.changes.in_words(self.study)}. The odds ratio, and the test, "
            "are of the pairs that changed."
        ]
