"""Bayes factors from t statistics alone: of each, or of one effect behind several."""

from __future__ import annotations

import warnings
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bayesdiff.api.options import FitOptions, Null, fit
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import InputError
from bayesdiff.core.hypotheses import DEFAULT_PRIOR, Hypotheses
from bayesdiff.core.priors import EffectPrior
from bayesdiff.core.samples import MAX_OBSERVATIONS
from bayesdiff.models.meta import MAX_STUDIES, Meta, Studies
from bayesdiff.numerics.t_evidence import Statistic, TLikelihood
from bayesdiff.results.result import Result

_LARGEST_T = 1e12  # far past any real one


def meta(
    t: ArrayLike,
    n1: ArrayLike,
    n2: ArrayLike | None = None,
    *,
    prior: EffectPrior = DEFAULT_PRIOR,
    alternative: str = "two-sided",
    null: Null = 0,
    **options: Unpack[FitOptions],
) -> Result:
    """Test and estimate one standardised effect, `delta`, across studies. Both are exact.

    Args:
        t: Each study's t, all in one direction: one-sample or paired, or with `n2` equal-variance.
        n1: Each one's number of values or pairs; with `n2`, the size of its group x.
        n2: The size of each one's group y.

    The other arguments are those of `ttest_paired`.

    Examples:
        >>> r = bd.meta([-0.15, 2.39, 2.42, 2.43], [100, 150, 97, 99], alternative="greater")
        >>> round(r.bayes_factor.bf10), round(r.summary().loc["delta", "median"].item(), 2)
        (53, 0.17)
    """
    values, *sizes = np.broadcast_arrays(*map(np.atleast_1d, _statistics(t, n1, n2)))
    if values.ndim != 1 or not 0 < len(values) <= MAX_STUDIES or np.size(t) != len(values):
        raise InputError(
            f"t needs one value for each study, and from 1 to {MAX_STUDIES:,} studies."
        )
    tested = Hypotheses.of(prior, alternative, null)
    studies = Studies((), statistics=Statistic.of(values, *sizes), totals=np.sum(sizes, 0))
    return fit(Meta(studies, "normal", tested), options)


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
