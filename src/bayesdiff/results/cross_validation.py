"""How well a model predicts each observation from the rest: PSIS-LOO, or WAIC."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Indices
from bayesdiff.core.errors import InputError, require_choice
from bayesdiff.core.samples import Sample, place_in_tally
from bayesdiff.fit.model_fit import Fit
from bayesdiff.fit.replication import Replicator
from bayesdiff.numerics import mcmc
from bayesdiff.numerics.quadrature import log_sum_exp

CRITERIA = ("loo", "waic")
_ALL_UP_TO = 100  # distinct values, which are as quick to score as to interpolate
_MOST_ROWS = 100_000  # of those that cannot be interpolated
_CHUNK_CELLS = 1_500_000  # draws × rows at a time, to bound the memory
_CURVE_NODES = 1000
_WAIC_VARIANCE_LIMIT = 0.4  # Vehtari, Gelman and Gabry (2017)


class Scores(NamedTuple):
    """For one observation at each value. WAIC has no Pareto k, and leaves it NaN."""

    elpd: Array
    p: Array
    pareto_k: Array

    def warning(self, criterion: str, counts: Array) -> str | None:
        if criterion == "loo":
            bad, what = ~(self.pareto_k <= mcmc.PARETO_K_LIMIT), "Pareto k above 0.7"
        else:
            bad, what = self.p > _WAIC_VARIANCE_LIMIT, "a log-likelihood variance above 0.4"
        if not bad.any():
            return None
        return f"{counts[bad].sum():.0f} of {counts.sum():.0f} observations have {what}"


def score(log_likelihood: Array, criterion: str) -> Scores:
    """From log likelihoods shaped (observation, chain, draw)."""
    flat = log_likelihood.reshape(len(log_likelihood), -1)
    fit = log_sum_exp(flat) - math.log(flat.shape[1])
    if criterion == "loo":
        # Leaving out an observation that no draw predicts differently changes no weight, and
        # PSIS would find no tail to fit.
        varies = np.ptp(flat, axis=1) != 0
        log_weights, pareto_k = np.full(flat.shape, -math.log(flat.shape[1])), np.zeros(len(flat))
        if varies.any():
            with np.errstate(all="ignore"):
                log_weights[varies], pareto_k[varies] = mcmc.arviz().psislw(flat[varies])
        elpd = log_sum_exp(flat + log_weights)
        return Scores(elpd, fit - elpd, pareto_k)
    p = flat.var(axis=1, ddof=1)
    return Scores(fit - p, p, np.full_like(p, np.nan))


def joined(parts: list[Scores]) -> Scores:
    return Scores(*map(np.concatenate, zip(*parts, strict=True)))


def total_and_error(pointwise: Array, counts: Array) -> tuple[float, float]:
    """The sum over observations, and its standard error."""
    n, mean = counts.sum(), np.average(pointwise, weights=counts)
    return float(n * mean), math.sqrt(counts @ (pointwise - mean) ** 2 * n / (n - 1))


@dataclass(frozen=True, eq=False, repr=False)
class Loo:
    """Expected log predictive density over all observations, in the data's own units.

    Attributes:
        elpd: The estimate; higher is better.
        se: Its standard error.
        p: The effective number of parameters.
        warning: Why the estimate is unreliable, or None.
    """

    criterion: str
    elpd: float
    se: float
    p: float
    warning: str | None
    samples: tuple[Sample, ...]
    scores: list[Scores]

    @property
    def pointwise(self) -> Any:
        """A DataFrame with a row for each row of the data: group value count elpd p pareto_k."""
        import pandas as pd

        frames = []
        for sample, scores in zip(self.samples, self.scores, strict=True):
            position = place_in_tally(sample)
            count = sample.weights.astype(int)
            columns = {name: values[position] for name, values in scores._asdict().items()}
            rows = {"group": sample.label, "value": sample.values, **sample.columns, "count": count}
            frames.append(pd.DataFrame(rows | columns))
        return pd.concat(frames, ignore_index=True)

    @property
    def pareto_k(self) -> Array:
        return self.pointwise["pareto_k"].to_numpy()

    def __repr__(self) -> str:
        line = f"elpd_{self.criterion} {self.elpd:.2f} ± {self.se:.2f}, p {self.p:.2f}"
        return line + (f"\nUnreliable: {self.warning}." if self.warning else "")


def lacks_predictions(fit: Fit) -> str | None:
    """Why it has no likelihood or new value for each observation, if it has none."""
    if not fit.sampled:
        return f"a {fit.model.words.name} has no model of each value"
    if not fit.model.study.samples:
        return "only your program knows which of its data are observations"
    if fit.model.study.source.per:
        return "a ratio of sums has no model of each value"
    return None if fit.model.study.has_observations else "this fit has only their summary"


def predictor(fit: Fit, purpose: str) -> Replicator:
    if (reason := lacks_predictions(fit)) or not fit.sampled:
        raise InputError(f"{purpose} needs a model of the observations, and {reason}.")
    return fit.sampled.posterior


def cross_validate(fit: Fit, criterion: str) -> Loo:
    require_choice("criterion", criterion, CRITERIA)
    if fit.sampled and not fit.model.study.samples:
        table = own_log_lik(fit.sampled.posterior)
        if not len(table) or np.isnan(table).any():
            raise InputError(
                f"{criterion.upper()} needs log_lik among the generated quantities, at every draw."
            )
        chunks = np.array_split(table, math.ceil(table.size / _CHUNK_CELLS))
        places = Sample("log_lik", np.arange(1.0, len(table) + 1), observed=False)
        return _summed(criterion, (places,), [joined([score(each, criterion) for each in chunks])])
    posterior, samples = predictor(fit, criterion.upper()), fit.model.study.samples
    if samples[0].columns and (rows := sum(len(each.values) for each in samples)) > _MOST_ROWS:
        raise InputError(f"With covariates, LOO takes up to {_MOST_ROWS:,} rows, not {rows:,}.")
    scores = _interpolated(posterior, [sample.tally for sample in samples], criterion)
    return _summed(criterion, samples, scores)


def own_log_lik(posterior: Replicator) -> Array:
    """That of a user's program, shaped (observation, chain, draw). It is empty if it has none."""
    assert posterior.program.users
    columns = posterior.program.users.generated(posterior.parts[0], posterior.table, "log_lik")
    return np.array([*columns.values()])


def _summed(criterion: str, samples: tuple[Sample, ...], scores: list[Scores]) -> Loo:
    counts = np.concatenate([sample.tally.weights for sample in samples])
    everything = joined(scores)
    elpd, se = total_and_error(everything.elpd, counts)
    warning = everything.warning(criterion, counts)
    return Loo(criterion, elpd, se, float(counts @ everything.p), warning, samples, scores)


def _exactly(posterior: Replicator, groups: list[Sample], criterion: str) -> list[Scores]:
    """A few rows at a time, so that no table of draws by rows is large."""
    sizes = [len(group.values) for group in groups]
    chunks = math.ceil(sum(sizes) * posterior.size / _CHUNK_CELLS)
    parts: list[list[Scores]] = [[] for _ in groups]
    for rows in zip(*(np.array_split(np.arange(size), chunks) for size in sizes), strict=True):
        # A program needs a row of each group, so one that has run out repeats its first.
        tables = posterior.log_lik(
            [*map(Sample.select, groups, (r if len(r) else [0] for r in rows), strict=True)]
        )
        for part, table, own in zip(parts, tables, rows, strict=True):
            part += [score(np.moveaxis(table, -1, 0).copy(), criterion)] if len(own) else []
    return list(map(joined, parts))


def _interpolated(posterior: Replicator, groups: list[Sample], criterion: str) -> list[Scores]:
    """Scores at each distinct row. Where there are many, and of one column, most are interpolated.

    elpd differs from the log likelihood at one draw by a small, smooth term. So that one draw is
    evaluated at many values, and all the draws at few.
    """
    from scipy.interpolate import PchipInterpolator

    coarse, fine = ([_nodes(group, count) for group in groups] for count in (32, _CURVE_NODES))
    scores = _exactly(posterior, list(map(Sample.select, groups, coarse, strict=True)), criterion)
    if all(len(at) == len(group.values) for at, group in zip(coarse, groups, strict=True)):
        return scores
    curves = posterior.likeliest().log_lik(list(map(Sample.select, groups, fine, strict=True)))
    for index, values in enumerate(group.values for group in groups):
        (elpd, p, pareto_k), at = scores[index], coarse[index]
        if len(at) < len(values):
            curve = PchipInterpolator(values[fine[index]], curves[index].ravel())(values)
            rest, p = PchipInterpolator(values[at], [elpd - curve[at], p], axis=1)(values)
            scores[index] = Scores(curve + rest, p, np.interp(values, values[at], pareto_k))
    return scores


def _nodes(rows: Sample, count: int) -> Indices:
    """Even quantiles, ever denser ranks toward both ends, and both sides of the widest gaps."""
    last, cumulative = len(rows.values) - 1, np.cumsum(rows.weights)
    if last < max(count, _ALL_UP_TO) or rows.columns:
        return np.arange(last + 1)
    quantiles = np.searchsorted(cumulative, np.linspace(0, cumulative[-1], count))
    tail = np.geomspace(1, last / 16, count // 2).astype(int) - 1
    gaps = np.argpartition(np.diff(rows.values), -count // 4)[-count // 4 :]
    return np.unique(np.concatenate([quantiles, tail, last - tail, gaps, gaps + 1]).clip(0, last))
