"""A fit as ArviZ takes it, in a DataTree."""

import warnings
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.engines.base import by_variable
from bayesdiff.fit.model_fit import Fit
from bayesdiff.fit.replication import Replicator, prior_of
from bayesdiff.models.program import stan_column
from bayesdiff.results.cross_validation import lacks_predictions, own_log_lik

_MAX_CELLS = 10_000_000  # draws × observations, in each of three tables
_STATS = {
    "lp__": ("lp", float),
    "accept_stat__": ("acceptance_rate", float),
    "stepsize__": ("step_size", float),
    "treedepth__": ("tree_depth", int),
    "n_leapfrog__": ("n_steps", int),
    "divergent__": ("diverging", bool),
    "energy__": ("energy", float),
}


def to_arviz(fit: Fit, pointwise: bool | None, thin: int) -> Any:
    import arviz

    if not fit.sampled:
        thinned = {name: values[:, ::thin] for name, values in fit.draws.items()}
        return arviz.from_dict({"posterior": thinned})
    study, posterior = fit.model.study, fit.sampled.posterior.thinned(thin)
    stats: Draws = {
        new: posterior.table[old].astype(kind)
        for old, (new, kind) in _STATS.items()
        if old in posterior.table
    }
    groups: dict[str, Any] = {"posterior": posterior.quantities, "sample_stats": stats}
    if not study.samples:
        groups |= _of_own_program(posterior, pointwise)
        return arviz.from_dict(groups, dims={"obs": ["observation"]})
    prior = None
    if not posterior.program.measure.improper:
        prior = prior_of(posterior.program, stats["lp"].shape[1], fit.seed, chains=1)
        groups["prior"] = prior.quantities
    sizes = study.sizes
    if lacks_predictions(fit):
        pointwise = False
    if pointwise is None and not (pointwise := stats["lp"].size * sum(sizes) <= _MAX_CELLS):
        warnings.warn(
            f"With {sum(sizes):,} observations, the log likelihood and predictive draws are left "
            "out. Ask for them with to_arviz(pointwise=True, thin=...); loo() does not need them.",
            stacklevel=3,
        )
    if study.has_observations and (pointwise or sum(sizes) <= _MAX_CELLS):
        rows = [sample.expanded() for sample in study.samples]
        groups["observed_data"] = _joined([own.values for own in rows])
        groups["constant_data"] = {"in_y": np.repeat(np.arange(len(sizes)), sizes)}
        for name in rows[0].columns:
            groups["constant_data"][name] = np.concatenate([own.columns[name] for own in rows])
        if pointwise:
            groups["log_likelihood"] = _joined(posterior.log_lik(rows))
            groups["posterior_predictive"] = _joined(posterior.y_rep(rows, fit.seed))
        if pointwise and prior:
            groups["prior_predictive"] = _joined(prior.y_rep(rows, fit.seed + 1))
    dims = {name: ["observation"] for name in ("obs", "in_y", *study.samples[0].columns)}
    return arviz.from_dict(groups, dims=dims)


def _of_own_program(posterior: Replicator, pointwise: bool | None) -> dict[str, Any]:
    columns = {stan_column(name): draws for name, draws in posterior.quantities.items()}
    groups = {"posterior": by_variable(columns)}
    if pointwise is not False and len(log_lik := own_log_lik(posterior)):
        groups["log_likelihood"] = {"obs": np.moveaxis(log_lik, 0, -1)}
    return groups


def _joined(by_group: list[Array]) -> Draws:
    return {"obs": np.concatenate(by_group, axis=-1)}
