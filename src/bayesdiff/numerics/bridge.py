"""Bridge sampling (Meng and Wong 1996) with Warp-III (Meng and Schilling 2002).

It departs from the usual recipe twice. Every draw is used: each of five folds is bridged to a
proposal fitted on the next two. (Two halves that fit each other's proposals make errors that are
correlated, which the stated error would miss.) And the proposal's points are Sobol points under
independent digital shifts, whose spread gives their share of the error.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from bayesdiff.core.arrays import Array
from bayesdiff.numerics import mcmc, sobol

LogDensity = Callable[[Array], Array]
"""Takes unconstrained points shaped (point, dimension); gives -inf where the model rejects one."""

MAX_ERROR = 0.1
_FOLDS = 5
_SHIFTS = 4
_GOOD_OVERLAP = 0.2


@dataclass(frozen=True)
class Bridge:
    """A log marginal likelihood with its standard error; `failure` says why not to trust it."""

    log_value: float
    error: float
    failure: str | None = None


def bridge_sample(
    draws: Array, log_density_at_draws: Array, log_density: LogDensity, rng: np.random.Generator
) -> Bridge:
    """Estimate the log integral of a density from its unconstrained (chain, draw, dim) draws."""
    chains, length, dimensions = draws.shape
    length -= length % _FOLDS
    if chains * length < 20 * dimensions + 100:
        return _failed(f"{chains * length} draws are too few for {dimensions} parameters")
    if not (np.isfinite(draws).all() and np.isfinite(log_density_at_draws).all()):
        return _failed("some draws lie exactly on a bound, or have no density")
    folds = np.split(draws[:, :length], _FOLDS, axis=1)
    known = np.split(log_density_at_draws[:, :length], _FOLDS, axis=1)
    normals = _sobol_normals(chains * length, dimensions, rng)
    at_posterior, at_proposal = [], []
    for index, fold in enumerate(folds):
        fitted = np.concatenate([folds[(index + step) % _FOLDS] for step in (1, 2)], axis=1)
        try:
            warp = _Warp(fitted.reshape(-1, dimensions), log_density)
        except np.linalg.LinAlgError:
            return _failed("the draws do not vary in every direction")
        ratios = warp.at_draws(fold.reshape(-1, dimensions), known[index].ravel())
        at_posterior.append(ratios.reshape(chains, -1))
        at_proposal.append(warp.at_normals(normals[index]).reshape(_SHIFTS, -1))
    return _solve(np.array(at_posterior), np.array(at_proposal))


def _failed(reason: str) -> Bridge:
    return Bridge(math.nan, math.nan, reason)


def _sobol_normals(draw_count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Standard normal points shaped (fold, shift * point, dimension)."""
    exponent = max(5, round(math.log2(draw_count / 64)))
    uniforms = sobol.uniforms(exponent, dimensions, rng, (_FOLDS, _SHIFTS))
    return special.ndtri(uniforms).reshape(_FOLDS, -1, dimensions)


class _Warp:
    """The density, standardised and made symmetric, as a log ratio to the standard normal."""

    def __init__(self, draws: Array, log_density: LogDensity) -> None:
        self.log_density = log_density
        self.centre = draws.mean(axis=0)
        self.factor = _covariance_factor(draws - self.centre)
        log_volume = np.log(np.diag(self.factor)).sum()
        self.constant = log_volume + len(self.centre) / 2 * math.log(2 * math.pi) - math.log(2)

    def at_draws(self, draws: Array, log_density: Array) -> Array:
        offsets = draws - self.centre
        normals = offsets @ linalg.inv(self.factor).T
        return self._log_ratio(normals, offsets, log_density)

    def at_normals(self, normals: Array) -> Array:
        offsets = normals @ self.factor.T
        return self._log_ratio(normals, offsets, self.log_density(self.centre + offsets))

    def _log_ratio(self, normals: Array, offsets: Array, log_density: Array) -> Array:
        both = np.logaddexp(log_density, self.log_density(self.centre - offsets))
        return both + self.constant + 0.5 * np.einsum("ij,ij->i", normals, normals)


def _covariance_factor(centred: Array) -> Array:
    """A Cholesky factor, with correlations shrunk by as much as they are mere noise."""
    count, dimensions = centred.shape
    covariance = centred.T @ centred / (count - 1)
    sd = np.sqrt(np.diag(covariance))
    if not sd.all():
        raise np.linalg.LinAlgError
    correlation = covariance / np.outer(sd, sd)
    # -log det measures what ignoring the correlations would cost; noise alone gives `chance`.
    cost = -2 * np.log(np.diag(np.linalg.cholesky(correlation))).sum()
    chance = dimensions * (dimensions - 1) / (2 * count)
    smallest = np.linalg.eigvalsh(correlation)[0]
    shrinkage = min(1.0, chance / cost, 2 * smallest) if cost > 0 else 0.0
    shrunk = (1 - shrinkage) * correlation + shrinkage * np.eye(dimensions)
    return sd[:, None] * np.linalg.cholesky(shrunk)


def _solve(at_posterior: Array, at_proposal: Array) -> Bridge:
    """Iterate on log ratios shaped (fold, chain, draw) and (fold, shift, point)."""
    # Sobol points count for more than their number, and correlated draws for less.
    log_odds = math.log(at_posterior.size / (4 * at_proposal.size))
    share = special.expit(log_odds)
    # Taking out the level lets the iteration settle even where the log density is in the billions.
    level, log_value = float(np.median(at_posterior)), 0.0
    at_posterior, at_proposal = at_posterior - level, at_proposal - level
    for _ in range(1000):
        below = special.expit(log_value - log_odds - at_posterior) / (1 - share)
        above = special.expit(at_proposal + log_odds - log_value) / share
        if not above.any():
            return _failed("the proposal misses the posterior")
        step = math.log(above.mean() / below.mean())
        log_value += step
        if abs(step) < 1e-7:
            break
    else:
        return _failed("the bridge iteration did not settle")

    overlap = float(below.mean())
    posterior_error = mcmc.mean_error(np.concatenate(below - below.mean((1, 2), keepdims=True), 1))
    by_shift = above.mean(axis=2)
    proposal_error = math.sqrt(by_shift.var(axis=1, ddof=1).mean() / by_shift.size)
    error = math.hypot(posterior_error, proposal_error) / overlap
    by_fold = (by_shift.mean(axis=1) - below.mean(axis=(1, 2))) / overlap
    # Terms are bounded, so with good overlap none can dominate, whatever shape their tail has.
    with np.errstate(divide="ignore"):
        terms = (below, above) if overlap < _GOOD_OVERLAP else ()
        k = max((mcmc.pareto_k(np.log(side)) for side in terms), default=0.0)
    failure = None
    if k > mcmc.PARETO_K_LIMIT:
        failure = f"proposal and posterior barely overlap (Pareto k {k:.2f})"
    elif by_fold.std(ddof=1) / math.sqrt(_FOLDS) > 3 * error + 1e-6:
        failure = f"the folds of the draws disagree, by {np.ptp(by_fold):.2g} in the log"
    elif error > MAX_ERROR:
        failure = f"its error of {error:.2g} in the log is above {MAX_ERROR}"
    return Bridge(level + log_value, error, failure)
