"""One standardised effect behind several t statistics (Rouder and Morey 2011)."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.models.base import ClosedForm, Model
from bayesdiff.models.program import two_sided
from bayesdiff.models.quantities import DELTA, Quantity
from bayesdiff.models.study import Study
from bayesdiff.models.words import Remark, Words
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.t_evidence import Statistic, log_likelihood_ratio
from bayesdiff.numerics.t_likelihood import log_j_error

MAX_STUDIES = 10_000
_CHUNK = 64  # studies, so that their arrays stay in cache
_DISAGREE = 0.01  # the p of Cochran's Q


@dataclass(frozen=True, eq=False)
class Studies(Study):
    """Their t statistics, and each one's number of observations. They have no samples."""

    statistics: Statistic = field(kw_only=True)
    totals: Array = field(kw_only=True)

    @cached_property
    def estimates(self) -> tuple[Array, Array]:
        t, df, n, _ = self.statistics
        return t / np.sqrt(n), np.sqrt((1 + t**2 / (2 * df)) / n)

    @cached_property
    def data_id(self) -> str:
        return hashlib.sha256(np.array(self.statistics[:3]).tobytes()).hexdigest()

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
    def observed(self) -> None:
        return None


class CommonEffect(Likelihood):
    """The product of the studies' likelihoods."""

    def __init__(self, studies: Studies) -> None:
        self.studies = studies
        self.error = float(log_j_error(studies.statistics.df).sum())

    def log_ratio(self, effects: Array) -> Array:
        t, df, n, _ = self.studies.statistics
        total = np.zeros_like(effects)
        for start in range(0, len(t), _CHUNK):
            rows = slice(start, start + _CHUNK)
            some = Statistic(t[rows], df[rows], n[rows])
            total += log_likelihood_ratio(some, effects[..., None]).sum(axis=-1)
        return total

    @property
    def peak(self) -> tuple[float, float]:
        sizes, errors = self.studies.estimates
        return float(np.average(sizes, weights=errors**-2)), float((errors**-2).sum() ** -0.5)


@dataclass(frozen=True, eq=False)
class MetaForm(ClosedForm):
    studies: Studies
    prior: Any

    @property
    def likelihood(self) -> CommonEffect:
        return CommonEffect(self.studies)

    def evidence_at_zero(self) -> MarginalLikelihood:
        t, df, *_ = self.studies.statistics
        kernel = -(df + 1) / 2 * np.log1p(t**2 / df)
        log_value = float(np.sum(kernel - special.betaln(df / 2, 0.5) - np.log(df) / 2))
        return MarginalLikelihood(log_value, 0.0, "exact", data_id=self.studies.data_id)

    def marginal(self, name: str) -> Marginal:
        return self.likelihood.posterior(two_sided(self.prior))


@dataclass(frozen=True, eq=False)
class Meta(Model):
    study: Studies

    @cached_property
    def closed_form(self) -> MetaForm:
        return MetaForm(self.study, self.tested.prior)

    @property
    def quantities(self) -> dict[str, Quantity]:
        return {"delta": DELTA}

    @property
    def words(self) -> Words:
        return Words(
            "fixed-effect meta-analysis",
            "noncentral t likelihood",
            {},
            centre="common effect",
            remarks=(Remark("Every study was taken to have the same standardised effect, delta"),),
            sources=("meta",),
        ).testing_delta(self.tested)

    @property
    def classical(self) -> classical.Classical:
        size, error = self.closed_form.likelihood.peak
        return classical.z_test("fixed-effect", size, error, size / error, self.tested.alternative)

    def problems(self, draws: Draws) -> list[str]:
        sizes, errors = self.study.estimates
        df = len(sizes) - 1
        q = float((((sizes - self.classical.difference) / errors) ** 2).sum())
        if not df or special.chdtrc(df, q) > _DISAGREE:
            return super().problems(draws)
        return [
            *super().problems(draws),
            f"The studies disagree (Cochran's Q({df}) = {q:.1f}, p < {_DISAGREE}), so no one "
            "effect describes them, and the interval is too narrow. Check the sign of each t.",
        ]
