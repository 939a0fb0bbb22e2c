"""How the Bayes factor depends on the width of the prior."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesdiff.analyses.curves import model_under_test
from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EvidenceError, InputError, require_number
from bayesdiff.core.evidence import BayesFactor, format_from_log
from bayesdiff.core.hypotheses import EVERYWHERE
from bayesdiff.core.priors import Normal, log_pdf_within
from bayesdiff.core.progress import track
from bayesdiff.fit.hypotheses import Hypothesis, run_hypotheses
from bayesdiff.fit.pipeline import Run
from bayesdiff.models.base import Part
from bayesdiff.models.t_test import TTest
from bayesdiff.numerics.mcmc import PARETO_K_LIMIT
from bayesdiff.numerics.reweighting import Anchor, Reweighter
from bayesdiff.results import wording
from bayesdiff.results.result import Result

_TARGET_ERROR = 0.03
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
        scales: By default 50, from 0.01 to 1.5. For `two_groups` they are in the data's units,
            up to three times the prior's own. That of `AnySize` is its largest size, and the
            smallest follows.

    Examples:
        >>> r = bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8, 2.6], rng=1)
        >>> bd.sensitivity(r, scales=[0.5, 1]).log_bf10.round(2).tolist()
        [1.59, 1.86]
    """
    model, own = model_under_test(result, "sensitivity"), own_scale(result)
    usual = (
        np.linspace(0.01, 1.5, 50) if model.leads_with_evidence else own * np.geomspace(0.01, 3, 50)
    )
    given = usual if scales is None else np.ravel(np.array(scales, object))
    if not 0 < len(given) <= _MAX_SCALES:
        raise InputError(f"scales has {len(given)} values; give from 1 to {_MAX_SCALES:,}.")
    grid = np.array([require_number("scales", scale, positive=True) for scale in given])
    curve: Any = model.log_bf_at if model.is_exact else partial(_from_curve, result)
    if isinstance(model, TTest) and model.robust:
        curve = _Reweighted(result, model, grid)
    log_bf10, error = curve(grid)
    if np.isnan(log_bf10).all():
        raise EvidenceError("The Bayes factor failed its checks at every one of these scales.")

    ordered, best = np.sort(grid), grid[np.nanargmax(log_bf10)]
    around = ordered[(np.searchsorted(ordered, best) + np.array([-1, 1])).clip(0, len(grid) - 1)]
    for _ in range(2 if model.is_exact else 1):
        near = np.append(np.linspace(around[0], around[1], 21), best)
        values, errors = curve(near)
        peak = np.nanargmax(values)
        best, around = near[peak], (near[peak] + np.ptp(around) * np.array([-0.05, 0.05]))
        around = around.clip(ordered[0], ordered[-1])
    method = getattr(result.fit.bayes_factor, "method", "bridge")
    maximum = Maximum(float(values[peak]), float(errors[peak]), method, float(best))
    return Sensitivity(result, grid, log_bf10, error, maximum)


def own_scale(result: Result) -> float:
    if (prior := model_under_test(result, "sensitivity").tested.prior) is None:
        raise InputError("sensitivity needs a prior on the effect; this H1 is the family's priors.")
    return prior.scale


def _from_curve(result: Result, scales: Array) -> Array:
    found, test = np.full((len(scales), 2), np.nan), result.fit.effect_test
    for row, scale in zip(found, scales, strict=True) if test else ():
        assert test
        tested = replace(test.model.tested, prior=test.model.tested.prior.with_scale(scale))
        with suppress(EvidenceError):
            factor = test.bayes_factor(tested)
            row[:] = factor.log_bf10, factor.error
    return found.T


class _Reweighted:
    """The curve from the result's draws, and from as many refits as these scales need."""

    def __init__(self, result: Result, model: TTest, scales: Array) -> None:
        self.fit, self.model = result.fit, model
        self.anchors: dict[str, list[Anchor]] = {"H1": [], "H0": []}
        self._add(model, self.fit.alternative, self.fit.null)
        tried: list[float] = []
        with track("Sensitivity", len(scales), self.fit.sampling.progress) as advance:
            while (scale := self._next_scale(np.sort(scales), tried)) is not None:
                tried.append(scale)
                self._refit(scale)
                advance()

    def _next_scale(self, scales: Array, tried: list[float]) -> float | None:
        # A narrow prior can put mass where no draw fell, which no check of weights can see.
        if not tried and scales[0] < self.model.tested.prior.scale / 3:
            return scales[0]
        failing = scales[~(self(scales)[1] < _TARGET_ERROR)]
        # Where a fit at the scale itself did not help, the gap lies on the prior's shoulders.
        for widening in (1, 3, 9):
            if untried := [scale for scale in failing * widening if scale not in tried]:
                return untried[len(untried) // 2]
        return None

    def _refit(self, scale: float) -> None:
        prior = self.model.tested.prior
        # A narrow heavy-tailed prior gives a spike and a slab. The slab is known, so fit the spike.
        narrow = scale < prior.scale
        other = Normal(prior.loc, scale) if narrow else prior.with_scale(scale)
        model = self.model.with_prior(other)
        with suppress(EvidenceError):
            runs = run_hypotheses(model, self.fit.sampling, self.fit.seed, estimates=False)
            self._add(model, runs.alternative, runs.null)

    def _add(self, model: TTest, *hypotheses: Hypothesis | None) -> None:
        def anchor(part: Part, run: Run) -> Anchor:
            log_prior = partial(log_pdf_within, model.tested.prior, [part.region or EVERYWHERE])
            evidence = run.evidence()
            draws = run.draws.get(model.effect, np.zeros((1, 1)))  # a point null has none
            return Anchor(draws, log_prior, evidence.log_value, evidence.error)

        new = [list(map(anchor, *hypothesis)) for hypothesis in filter(None, hypotheses)]
        for anchors, more in zip(self.anchors.values(), new, strict=True):
            anchors += more

    def __call__(self, scales: Array) -> tuple[Array, Array]:
        tested, null = self.model.tested, self.anchors["H0"][0]
        h1, h0 = (Reweighter(anchors) for anchors in self.anchors.values())
        rows = []
        for prior in map(tested.prior.with_scale, scales):
            top = h1(partial(log_pdf_within, prior, tested.regions))
            bottom = null.log_value, null.error, 0.0
            if tested.interval:
                bottom = h0(partial(log_pdf_within, prior, [tested.interval]))
            trusted = max(top[2], bottom[2]) <= PARETO_K_LIMIT
            row = top[0] - bottom[0], math.hypot(top[1], bottom[1])
            rows.append(row if trusted else (math.nan, math.nan))
        log_bf10, error = np.transpose(rows)
        return log_bf10, error
