"""Rank tests: the data give only the order of latent normal values (van Doorn et al. 2020)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import InputError
from bayesdiff.core.hypotheses import EVERYWHERE, Region
from bayesdiff.core.priors import Normal
from bayesdiff.core.samples import Sample, data_id
from bayesdiff.models.base import Quantity, Remark, Words, one_sample_contrast
from bayesdiff.models.curve import CurveTest
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.rank_curve import RankCurve, superiority

FAMILY, SUPERIORITY = "rank", "prob_superiority"
_UNEQUAL_SIZES = 1.5
_UNLIKE_SPREADS = 0.2  # the contrast of variances, from which the test's error is off by 2% or more


@dataclass(frozen=True, eq=False)
class RankTest(CurveTest):
    """Of two samples; or of one against `reference`, which `pairs` may have given."""

    reference: float = 0.0
    pairs: tuple[Sample, Sample] | None = None

    is_discrete = True

    def __post_init__(self) -> None:
        if self.source.covariates:
            raise InputError("covariates need family='normal', not 'rank'.")
        if self._is_signed and not self._counts.any():
            raise InputError(
                f"{self.name_of(self.samples[0])} is {self.reference:g} throughout, and a rank "
                "test leaves out such values."
            )
        if not self._is_signed and self._counts.shape[1] == 1:
            raise InputError("Every value of both groups is the same, so they have no ranks.")

    @property
    def _is_signed(self) -> bool:
        return len(self.samples) == 1

    @cached_property
    def _counts(self) -> Array:
        """Of x and y at each distinct value; or of rises and falls at each distinct size."""
        if not self._is_signed:
            (x, of_x), (y, of_y) = (sample.distinct for sample in self.samples)
            values, weights, slack = np.concatenate([x, y]), np.concatenate([of_x, of_y]), 0 * x[:1]
            is_first = np.arange(len(values)) < len(x)
        else:
            (sample,) = self.samples
            signed, slack = sample.values - self.reference, sample.rounding()
            kept = np.abs(signed) > slack
            values, weights, is_first = np.abs(signed[kept]), sample.weights[kept], signed[kept] > 0
            slack = slack[kept]
        order = np.argsort(values, kind="stable" if not self._is_signed else None)
        # 1.2 - 1.1 and 2.2 - 2.1 are a tie, though not as floats.
        slack = np.broadcast_to(slack, values.shape)[order]
        level = np.cumsum(np.diff(values[order], prepend=-np.inf) > slack + np.roll(slack, 1)) - 1
        kinds = is_first[order], ~is_first[order]
        return np.array([np.bincount(level, weights[order] * kind) for kind in kinds])

    @cached_property
    def _curve(self) -> RankCurve:
        return RankCurve.of(self._counts, self._is_signed)

    def log_likelihood_ratio(self, delta: Array) -> Array:
        return self._curve(delta)

    def curve_error(self, delta: Array) -> Array:
        return self._curve.error(delta)

    @property
    def peak(self) -> tuple[float, float]:
        return self._curve.estimate, self._curve.standard_error

    @property
    def log_null_likelihood(self) -> float:
        """The chance of these counts at each rank, if ranks are dealt at random."""
        ways = _log_ways(self._counts[:, self._counts.all(axis=0)]).sum()
        totals = self._counts.sum(axis=1)
        return float(ways - (totals.sum() * math.log(2) if self._is_signed else _log_ways(totals)))

    @cached_property
    def data_id(self) -> str:
        return f"{data_id(self.samples)} as ranks about {self.reference}"

    def marginal(self, name: str, regions: Sequence[Region] = (EVERYWHERE,)) -> Marginal:
        delta, sd = super().marginal(name, regions), 1 if self._is_signed else math.sqrt(2)
        if name != SUPERIORITY:
            return delta
        return delta.mapped(
            lambda d: special.ndtr(d / sd), lambda d: np.exp(Normal(0, sd).log_pdf(d))
        )

    @property
    def quantities(self) -> dict[str, Quantity]:
        return {
            "delta": Quantity("Latent effect δ", "SDs"),
            SUPERIORITY: Quantity("Probability of superiority", "", is_share=True),
        }

    @property
    def contrast(self) -> str:
        return one_sample_contrast(self) if self._is_signed else super().contrast

    @property
    def words(self) -> Words:
        return self._words(
            "signed-rank test" if self._is_signed else "rank-sum test",
            "latent normal likelihood",
            centre="latent effect",
            remarks=(
                Remark(
                    "The data were taken to give only the order of latent normal values of SD 1, "
                    "whose mean difference is delta; tied values were left unordered"
                ),
            ),
            sources=("ranks",),
        )

    @property
    def classical(self) -> classical.Classical:
        counts = self._counts
        sizes, n = counts.sum(axis=0), counts.sum()
        ranks = sizes.cumsum() - (sizes - 1) / 2
        if self._is_signed:
            z = (counts[0] - counts[1]) @ ranks / math.sqrt(sizes @ ranks**2)
        else:
            ranks -= (n + 1) / 2
            variance = counts.sum(axis=1).prod() / (n * (n - 1)) * (sizes @ ranks**2)
            z = counts[0] @ ranks / math.sqrt(variance)
        name = "Wilcoxon" if self._is_signed else "Mann-Whitney"
        return classical.z_test(name, *self.peak, float(z), self.tested.alternative)

    @property
    def observed(self) -> None:
        return None

    def notes(self) -> list[str]:
        labels = [sample.label for sample in self.pairs or self.samples]
        x, y, *_ = *labels, f"{self.reference:g}"
        null = f"{x} and {y} have identical distributions"
        if self._is_signed and not self.pairs:
            null = f"{x} and its mirror image about {y} have identical distributions"
        if self.pairs:
            null += ", so that their differences are symmetric about 0"
        notes = [
            f"delta = 0 says that {null}. It is no test of means.",
            f"{SUPERIORITY} is the chance that a value of {x} exceeds {y}, with ties broken by "
            "their latent values.",
        ]
        if zeros := round(sum(sample.n for sample in self.samples) - self._counts.sum()):
            notes.append(f"Left out {zeros:,} difference{'s' * (zeros > 1)} of 0.")
        return notes

    def problems(self, quantities: Draws) -> list[str]:
        if self._is_signed or not self._has_unlike_spreads():
            return super().problems(quantities)
        x, y = (sample.n for sample in self.samples)
        return [
            *super().problems(quantities),
            f"The groups have unlike spreads and unequal sizes ({x:,} and {y:,}), so the Bayes "
            "factor and the interval can mislead about a shift. Use family='normal'.",
        ]

    def _has_unlike_spreads(self) -> bool:
        """Whether the places of x among y vary unlike those of y among x, which no shift does."""
        counts, sizes = self._counts, self._counts.sum(axis=1)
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
