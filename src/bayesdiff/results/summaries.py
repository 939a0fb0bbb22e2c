"""A posterior by quantity: its table, and its probabilities."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import (
    InputError,
    require_choice,
    require_interval,
    require_number,
)
from bayesdiff.core.intervals import Interval
from bayesdiff.fit.checks import Convergence
from bayesdiff.models.quantities import DIFFERENCE
from bayesdiff.numerics.distribution import Distribution, Sampled
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.results.display import Displayed

Table = dict[str, dict[str, float]]


class Posterior(ABC, Displayed):
    """The methods that every result has. All of them read `distribution`."""

    ci: Interval

    @property
    def ci_prob(self) -> float:
        return self.ci.prob

    @property
    def estimand(self) -> str:
        """The quantity that methods and plots take by default."""
        return DIFFERENCE if DIFFERENCE in self.quantities else self.quantities[0]

    def distribution(self, quantity: str) -> Distribution:
        """A quantity's posterior: on a fine grid where that is known, and else by its draws."""
        require_choice("quantity", quantity, self.quantities)
        if quantity not in self._distributions:
            self._distributions[quantity] = self._on_grid(quantity) or Sampled(
                self._quantities[quantity],
                self.convergence.mcse_share[self.quantities.index(quantity)],
            )
        return self._distributions[quantity]

    @cached_property
    def _distributions(self) -> dict[str, Distribution]:
        return {}

    def _on_grid(self, quantity: str) -> Marginal | None:
        return None

    @property
    @abstractmethod
    def _quantities(self) -> Draws: ...

    @property
    @abstractmethod
    def convergence(self) -> Convergence: ...

    @property
    def _ratios(self) -> Collection[str]:
        return ()

    def _lacks_moments(self, quantity: str) -> bool:
        return False

    @property
    def quantities(self) -> tuple[str, ...]:
        """The names that `draws` and `probability` take."""
        return tuple(self._quantities)

    def draws(self, quantity: str, *, by_chain: bool = False) -> Array:
        """A copy of a quantity's posterior draws: flat, or shaped (chain, draw)."""
        require_choice("quantity", quantity, self.quantities)
        values = self._quantities[quantity]
        return values.copy() if by_chain else values.flatten()

    def probability(
        self,
        quantity: str | None = None,
        *,
        above: float | None = None,
        below: float | None = None,
        rope: tuple[float, float] | None = None,
    ) -> float:
        """The posterior probability that a quantity is above a value, below one, or in `rope`.

        By default the quantity is the one that the result leads with, such as `mean_diff`.
        """
        if (rope is None) == (above is None and below is None):
            raise InputError("probability needs above=, below= or both; or else rope=(low, high).")
        low = -math.inf if above is None else require_number("above", above)
        high = math.inf if below is None else require_number("below", below)
        low, high = require_interval("the range", (low, high) if rope is None else rope)
        posterior = self.distribution(self.estimand if quantity is None else quantity)
        return math.nan if np.isnan(posterior.quantile(0.5)) else posterior.chance(low, high)

    def interval(self, quantity: str, ci: Interval | None = None) -> tuple[float, float, float]:
        """A quantity's median, and the ends of its credible interval."""
        posterior, ci = self.distribution(quantity), ci or self.ci
        if quantity not in self._ratios:
            return posterior.interval(ci)
        # The shortest interval of a ratio itself leans towards 0, and is not that of its inverse.
        logs: Distribution
        if isinstance(posterior, Marginal):
            logs = posterior.mapped(np.log, np.reciprocal)
        else:
            logs = Sampled(np.log(self._quantities[quantity]))
        median, low, high = map(math.exp, logs.interval(ci))
        return median, low, high

    def table(self, names: Iterable[str] | None = None, ci: Interval | None = None) -> Table:
        """Rows of `summary`, as dicts."""
        wanted = self.quantities if names is None else filter(self.quantities.__contains__, names)
        return {name: self._row(name, ci or self.ci) for name in wanted}

    def _row(self, name: str, ci: Interval) -> dict[str, float]:
        posterior, index = self.distribution(name), self.quantities.index(name)
        moments = errors = math.nan, math.nan
        if not self._lacks_moments(name):
            moments, errors = posterior.moments(), posterior.errors()
        row = dict(zip(("mean", "sd"), moments, strict=True))
        row |= zip(("median", *ci.columns), self.interval(name, ci), strict=True)
        row |= zip(("mcse_mean", "mcse_sd"), errors, strict=True)
        for key in ("ess_bulk", "ess_tail", "r_hat"):
            row[key] = getattr(self.convergence, key)[index]
        return {key: float(value) for key, value in row.items()}

    def summary(self, ci_prob: float | None = None, *, ci_kind: str | None = None) -> Any:
        """A DataFrame by quantity, with a credible interval: by default the fit's own.

        Its columns are mean, sd, median, hdi_low, hdi_high, mcse_mean, mcse_sd, ess_bulk, ess_tail
        and r_hat. With `ci_kind="eti"` the interval has equal tails, and is eti_low and eti_high.
        A mean or SD that does not exist is NaN. Where the posterior is exact, so is the summary:
        its errors are then those of integration, and the last three columns describe the draws.
        """
        import pandas as pd

        table = self.table(ci=self.ci.but(ci_prob, ci_kind))
        return pd.DataFrame.from_dict(table, orient="index").rename_axis("quantity")


@dataclass(frozen=True, eq=False, repr=False)
class Drawn(Posterior):
    """A posterior without its fit."""

    by_name: Draws
    ci: Interval
    checks: Convergence | None = None
    marginals: Mapping[str, Marginal | None] = field(default_factory=dict)
    of: Posterior | None = None
    """The result whose quantities these are."""

    @property
    def estimand(self) -> str:
        is_shared = self.of and self.of.estimand in self.quantities
        return self.of.estimand if self.of and is_shared else super().estimand

    @property
    def _ratios(self) -> Collection[str]:
        return self.of._ratios if self.of else ()

    def _on_grid(self, quantity: str) -> Marginal | None:
        return self.marginals.get(quantity)

    @property
    def _quantities(self) -> Draws:
        return self.by_name

    @cached_property
    def convergence(self) -> Convergence:
        return self.checks or Convergence.of(self.by_name, {})

    def __repr__(self) -> str:
        return self.summary().iloc[:, :5].to_string(float_format="{:.4g}".format)


def json_ready(value: Any) -> Any:
    """Plain Python values, with None for what strict JSON cannot hold."""
    if isinstance(value, Mapping):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [json_ready(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
