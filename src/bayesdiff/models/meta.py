"""One standardised effect behind several t statistics (Rouder and Morey 2011)."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array, Draws, Numbers
from bayesdiff.models.base import Quantity, Remark, Words
from bayesdiff.models.curve import CurveTest
from bayesdiff.numerics.t_evidence import Statistic, log_likelihood_ratio
from bayesdiff.numerics.t_likelihood import log_j_error

MAX_STUDIES = 10_000
_CHUNK = 64  # studies
_DISAGREE = 0.01


@dataclass(frozen=True, eq=False)
class Meta(CurveTest):
    """`totals` holds each study's number of observations."""

    studies: Statistic
    totals: Array

    @cached_property
    def estimates(self) -> tuple[Array, Array]:
        """Each study's Cohen's d, and its standard error."""
        t, df, n, _ = self.studies
        return t / np.sqrt(n), np.sqrt((1 + t**2 / (2 * df)) / n)

    def log_likelihood_ratio(self, delta: Array) -> Array:
        parts = (slice(start, start + _CHUNK) for start in range(0, len(self.totals), _CHUNK))
        chunks = (Statistic(*(column[part] for column in self.studies[:3])) for part in parts)
        return np.sum([log_likelihood_ratio(s, delta[..., None]).sum(-1) for s in chunks], axis=0)

    def curve_error(self, delta: Array) -> Numbers:
        return log_j_error(self.studies.df).sum()

    @cached_property
    def peak(self) -> tuple[float, float]:
        sizes, errors = self.estimates
        return float(np.average(sizes, weights=errors**-2)), float((errors**-2).sum() ** -0.5)

    @property
    def log_null_likelihood(self) -> float:
        t, df, *_ = self.studies
        kernel = -(df + 1) / 2 * np.log1p(t**2 / df)
        return float(np.sum(kernel - special.betaln(df / 2, 0.5) - np.log(df) / 2))

    @cached_property
    def data_id(self) -> str:
        return hashlib.sha256(np.array(self.studies[:3]).tobytes()).hexdigest()

    @property
    def sizes(self) -> list[int]:
        return self.totals.astype(int).tolist()

    @property
    def size_in_words(self) -> str:
        return f"{self.totals.sum():,.0f} in all"

    @property
    def contrast(self) -> str:
        return f"{len(self.totals):,} studies" if len(self.totals) > 1 else "1 study"

    @property
    def quantities(self) -> dict[str, Quantity]:
        return {"delta": Quantity("Standardised effect δ", "SDs")}

    @property
    def words(self) -> Words:
        return self._words(
            "fixed-effect meta-analysis",
            "noncentral t likelihood",
            centre="common effect",
            remarks=(Remark("Every study was taken to have the same standardised effect, delta"),),
            sources=("meta",),
        )

    @property
    def classical(self) -> classical.Classical:
        size, error = self.peak
        return classical.z_test("fixed-effect", size, error, size / error, self.tested.alternative)

    @property
    def observed(self) -> None:
        return None

    def problems(self, quantities: Draws) -> list[str]:
        (sizes, errors), df = self.estimates, len(self.totals) - 1
        q = float((((sizes - self.peak[0]) / errors) ** 2).sum())
        if not df or special.chdtrc(df, q) > _DISAGREE:
            return super().problems(quantities)
        return [
            *super().problems(quantities),
            f"The studies disagree (Cochran's Q({df}) = {q:.1f}, p < {_DISAGREE}), so no one "
            "effect describes them, and the interval is too narrow. Check the sign of each t.",
        ]
