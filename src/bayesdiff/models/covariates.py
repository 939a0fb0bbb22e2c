"""Covariates as the columns of a regression: their checks, and all that a normal model sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, special

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.errors import InputError
from bayesdiff.core.samples import ROUNDING, Covariate, Sample
from bayesdiff.numerics.normal_model import Slopes

MAX_COLUMNS = 200
DESIGN = "design"
"""Compressed rows hold their standardised columns under this one key."""
_CHUNK_CELLS = 1 << 17  # a megabyte, which stays in cache
_IMBALANCE = 0.001  # a p value; as rare under random assignment as a batch's check of its split
_LEAST_SHARE = 1e-10  # of a column's sum of squares; less is left only by rounding


@dataclass(frozen=True, eq=False)
class Term:
    """A number, standardised over both groups; or an indicator for each category but the first.

    A missing value is filled with the mean, and another term, which `marks_gaps`, is its indicator
    (White and Thompson 2005).
    """

    covariate: Covariate
    codes: Numbers
    centre: Array
    scale: Array
    has_gaps: bool = False
    marks_gaps: bool = False
    base: int = 0

    def columns(self, rows: Sample) -> Array:
        """Shaped (column, row)."""
        values = rows.columns[self.covariate.column]
        raw = values == self.codes[:, None] if self.covariate.levels else values
        raw = np.isnan(values) if self.marks_gaps else raw
        columns = (raw - self.centre[:, None]) / self.scale[:, None]
        return np.where(np.isnan(values), 0, columns) if self.has_gaps else columns

    def __str__(self) -> str:
        if self.marks_gaps:
            return f"whether {self.covariate.name} is missing"
        kinds = f" ({len(self.codes) + 1} categories)" if self.covariate.levels else ""
        return self.covariate.name + kinds


def _terms_of(covariate: Covariate, samples: Sequence[Sample]) -> list[Term]:
    column = np.concatenate([sample.columns[covariate.column] for sample in samples])
    counts = None if samples[0].counts is None else np.concatenate([s.weights for s in samples])
    whole, is_missing, terms = Sample("", column, counts), np.isnan(column), []
    if is_missing.all():
        raise InputError(f"The covariate {covariate.name!r} has no values. Leave it out.")
    if has_gaps := bool(is_missing.any()):
        share = np.array([np.average(is_missing, weights=counts)])
        spread = np.sqrt(share * (1 - share))
        terms.append(Term(covariate, np.empty(0), share, spread, marks_gaps=True))
        whole = whole.select(~is_missing)
    if np.ptp(whole.values) <= ROUNDING * abs(first := whole.values[0]):
        if has_gaps:
            return terms
        value = covariate.levels[int(first)] if covariate.levels else f"{first:g}"
        raise InputError(f"The covariate {covariate.name!r} is constant, at {value}. Leave it out.")
    if not covariate.levels:
        scale = np.sqrt([whole.moments.ss / whole.n])
        return [Term(covariate, np.empty(0), np.array([whole.mean]), scale, has_gaps), *terms]
    sizes = np.bincount(whole.values.astype(int), whole.counts)
    base, codes = int(np.flatnonzero(sizes)[0]), np.flatnonzero(sizes)[1:]
    shares = sizes[codes] / sizes.sum()
    scale = np.sqrt(shares * (1 - shares))
    return [Term(covariate, codes, shares, scale, has_gaps, base=base), *terms]


def lacks_covariate(sample: Sample) -> Numbers:
    """For each row, whether any of its covariates is missing."""
    return np.any([np.isnan(sample.columns[each.column]) for each in sample.source.covariates], 0)


def filled_rows(samples: Sequence[Sample]) -> int:
    adjusted = [sample for sample in samples if sample.source.covariates]
    return round(sum(sample.weights[lacks_covariate(sample)].sum() for sample in adjusted))


def without_empty_covariates(samples: Sequence[Sample]) -> tuple[Sample, ...]:
    """A segment of new users, say, has no past to adjust for."""
    source = samples[0].source
    empty = {
        each.column: each.name
        for each in source.covariates
        if all(np.isnan(sample.columns[each.column]).all() for sample in samples)
    }
    if not empty:
        return tuple(samples)
    kept = tuple(each for each in source.covariates if each.column not in empty)
    return tuple(
        replace(
            sample,
            columns={key: column for key, column in sample.columns.items() if key not in empty},
            source=sample.source._replace(covariates=kept, empty_covariates=(*empty.values(),)),
        )
        for sample in samples
    )


class Adjustment:
    """Least squares within two groups, in one pass over their rows.

    Attributes:
        means: By group, those of the columns and then of the outcome.
        scatters: By group, their sums of squares and products.
        slopes: Those of least squares, in the outcome's units for each SD of a column.
        unbalanced: The covariates with gaps whose values, or gaps, differ between the groups.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples
        terms = [term for each in samples[0].source.covariates for term in _terms_of(each, samples)]
        self.terms = sorted(terms, key=lambda term: term.marks_gaps)
        n = sum(sample.n for sample in samples)
        if self.size > min(MAX_COLUMNS, n - 4):
            widest = max(self.terms, key=lambda term: len(term.centre))
            raise InputError(
                f"The covariates, among them {widest}, need {self.size:,} slopes; the limit for "
                f"{n:,} rows is {max(min(MAX_COLUMNS, n - 4), 0)}. Drop some, or merge categories."
            )
        self.means, self.scatters = map(np.array, zip(*map(self._summed, samples), strict=True))
        self.unbalanced = self._unbalanced()
        self._drop_repeated_gaps()
        self._require_independent()
        within = self.scatters.sum(axis=0)
        self.slopes = linalg.solve(within[:-1, :-1], within[-1, :-1], assume_a="pos")

    @property
    def size(self) -> int:
        return sum(len(term.centre) for term in self.terms)

    @property
    def _owners(self) -> list[str]:
        """The covariate that each column is of."""
        return [term.covariate.name for term in self.terms for _ in term.centre]

    @property
    def _total(self) -> Array:
        """The sums of squares and products of both groups as one."""
        x, y = (sample.n for sample in self.samples)
        gap = self.means[0] - self.means[1]
        return self.scatters.sum(axis=0) + x * y / (x + y) * np.outer(gap, gap)

    def _unbalanced(self) -> list[str]:
        x, y = (sample.n for sample in self.samples)
        errors = np.sqrt(np.diag(self._total)[:-1] / (x + y - 1) * (1 / x + 1 / y))
        chances = 2 * special.ndtr(-np.abs(self.means[0] - self.means[1])[:-1] / errors)
        incomplete = {term.covariate.name for term in self.terms if term.marks_gaps}
        checked = [
            pair for pair in zip(self._owners, chances, strict=True) if pair[0] in incomplete
        ]
        return [*dict.fromkeys(name for name, p in checked if p * len(checked) < _IMBALANCE)]

    def _drop_repeated_gaps(self) -> None:
        """Covariates often lack the same rows, or those that another covariate picks out."""
        marks = [term for term in self.terms if term.marks_gaps]
        total, outcome = self._total, self.size
        kept = list(range(self.size - len(marks)))
        for index, term in enumerate(marks, start=len(kept)):
            slopes = np.linalg.lstsq(total[np.ix_(kept, kept)], total[index, kept])[0]
            if total[index, kept] @ slopes < (1 - _LEAST_SHARE) * total[index, index]:
                kept.append(index)
            else:
                self.terms.remove(term)
        kept.append(outcome)
        self.means, self.scatters = self.means[:, kept], self.scatters[:, kept][:, :, kept]

    def fits_exactly(self, group: int) -> bool:
        """Whether slopes of its own would leave a group no spread, as they do one of few rows."""
        scatter = self.scatters[group]
        slopes = np.linalg.lstsq(scatter[:-1, :-1], scatter[-1, :-1], rcond=_LEAST_SHARE)[0]
        return bool(scatter[-1, :-1] @ slopes >= (1 - _LEAST_SHARE) * scatter[-1, -1])

    def design(self, rows: Sample) -> Array:
        """Shaped (row, column)."""
        if DESIGN in rows.columns:
            return rows.columns[DESIGN]
        return np.vstack([term.columns(rows) for term in self.terms]).T

    def _chunks(self, sample: Sample) -> list[Sample]:
        step = _CHUNK_CELLS // self.size
        return [sample.select(slice(i, i + step)) for i in range(0, len(sample.values), step)]

    def _summed(self, sample: Sample) -> tuple[Array, Array]:
        totals, products = np.zeros(self.size + 1), np.zeros((self.size + 1,) * 2)
        for rows in self._chunks(sample):
            table = np.vstack([self.design(rows).T, rows.values - sample.mean])
            weighted = table if rows.counts is None else table * rows.counts
            totals += weighted.sum(axis=1)
            products += weighted @ table.T
        scatter = products - np.outer(totals, totals) / sample.n
        return totals / sample.n + sample.mean * np.eye(self.size + 1)[-1], scatter

    def _require_independent(self) -> None:
        """Each column must keep some variation, given the earlier ones and then the group too."""
        total, within = self._total, self.scatters.sum(axis=0)
        least = _LEAST_SHARE * np.append(np.diag(total)[:-1], within[-1, -1])
        for index, name in enumerate(self._owners):
            if total[index, index] <= least[index]:
                raise InputError(
                    f"The covariate {name!r} is collinear with {self._partners(index)}, so their "
                    "slopes cannot be told apart. Leave one out."
                )
            if within[index, index] <= least[index]:
                others = f", with {self._partners(index)}," if self._partners(index) else ""
                raise InputError(
                    f"The covariate {name!r}{others} fixes each row's group, so its effect cannot "
                    "be told from the group's. Leave it out."
                )
            total, within = (
                m - np.outer(m[index], m[index]) / m[index, index] for m in (total, within)
            )
        if within[-1, -1] <= least[-1]:
            raise InputError(
                f"The outcome {self.samples[0].source.outcome!r} is constant in each group, given "
                f"{self._partners(self.size) or 'the covariates'}; adjust only for what was known "
                "before the treatment."
            )

    def _partners(self, index: int) -> str:
        """The earlier covariates that explain this column within the groups."""
        within = self.scatters.sum(axis=0)
        weights = np.linalg.lstsq(within[:index, :index], within[index, :index])[0]
        matter = np.abs(weights) > max(
            1e-6 * np.abs(weights).max(initial=0), 1e-9 * (index < self.size)
        )
        names = dict.fromkeys(name for name, m in zip(self._owners, matter, strict=False) if m)
        return " and ".join(map(repr, names))

    @cached_property
    def residuals(self) -> tuple[Sample, ...]:
        """Each outcome as it would be at the covariates' overall means."""
        return tuple(
            replace(
                sample,
                values=np.concatenate(
                    [rows.values - self.design(rows) @ self.slopes for rows in self._chunks(sample)]
                ),
                columns={},
            )
            for sample in self.samples
        )

    @property
    def variance_removed(self) -> float:
        """The share of the difference's sampling variance."""
        before, after = (sum(s.sd**2 / s.n for s in g) for g in (self.samples, self.residuals))
        return 1 - after / before

    @cached_property
    def turned(self) -> tuple[Array, Array]:
        """Axes along which the columns are uncorrelated in both groups, after x's share of each.

        Along each, the two groups' sums of squares add up to 1.
        """
        x, y = self.scatters[:, :-1, :-1]
        return linalg.eigh(x, x + y)

    def in_units(self, unit: float) -> tuple[Slopes, float]:
        """For residuals in this unit; with the log Jacobian from these slopes to the columns'."""
        (x, y), offsets = self.scatters[:, :-1], self.means[:, :-1]
        share_x, axes = self.turned
        products = np.array([own[:, -1] - own[:, :-1] @ self.slopes for own in (x, y)]) / unit
        # Along an axis on which a group is constant, its share and product are only rounding.
        varies = np.array([share_x, 1 - share_x]) > 1e-12
        share_x = np.where(varies.all(axis=0), share_x, varies[0])
        turned = Slopes(share_x, products @ axes * varies, offsets @ axes)
        return turned, np.linalg.slogdet(axes)[1] + self.size * math.log(unit)

    def compressed(self, sample: Sample) -> Sample:
        """The corners of a simplex with the sample's means and covariances."""
        group, count = self.samples.index(sample), self.size + 2
        if len(sample.values) <= count:
            return sample
        scale = np.append(np.ones(self.size), sample.sd or 1)
        roots, axes = np.linalg.eigh(self.scatters[group] / np.outer(scale, scale) / sample.n)
        spread = linalg.helmert(count).T * np.sqrt(count * roots.clip(0)) @ axes.T * scale
        corners, weights = self.means[group] + spread, np.full(count, sample.n / count)
        return Sample(sample.label, corners[:, -1], weights, {DESIGN: corners[:, :-1]})
