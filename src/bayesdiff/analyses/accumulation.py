"""The Bayes factor as the observations came in."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesdiff.analyses.prior_sensitivity import model_under_test
from bayesdiff.core.arrays import Array, Indices
from bayesdiff.core.errors import EvidenceError, InputError, require_choice, require_whole
from bayesdiff.core.evidence import format_from_log
from bayesdiff.core.progress import track
from bayesdiff.core.samples import Moments, Sample
from bayesdiff.engines.base import SAMPLERS, Sampling
from bayesdiff.fit.model_fit import factor_alone
from bayesdiff.models.base import Model
from bayesdiff.results import wording
from bayesdiff.results.result import Result

_CHUNK = 4096  # steps at a time, to bound the memory
_REFITTED_STEPS = 20  # enough for a curve, where each step costs a fit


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
    samples = model.study.samples
    if not samples or any(sample.counts is not None for sample in samples):
        raise InputError("sequential needs observations in order, not counts or summaries of them.")
    order = _arrival_order(samples)
    n = np.arange(1, len(order) + 1)
    is_plain_t_test = model.program and model.program.takes_any_prior and not samples[0].columns
    if steps is None and not is_plain_t_test:
        steps = _REFITTED_STEPS
    if steps is not None:
        looks = min(require_whole("steps", steps, least=1), len(n))
        n = np.ceil(np.arange(1, looks + 1) * len(n) / looks).astype(np.intp)
    sizes = np.array([np.cumsum(order == index)[n - 1] for index in range(len(samples))])
    if _needs_only_moments(model):
        return Sequential(result, n, *_from_moments(model, sizes, sampling))
    found = np.full((2, len(n)), np.nan)
    ready = np.flatnonzero(sizes.min(axis=0) >= 2)
    with track("Sequential analysis", len(ready), sampling.progress) as advance:
        for step in ready:
            with suppress(InputError, EvidenceError):  # too tied so far, or too few to sample well
                so_far = model.study.of_rows([slice(size) for size in sizes[:, step]])
                if factor := factor_alone(replace(model, study=so_far), sampling, result.seed):
                    found[:, step] = factor.log_bf10, factor.error
            advance()
    return Sequential(result, n, *found)


def steps_to_draw(result: Result) -> int:
    return 200 if _needs_only_moments(model_under_test(result, "sequential")) else _REFITTED_STEPS


def _needs_only_moments(model: Model) -> bool:
    moments = [sample.moments for sample in model.study.samples]
    return bool(model.closed_form and model.closed_form.likelihood_at(moments))


def _from_moments(model: Model, sizes: Indices, sampling: Sampling) -> Array:
    """log BF10 and its error at many steps at once."""
    assert model.closed_form
    running = np.array(
        [
            np.take(_running_moments(sample), np.maximum(size, 1) - 1, axis=1)
            for sample, size in zip(model.study.samples, sizes, strict=True)
        ]
    )
    ready = np.flatnonzero(~np.isnan(running).any(axis=(0, 1)))
    chunks = np.split(ready, range(_CHUNK, len(ready), _CHUNK))
    found = np.full((2, sizes.shape[1]), np.nan)
    with track("Sequential analysis", len(chunks), sampling.progress) as advance:
        for steps in chunks:
            likelihood = model.closed_form.likelihood_at([Moments(*g[:, steps]) for g in running])
            assert likelihood
            found[:, steps] = likelihood.log_bayes_factor(model.on_effect)
            advance()
    return found


def _running_moments(sample: Sample) -> Moments:
    """Those of the first value, the first two, and so on; NaN while they are constant."""
    n = np.arange(1, len(sample.values) + 1)
    shifted = sample.values - sample.values[0]
    total = np.cumsum(shifted)
    spread = np.maximum.accumulate(shifted) - np.minimum.accumulate(shifted)
    varies = spread > np.maximum.accumulate(sample.rounding())
    ss = np.where(varies, np.cumsum(shifted**2) - total**2 / n, np.nan)
    return Moments(n, sample.values[0] + total / n, ss)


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
