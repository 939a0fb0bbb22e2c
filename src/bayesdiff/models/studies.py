"""The results of several studies, as a meta-analysis takes them."""

import hashlib
import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.errors import InputError
from bayesdiff.core.samples import MAX_OBSERVATIONS
from bayesdiff.models.study import Estimates, Study
from bayesdiff.numerics.t_evidence import Statistic, log_likelihood_ratio
from bayesdiff.numerics.t_likelihood import log_j_error

MAX_STUDIES = 10_000
_CHUNK = 64  # studies, so that their arrays stay in cache
_LARGEST_EFFECT = 10  # SDs; the groups of a real study overlap


@dataclass(frozen=True, eq=False)
class Studies(Study):
    """Each has an estimate with a normal error. They have no samples."""

    estimates: Estimates = field(kw_only=True)

    likelihood = "normal likelihood"

    @property
    def error(self) -> float:
        """That of the log density."""
        return 0.0

    def log_density(self, effects: Numbers, taus: Numbers) -> Array:
        """That of all the results, given the mean effect and the SD between studies."""
        effects, taus = np.asarray(effects)[..., None], np.asarray(taus)[..., None]
        starts = range(0, len(self.estimates.sizes), _CHUNK)
        chunks = (self._log_densities(slice(i, i + _CHUNK), effects, taus) for i in starts)
        return np.sum([each.sum(axis=-1) for each in chunks], axis=0)

    def _log_densities(self, rows: slice, effects: Array, taus: Array) -> Array:
        variances = self.estimates.errors[rows] ** 2 + taus**2
        misses = self.estimates.sizes[rows] - effects
        return -0.5 * (misses**2 / variances + np.log(2 * math.pi * variances))

    @cached_property
    def data_id(self) -> str:
        return hashlib.sha256(np.array(self.estimates[:2]).tobytes()).hexdigest()

    @property
    def size_in_words(self) -> str:
        return f"{sum(self.sizes):,} in all"

    @property
    def contrast(self) -> str:
        count = len(self.estimates.sizes)
        return f"{count:,} studies" if count > 1 else "1 study"

    @property
    def observed(self) -> None:
        return None


@dataclass(frozen=True, eq=False)
class TStatistics(Studies):
    """Each has a t statistic, and `totals` observations."""

    statistics: Statistic = field(kw_only=True)
    totals: Array = field(kw_only=True)

    likelihood = "noncentral t likelihood"

    @property
    def error(self) -> float:
        return float(log_j_error(self.statistics.df).sum())

    @property
    def sizes(self) -> list[int]:
        return self.totals.astype(int).tolist()

    def _log_densities(self, rows: slice, effects: Array, taus: Array) -> Array:
        """Over `stretch`, a t is noncentral t again, as that of a smaller study."""
        t, df, n = (column[rows] for column in self.statistics[:3])
        stretch = np.sqrt(1 + n * taus**2)
        t, n = t / stretch, n / stretch**2
        central = -(df + 1) / 2 * np.log1p(t**2 / df) - special.betaln(df / 2, 0.5)
        ratio = log_likelihood_ratio(Statistic(t, df, n), effects)
        return ratio + central - np.log(stretch * np.sqrt(df))


def of_t_statistics(t: Array, sizes: list[Array], labels: list[str] | None) -> TStatistics:
    statistics, totals = Statistic.of(t, *sizes), np.sum(sizes, axis=0)
    _, df, n, _ = statistics
    names = [
        f"{name}, n = {total:,.0f}" for name, total in zip(_named(labels, t), totals, strict=True)
    ]
    estimates = Estimates(t / np.sqrt(n), np.sqrt((1 + t**2 / (2 * df)) / n), names)
    return TStatistics((), estimates=estimates, statistics=statistics, totals=totals)


def of_estimates(sizes: Array, errors: Array, labels: list[str] | None) -> Studies:
    names = _named(labels, sizes)
    # The errors of standardised effects, from the largest study allowed to one of two pairs.
    is_plausible = (errors >= MAX_OBSERVATIONS**-0.5) & (errors <= np.sqrt(1 + sizes**2 / 4))
    is_plausible &= np.abs(sizes) <= _LARGEST_EFFECT
    if not is_plausible.all():
        first = int(is_plausible.argmin())
        raise InputError(
            f"{names[first]} has an estimate of {sizes[first]:g} with an se of {errors[first]:g}, "
            "which no standardised effect has, and the priors of meta are for those. Give Cohen's "
            "d or Hedges' g, each with a positive se: divide a raw difference and its se by the SD."
        )
    return Studies((), estimates=Estimates(sizes, errors, names))


def _named(labels: list[str] | None, values: Array) -> list[str]:
    if labels is not None and len(labels) != len(values):
        raise InputError(
            f"labels has {len(labels)} names for {len(values)} studies; give one each."
        )
    return labels or [f"Study {index + 1}" for index in range(len(values))]
