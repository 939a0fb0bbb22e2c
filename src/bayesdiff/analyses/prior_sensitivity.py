"""How the Bayes factor depends on the width of the prior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EvidenceError, InputError, require_number
from bayesdiff.core.evidence import BayesFactor, format_from_log
from bayesdiff.models.base import Model
from bayesdiff.results import wording
from bayesdiff.results.result import Result

_MAX_SCALES = 10_000


@dataclass(frozen=True, repr=False)
class Maximum(BayesFactor):
    """The largest Bayes factor within the range of scales, and the scale that gives it."""

    scale: float

    def __repr__(self) -> str:
        return f"{super().__repr__()}, at scale {self.scale:.3g}"


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity:
    """log BF10 against the prior's scale. It is NaN where it failed its checks.

    Examples:
        >>> r = bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8, 2.6], rng=1)
        >>> round(bd.sensitivity(r).maximum.scale, 1)
        1.5
    """

    result: Result
    scale: Array
    log_bf10: Array
    error: Array
    maximum: Maximum

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in ("scale", "log_bf10", "error")})

    def __repr__(self) -> str:
        lowest, highest = np.nanmin(self.log_bf10), self.maximum.log_bf10
        sentence = (
            f"Over prior scales from {self.scale.min():g} to {self.scale.max():g}, "
            f"{wording.factor_name(self.result.fit.model.words)} for "
            f"{self.result.contrast} runs from {format_from_log(lowest)} to a maximum of "
            f"{format_from_log(highest)} at scale {self.maximum.scale:.3g}."
        )
        return wording.page([sentence])


def sensitivity(result: Result, *, scales: ArrayLike | None = None) -> Sensitivity:
    """A test's Bayes factor at other scales of its prior, with every other option kept.

    It is exact wherever the Bayes factor is. For a Student-t t-test the draws are reweighted, and
    the model is refitted wherever the weights fail their Pareto check. `two_groups` needs no new
    fit.

    Args:
        scales: By default 50, from 0.01 to 1.5. Where the effect is not in SDs they run
            up to three times the prior's own. That of `AnySize` is its largest size, and the
            smallest follows.

    Examples:
        >>> r = bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8, 2.6], rng=1)
        >>> bd.sensitivity(r, scales=[0.5, 1]).log_bf10.round(2).tolist()
        [1.59, 1.86]
    """
    model, own = model_under_test(result, "sensitivity"), own_scale(result)
    is_in_sds = model.words.is_standardised
    usual = np.linspace(0.01, 1.5, 50) if is_in_sds else own * np.geomspace(0.01, 3, 50)
    given = usual if scales is None else np.ravel(np.array(scales, object))
    if not 0 < len(given) <= _MAX_SCALES:
        raise InputError(f"scales has {len(given)} values; give from 1 to {_MAX_SCALES:,}.")
    grid = np.array([require_number("scales", scale, positive=True) for scale in given])
    if not (likelihood := result.fit.evidence.likelihood):
        raise EvidenceError(wording.withheld_sentence(result.fit))
    tested = model.on_effect
    per_scale = tested.prior.scale / own
    likelihood = likelihood.covering(tested, grid * per_scale)
    log_bf10, error = likelihood.log_bayes_factor(tested, grid * per_scale)
    error = np.where(np.isnan(log_bf10), np.nan, error)
    if np.isnan(log_bf10).all():
        raise EvidenceError("The Bayes factor failed its checks at every one of these scales.")

    ordered, best = np.sort(grid), grid[np.nanargmax(log_bf10)]
    around = ordered[(np.searchsorted(ordered, best) + np.array([-1, 1])).clip(0, len(grid) - 1)]
    method = getattr(result.fit.bayes_factor, "method", "bridge")
    for _ in range(2 if method == "exact" else 1):
        near = np.append(np.linspace(around[0], around[1], 21), best)
        values, errors = likelihood.log_bayes_factor(tested, near * per_scale)
        peak = np.nanargmax(values)
        best, around = near[peak], (near[peak] + np.ptp(around) * np.array([-0.05, 0.05]))
        around = around.clip(ordered[0], ordered[-1])
    maximum = Maximum(float(values[peak]), float(errors[peak]), method, float(best))
    return Sensitivity(result, grid, log_bf10, error, maximum)


def model_under_test(result: Any, analysis: str) -> Model:
    if not isinstance(result, Result) or not result.fit.has_null:
        raise InputError(f"{analysis} needs the result of one test, or of two_groups with an H0.")
    return result.fit.model


def own_scale(result: Result) -> float:
    if (prior := model_under_test(result, "sensitivity").tested.prior) is None:
        raise InputError(
            "sensitivity needs a prior on the effect whose scale can vary, and this H1 is the "
            "family's or the program's own priors; pass prior=."
        )
    return prior.scale
