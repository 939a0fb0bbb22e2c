"""One comparison of a batch, from its two samples to its row."""

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.analyses.averaging import ttest_averaged
from bayesdiff.api.groups import two_groups
from bayesdiff.api.ttests import ttest_independent, ttest_paired
from bayesdiff.core import inputs
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError, EvidenceError, InputError
from bayesdiff.core.evidence import BayesFactor
from bayesdiff.core.intervals import Interval
from bayesdiff.core.samples import Sample
from bayesdiff.engines.base import Sampling
from bayesdiff.fit.model_fit import Fit, fit_in_closed_form, fit_model
from bayesdiff.models.base import Model
from bayesdiff.models.choice import Question, t_test_model, two_group_model, with_hypotheses
from bayesdiff.models.quantities import DIFFERENCE, RELATIVE
from bayesdiff.models.study import Study
from bayesdiff.numerics import best_arm, shrinkage
from bayesdiff.numerics.distribution import Distribution, Sampled
from bayesdiff.results import sources
from bayesdiff.results.result import Result
from bayesdiff.results.summaries import Posterior
from bayesdiff.results.wording import chance_within, pull, pull_note, withheld_sentence

TESTS: dict[str, Callable[..., Any]] = {
    "two_groups": two_groups,
    "independent": ttest_independent,
    "paired": ttest_paired,
    "averaged": ttest_averaged,
}
Row = dict[str, Any]


@cache
def defaults_of(test: str) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(TESTS[test]).parameters.items()}


@dataclass(frozen=True)
class Comparer:
    """`options` are the test's. With `many_arms`, a row has what it takes to rank them."""

    test: str
    options: dict[str, Any]
    sampling: Sampling
    ci: Interval
    many_arms: bool = False

    def model(self, x: Sample, y: Sample) -> Model:
        """By the builders that the tests themselves call."""
        given = defaults_of(self.test) | self.options
        question = Question(*(given[name] for name in Question._fields))
        if given["nan_policy"] == "raise" and (x.omitted or y.omitted):
            raise InputError("Some values are missing; pass nan_policy='omit'.")
        if self.test == "paired" or given.get("paired"):
            differences, pairs = inputs.differences(x, y, given["nan_policy"])
            study = Study((differences,), pairs=pairs)
        else:
            study = Study(inputs.two_samples(x, y, given["nan_policy"]))
        if self.test == "two_groups":
            own = (given[name] for name in ("family", "expected_diff", "lower", "priors"))
            return with_hypotheses(two_group_model(study.samples, *own), question)
        family, equal_var = given.get("family", "normal"), given.get("equal_var", True)
        return t_test_model(study, family, question, given["sigma_prior"], equal_var)

    def __call__(self, x: Sample, y: Sample, seed: int) -> Row:
        """Data that cannot be fitted are the row's problem. Any other error is ours, and raises."""
        try:
            return self._row(self.model(x, y), (x, y), seed) | {"seed": seed}
        except (InputError, EvidenceError, EngineError) as error:
            return {"seed": seed, "problems": str(error)}

    def _row(self, model: Model, pair: Any, seed: int) -> Row:
        if self.test == "averaged":
            average = ttest_averaged(*pair, **self.options, rng=seed)
            return self._described(model, average.given_effect, average.bayes_factor) | {
                "family": "averaged",
                "sampler": max(result.sampler for result in average.results),
                "problems": " ".join(average.problems),
            }
        with suppress(EvidenceError):  # then the program may still answer
            if self.sampling.sampler != "nuts" and model.closed_form:
                return self._of_fit(fit_in_closed_form(model, self.sampling, seed))
        return self._of_fit(fit_model(model, self.sampling, seed))

    def _of_fit(self, fit: Fit) -> Row:
        problems = " ".join(fit.problems)
        if fit.has_null and not (fit.bayes_factor or problems):
            problems = withheld_sentence(fit)
        row = self._described(fit.model, Result(fit, self.ci), fit.bayes_factor)
        return row | {"sampler": fit.sampler, "problems": problems}

    def _described(self, model: Model, posterior: Posterior, factor: BayesFactor | None) -> Row:
        study, effect = model.study, posterior.distribution(model.estimand)
        (median, low, high), (mean, sd) = effect.interval(self.ci), effect.moments()
        gain, loss = effect.means_of([lambda v: np.maximum(v, 0), lambda v: np.maximum(-v, 0)], [0])
        notes = [*model.cautions(), *sources.unused_covariates(study)]
        if pulled := pull(model, median):
            notes.append(pull_note(pulled))
        row: Row = {
            "n_x": study.groups[0].n,
            "n_y": study.groups[1].n,
            "family": model.family,
            "omitted": sources.omitted(study),
            "estimate": mean if math.isfinite(mean) else median,
            "sd": sd,
            "low": low,
            "high": high,
            "prob_positive": effect.chance(0, math.inf),
            "gain": gain.value,
            "loss": loss.value,
            "notes": " ".join(notes),
        }
        row |= zip(("mean_x", "mean_y"), model.group_means, strict=True)
        if margin := model.margin:
            row["prob_within_margin"] = chance_within(margin, posterior)
        has_lift = RELATIVE in posterior.quantities
        if model.estimand == DIFFERENCE:
            lift = posterior.distribution(RELATIVE) if has_lift else _rough_lift(effect, model)
            row |= zip(("lift", "lift_low", "lift_high"), lift.interval(self.ci), strict=True)
        spread = sd if math.isfinite(sd) else (high - low) / 4
        if not spread:
            raise InputError("The difference is so large that its error is lost in its rounding.")
        if self.many_arms and not study.pairs:  # paired arms are not independent, as ranking needs
            row["arms"] = _arms(posterior) if has_lift else _rough_arms(median, spread, study)
        if factor:
            row |= {"log_bf10": factor.log_bf10, "error": factor.error}
            unit, prior = model.shared_scale
            sizes = np.diff(prior.size_cdf(shrinkage.EDGES), prepend=0, append=1)
            row |= {"z": row["estimate"] / spread, "scaled_error": spread / unit, "sizes": sizes}
        return row


def _rough_lift(effect: Distribution, model: Model) -> Sampled:
    """A t-test has no such quantity. Given the difference, the control's mean is near normal."""
    (x, y), shares = model.study.groups, (np.arange(401) + 0.5) / 401
    variance = y.sd**2 / y.n
    if model.study.pairs:
        whole = model.study.samples[0].sd ** 2 / y.n
        slope = ((x.sd**2 / x.n - variance) / whole - 1) / 2
    else:
        whole = x.sd**2 / x.n + variance
        slope = -variance / whole
    (mean_x, mean_y), differences = model.group_means, effect.quantile(shares)[:, None]
    noise = math.sqrt(max(variance - slope**2 * whole, 0)) * special.ndtri(shares[8::16])
    with np.errstate(divide="ignore", invalid="ignore"):
        baseline = mean_y + slope * (differences - mean_x + mean_y) + noise
        return Sampled(differences / np.abs(baseline))


def _arms(posterior: Posterior) -> Array:
    """Quantiles of the arm's mean and of the control's, both from the control's median."""
    shares = special.ndtr(best_arm.SCORES)
    quantiles = np.array([posterior.distribution(f"mu_{group}").quantile(shares) for group in "xy"])
    return quantiles - np.median(quantiles[1])


def _rough_arms(centre: float, spread: float, study: Study) -> Array:
    """The same, with the difference's spread shared out by the groups' standard errors."""
    variances = np.array([(s.sd or 1e-150) ** 2 / s.n for s in study.samples])
    arms = np.outer(spread * np.sqrt(variances / variances.sum()), best_arm.SCORES)
    arms[0] += centre
    return arms
