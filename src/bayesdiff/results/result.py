"""What every fit returns."""

import math
import os
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Draws
from bayesdiff.core.errors import EvidenceError, require_whole
from bayesdiff.core.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.core.intervals import Interval
from bayesdiff.fit.checks import Convergence
from bayesdiff.fit.model_fit import draws_from
from bayesdiff.models.quantities import estimated, printed
from bayesdiff.numerics import mcmc
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.results import apa, sources, wording
from bayesdiff.results.arviz_data import to_arviz
from bayesdiff.results.cross_validation import Loo, cross_validate
from bayesdiff.results.decisions import Decision, decide
from bayesdiff.results.export import export
from bayesdiff.results.facts import FitFacts
from bayesdiff.results.summaries import Drawn, Posterior, json_ready


@dataclass(frozen=True, eq=False, repr=False)
class Result(FitFacts, Posterior):
    """The evidence, the estimates, and the checks on both. Immutable and picklable.

    Estimates and decisions are unrestricted: `alternative` and `null` shape only the Bayes factor
    and `given_h1`.

    Attributes:
        ci: The probability and kind of the intervals that it prints.

    Examples:
        >>> r = bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8, 2.6], rng=1)
        >>> r.quantities, r.problems
        (('delta', 'mean_diff', 'sigma'), ())
        >>> r.summary().shape, r.draws("delta").shape
        ((3, 10), (8000,))
        >>> r.decide(at_least=1).prob_by_at_least < r.probability(above=0)
        True
    """

    ci: Interval = field(default_factory=Interval)
    _criteria: dict[str, Loo] = field(default_factory=dict, init=False)

    @property
    def bayes_factor(self) -> BayesFactor | None:
        """The most accurate available: exact, else sampled. None for a model with no null.

        Raises:
            EvidenceError: If it failed its checks.
        """
        if self.fit.bayes_factor is None and self.fit.has_null:
            raise EvidenceError(wording.withheld_sentence(self.fit))
        return self.fit.bayes_factor

    @cached_property
    def given_h1(self) -> Posterior:
        """The posterior under the H1 that was tested. For `two_groups` it has only the effect."""
        fit, model, likelihood = self.fit, self.fit.model, self.fit.evidence.likelihood
        runs, tested = fit.sampled.runs if fit.sampled else None, model.on_effect
        if not fit.has_null:
            return self
        if runs and tested is runs.program.own and model.effect in self.quantities:
            if runs.alternative is runs.unrestricted:
                return self
            run, known = runs.alternative.posterior(self.seed), {}
            if likelihood and "exact" in fit.evidence.routes:
                known[model.effect] = likelihood.posterior(tested)
            draws = runs.program.reported(run.draws)
            return Drawn(draws, self.ci, run.convergence, known, self)
        if not likelihood or not fit.bayes_factor:
            raise EvidenceError(f"H1's posterior is withheld, as {self.withheld['bridge']}.")
        known = model.under_h1(likelihood.posterior(tested))
        draws = draws_from(known, model, fit.sampling, self.seed)
        checks = Convergence.of_independent([*draws], draws[model.effect].size)
        return Drawn(draws, self.ci, checks, known)

    @property
    def prob_within_margin(self) -> float | None:
        """With an interval null, that the effect is within it; or for non-inferiority, outside."""
        margin = self.fit.model.margin
        return margin and wording.chance_within(margin, self)

    @property
    def cross_checks(self) -> dict[str, BayesFactor]:
        """The Bayes factor by each route that applies and can be trusted."""
        return dict(self.fit.evidence.routes)

    @property
    def withheld(self) -> dict[str, str]:
        """Why each route that applies is missing from `cross_checks`."""
        return dict(self.fit.evidence.withheld)

    @property
    def marginal_likelihood(self) -> MarginalLikelihood:
        """That of H1, or for `two_groups` of the family's own priors, in the data's own units.

        Raises:
            EvidenceError: If it failed its checks.
        """
        if self.fit.marginal is None:
            reason = self.fit.audited or self.withheld["bridge"]
            raise EvidenceError(f"The marginal likelihood is withheld, as {reason}.")
        return self.fit.marginal

    @property
    def problems(self) -> tuple[str, ...]:
        """Empty when all checks pass."""
        return self.fit.problems

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know when reading the numbers, such as the values that decide them."""
        heavy = filter(self._lacks_moments, self.quantities)
        return (
            *self.fit.model.notes(),
            *(f"{name} has no mean or SD, as its divisor may be near 0." for name in heavy),
            *sources.notes(self.fit.model.study),
        )

    @property
    def convergence(self) -> Convergence:
        return self.fit.convergence

    @cached_property
    def quantities(self) -> tuple[str, ...]:
        """The names that `draws` and `probability` take."""
        return estimated(self.fit.model.quantities)

    @property
    def estimand(self) -> str:
        return self.fit.model.estimand

    @property
    def _ratios(self) -> list[str]:
        return [name for name, each in self.fit.model.quantities.items() if each.is_one_if_equal]

    @property
    def _quantities(self) -> Draws:
        return self.fit.draws

    def _on_grid(self, quantity: str) -> Marginal | None:
        return self.fit.exact(quantity)

    def _lacks_moments(self, quantity: str) -> bool:
        """A ratio does if its divisor changes sign, or its tail is too heavy for a variance."""
        if not (divisor := self.fit.model.quantities[quantity].divisor):
            return False
        if (posterior := self.distribution(quantity)).is_exact:
            return math.isnan(posterior.moments()[1])
        draws = self._quantities
        return bool(np.ptp(np.sign(draws[divisor])) or mcmc.lacks_variance(draws[quantity]))

    def loo(self, criterion: str = "loo") -> Loo:
        """PSIS-LOO, or WAIC with `criterion="waic"`, over all observations."""
        if criterion not in self._criteria:
            self._criteria[criterion] = cross_validate(self.fit, criterion)
        return self._criteria[criterion]

    def decide(
        self,
        *,
        rope: tuple[float, float] | None = None,
        at_least: float | None = None,
        units: str = "data",
        better: str = "higher",
    ) -> Decision:
        """The chance that x beats y, and the expected loss of choosing either.

        Args:
            rope: A region of practical equivalence for mean_diff.
            at_least: The smallest improvement that would matter.
            units: Of those two: "data", "sd", or "relative" for a share of the size of y's mean.
            better: "higher" or "lower" values.
        """
        decision = decide(self.fit, self.distribution(self.estimand), rope, at_least, units, better)
        pull = wording.pull_on(self.fit.model, self)
        return replace(decision, notes=(wording.pull_note(pull),)) if pull else decision

    def apa(self) -> str:
        """One sentence for a results section: the groups, the evidence and the effect."""
        model = self.fit.model
        return apa.sentence(model, model.words, self.fit.bayes_factor, self, self.problems)

    def headline(self) -> str:
        """The conclusion that a printed result opens with."""
        return wording.headline(self.fit.model, self.fit.bayes_factor, self)

    def to_arviz(self, *, pointwise: bool | None = None, thin: int = 1) -> Any:
        """The fit as the installed ArviZ takes it. Its variable `obs` holds x and then y.

        Args:
            pointwise: Whether to make the log likelihood and the predictive draws. By default
                they are made if draws × observations is at most 10 million.
            thin: Keep every `thin`-th draw.
        """
        return to_arviz(self.fit, pointwise, require_whole("thin", thin, least=1))

    def export(self, folder: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Write the Stan program, its data, the draws and an R script that refits them.

        An earlier export there is replaced, but one that has been edited only with `force`.
        """
        return export(self.fit, folder, force)

    def to_dict(self) -> dict[str, Any]:
        """The result as values that strict JSON can hold; a number that overflows is None."""
        fit, factor, words = self.fit, self.fit.bayes_factor, self.fit.model.words
        plain = "contrast", "family", "priors", "engine", "sampler", "seed", "ci_prob", "omitted"
        hypotheses = {"H1": words.h1, "H0": words.h0} if fit.has_null else {}
        content = {name: getattr(self, name) for name in plain} | {
            "withheld": self.withheld,
            "hypotheses": {"model": words.title} | hypotheses,
            "conclusion": self.headline(),
            "prob_within_margin": self.prob_within_margin,
            "n": fit.model.study.sizes,
            "bayes_factor": factor and factor.to_dict(),
            "cross_checks": {name: route.to_dict() for name, route in self.cross_checks.items()},
            "marginal_likelihood": fit.marginal and fit.marginal.to_dict(),
            "summary": self.table(),
            "classical": self.classical and asdict(self.classical),
            "observed": self.observed and self.observed._asdict(),
            "heterogeneity": self.heterogeneity and self.heterogeneity.to_dict(),
            "variance_removed": self.variance_removed,
            "ci_kind": self.ci.kind,
            "notes": self.notes,
            "problems": self.problems,
        }
        return json_ready(content)

    def __repr__(self) -> str:
        fit = self.fit
        return wording.page(
            [self.headline()],
            wording.setting(fit.model),
            wording.aligned(wording.evidence_rows(fit)) + wording.verdict(fit),
            wording.aligned(wording.estimate_rows(self, printed(fit.model.quantities), fit.model)),
            [
                wording.classical_sentence(self.classical),
                wording.checks_sentence(fit),
                *wording.remarks(self.notes, self.problems),
            ],
        )
