"""A t-test averaged over an effect, unequal variances and outliers (Maier et al.)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bayesdiff.api import observations
from bayesdiff.api.observations import TableOptions
from bayesdiff.api.options import Null, fit
from bayesdiff.core.arrays import Draws
from bayesdiff.core.errors import require_flag, seed_from
from bayesdiff.core.evidence import (
    BayesFactor,
    MarginalLikelihood,
    bayes_factor,
    mixture,
    model_probabilities,
)
from bayesdiff.core.hypotheses import DEFAULT_PRIOR
from bayesdiff.core.intervals import Interval
from bayesdiff.core.priors import EffectPrior
from bayesdiff.core.progress import track
from bayesdiff.fit.checks import Convergence
from bayesdiff.fit.hypotheses import with_draws
from bayesdiff.fit.pipeline import mix_draws
from bayesdiff.models.choice import Question, t_test
from bayesdiff.models.study import Study
from bayesdiff.models.t_test import EFFECTS, too_tied
from bayesdiff.results import apa, wording
from bayesdiff.results.result import Result
from bayesdiff.results.summaries import Drawn, Posterior, json_ready


class Member(NamedTuple):
    """One of the averaged models: which components it has, its evidence and its posterior.

    Estimates are unrestricted, so `log_weight` is the evidence of the model without any cut.
    """

    has: dict[str, bool]
    marginal: MarginalLikelihood
    quantities: Draws
    r_hat: float
    log_weight: float


@dataclass(frozen=True, eq=False, repr=False)
class _Mixture(Posterior):
    members: tuple[Member, ...]
    seed: int
    ci: Interval

    @cached_property
    def _quantities(self) -> Draws:
        log_weights = [member.log_weight for member in self.members]
        return mix_draws([member.quantities for member in self.members], log_weights, self.seed)

    @cached_property
    def convergence(self) -> Convergence:
        # Mixing would hide a model whose own chains disagree.
        mixed = Convergence.of(self._quantities, {})
        return replace(mixed, r_hat=np.full_like(mixed.r_hat, max(m.r_hat for m in self.members)))

    def __repr__(self) -> str:
        return wording.page(wording.aligned(wording.estimate_rows(self)))


@dataclass(frozen=True, eq=False, repr=False)
class Averaged(_Mixture):
    """Models of equal prior weight, and their averaged posterior, null models included.

    Attributes:
        results: The t-tests that were averaged, each holding an H1 and its H0.

    Examples:
        >>> len(bd.ttest_averaged([5.1, 6.3, 4.8, 7.0], [4.2, 5.0, 4.4, 5.6], paired=True).models)
        4
    """

    results: tuple[Result, ...]
    why_only_normal: str | None

    @property
    def inclusion(self) -> dict[str, BayesFactor]:
        """For each component, the Bayes factor of the models with it over those without."""
        factors = {}
        for component in self.members[0].has:
            sides = [[m.marginal for m in self.members if m.has[component] == b] for b in (1, 0)]
            if all(sides):
                averages = (mixture(side, [-math.log(len(side))] * len(side)) for side in sides)
                factors[component] = bayes_factor(*averages)
        return factors

    @property
    def bayes_factor(self) -> BayesFactor:
        """The inclusion Bayes factor of the effect."""
        return self.inclusion["effect"]

    @property
    def models(self) -> Any:
        """A DataFrame of the models: their components, evidence and probabilities."""
        import pandas as pd

        table = model_probabilities({str(i): m.marginal for i, m in enumerate(self.members)})
        return pd.DataFrame([m.has for m in self.members]).join(table.reset_index(drop=True))

    @cached_property
    def given_effect(self) -> Posterior:
        """The average over only the models with an effect."""
        return _Mixture(tuple(m for m in self.members if m.has["effect"]), self.seed, self.ci)

    @cached_property
    def given_h1(self) -> Posterior:
        """The same, under the H1 that was tested."""
        cut = [result.given_h1._quantities for result in self.results]
        log_weights = [result.marginal_likelihood.log_value for result in self.results]
        return Drawn(mix_draws(cut, log_weights, self.seed), self.ci)

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for result in self.results for text in result.problems))

    @property
    def notes(self) -> tuple[str, ...]:
        reason = self.why_only_normal
        tied = (f"Only the normal models are averaged, as {reason}.",) if reason else ()
        return tied + self.results[0].notes

    @property
    def contrast(self) -> str:
        return self.results[0].contrast

    def to_dict(self) -> dict[str, Any]:
        """The result as values that strict JSON can hold."""
        plain = ("contrast", "seed", "ci_prob", "notes", "problems")
        content = {name: getattr(self, name) for name in plain} | {
            "bayes_factor": self.bayes_factor.to_dict(),
            "conclusion": self.headline(),
            "inclusion": {name: factor.to_dict() for name, factor in self.inclusion.items()},
            "models": self.models.to_dict("records"),
            "ci_kind": self.ci.kind,
            "summary": self.table(),
            "summary_given_effect": self.given_effect.table(),
        }
        return json_ready(content)

    def headline(self) -> str:
        return wording.headline(self.results[0].fit.model, self.bayes_factor, self.given_effect)

    def reading(self) -> str:
        return wording.reading(self.results[0].fit.model, self.bayes_factor)

    def apa(self) -> str:
        """One sentence for a results section. Its estimates are given an effect."""
        model = self.results[0].fit.model
        words = model.words._replace(
            name=f"model-averaged {'paired' if model.study.pairs else 'independent-groups'} t-test",
            likelihood=f"{len(self.members)} models",
        )
        return apa.sentence(model, words, self.bayes_factor, self.given_effect, self.problems)

    def estimate_rows(self) -> wording.Rows:
        _, *given = wording.estimate_rows(self.given_effect, EFFECTS)
        named = [[f"{name} given an effect", *cells] for name, *cells in given]
        return wording.estimate_rows(self, EFFECTS) + named

    def setting(self) -> str:
        words = self.results[0].fit.model.words
        return f"An average of {len(self.members)} models. H1: {words.h1}. H0: {words.h0}."

    def inclusion_rows(self) -> wording.Rows:
        rows = [["Inclusion", "BF", "log BF", "error", "probability"]]
        for name, factor in self.inclusion.items():
            # A margin has the prior's own odds, and not even ones.
            has_own_odds = name == "effect" and self.results[0].fit.model.margin
            chance = "–" if has_own_odds else f"{factor.probability():.3f}"
            rows.append([name, *wording.factor_cells(factor), chance])
        return rows

    def __repr__(self) -> str:
        return wording.page(
            [self.headline()],
            [self.setting()],
            [*wording.aligned(self.inclusion_rows()), self.reading()],
            wording.aligned(self.estimate_rows()),
            wording.remarks(self.notes, self.problems),
        )


def ttest_averaged(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    paired: bool = False,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
    units: str = "sd",
    sigma_prior: str = "jeffreys",
    nan_policy: str | None = None,
    **options: Unpack[TableOptions],
) -> Averaged:
    """A t-test that lets the data weigh its assumptions, instead of choosing them beforehand.

    It averages models with and without an effect, unequal variances ("heterogeneity"; independent
    groups only) and a Student-t likelihood ("outliers"). The arguments are those of `ttest_paired`.

    Raises:
        EvidenceError: If the evidence of any model failed its checks.

    Examples:
        >>> x, y = [5.1, 6.3, 4.8, 7.0, 6.1], [4.2, 5.0, 4.4, 5.6, 4.1]
        >>> list(bd.ttest_averaged(x, y, paired=True, rng=1).inclusion)
        ['effect', 'outliers']
    """
    if require_flag("paired", paired):
        sample, pairs = observations.paired(x, y, options, nan_policy)
        study = Study((sample,), pairs=pairs)
    else:
        study = Study(observations.independent(x, y, options, nan_policy))
    question = Question(prior, alternative, null, units)
    variants = t_test(study, "normal", question, sigma_prior, equal_var=True).variants()
    seed, reason = seed_from(options.get("rng")), too_tied(study.samples)
    fitted = []
    with track("Averaging", len(variants), options.get("progress")) as advance:
        for index, (has, variant) in enumerate(variants):
            result = fit(variant, {**options, "rng": np.random.default_rng([seed, index])})
            if unfair := variant.unfairness(result.fit.draws):
                reason = f"a Student-t location is not the mean here: {unfair}"
                break
            fitted.append((has, result))
            advance()
    kept = [(has, result) for has, result in fitted if not (reason and has["outliers"])]
    members = tuple(member for has, result in kept for member in _members(result, has))
    results = tuple(result for _, result in kept)
    return Averaged(members, seed, results[0].ci, results, reason)


def _members(result: Result, has: dict[str, bool]) -> list[Member]:
    """Those without and with the effect."""
    factor, h1, fit = result.bayes_factor, result.marginal_likelihood, result.fit
    assert factor and fit.sampled and fit.sampled.runs.null  # as for every t-test
    runs, null = fit.sampled.runs, fit.sampled.runs.null
    if factor.method == "exact":
        h0 = replace(h1, log_value=h1.log_value - factor.log_bf10)
    else:
        h0 = null.evidence()
    run = with_draws(runs, null.parts[0], null.runs[0], fit.seed)
    uncut = h1 if runs.unrestricted is runs.alternative else runs.unrestricted.evidence()
    # An interval null is a part of the uncut model already.
    at_null = -math.inf if fit.model.tested.interval else h0.log_value
    r_hats = run.convergence.r_hat.max(initial=1), fit.convergence.r_hat.max()
    return [
        Member({"effect": False} | has, h0, runs.program.reported(run.draws), r_hats[0], at_null),
        Member({"effect": True} | has, h1, fit.draws, r_hats[1], uncut.log_value),
    ]
