"""Posterior draws by quantity: their table, and their probabilities."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import (
    InputError,
    require_choice,
    require_interval,
    require_number,
    require_probability,
)
from bayesdiff.fit.checks import Convergence
from bayesdiff.models.base import DIFFERENCE
from bayesdiff.numerics import mcmc

Table = dict[str, dict[str, float]]


class Posterior(ABC):
    """The methods that every result with draws has."""

    ci_prob: float

    @property
    @abstractmethod
    def _quantities(self) -> Draws: ...

    @property
    @abstractmethod
    def convergence(self) -> Convergence: ...

    def _without_moments(self) -> list[str]:
        return []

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
        quantity: str = DIFFERENCE,
        *,
        above: float | None = None,
        below: float | None = None,
        rope: tuple[float, float] | None = None,
    ) -> float:
        """The posterior probability that a quantity is above a value, below one, or in `rope`."""
        if (rope is None) == (above is None and below is None):
            raise InputError("probability needs above=, below= or both; or else rope=(low, high).")
        low = -math.inf if above is None else require_number("above", above)
        high = math.inf if below is None else require_number("below", below)
        low, high = require_interval("the range", (low, high) if rope is None else rope)
        values = self.draws(quantity)
        return float(np.mean((low < values) & (values < high)))

    def table(self, ci_prob: float | None = None) -> Table:
        """`summary` as a dict of rows."""
        ci_prob = self.ci_prob if ci_prob is None else require_probability("ci_prob", ci_prob)
        checks, table, heavy = self.convergence, {}, self._without_moments()
        for index, (name, values) in enumerate(self._quantities.items()):
            mean, sd = values.mean(), values.std(ddof=1)
            if name in heavy:
                mean = sd = math.nan
            row = {"mean": mean, "sd": sd, "median": np.median(values)}
            row["hdi_low"], row["hdi_high"] = mcmc.hdi(values, ci_prob)
            row["mcse_mean"] = sd * checks.mcse_share[index]
            row["mcse_sd"] = sd if math.isnan(sd) else mcmc.sd_error(values)
            row |= {key: getattr(checks, key)[index] for key in ("ess_bulk", "ess_tail", "r_hat")}
            table[name] = {key: float(value) for key, value in row.items()}
        return table

    def summary(self, ci_prob: float | None = None) -> Any:
        """A DataFrame by quantity, with the highest-density interval that holds `ci_prob`.

        `ci_prob` is the fit's by default, and that is 0.95 unless it was given another.
        Its columns are mean, sd, median, hdi_low, hdi_high, mcse_mean, mcse_sd, ess_bulk, ess_tail
        and r_hat. The mean and SD of a ratio whose divisor may be 0 are NaN.
        """
        import pandas as pd

        frame = pd.DataFrame.from_dict(self.table(ci_prob), orient="index")
        return frame.rename_axis("quantity")


@dataclass(frozen=True, eq=False, repr=False)
class Drawn(Posterior):
    """A posterior that is only its draws."""

    by_name: Draws
    ci_prob: float
    checks: Convergence | None = None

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
