"""A fit as the installed ArviZ takes it: InferenceData before 1.0, and a DataTree since."""

import warnings
from typing import Any

import numpy as np

from bayesdiff.arrays import Array, Draws
from bayesdiff.inference import Inference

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


def to_arviz(fit: Inference, pointwise: bool | None, thin: int) -> Any:
    import arviz

    model, rng = fit.model, np.random.default_rng(fit.seed)
    params = {name: values[:, ::thin] for name, values in fit.params.items()}
    stats: Draws = {
        new: fit.stats[old][:, ::thin].astype(kind) for old, (new, kind) in _STATS.items()
    }
    groups: dict[str, Any] = {"posterior": model.quantities(params), "sample_stats": stats}
    if (prior := model.prior_params(rng, (1, stats["lp"].shape[1]))) is not None:
        groups["prior"] = model.quantities(prior)
    sizes = [sample.n for sample in model.samples]
    if pointwise is None and not (pointwise := stats["lp"].size * sum(sizes) <= _MAX_CELLS):
        warnings.warn(
            f"With {sum(sizes):,} observations, the log likelihood and predictive draws are left "
            "out. Ask for them with to_arviz(pointwise=True, thin=...); loo() does not need them.",
            stacklevel=3,
        )
    if all(sample.observed for sample in model.samples) and (pointwise or sum(sizes) <= _MAX_CELLS):
        rows = [sample.expanded() for sample in model.samples]
        groups["observed_data"] = {"obs": np.concatenate(rows)}
        groups["constant_data"] = {"in_y": np.repeat(np.arange(len(sizes)), sizes)}
        if pointwise:
            groups |= _pointwise_groups(fit, params, prior, rows, rng)
    dims = {"obs": ["observation"], "in_y": ["observation"]}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, dims=dims)
    return arviz.from_dict(groups, dims=dims)


def _pointwise_groups(
    fit: Inference, params: Draws, prior: Draws | None, rows: list[Array], rng: np.random.Generator
) -> dict[str, Draws]:
    def across_samples(draws: Draws, table: Any) -> Draws:
        pairs = zip(fit.model.likelihoods(draws), rows, strict=True)
        return {"obs": np.concatenate([table(*pair) for pair in pairs], axis=-1)}

    groups = {"log_likelihood": across_samples(params, lambda group, row: group.log_pdf(row))}
    for name, draws in (("posterior_predictive", params), ("prior_predictive", prior)):
        if draws is not None:
            groups[name] = across_samples(draws, lambda group, row: group.draw(rng, len(row)))
    return groups
