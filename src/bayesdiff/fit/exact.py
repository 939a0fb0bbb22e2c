"""Posteriors that are known exactly: their draws, or a check against the sampler's."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from bayesdiff.core.arrays import Draws
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.hypotheses import Region
from bayesdiff.engines.base import Sampling
from bayesdiff.fit.checks import Convergence
from bayesdiff.models.base import Model
from bayesdiff.numerics.marginal import Marginal

_SHARES = np.array([0.1, 0.5, 0.9])
_SIGMAS = 7  # an effective sample size is itself an estimate


def draws(model: Model, regions: Sequence[Region], sampling: Sampling, seed: int) -> Draws:
    """Independent ones, for a model whose quantities all rise with its effect."""
    shares = np.random.default_rng(seed).random((sampling.chains, sampling.draws))
    marginals = {name: model.marginal(name, regions) for name in model.quantities}
    return {name: each.quantile(shares) for name, each in marginals.items() if each}


def marginal(
    model: Model, name: str, regions: Sequence[Region], sampled: Draws, checks: Convergence
) -> Marginal | None:
    """A quantity's exact posterior, if there is one, and a sampler's draws bear it out."""
    with suppress(EvidenceError):
        found = model.marginal(name, regions)
        if not found or not model.is_sampled:
            return found
        index = checks.names.index(name)
        size = min(checks.ess_bulk[index], checks.ess_tail[index])
        below = (sampled[name].ravel()[:, None] < found.quantile(_SHARES)).mean(axis=0)
        if (np.abs(below - _SHARES) < _SIGMAS * np.sqrt(_SHARES * (1 - _SHARES) / size)).all():
            return found
    return None
