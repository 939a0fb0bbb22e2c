"""What every fit returns."""

import os
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Draws
from bayesdiff.core.classical import Classical
from bayesdiff.core.errors import EvidenceError, require_whole
from bayesdiff.core.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.fit.checks import Convergence
from bayesdiff.fit.model_fit import Fit
from bayesdiff.models.base import DIFFERENCE
from bayesdiff.models.two_group import TwoGroupModel
from bayesdiff.numerics import mcmc
from bayesdiff.results import wording
from bayesdiff.results.arviz_data import to_arviz
from bayesdiff.results.cross_validation import Loo, cross_validate
from bayesdiff.results.decisions import Decision, decide
from bayesdiff.results.export import export
from bayesdiff.results.summaries import Drawn, Posterior, json_ready


@dataclass(frozen=True, eq=False, repr=False)
class Result(Posterior):
    """The evidence, the estimates, and the checks on both. Immutable and picklable.

    Estimates and decisions are unrestricted: `alternative` and `null` shape only the Bayes factor
    and `given_h1`.

    Attributes:
        ci_prob: The probability of the intervals that it prints.
        rows_left_out: How many rows of a file were dropped, for empty cells, before the fit.

    Examples:
        >>> r = bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8, 2.6], rng=1)
        >>> r.quantities, r.problems
        (('delta', 'mean_diff', 'sigma'), ())
        >>> r.summary().shape, r.draws("delta").shape
        ((3, 10), (8000,))
        >>> r.decide(at_least=1).prob_by_at_least < r.probability(above=0)
        True
    """

    fit: Fit
    ci_prob: float = 0.95
    rows_left_out: int = 0
    _criteria: dict[str, Loo] = field(default_factory=dict, init=False)

    @property
    def bayes_factor(self) -> BayesFactor | None:
        """The most accurate available: exact, else bridge. None for a model with no null.

        Raises:
            EvidenceError: If it failed its checks.
        """
        if self.fit.bayes_factor is None and self.fit.null is not None:
            raise EvidenceError(f"The Bayes factor is withheld, as {self.withheld['bridge']}.")
        return self.fit.bayes_factor

    @cached_property
    def given_h1(self) -> Posterior:
        """The posterior under the H1 that was tested. For `two_groups` it has only the effect."""
        fit, model = self.fit, self.fit.model
        if test := fit.effect_test:
            effects = test.draws(fit.posterior.quantities[model.effect].shape, self.seed)
            return Drawn(
                {DIFFERENCE: test.model.difference_at(effects), model.effect: effects}, self.ci_prob
            )
        if isinstance(model, TwoGroupModel) and not model.tests_own_priors:
            raise EvidenceError(f"H1's posterior is withheld, as {self.withheld['bridge']}.")
        if fit.alternative is fit.unrestricted:
            return self
        run = fit.alternative.posterior(self.seed)
        return Drawn(model.reported(run.draws), self.ci_prob, run.convergence)

    @property
    def cross_checks(self) -> dict[str, BayesFactor]:
        """The Bayes factor by each route that applies and can be trusted."""
        return dict(self.fit.routes)

    @property
    def withheld(self) -> dict[str, str]:
        """Why each route that applies is missing from `cross_checks`."""
        return dict(self.fit.withheld)

    @property
    def marginal_likelihood(self) -> MarginalLikelihood:
        """That of H1, or for `two_groups` of the family's own priors, in the data's own units.

        Raises:
            EvidenceError: If it failed its checks.
        """
        if self.fit.marginal is None:
            raise EvidenceError(
                f"The marginal likelihood is withheld, as {self.withheld['bridge']}."
            )
        return self.fit.marginal

    @property
    def problems(self) -> tuple[str, ...]:
        """Empty when all checks pass."""
        return self.fit.problems

    @property
    def omitted(self) -> int:
        """How many values, or pairs, were left out as missing."""
        return self.rows_left_out + sum(sample.omitted for sample in self.fit.model.samples)

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know when reading the numbers, such as why the family was chosen."""
        notes = self.fit.model.notes()
        for name in self._without_moments():
            notes.append(f"{name} has no mean or SD, as its divisor may be near 0.")
        if self.omitted:
            unit = "pair" if self.fit.model.pairs else "row"
            plural = "s" * (self.omitted > 1)
            notes.append(f"Left out {self.omitted:,} {unit}{plural} with a missing value.")
        return tuple(notes)

    @property
    def classical(self) -> Classical:
        return self.fit.model.classical

    @property
    def contrast(self) -> str:
        return self.fit.model.contrast

    @property
    def engine(self) -> str:
        return self.fit.sampling.engine

    @property
    def family(self) -> str:
        return self.fit.model.family

    @property
    def priors(self) -> dict[str, str]:
        return self.fit.model.words.priors

    @property
    def seed(self) -> int:
        """Pass it as `rng` to repeat the fit."""
        return self.fit.seed

    @property
    def convergence(self) -> Convergence:
        return self.fit.convergence

    @cached_property
    def _quantities(self) -> Draws:
        return self.fit.posterior.quantities

    def _without_moments(self) -> list[str]:
        """Ratios whose divisor changes sign, or whose tail is too heavy for a variance."""
        draws = self._quantities
        return [
            name
            for name, quantity in self.fit.model.quantities.items()
            if quantity.divisor
            and (np.ptp(np.sign(draws[quantity.divisor])) or mcmc.lacks_variance(draws[name]))
        ]

    def loo(self, criterion: str = "loo") -> Loo:
        """PSIS-LOO, or WAIC with `criterion="waic"`, over all observations."""
        if criterion not in self._criteria:
            self._criteria[criterion] = cross_validate(self.fit.posterior, criterion)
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
        return decide(self.fit.posterior, self.seed, rope, at_least, units, better)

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
        plain = ("contrast", "family", "priors", "engine", "seed", "ci_prob", "omitted", "withheld")
        content = {name: getattr(self, name) for name in plain} | {
            "hypotheses": {"model": words.title}
            | ({"H1": words.h1, "H0": words.h0} if fit.null else {}),
            "n": [sample.n for sample in fit.model.samples],
            "bayes_factor": factor and factor.to_dict(),
            "cross_checks": {name: route.to_dict() for name, route in fit.routes.items()},
            "marginal_likelihood": fit.marginal and fit.marginal.to_dict(),
            "summary": self.table(),
            "classical": asdict(self.classical),
            "notes": self.notes,
            "problems": self.problems,
        }
        return json_ready(content)

    def __repr__(self) -> str:
        fit, table = self.fit, self.table()
        return wording.page(
            [wording.headline(fit, table, self.ci_prob)],
            wording.setting(fit.model),
            wording.aligned(wording.evidence_rows(fit)) + wording.verdict(fit),
            wording.aligned(
                wording.estimate_rows(table, fit.model.printed, self.ci_prob, fit.model)
            ),
            [
                wording.classical_sentence(self.classical),
                wording.checks_sentence(fit),
                *wording.remarks(self.notes, self.problems),
            ],
        )

    def _repr_html_(self) -> str:
        from bayesdiff.reporting import notebook_html

        return notebook_html(self)
