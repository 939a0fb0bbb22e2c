"""Bayes factors from what papers report: of each t statistic, or of several studies together."""

import warnings
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bayesdiff.api.options import FitOptions, Null, fit
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError, require_choice
from bayesdiff.core.hypotheses import DEFAULT_PRIOR, Hypotheses
from bayesdiff.core.priors import EffectPrior
from bayesdiff.core.samples import MAX_OBSERVATIONS
from bayesdiff.models import studies
from bayesdiff.models.meta import MODELS, Meta
from bayesdiff.models.studies import MAX_STUDIES
from bayesdiff.numerics.t_evidence import Statistic, TLikelihood
from bayesdiff.results.result import Result

_LARGEST_T = 1e12  # far past any real one


def meta(
    t: ArrayLike | None = None,
    n1: ArrayLike | None = None,
    n2: ArrayLike | None = None,
    *,
    estimate: ArrayLike | None = None,
    se: ArrayLike | None = None,
    labels: Iterable[Any] | None = None,
    model: str = "averaged",
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
    **options: Unpack[FitOptions],
) -> Result:
    """Test and estimate the mean standardised effect, `delta`, of several studies. It is exact.

    Unless the model is "fixed", it also gives `tau`, the SD of the studies' effects if they differ;
    `delta_new`, the effect in a new study; and `heterogeneity`, the evidence that they differ.

    Args:
        t: Each study's t, all in one direction: one-sample or paired, or with `n2` equal-variance.
        n1: Each one's number of values or pairs; with `n2`, the size of its group x.
        n2: The size of each one's group y.
        estimate: In place of those three, each one's standardised effect, such as Hedges' g.
        se: The standard error of each estimate.
        labels: The studies' names, for the forest plot.
        model: "fixed" for one effect in all, "random" for effects that differ, or "averaged".

    The other arguments are those of `ttest_paired`.

    Examples:
        >>> r = bd.meta(estimate=[0.41, 0.12, 0.55, 0.30], se=[0.15, 0.11, 0.21, 0.13])
        >>> r.bayes_factor.label, r.quantities
        ('moderate evidence for H1', ('delta', 'tau', 'delta_new'))
    """
    require_choice("model", model, MODELS)
    given = {"t": t, "n1": n1, "n2": n2, "estimate": estimate, "se": se}
    names = [name for name, value in given.items() if value is not None]
    if isinstance(labels, str):
        raise InputError(f"labels is {labels!r}; give a list, with a name for each study.")
    labels = None if labels is None else [*map(str, labels)]
    if names == ["estimate", "se"]:
        sizes, errors = _by_study("estimate", [_array(name, given[name]) for name in names])
        found = studies.of_estimates(sizes, errors, labels)
    elif names in (["t", "n1"], ["t", "n1", "n2"]):
        values, *counts = _by_study("t", _statistics(t, n1, n2))
        found = studies.of_t_statistics(values, counts, labels)
    else:
        raise InputError("meta needs t and n1, and n2 for two groups; or else estimate and se.")
    return fit(Meta(found, "normal", Hypotheses.of(prior, alternative, null), model), options)


def _by_study(argument: str, columns: list[Array]) -> list[Array]:
    """The first has a value for each study. Any other may have one value for all."""
    first = np.atleast_1d(columns[0])
    if first.ndim != 1 or not 0 < len(first) <= MAX_STUDIES:
        raise InputError(
            f"{argument} needs one value for each study, and from 1 to {MAX_STUDIES:,} studies."
        )
    if any(column.shape not in ((), (1,), first.shape) for column in columns):
        shapes = ", ".join(str(column.shape) for column in columns)
        raise InputError(f"{argument} and the rest have shapes {shapes}; give one value a study.")
    return [np.array(np.broadcast_to(column, first.shape)) for column in columns]


def log_bf_from_t(
    t: ArrayLike,
    n1: ArrayLike,
    n2: ArrayLike | None = None,
    *,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
) -> Any:
    """The exact log BF10 of a t statistic: a float, or an array if any argument is one.

    Args:
        t: A one-sample or paired t, or with `n2` the equal-variance two-sample t.
        n1: The number of values or pairs; with `n2`, the size of group x.
        n2: The size of group y.

    The other arguments are those of `ttest_paired`.

    Examples:
        >>> bd.log_bf_from_t([1.0, 4.0], 30).round(2).tolist()
        [-1.18, 4.31]
    """
    tested = Hypotheses.of(prior, alternative, null)
    if conflict := tested.conflict():
        warnings.warn(conflict, stacklevel=2)
    result = TLikelihood(Statistic.of(*_statistics(t, n1, n2))).log_bayes_factor(tested).log_value
    return result if result.ndim else float(result)


def _statistics(t: Any, n1: Any, n2: Any) -> list[Array]:
    values = _array("t", t)
    if (bad := ~(np.abs(values) <= _LARGEST_T)).any():
        raise InputError(f"t holds {values[bad][0]}; give finite values, up to 1e12 in size.")
    sizes = [
        sample_sizes(name, n) for name, n in (("n1", n1), ("n2", n2))[: 1 if n2 is None else 2]
    ]
    try:
        np.broadcast_shapes(values.shape, *(size.shape for size in sizes))
    except ValueError:
        shapes = ", ".join(str(array.shape) for array in (values, *sizes))
        raise InputError(f"t and the sample sizes have shapes {shapes}; make them match.") from None
    return [values, *sizes]


def _array(argument: str, values: Any) -> Array:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} must hold numbers ({error}).") from None


def sample_sizes(argument: str, values: Any) -> Array:
    sizes = _array(argument, values)
    if (bad := ~((sizes >= 2) & (sizes <= MAX_OBSERVATIONS) & (sizes == np.round(sizes)))).any():
        raise InputError(f"{argument} holds {sizes[bad][0]:g}; give whole numbers from 2 to 1e10.")
    return sizes
