"""The checks on every fit: that the chains converged, and that the routes to the evidence agree."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayesdiff.arrays import Array, Draws
from bayesdiff.errors import EngineError
from bayesdiff.evidence import BayesFactor
from bayesdiff.numerics import mcmc

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_MCSE_SHARE = 0.05
ROUTE_NAMES = {"exact": "exact", "bridge": "bridge sampling", "savage_dickey": "Savage-Dickey"}


@dataclass(frozen=True)
class Convergence:
    """ArviZ's diagnostics, each an array over `names`. `mcse_share` is the MCSE over the SD."""

    names: list[str]
    r_hat: Array
    ess_bulk: Array
    ess_tail: Array
    mcse_share: Array
    divergences: int
    total_draws: int

    @classmethod
    def of(cls, draws: Draws, stats: Draws) -> "Convergence":
        arviz = mcmc.arviz()
        stacked = np.array(list(draws.values()))
        with np.errstate(all="ignore"):
            # R-hat needs two chains, so a lone one is compared with its own second half.
            halves = stacked[:, 0, : stacked.shape[2] // 2 * 2].reshape(len(draws), 2, -1)
            return cls(
                list(draws),
                arviz.rhat(stacked if stacked.shape[1] > 1 else halves),
                arviz.ess(stacked),
                arviz.ess(stacked, method="tail", prob=(0.05, 0.95)),
                np.array([mcmc.mean_error(values) for values in stacked]) / stacked.std((1, 2)),
                int(stats["divergent__"].sum()) if "divergent__" in stats else 0,
                stacked[0].size,
            )

    def problems(self, tolerated_divergences: float = 0) -> list[str]:
        ess = np.minimum(self.ess_bulk, self.ess_tail)
        checks = [
            (self.r_hat, 1, MAX_R_HAT, "R-hat of {} is {:.3f}, above {}"),
            (ess, -1, MIN_ESS, "the effective sample size of {} is {:.0f}, under {}"),
            (
                self.mcse_share,
                1,
                MAX_MCSE_SHARE,
                "the MCSE of {} is {:.1%} of its SD, above {:.0%}",
            ),
        ]
        found = []
        for values, sign, limit, wording in checks:
            worst = int(np.argmax(sign * values))  # NaN counts as the worst
            if not sign * values[worst] <= sign * limit:
                found.append(wording.format(self.names[worst], values[worst], limit))
        if self.divergences > tolerated_divergences * self.total_draws:
            found.append(f"{self.divergences} of {self.total_draws} transitions diverged")
        return found

    @property
    def hopeless(self) -> bool:
        """Whether the draws are too far from the posterior to base any evidence on."""
        mixed = self.r_hat.max() <= 1.05 and self.ess_bulk.min() >= 100
        return not mixed or self.divergences > 0.01 * self.total_draws


def require_same_density(sampler: Array, bridgestan: Array, advice: str) -> None:
    """The sampler's lp__ and BridgeStan's values at the same draws must be one density."""
    gap = np.median(np.abs(bridgestan.ravel() - sampler.ravel()))
    if not gap <= 1e-4 + 1e-11 * np.median(np.abs(sampler)):
        raise EngineError(
            f"The sampler's log density is {gap:.3g} from BridgeStan's, so no evidence can be "
            f"trusted. {advice}"
        )


def disagreements(routes: Mapping[str, BayesFactor]) -> list[str]:
    # Five standard errors, as errors are estimates too and a batch makes thousands of comparisons.
    return [
        f"The {ROUTE_NAMES[a.method]} and {ROUTE_NAMES[b.method]} Bayes factors disagree beyond "
        f"their errors: log BF10 {a.log_bf10:.3f} against {b.log_bf10:.3f}."
        for a, b in combinations(routes.values(), 2)
        if abs(a.log_bf10 - b.log_bf10) > 5 * math.hypot(a.error, b.error) + 1e-3
    ]
