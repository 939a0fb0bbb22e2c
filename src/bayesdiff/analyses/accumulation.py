"""The Bayes factor as the observations came in."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesdiff.analyses.curves import model_under_test
from bayesdiff.core.arrays import Array, Indices
from bayesdiff.core.errors import EvidenceError, InputError, require_choice, require_whole
from bayesdiff.core.evidence import bayes_factor, format_from_log
from bayesdiff.core.progress import track
from bayesdiff.core.samples import Moments, Sample
from bayesdiff.engines.base import SAMPLERS, Sampling
from bayesdiff.fit.hypotheses import run_hypotheses
from bayesdiff.fit.model_fit import fit_model
from bayesdiff.models.base import Model
from bayesdiff.models.t_test import TTest
from bayesdiff.results import wording
from bayesdiff.results.result import Result

_CHUNK = 4096
_REFITTED_STEPS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Sequential:
    """log BF10 after `n` observations in all. It is NaN where it cannot be computed yet.

    Examples:
        >>> r = bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8, 2.6], rng=1)
        >>> list(bd.sequential(r).to_frame())
        ['n', 'log_bf10', 'error']
    """

    result: Result
    n: Indices
    log_bf10: Array
    error: Array

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in ("n", "log_bf10", "error")})

    def __repr__(self) -> str:
        known = np.flatnonzero(~np.isnan(self.log_bf10))
        picked = [part[-1] for part in np.array_split(known, 10) if len(part)]
        rows = [[f"{self.n[step]:,}", format_from_log(self.log_bf10[step])] for step in picked]
        name = wording.factor_name(self.result.fit.model.words)
        title = f"{name} for {self.result.contrast}, as observations came in:"
        return wording.page([title, *wording.aligned([["n", name], *rows])])


def sequential(
    result: Result, *, steps: int | None = None, sampler: str = "importance"
) -> Sequential:
    """A test's Bayes factor after each observation, with every option of the test kept.

    Observations come in the order given. Two groups that are series cut from one table are
    interleaved by its row numbers, if those still rise; otherwise they take turns. So reset the
    index of a table that you have sorted. Steps with no exact route cost a fit each.

    Args:
        steps: Look only this many times, evenly spaced: 20 by default for ranks, covariates
            and `two_groups`, whose prior on the effect stays that of the whole data.
        sampler: For those fits.

    Examples:
        >>> r = bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8, 2.6], rng=1)
        >>> bd.sequential(r).log_bf10.round(1).tolist()
        [nan, -0.1, 0.3, 0.9, 1.7]
    """
    require_choice("sampler", sampler, SAMPLERS)
    model = model_under_test(result, "sequential")
    sampling = replace(result.fit.sampling, sampler=sampler)
    if not model.samples or any(sample.counts is not None for sample in model.samples):
        raise InputError("sequential needs observations in order, not counts or summaries of them.")
    order = _arrival_order(model.samples)
    n = np.arange(1, len(order) + 1)
    if steps is None and not (isinstance(model, TTest) and not model.samples[0].columns):
        steps = _REFITTED_STEPS
    if steps is not None:
        looks = min(require_whole("steps", steps, least=1), len(n))
        n = np.ceil(np.arange(1, looks + 1) * len(n) / looks).astype(np.intp)
    sizes = np.array([np.cumsum(order == index)[n - 1] for index in range(len(model.samples))])
    running = [
        Moments(*(column[np.maximum(size, 1) - 1] for column in sample.running_moments()))
        for sample, size in zip(model.samples, sizes, strict=True)
    ]
    ready = np.flatnonzero(np.all([~np.isnan(moments.ss) for moments in running], axis=0))
    if not _needs_only_moments(model):  # each model knows whether it can take a constant group
        ready = np.flatnonzero(sizes.min(axis=0) >= 2)
    chunks = np.split(ready, range(0, len(ready), _CHUNK if _needs_only_moments(model) else 1)[1:])
    log_bf10, error = np.full((2, len(n)), np.nan)
    with track("Sequential analysis", len(chunks), result.fit.sampling.progress) as advance:
        for rows in chunks:
            if not (isinstance(model, TTest) and _needs_only_moments(model)):
                log_bf10[rows], error[rows] = _refit(
                    model, sizes[:, rows[0]], sampling, result.seed
                )
            else:
                moments = [Moments(*(column[rows] for column in group)) for group in running]
                log_bf10[rows], error[rows] = model.exact_log_bf(moments, model.tested.prior.scale)
            advance()
    return Sequential(result, n, log_bf10, error)


def steps_to_draw(result: Result) -> int:
    return 200 if _needs_only_moments(model_under_test(result, "sequential")) else _REFITTED_STEPS


def _needs_only_moments(model: Model) -> bool:
    """Then all the steps are computed at once."""
    return isinstance(model, TTest) and model.is_exact and not model.samples[0].columns


def _arrival_order(samples: tuple[Sample, ...]) -> Indices:
    """Which sample each observation in turn belongs to. Within a sample, they come as given."""
    turns: list[Any] = [np.arange(sample.n) for sample in samples]
    labels = [sample.row_labels for sample in samples if sample.row_labels is not None]
    # Once a table has been sorted, its row numbers no longer say how the groups were interleaved.
    if (
        len(labels) == 2
        and not np.isin(labels[0], labels[1]).any()
        and all((own[1:] > own[:-1]).all() for own in labels)
    ):
        turns = labels
    owners = np.repeat(np.arange(len(samples)), [sample.n for sample in samples])
    return owners[np.argsort(np.concatenate(turns), kind="stable")]


def _refit(model: Any, sizes: Indices, sampling: Sampling, seed: int) -> tuple[float, float]:
    firsts = (s.select(slice(size)) for s, size in zip(model.samples, sizes, strict=True))
    with suppress(InputError, EvidenceError):  # too tied so far, or too few to sample well
        so_far = model.with_samples(tuple(sample.linearised() for sample in firsts))
        if known := so_far.exact_factor():
            return known.log_bf10, known.error
        if not isinstance(model, TTest):
            found = fit_model(so_far, sampling, seed).bayes_factor
            return (found.log_bf10, found.error) if found else (np.nan, np.nan)
        runs = run_hypotheses(so_far, sampling, seed, estimates=False)
        assert runs.null  # every t-test has a null
        factor = bayes_factor(runs.alternative.evidence(), runs.null.evidence())
        return factor.log_bf10, factor.error
    return np.nan, np.nan
