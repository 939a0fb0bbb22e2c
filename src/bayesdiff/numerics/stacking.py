"""Stacking of predictive distributions (Yao, Vehtari, Simpson and Gelman 2018)."""

import numpy as np

from bayesdiff.core.arrays import Array


def stacking_weights(elpd: Array, counts: Array) -> Array:
    """The mixture weights that predict best, from pointwise values shaped (model, point)."""
    from scipy import optimize

    density, shares = np.exp(elpd - elpd.max(axis=0)), counts / counts.sum()

    def loss(weights: Array) -> tuple[float, Array]:
        mixed = np.maximum(weights @ density, 1e-150)
        return -float(shares @ np.log(mixed)), -density @ (shares / mixed)

    models = len(elpd)
    best = optimize.minimize(
        loss,
        np.full(models, 1 / models),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * models,
        constraints=optimize.LinearConstraint(np.ones(models), 1, 1),
        options={"ftol": 1e-13, "maxiter": 500},
    )
    weights = np.where(best.x < 1e-9, 0, best.x)
    return weights / weights.sum()
