"""How well a model predicts each observation from the rest: PSIS-LOO, or WAIC."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayesdiff.arrays import Array, Draws, Indices
from bayesdiff.errors import InputError, require_choice
from bayesdiff.models.base import Model
from bayesdiff.numerics import mcmc
from bayesdiff.samples import Points, Sample

CRITERIA = ("loo", "waic")
_ALL_UP_TO = 100
_CHUNK_CELLS = 1_000_000
_WAIC_VARIANCE_LIMIT = 0.4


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
    if criterion == "loo":
        with np.errstate(all="ignore"):
            elpd, pareto_k, p = mcmc.arviz().loo(log_likelihood)
        return Scores(elpd, p, pareto_k)
    p = log_likelihood.var(axis=(1, 2), ddof=1)
    fit = special.logsumexp(log_likelihood, axis=(1, 2)) - math.log(log_likelihood[0].size)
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
            position = np.searchsorted(sample.distinct.values, sample.values)
            count = 1 if sample.counts is None else sample.counts.astype(int)
            columns = {name: values[position] for name, values in scores._asdict().items()}
            rows = {"group": sample.label, "value": sample.values, "count": count}
            frames.append(pd.DataFrame(rows | columns))
        return pd.concat(frames, ignore_index=True)

    @property
    def pareto_k(self) -> Array:
        return self.pointwise["pareto_k"].to_numpy()

    def __repr__(self) -> str:
        line = f"elpd_{self.criterion} {self.elpd:.2f} ± {self.se:.2f}, p {self.p:.2f}"
        return line + (f"\nUnreliable: {self.warning}." if self.warning else "")


def require_observations(model: Model, purpose: str) -> None:
    if not all(sample.observed for sample in model.samples):
        raise InputError(f"{purpose} needs the observations, and this fit has only their summary.")


def cross_validate(model: Model, params: Draws, criterion: str) -> Loo:
    require_choice("criterion", criterion, CRITERIA)
    require_observations(model, criterion.upper())
    scores = [_score_sample(model, params, index, criterion) for index in range(len(model.samples))]
    counts = np.concatenate([sample.distinct.weights for sample in model.samples])
    everything = joined(scores)
    elpd, se = total_and_error(everything.elpd, counts)
    warning = everything.warning(criterion, counts)
    return Loo(criterion, elpd, se, float(counts @ everything.p), warning, model.samples, scores)


def _score_sample(model: Model, params: Draws, index: int, criterion: str) -> Scores:
    """Scores at each distinct value. Where there are many, most are interpolated."""
    distinct, likelihood = model.samples[index].distinct, model.likelihoods(params)[index]

    def exactly(values: Array) -> Scores:
        chunks = math.ceil(len(values) * next(iter(params.values())).size / _CHUNK_CELLS)
        tables = map(likelihood.log_pdf, np.array_split(values, min(chunks, len(values))))
        return joined([score(np.moveaxis(table, -1, 0).copy(), criterion) for table in tables])

    if len(distinct.values) <= _ALL_UP_TO:
        return exactly(distinct.values)
    from scipy.interpolate import PchipInterpolator

    # elpd differs from the log density at the posterior's centre by a smooth term of size 1 / n.
    centre = {name: np.asarray(np.median(values)) for name, values in params.items()}
    plug_in = model.likelihoods(centre)[index].log_pdf(distinct.values)
    nodes = _nodes(distinct, plug_in)
    at, known = distinct.values[nodes], exactly(distinct.values[nodes])
    rest = PchipInterpolator(at, [known.elpd - plug_in[nodes], known.p], axis=1)(distinct.values)
    return Scores(plug_in + rest[0], rest[1], np.interp(distinct.values, at, known.pareto_k))


def _nodes(distinct: Points, log_density: Array) -> Indices:
    """Even quantiles, ever denser ranks toward both ends, and both sides of the widest gaps."""
    last = len(distinct.values) - 1
    cumulative = np.cumsum(distinct.weights)
    quantiles = np.searchsorted(cumulative, np.linspace(0, cumulative[-1], 32))
    tail = np.geomspace(1, last / 16, 16).astype(int) - 1
    gaps = np.argpartition(np.abs(np.diff(log_density)), -8)[-8:]
    return np.unique(np.concatenate([quantiles, tail, last - tail, gaps, gaps + 1]).clip(0, last))
