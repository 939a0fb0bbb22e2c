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
from bayesdiff.api.options import FitOptions, fit
from bayesdiff.api.ttests import test_of, ttest_independent, ttest_paired
from bayesdiff.core import inputs
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EvidenceError, InputError
from bayesdiff.core.evidence import BayesFactor
from bayesdiff.core.intervals import Interval
from bayesdiff.core.samples import Sample
from bayesdiff.models.base import DIFFERENCE, Model
from bayesdiff.models.choice import two_group_model, with_hypotheses
from bayesdiff.numerics import best_arm, shrinkage
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.results import sources
from bayesdiff.results.summaries import Posterior, interval_of
from bayesdiff.results.wording import pull, pull_note, withheld_sentence

TESTS: dict[str, Callable[..., Any]] = {
    "two_groups": two_groups,
    "independent": ttest_independent,
    "paired": ttest_paired,
    "averaged": ttest_averaged,
}
Row = dict[str, Any]
Distribution = Marginal | Array
_LIFT = "relative_mean_diff"


@cache
def defaults_of(test: str) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(TESTS[test]).parameters.items()}


@dataclass(frozen=True)
class Comparer:
    """`options` are the test's. With `many_arms`, a row has what it takes to rank them."""

    test: str
    options: dict[str, Any]
    ci: Interval
    many_arms: bool = False

    def model(self, x: Sample, y: Sample) -> Model:
        given = defaults_of(self.test) | self.options
        hypotheses = given["prior"], given["alternative"], given["null"], given["units"]
        if given["nan_policy"] == "raise" and (x.omitted or y.omitted):
            raise InputError("Some values are missing; pass nan_policy='omit'.")
        if self.test == "two_groups":
            own = (given[name] for name in ("family", "expected_diff", "lower", "priors"))
            groups = inputs.two_samples(x, y, given["nan_policy"])
            return with_hypotheses(two_group_model(groups, *own), *hypotheses)
        common = given.get("family", "normal"), hypotheses, given["sigma_prior"]
        if self.test == "paired" or given.get("paired"):
            differences, pairs = inputs.differences(x, y, given["nan_policy"])
            return test_of((differences,), *common, pairs=pairs)
        groups = inputs.two_samples(x, y, given["nan_policy"])
        return test_of(groups, *common, equal_var=given.get("equal_var", True))

    def __call__(self, x: Sample, y: Sample, seed: int) -> Row:
        try:
            return self._row(self.model(x, y), (x, y), seed) | {"seed": seed}
        except Exception as error:
            return {"seed": seed, "problems": str(error) or repr(error)}

    def _row(self, model: Model, pair: Any, seed: int) -> Row:
        if self.test == "averaged":
            average = ttest_averaged(*pair, **self.options, rng=seed)
            samplers = {result.sampler for result in average.results}
            return self._described(model, _in(average.given_effect), average.bayes_factor) | {
                "family": "averaged",
                "sampler": max(samplers),
                "problems": " ".join(average.problems),
            }
        with suppress(EvidenceError):
            if self.options["sampler"] != "nuts" and (exact := model.exact_factor()):
                row = self._described(model, model.marginal, exact)
                return row | {"sampler": "exact", "problems": " ".join(model.problems({}))}
        own = {k: v for k, v in self.options.items() if k in FitOptions.__annotations__}
        result = fit(model, own | {"rng": seed})
        row = self._described(model, _in(result), result.fit.bayes_factor)
        problems = " ".join(result.problems)
        if result.fit.null and not (result.fit.bayes_factor or problems):
            problems = withheld_sentence(result.fit)
        return row | {"sampler": result.sampler, "problems": problems}

    def _described(
        self, model: Model, find: Callable[[str], Distribution | None], factor: BayesFactor | None
    ) -> Row:
        effect, groups = find(model.estimand), model.pairs or model.samples
        assert effect is not None
        median, low, high = interval_of(effect, self.ci)
        values, masses = effect.cells([0]) if isinstance(effect, Marginal) else (effect, None)
        mean, sd = (
            effect.moments()
            if isinstance(effect, Marginal)
            else (effect.mean(), effect.std(ddof=1))
        )
        terms = np.array([values > 0, np.maximum(values, 0), np.maximum(-values, 0)])
        above, gain, loss = terms.mean(axis=1) if masses is None else terms @ masses
        row: Row = {"n_x": groups[0].n, "n_y": groups[1].n, "family": model.family}
        row |= {"omitted": sum(sample.omitted for sample in model.samples)}
        row |= zip(("mean_x", "mean_y"), model.group_means, strict=True)
        row |= {"estimate": mean if math.isfinite(mean) else median, "sd": sd}
        row |= {"low": low, "high": high, "prob_positive": above, "gain": gain, "loss": loss}
        pulled = pull(model, median)
        row["notes"] = " ".join(
            [
                *model.cautions(),
                *sources.unused_covariates(model),
                *([pull_note(pulled)] if pulled else []),
            ]
        )
        if margin := model.margin:
            row["prob_within_margin"] = _share_within(find(margin.quantity), margin.tested.margin)
        if model.estimand == DIFFERENCE:
            lift = find(_LIFT) if _LIFT in model.quantities else None
            lift = _rough_lift(effect, model) if lift is None else lift
            row |= zip(("lift", "lift_low", "lift_high"), interval_of(lift, self.ci), strict=True)
        spread = sd if math.isfinite(sd) else (high - low) / 4
        if self.many_arms and not model.pairs:  # paired arms are not independent, as ranking needs
            own = [find(name) for name in ("mu_x", "mu_y")] if _LIFT in model.quantities else []
            row["arms"] = _arms(own, median, spread, model)
        if factor:
            unit, prior = model.shared_scale
            sizes = np.diff(prior.size_cdf(shrinkage.EDGES), prepend=0, append=1)
            row |= {"log_bf10": factor.log_bf10, "error": factor.error}
            row |= {"z": row["estimate"] / spread, "scaled_error": spread / unit, "sizes": sizes}
        return row


def _in(posterior: Posterior) -> Callable[[str], Distribution]:
    return lambda name: posterior.exact(name) or posterior.draws(name)


def _share_within(source: Any, region: Any) -> float:
    if isinstance(source, Marginal):
        return float(np.diff(source.cdf(region))[0])
    return float(np.mean((region[0] < source) & (source < region[1])))


def _quantiles(source: Distribution, shares: Array) -> Array:
    return source.quantile(shares) if isinstance(source, Marginal) else np.quantile(source, shares)


def _rough_lift(effect: Distribution, model: Model) -> Array:
    """A t-test has no such quantity. Given the difference, the control's mean is near normal."""
    (x, y), shares = model.pairs or model.samples, (np.arange(401) + 0.5) / 401
    variance = y.sd**2 / y.n
    if model.pairs:
        whole = model.samples[0].sd ** 2 / y.n
        slope = ((x.sd**2 / x.n - variance) / whole - 1) / 2
    else:
        whole = x.sd**2 / x.n + variance
        slope = -variance / whole
    (mean_x, mean_y), differences = model.group_means, _quantiles(effect, shares)[:, None]
    noise = math.sqrt(max(variance - slope**2 * whole, 0)) * special.ndtri(shares[8::16])
    with np.errstate(divide="ignore", invalid="ignore"):
        return differences / np.abs(mean_y + slope * (differences - mean_x + mean_y) + noise)


def _arms(means: list[Any], centre: float, spread: float, model: Model) -> Array:
    """Quantiles of the arm's mean and of the control's, both from the control's median."""
    if means:
        quantiles = np.array([_quantiles(each, special.ndtr(best_arm.SCORES)) for each in means])
        return quantiles - np.median(quantiles[1])
    variances = np.array([(s.sd or 1e-150) ** 2 / s.n for s in model.samples])
    return np.outer(spread * np.sqrt(variances / variances.sum()), best_arm.SCORES) + np.array(
        [[centre], [0]]
    )
