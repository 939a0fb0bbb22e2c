"""Comparisons of a batch, from their samples to their rows."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.analyses.averaging import ttest_averaged
from bayesdiff.analyses.batch.reading import Reader, Row, effect_of
from bayesdiff.api.groups import two_groups
from bayesdiff.api.ttests import ttest_independent, ttest_paired
from bayesdiff.core import inputs
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError, EvidenceError, InputError
from bayesdiff.core.evidence import BayesFactor
from bayesdiff.core.samples import Sample
from bayesdiff.engines.base import Sampling
from bayesdiff.fit.model_fit import Fit, fit_in_closed_form, fit_model
from bayesdiff.models.base import Model
from bayesdiff.models.choice import Question, t_test_model, two_group_model, with_hypotheses
from bayesdiff.models.stacks import Stack, kind_of
from bayesdiff.models.study import Study
from bayesdiff.results.result import Result
from bayesdiff.results.summaries import Posterior
from bayesdiff.results.wording import chance_within, withheld_sentence

TESTS: dict[str, Callable[..., Any]] = {
    "two_groups": two_groups,
    "independent": ttest_independent,
    "paired": ttest_paired,
    "averaged": ttest_averaged,
}
_NO_POSTERIOR = (
    "The effect's posterior under your prior could not be found, so there is no verdict; check "
    "that the prior allows for an effect of this size."
)
_PLAIN: dict[str, Any] = {"alternative": "two-sided", "null": 0}


@cache
def defaults_of(test: str) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(TESTS[test]).parameters.items()}


@dataclass(frozen=True, eq=False)
class Comparer:
    """How a metric is compared. `options` are the test's.

    Rows that are `is_quick` need no sampler, and are sent to a worker many at a time.
    """

    test: str
    options: dict[str, Any]
    sampling: Sampling
    reader: Reader
    is_quick: bool = False

    @cached_property
    def given(self) -> dict[str, Any]:
        return defaults_of(self.test) | self.options

    @cached_property
    def states_prior(self) -> bool:
        stated = self.options.keys() & {"prior", "expected_diff"}
        return bool(stated or self.options.get("priors"))

    @cached_property
    def has_interval(self) -> bool:
        return bool(np.ndim(self.given["null"]))

    @cached_property
    def plain(self) -> Comparer:
        """That of the same prior on both sides, against an effect of exactly 0."""
        is_cut = self.has_interval or self.given["alternative"] != _PLAIN["alternative"]
        return replace(self, options=self.options | _PLAIN) if is_cut else self

    def model(self, x: Sample, y: Sample) -> Model:
        """By the builders that the tests themselves call."""
        given = self.given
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

    def kind_of(self, model: Model) -> Hashable | None:
        """Equal for rows that can be computed together; None for one that cannot."""
        return kind_of(model) if self.sampling.sampler != "nuts" and not self.states_prior else None

    def together(self, models: Sequence[Model]) -> list[Row]:
        stack = Stack(models)
        log_bf10, errors = map(np.atleast_1d, stack.log_bayes_factors())
        if np.isnan(log_bf10).any():
            raise EvidenceError("its integral did not converge")
        rows = self.reader.rows(models, stack.distribution)
        for row, model, *factor in zip(
            rows, models, log_bf10.tolist(), errors.tolist(), strict=True
        ):
            row["log_bf10"], row["error"] = factor
            row |= {"sampler": "exact", "problems": " ".join(model.problems({}))}
        return rows

    def alone(self, model: Model, job: Job) -> Row:
        if self.test == "averaged":
            average = TESTS[self.test](job.x, job.y, **self.options, rng=job.seed)
            row = self._described(model, average.given_effect, average.bayes_factor)
            return (
                row
                | self._under_h1(model, average.given_effect)
                | {
                    "family": "averaged",
                    "sampler": max(result.sampler for result in average.results),
                    "problems": " ".join(average.problems),
                }
            )
        with suppress(EvidenceError):  # then the program may still answer
            if self.sampling.sampler != "nuts" and model.closed_form:
                return self._of_fit(fit_in_closed_form(model, self.sampling, job.seed))
        return self._of_fit(fit_model(model, self.sampling, job.seed))

    def _of_fit(self, fit: Fit) -> Row:
        model, problems, result = fit.model, " ".join(fit.problems), Result(fit, self.reader.ci)
        if fit.has_null and not (fit.bayes_factor or problems):
            problems = withheld_sentence(fit)
        row = self._described(model, result, fit.bayes_factor)
        with suppress(EvidenceError):
            if self.states_prior and self.plain is self:
                # A t-test's own estimates are under H1's prior.
                has_it = model.estimand in result.given_h1.quantities
                row |= self._under_h1(model, result.given_h1 if has_it else result)
        return row | {"sampler": fit.sampler, "problems": problems}

    def _described(self, model: Model, posterior: Posterior, factor: BayesFactor | None) -> Row:
        (row,) = self.reader.rows([model], posterior.distribution)
        if margin := model.margin:
            row["prob_within_margin"] = chance_within(margin, posterior)
        return row | ({"log_bf10": factor.log_bf10, "error": factor.error} if factor else {})

    @staticmethod
    def _under_h1(model: Model, posterior: Posterior) -> Row:
        effect = effect_of(model, posterior.distribution)
        mean = effect.moments()[0]
        centre = mean if math.isfinite(mean) else float(effect.quantile(0.5))
        return {"h1_estimate": centre, "h1_positive": effect.chance(0, math.inf)}


class Job(NamedTuple):
    comparer: Comparer
    x: Sample
    y: Sample
    seed: int

    def reduced(self) -> Job:
        """Values of 0 and 1 as their two counts, which are quicker to send and to check."""
        pair = self.x, self.y
        if not self.comparer.is_quick or any(s.columns or s.counts is not None for s in pair):
            return self
        if not Study(pair).is_binary:
            return self
        x, y = (
            replace(s, values=np.arange(2.0), counts=_counts_of(s.values), row_labels=None)
            for s in pair
        )
        return self._replace(x=x, y=y)


def _counts_of(binary: Array) -> Array:
    ones = binary.sum(dtype=float)
    return np.array([len(binary) - ones, ones])


def compare(jobs: Sequence[Job | InputError]) -> list[Row]:
    """The rows. The batch learns from the plain test of each, so that is made as well."""
    rows = _rows(jobs)
    cut = {
        index: job._replace(comparer=job.comparer.plain)
        for index, job in enumerate(jobs)
        if isinstance(job, Job) and job.comparer.plain is not job.comparer
    }
    plain = dict(enumerate(rows)) | dict(zip(cut, _rows([*cut.values()]), strict=True))
    for index, (job, row) in enumerate(zip(jobs, rows, strict=True)):
        row["plain_log_bf10"] = plain[index].get("log_bf10", math.nan)
        row |= {name: plain[index].get(name, math.nan) for name in ("h1_estimate", "h1_positive")}
        if isinstance(job, Job) and job.comparer.states_prior and "log_bf10" in row:
            is_known = not math.isnan(row["plain_log_bf10"] + row["h1_positive"])
            row["problems"] = row["problems"] or ("" if is_known else _NO_POSTERIOR)
    return rows


def _rows(jobs: Sequence[Job | InputError]) -> list[Row]:
    """Data that cannot be fitted are the row's problem. Any other error is ours, and raises."""
    rows: list[Row] = [{"seed": job.seed} if isinstance(job, Job) else {} for job in jobs]
    stacks: dict[tuple[Comparer, Hashable], dict[int, tuple[Model, Job]]] = defaultdict(dict)
    for index, job in enumerate(jobs):
        try:
            if not isinstance(job, Job):
                raise job
            model = job.comparer.model(job.x, job.y)
            stacks[job.comparer, job.comparer.kind_of(model)][index] = model, job
        except InputError as error:
            rows[index]["problems"] = str(error)
    for (comparer, kind), stack in stacks.items():
        for index, row in zip(stack, _of_kind(comparer, kind, [*stack.values()]), strict=True):
            rows[index] |= row
    return rows


def _of_kind(comparer: Comparer, kind: Hashable, cases: list[tuple[Model, Job]]) -> list[Row]:
    with suppress(InputError, EvidenceError):  # then each answers for itself
        if kind:
            return comparer.together([model for model, _ in cases])
    rows = []
    for model, job in cases:
        try:
            rows.append(comparer.alone(model, job))
        except (InputError, EvidenceError, EngineError) as error:
            rows.append({"problems": str(error)})
    return rows
