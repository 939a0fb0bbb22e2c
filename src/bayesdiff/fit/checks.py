"""The checks on every fit: that the chains converged, and that the routes to the evidence agree."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import EngineError
from bayesdiff.core.evidence import ROUTE_NAMES, BayesFactor
from bayesdiff.engines import embedded
from bayesdiff.engines.base import MAX_DEPTH
from bayesdiff.numerics import mcmc


class Limits(NamedTuple):
    """Divergent and deepest are shares of the transitions."""

    r_hat: float
    ess: float
    mcse_share: float
    divergent: float
    deepest: float
    e_bfmi: float


SOUND = Limits(1.01, 400, 0.05, 0, 0.01, 0.3)
"""Past these, a result has a problem."""
RETRIED = SOUND._replace(deepest=1, e_bfmi=0)
"""Smaller steps and longer chains may mend a run that is past these."""
USABLE = Limits(1.05, 100, 0.1, 0.001, 1, 0.2)
"""Past these, its evidence is withheld."""
MINOR_SHARE = 0.2
USABLE_IF_MINOR = USABLE._replace(r_hat=1.25, ess=20, mcse_share=0.25)
"""Unless it is of a peak with under `MINOR_SHARE` of the mass, whose errors count as little."""


@dataclass(frozen=True)
class Convergence:
    """Stan's diagnostics, each an array over `names`; then the sampler's own.

    Attributes:
        mcse_share: The Monte Carlo error of the mean, over the SD.
        deepest: How many transitions were cut short at the greatest tree depth.
        e_bfmi: The least of the chains' energy fractions of missing information.
    """

    names: list[str]
    r_hat: Array
    ess_bulk: Array
    ess_tail: Array
    mcse_share: Array
    divergences: int
    deepest: int
    e_bfmi: float
    total_draws: int

    @classmethod
    def of(cls, checked: Draws, stats: Draws, max_depth: int = MAX_DEPTH) -> Convergence:
        stacked = np.array(list(checked.values()))
        none = np.zeros((1, 2))  # draws from another sampler lack these
        depth, energy = stats.get("treedepth__", none), stats.get("energy__", none)
        with np.errstate(all="ignore"):
            return cls(
                list(checked),
                *_rank_checks(stacked),
                np.array([mcmc.mean_error(values) for values in stacked]) / stacked.std((1, 2)),
                int(stats.get("divergent__", none).sum()),
                int(np.sum(depth == max_depth) * (depth.max() == max_depth)),
                float(np.min(np.mean(np.diff(energy) ** 2, axis=1) / energy.var(axis=1))),
                stats.get("lp__", stacked[0]).size,
            )

    @classmethod
    def of_independent(cls, names: list[str], size: float) -> Convergence:
        """Of draws that come from no chain, and are worth so many independent ones."""
        one = np.ones(len(names))
        return cls(
            names, one, size * one, size * one, one / math.sqrt(size), 0, 0, 1.0, round(size)
        )

    @classmethod
    def of_mixture(cls, parts: Sequence[Convergence], weights: Array, draws: int) -> Convergence:
        """Of draws picked from these parts. Picking would hide their faults, so it has theirs."""
        picking = (1 - weights @ weights) / draws

        def variance(of_parts: list[Array]) -> Array:
            return weights**2 @ np.array(of_parts) + picking

        return cls(
            parts[0].names,
            np.array([part.r_hat for part in parts]).max(axis=0),
            1 / variance([1 / part.ess_bulk for part in parts]),
            1 / variance([1 / part.ess_tail for part in parts]),
            np.sqrt(variance([part.mcse_share**2 for part in parts])),
            sum(part.divergences for part in parts),
            sum(part.deepest for part in parts),
            min(part.e_bfmi for part in parts),
            sum(part.total_draws for part in parts),
        )

    def problems(self, limits: Limits = SOUND) -> list[str]:
        ess = np.minimum(self.ess_bulk, self.ess_tail)
        checks = [
            (self.r_hat, 1, limits.r_hat, "R-hat of {} is {:.3f}, above {}"),
            (ess, -1, limits.ess, "the effective sample size of {} is {:.0f}, under {}"),
            (self.mcse_share, 1, limits.mcse_share, "{}'s MCSE is {:.1%} of its SD, above {:.0%}"),
        ]
        found = []
        for values, sign, limit, wording in checks:
            worst = int(np.argmax(sign * values))  # NaN counts as the worst
            if not sign * values[worst] <= sign * limit:
                found.append(wording.format(self.names[worst], values[worst], limit))
        if self.divergences > limits.divergent * self.total_draws:
            found.append(f"{self.divergences} of {self.total_draws} transitions diverged")
        if self.deepest > limits.deepest * self.total_draws:
            found.append(
                f"{self.deepest} of {self.total_draws} transitions hit the tree depth limit"
            )
        if self.e_bfmi < limits.e_bfmi:
            found.append(f"E-BFMI is {self.e_bfmi:.2f}, under {limits.e_bfmi}")
        return found


def _rank_checks(draws: Array) -> tuple[Array, Array, Array]:
    """Stan's, or where it cannot say, ArviZ's, which is slow to import."""
    found = embedded.rank_checks(draws)
    if (unknown := np.isnan(found).any(axis=0)).any():
        found[:, unknown] = mcmc.rank_checks(draws[unknown])
    return found[0], found[1], found[2]


def require_same_density(sampler: Array, bridgestan: Array) -> None:
    """The sampler's lp__ and BridgeStan's values at the same draws must be one density."""
    gap = np.median(np.abs(bridgestan.ravel() - sampler.ravel()))
    if not gap <= 1e-4 + 1e-11 * np.median(np.abs(sampler)):
        raise EngineError(
            f"The sampler's log density is {gap:.3g} from BridgeStan's, so no evidence can be "
            "trusted. Random numbers in a program's transformed data can cause this."
        )


def disagreements(routes: Mapping[str, BayesFactor]) -> list[str]:
    # Five standard errors, as errors are estimates too and a batch makes thousands of comparisons.
    return [
        f"The {ROUTE_NAMES[a.method]} and {ROUTE_NAMES[b.method]} Bayes factors disagree beyond "
        f"their errors: log BF10 {a.log_bf10:.3f} against {b.log_bf10:.3f}."
        for a, b in combinations(routes.values(), 2)
        if abs(a.log_bf10 - b.log_bf10) > 5 * math.hypot(a.error, b.error) + 1e-3
    ]
