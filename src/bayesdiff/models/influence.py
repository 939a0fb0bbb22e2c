"""A few rows, or a long tail, that decide the answer."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError
from bayesdiff.core.samples import NUMERATOR, PER, Sample
from bayesdiff.models.base import Model
from bayesdiff.models.study import Study

_HANDFUL = 5  # as many as a note can name, and a reader can look up
_FAR = 5  # SDs of the other values; one normal value in a million is so far out
_SKEWED, _SKEW_ERRORS = 1, 2  # a skewness that is usually called high, and is beyond chance


def _handful(sample: Sample) -> int:
    return min(_HANDFUL, max(sample.n // 10, 1))


def _far_values(sample: Sample) -> Array:
    values, counts = sample.distinct
    ends = np.unique(np.r_[:_HANDFUL, -_HANDFUL:0] % len(values))
    furthest = ends[np.argsort(-np.abs(values[ends] - sample.median))]
    for count in range(min(_HANDFUL, len(values) - 4), 0, -1):
        far = furthest[:count]
        if counts[far].sum() <= _handful(sample):
            others = Sample(sample.label, np.delete(values, far), np.delete(counts, far))
            if abs(values[far[-1]] - others.mean) > _FAR * others.sd:
                return values[far]
    return np.empty(0)


def far_value_notes(model: Model) -> list[str]:
    """Far values that move the difference by a standard error."""
    residuals = model.study.residuals
    far = [_far_values(sample) for sample in residuals]
    pulls = [np.abs(values - s.median) / s.n for s, values in zip(residuals, far, strict=True)]
    if not (greatest := np.concatenate(pulls).max(initial=0)):
        return []
    # Beside one giant, the merely large are not worth naming.
    named = [values[pull > greatest / 10] for values, pull in zip(far, pulls, strict=True)]
    are_far = [np.isin(s.values, values) for s, values in zip(residuals, named, strict=True)]
    # A look at the residuals spares a large sample the refit.
    rest = [sample.select(~is_far) for sample, is_far in zip(residuals, are_far, strict=True)]
    shifts = sum(abs(whole.mean - kept.mean) for whole, kept in zip(residuals, rest, strict=True))
    if shifts < math.hypot(*(kept.sd / math.sqrt(kept.n) for kept in rest)) / 2:
        return []
    groups = list(zip(model.study.samples, are_far, strict=True))
    with suppress(InputError):  # the other rows cannot be fitted
        refit = replace(model, study=model.study.of_rows([~is_far for is_far in are_far]))
        whole, without = model.data_alone, refit.data_alone
        if abs(whole.difference - without.difference) >= without.error:
            listed = "; ".join(_listed(s.select(far), model) for s, far in groups if far.any())
            return [
                f"A few values move the estimate: {listed}. The estimate is "
                f"{whole.difference:.3g} with them, and {without.difference:.3g} (standard error "
                f"{without.error:.2g}) without."
            ]
    return []


def _listed(rows: Sample, model: Model) -> str:
    rows = rows.expanded()
    texts = [f"{value:g}" for value in model.study.measured(rows.values)]
    if PER in rows.columns:
        parts = zip(rows.columns[NUMERATOR], rows.columns[PER], strict=True)
        texts = [f"{top:g} per {bottom:g}" for top, bottom in parts]
    return f"{', '.join(texts)} in {rows.label}"


def skew_notes(study: Study) -> list[str]:
    """Of positive values whose logs would be more nearly symmetric."""
    groups = study.groups
    is_positive = all(group.values.min() > 0 for group in groups)
    if not (study.has_observations and is_positive and (groups[1:] or study.reference > 0)):
        return []
    by_chance = _SKEW_ERRORS * math.sqrt(6 / max(group.n for group in groups))
    if (skew := _skewness(groups)) < max(_SKEWED, by_chance):
        return []
    if abs(_skewness([replace(each, values=np.log(each.values)) for each in groups])) > skew / 2:
        return []
    return [
        f"The values are positive and skewed (skewness {skew:.1f}), and their logs are less so. "
        "family='lognormal' compares geometric means, as a ratio."
    ]


def _skewness(groups: Sequence[Sample]) -> float:
    """The mean of the groups' own, by their sizes."""
    own = [s.weights @ ((s.values - s.mean) / (s.sd or 1)) ** 3 for s in groups]
    return float(sum(own) / sum(group.n for group in groups))


def denominator_problems(samples: Sequence[Sample]) -> list[str]:
    """The jackknife leaves out one row at a time, so two large rows can hide each other."""
    problems = []
    for sample in (each for each in samples if PER in each.columns):
        sizes, count = sample.columns[PER], max(_handful(sample), 2)
        largest = np.argpartition(-sizes, min(count, len(sizes) - 1))[:count]
        repeats = np.minimum(sample.weights[largest], count).astype(int)
        share = np.sort(sizes[largest].repeat(repeats))[-count:].sum() / (sample.weights @ sizes)
        # In a tiny sample any two rows hold much, so they must hold twice their due as well.
        if share > max(0.5, 2 * count / sample.n):
            problems.append(
                f"{count} of the {sample.n:,} rows of {sample.label} hold {share:.0%} of its "
                f"{sample.source.per}, so its ratio is mostly theirs, and its error may be far too "
                "small. Cap or remove them, or compare each row's own ratio."
            )
    return problems
