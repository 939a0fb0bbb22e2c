"""The Bayes factor as the observations came in."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesdiff import wording
from bayesdiff.analyses.curves import t_test_of
from bayesdiff.arrays import Array, Indices
from bayesdiff.errors import EvidenceError, InputError, require_whole
from bayesdiff.evidence import bayes_factor, format_from_log
from bayesdiff.inference import bridged, run_hypotheses
from bayesdiff.models.t_test import TTest
from bayesdiff.numerics.t_evidence import EXACT_ERROR
from bayesdiff.progress import track
from bayesdiff.result import Result
from bayesdiff.samples import Moments

_CHUNK = 4096


@dataclass(frozen=True, eq=False, repr=False)
class Sequential:
    """log BF10 after `n` observations in all. It is NaN where it cannot be computed yet."""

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
        title = f"BF10 for {self.result.contrast}, as observations came in:"
        return wording.page([title, *wording.aligned([["n", "BF10"], *rows])])


def sequential(result: Result, *, steps: int | None = None) -> Sequential:
    """A t-test's Bayes factor after each observation, with every option of the test kept.

    Observations come in the order given. Two groups follow their table's row order if they are
    series cut from one table, and otherwise take turns. The normal family is exact; Student-t
    costs one fit a step.

    Args:
        steps: Look only this many times, evenly spaced.
    """
    model = t_test_of(result, "sequential")
    if any(sample.counts is not None for sample in model.samples):
        raise InputError("sequential needs observations in order, not counts or summaries of them.")
    order = model.arrival_order()
    n = np.arange(1, len(order) + 1)
    if steps is not None:
        looks = min(require_whole("steps", steps, least=1), len(n))
        n = np.ceil(np.arange(1, looks + 1) * len(n) / looks).astype(np.intp)
    sizes = np.array([np.cumsum(order == index)[n - 1] for index in range(len(model.samples))])
    running = [
        Moments(*(column[np.maximum(size, 1) - 1] for column in sample.running_moments()))
        for sample, size in zip(model.samples, sizes, strict=True)
    ]
    ready = np.flatnonzero(np.all([~np.isnan(moments.ss) for moments in running], axis=0))
    chunks = np.split(ready, range(0, len(ready), 1 if model.robust else _CHUNK)[1:])
    log_bf10, error = np.full((2, len(n)), np.nan)
    with track("Sequential analysis", len(chunks), result.fit.sampling.progress) as advance:
        for rows in chunks:
            if model.robust:
                log_bf10[rows], error[rows] = _refit(result, model, sizes[:, rows[0]])
            else:
                moments = [Moments(*(column[rows] for column in group)) for group in running]
                log_bf10[rows] = model.exact_log_bf(moments, model.tested.prior.scale)
                error[rows] = EXACT_ERROR
            advance()
    return Sequential(result, n, log_bf10, error)


def _refit(result: Result, model: TTest, sizes: Indices) -> tuple[float, float]:
    samples = tuple(s.select(slice(size)) for s, size in zip(model.samples, sizes, strict=True))
    with suppress(InputError, EvidenceError):  # too tied so far, or too few to sample well
        so_far = replace(model, samples=samples)
        _, h1, h0 = run_hypotheses(so_far, result.fit.sampling, result.seed, reported=False)
        factor = bayes_factor(bridged(h1), bridged([h0] if h0 else []))
        return factor.log_bf10, factor.error
    return np.nan, np.nan
