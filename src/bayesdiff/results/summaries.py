"""Posterior draws by quantity: their table, and their probabilities."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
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
from bayesdiff.engines.base import Sampling
from bayesdiff.fit.checks import Convergence
from bayesdiff.models.base import DIFFERENCE
from bayesdiff.numerics import mcmc
from bayesdiff.numerics.marginal import ACCURACY, Marginal
from bayesdiff.results.display import Displayed

Table = dict[str, dict[str, float]]


def interval_of(source: Marginal | Array, ci: Interval) -> tuple[float, float, float]:
    """The median and the interval's ends, of an exact posterior or of draws."""
    shares = [0.5, (1 - ci.prob) / 2, (1 + ci.prob) / 2]
    median, low, high = (
        source.quantile(shares) if isinstance(source, Marginal) else np.quantile(source, shares)
    )
    if ci.kind == "hdi":
        low, high = (
            source.hdi(ci.prob) if isinstance(source, Marginal) else mcmc.hdi(source, ci.prob)
        )
    return float(median), float(low), float(high)


class Posterior(ABC, Displayed):
    """The methods that every result with draws has. Where it is known exactly, they use that."""

    ci: Interval

    @property
    def ci_prob(self) -> float:
        return self.ci.prob

    @property
    def estimand(self) -> str:
        """The quantity that methods and plots take by default."""
        return DIFFERENCE if DIFFERENCE in self.quantities else self.quantities[0]

    def exact(self, quantity: str) -> Marginal | None:
        """A quantity's posterior on a fine grid, if it is known without draws."""
        return None

    @property
    @abstractmethod
    def _quantities(self) -> Draws: ...

    @property
    @abstractmethod
    def convergence(self) -> Convergence: ...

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

        The quantity is `mean_diff` by default, or where there is none, `delta`.
        """
        if (rope is None) == (above is None and below is None):
            raise InputError("probability needs above=, below= or both; or else rope=(low, high).")
        low = -math.inf if above is None else require_number("above", above)
        high = math.inf if below is None else require_number("below", below)
        low, high = require_interval("the range", (low, high) if rope is None else rope)
        values = self.draws(quantity := self.estimand if quantity is None else quantity)
        if exact := self.exact(quantity):
            return float(exact.cdf(high) - exact.cdf(low))
        return float(np.mean((low < values) & (values < high)))

    def interval(self, quantity: str, ci: Interval | None = None) -> tuple[float, float, float]:
        """A quantity's median, and the ends of its credible interval."""
        draws = self.draws(quantity)
        return interval_of(self.exact(quantity) or draws, ci or self.ci)

    def table(self, names: Iterable[str] | None = None, ci: Interval | None = None) -> Table:
        """Rows of `summary`, as dicts."""
        checks, table, ci = self.convergence, {}, ci or self.ci
        for name in (
            self.quantities if names is None else filter(self.quantities.__contains__, names)
        ):
            values, index = self._quantities[name], self.quantities.index(name)
            mean, sd = values.mean(), values.std(ddof=1)
            if exact := self.exact(name):
                mean, sd = exact.moments()
            if self._lacks_moments(name):
                mean = sd = math.nan
            row = {"mean": mean, "sd": sd}
            row |= zip(("median", *ci.columns), self.interval(name, ci), strict=True)
            row["mcse_mean"] = sd * (ACCURACY if exact else checks.mcse_share[index])
            row["mcse_sd"] = row["mcse_mean"] if exact or math.isnan(sd) else mcmc.sd_error(values)
            row |= {key: getattr(checks, key)[index] for key in ("ess_bulk", "ess_tail", "r_hat")}
            table[name] = {key: float(value) for key, value in row.items()}
        return table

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

    @classmethod
    def of(
        cls, marginals: Mapping[str, Marginal], sampling: Sampling, seed: int, ci: Interval
    ) -> "Drawn":
        """With independent draws, of quantities that all rise together."""
        shares = np.random.default_rng(seed).random((sampling.chains, sampling.draws))
        draws = {name: marginal.quantile(shares) for name, marginal in marginals.items()}
        return cls(draws, ci, Convergence.of_independent([*draws], shares.size), marginals)

    def exact(self, quantity: str) -> Marginal | None:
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
