"""Rank tests: the data give only the order of latent normal values (van Doorn et al. 2020)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array, Draws, Numbers
from bayesdiff.core.errors import InputError
from bayesdiff.core.evidence import MarginalLikelihood
from bayesdiff.core.hypotheses import Region
from bayesdiff.core.priors import Normal
from bayesdiff.core.samples import ROUNDING, Sample
from bayesdiff.models.base import ClosedForm, Model
from bayesdiff.models.program import two_sided
from bayesdiff.models.quantities import Quantity
from bayesdiff.models.study import Changes, Figure, Study
from bayesdiff.models.words import Remark, Words
from bayesdiff.numerics.changed_pairs import over_all_pairs
from bayesdiff.numerics.likelihood import Likelihood, integral_around
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.quadrature import Integral
from bayesdiff.numerics.rank_curve import RankCurve, superiority
from bayesdiff.numerics.rates import of_rate

FAMILY = "rank"
SUPERIORITY = "prob_superiority"
_LOST_DIGITS = (
    1e-10  # of a value: a change keeps ten digits if its parts are 100,000 times as large
)
_RESIDUE = 1e-12  # of a usual value: what is left of a sum that should be 0
_UNEQUAL_SIZES = 1.5  # at like sizes, unlike spreads hardly bias a rank test's error
_UNLIKE_SPREADS = 0.2  # the contrast of variances, from which the test's error is off by 2% or more


@dataclass(frozen=True, eq=False)
class Ranks(Study):
    """Of two samples; or the signed ranks of one, about the reference."""

    @property
    def is_signed(self) -> bool:
        return len(self.samples) == 1

    @property
    def observed(self) -> None:
        return None

    @cached_property
    def counts(self) -> Array:
        """Of x and y at each distinct value; or of rises and falls at each distinct size."""
        if not self.is_signed:
            values, weights, rounding = (
                np.concatenate(column) for column in zip(*map(_distinct, self.samples), strict=True)
            )
            is_x = np.arange(len(values)) < len(self.samples[0].distinct.values)
            return _counted(values, weights, is_x, _slack(values, rounding))
        (sample,) = self.samples
        signed = sample.values - self.reference
        slack = _slack(signed, sample.rounding())
        kept = np.abs(signed) > slack
        return _counted(np.abs(signed[kept]), sample.weights[kept], signed[kept] > 0, slack[kept])

    @property
    def changes(self) -> Changes:
        up, down = (round(count) for count in self.counts.sum(axis=1))
        return Changes(up, down, sum(self.sizes) - up - down)

    def figures(self, group: Sample) -> dict[str, Figure]:
        return {"Mdn": Figure(group.median)}


def _distinct(sample: Sample) -> tuple[Array, Array, Array]:
    return *sample.distinct, ROUNDING * np.abs(sample.distinct.values)


def _slack(values: Array, rounding: Array) -> Array:
    """How far arithmetic may have moved each value. A change or a mean has lost some digits.

    It is measured against the range too, so that a far origin, as of clock times, ties nothing.
    """
    sizes = np.minimum(np.abs(values), np.ptp(values) or np.inf)
    # Only sums of both signs leave a residue. Tiny values of one sign, such as p-values, are real.
    usual = np.quantile(np.unique(sizes), 0.75) * (values.min() < 0 < values.max())
    return np.maximum(rounding, np.maximum(_LOST_DIGITS * sizes, _RESIDUE * usual))


def _counted(values: Array, weights: Array, is_first: Any, slack: Array) -> Array:
    """Values within their slack are tied: as 1.2 - 1.1 and 2.2 - 2.1 are, though not as floats."""
    order = np.argsort(values, kind="stable")
    slack = slack[order]
    level = np.cumsum(np.diff(values[order], prepend=-np.inf) > slack + np.roll(slack, 1)) - 1
    kinds = is_first[order], ~is_first[order]
    return np.array([np.bincount(level, weights[order] * kind) for kind in kinds])


class RankLikelihood(Likelihood):
    def __init__(self, ranks: Ranks) -> None:
        self.curve = RankCurve.of(ranks.counts, ranks.is_signed)

    def log_ratio(self, effects: Array) -> Array:
        return self.curve(effects)

    @property
    def peak(self) -> tuple[float, float]:
        return self.curve.estimate, self.curve.standard_error

    def integral(self, prior: Any, scales: Numbers, region: Region) -> Integral:
        """The curve's error varies along it, so the integral is found again with that added."""

        def raised(effects: Array) -> Array:
            return self.curve(effects) + self.curve.error(effects)

        log_value, error = super().integral(prior, scales, region)
        other, _ = integral_around(self.peak, raised, prior, scales, region, self.tolerance)
        return Integral(log_value, error + np.abs(other - log_value))


@dataclass(frozen=True, eq=False)
class RankForm(ClosedForm):
    ranks: Ranks
    prior: Any

    @cached_property
    def likelihood(self) -> RankLikelihood:
        return RankLikelihood(self.ranks)

    def evidence_at_zero(self) -> MarginalLikelihood:
        """The chance of these counts at each rank, if ranks are dealt at random."""
        counts = self.ranks.counts
        ways = _log_ways(counts[:, counts.all(axis=0)]).sum()
        totals = counts.sum(axis=1)
        deals = totals.sum() * math.log(2) if self.ranks.is_signed else _log_ways(totals)
        data_id = f"{self.ranks.data_id} as ranks about {self.ranks.reference}"
        return MarginalLikelihood(float(ways - deals), 0.0, "exact", data_id=data_id, discrete=True)

    def marginal(self, name: str) -> Marginal:
        delta = self.likelihood.posterior(two_sided(self.prior))
        return delta if name == "delta" else self.with_superiority(delta)[name]

    def with_superiority(self, delta: Marginal) -> dict[str, Marginal]:
        latent = Normal(0, 1 if self.ranks.is_signed else math.sqrt(2))
        share = delta.mapped(
            lambda d: special.ndtr(d / latent.scale), lambda d: np.exp(latent.log_pdf(d))
        )
        up, down, same = self.ranks.changes
        if same:
            balance = over_all_pairs(share.in_units(2, -1), of_rate((up + down, same)))
            share = balance.in_units(0.5, 0.5)
        return {"delta": delta, SUPERIORITY: share}


@dataclass(frozen=True, eq=False)
class RankTest(Model):
    study: Ranks

    def __post_init__(self) -> None:
        ranks = self.study
        if ranks.is_signed and not ranks.counts.any():
            raise InputError(
                f"{ranks.name_of(ranks.samples[0])} is {ranks.reference:g} throughout, and a rank "
                "test leaves out such values."
            )
        if not ranks.is_signed and ranks.counts.shape[1] == 1:
            raise InputError("Every value of both groups is the same, so they have no ranks.")

    @cached_property
    def closed_form(self) -> RankForm:
        return RankForm(self.study, self.tested.prior)

    def under_h1(self, effect: Marginal) -> dict[str, Marginal]:
        return self.closed_form.with_superiority(effect)

    @property
    def quantities(self) -> dict[str, Quantity]:
        return {
            "delta": Quantity("Latent effect δ", "SDs"),
            SUPERIORITY: Quantity("Probability of superiority", "", is_share=True),
        }

    @property
    def words(self) -> Words:
        ranks = self.study
        return Words(
            "signed-rank test" if self.study.is_signed else "rank-sum test",
            "latent normal likelihood",
            {},
            centre="latent effect",
            clauses=(self._counts_in_words("δ"),) if ranks.is_signed else (),
            remarks=(
                Remark(
                    "The data were taken to give only the order of latent normal values of SD 1, "
                    "whose mean difference is delta; tied values were left unordered"
                ),
            ),
            sources=("ranks",),
        ).testing_delta(self.tested)

    def _counts_in_words(self, delta: str) -> str:
        changes = self.study.changes
        counts = changes.in_words(self.study)
        if not changes.same:
            return counts
        return (
            f"{counts}, so the test and {delta} are of the {changes.up + changes.down:,} that "
            "differ, and the probability of superiority is of all, with ties as half"
        )

    @property
    def classical(self) -> classical.Classical:
        counts = self.study.counts
        sizes, n = counts.sum(axis=0), counts.sum()
        ranks = sizes.cumsum() - (sizes - 1) / 2
        if self.study.is_signed:
            z = (counts[0] - counts[1]) @ ranks / math.sqrt(sizes @ ranks**2)
        else:
            ranks -= (n + 1) / 2
            variance = counts.sum(axis=1).prod() / (n * (n - 1)) * (sizes @ ranks**2)
            z = counts[0] @ ranks / math.sqrt(variance)
        name = "Wilcoxon" if self.study.is_signed else "Mann-Whitney"
        return classical.z_test(
            name, *self.closed_form.likelihood.peak, float(z), self.tested.alternative
        )

    def notes(self) -> list[str]:
        labels = [sample.label for sample in self.study.groups]
        x, y, *_ = *labels, f"{self.study.reference:g}"
        null = f"{x} and {y} have identical distributions"
        if self.study.is_signed and not self.study.pairs:
            null = f"{x} and its mirror image about {y} have identical distributions"
        if self.study.pairs:
            null += ", so that their differences are symmetric about 0"
        notes = [f"delta = 0 says that {null}. It is no test of means."]
        if self.study.is_signed and self.study.changes.same:
            return [*notes, f"Here {self._counts_in_words('delta')}."]
        return [
            *notes,
            f"{SUPERIORITY} is the chance that a value of {x} exceeds {y}, with ties broken by "
            "their latent values.",
        ]

    def problems(self, draws: Draws) -> list[str]:
        if self.study.is_signed or not self._has_unlike_spreads():
            return super().problems(draws)
        x, y = self.study.sizes
        return [
            *super().problems(draws),
            f"The groups have unlike spreads and unequal sizes ({x:,} and {y:,}), so the Bayes "
            "factor and the interval can mislead about a shift. Use family='normal'.",
        ]

    def _has_unlike_spreads(self) -> bool:
        """Whether the places of x among y vary unlike those of y among x, which no shift does."""
        counts, sizes = self.study.counts, self.study.counts.sum(axis=1)
        if sizes.max() < _UNEQUAL_SIZES * sizes.min() or counts.shape[1] < 3:
            return False
        places = ((counts.cumsum(axis=1) - counts / 2) / sizes[:, None])[::-1]
        x, y = (
            Sample("", own, weights).sd ** 2 for own, weights in zip(places, counts, strict=True)
        )
        share = superiority(counts, signed=False)
        chance = math.sqrt(0.8 * (1 / sizes).sum() / (4 * share * (1 - share) or math.inf))
        return abs(x - y) > max(_UNLIKE_SPREADS, 2 * chance) * (x + y)


def _log_ways(counts: Array) -> Array:
    return special.gammaln(counts.sum(axis=0) + 1) - special.gammaln(counts + 1).sum(axis=0)
