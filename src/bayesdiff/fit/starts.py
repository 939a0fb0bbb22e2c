"""Where chains start, if the user gives values for some parameters."""

from collections.abc import Mapping

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError
from bayesdiff.engines.density import Density

_TRIES = 100  # for each chain, as in Stan


def starting_points(
    density: Density, inits: Mapping[str, float], chains: int, rng: np.random.Generator
) -> Array:
    """Unconstrained points. The other parameters are drawn as Stan draws them."""
    rows = density.constrain(rng.uniform(-2, 2, (_TRIES * chains, density.size)))
    for place, name in enumerate(density.names):
        rows[:, place] = inits.get(name, rows[:, place])
    points = density.unconstrain(rows)
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points) or not (is_legal := np.isfinite(density(points))).any():
        raise InputError(
            "inits lie on or outside the program's constraints, or give the data no probability."
        )
    return np.resize(points[is_legal], (chains, density.size))
