"""The likelihood of the effect from a program's draws, for a model that has no closed form."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Numbers
from bayesdiff.core.errors import EvidenceError
from bayesdiff.core.evidence import BayesFactor
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, Region
from bayesdiff.core.priors import Normal, log_pdf_within
from bayesdiff.core.progress import track
from bayesdiff.fit.hypotheses import Hypothesis, Runs, run_hypotheses
from bayesdiff.models.program import LOG_EFFECT_PRIOR, column
from bayesdiff.numerics.effect_curve import EffectCurve
from bayesdiff.numerics.likelihood import Likelihood
from bayesdiff.numerics.mcmc import PARETO_K_LIMIT
from bayesdiff.numerics.quadrature import Integral
from bayesdiff.numerics.reweighting import Anchor, Reweighter

_TARGET_ERROR = 0.03  # of a log Bayes factor; a line's width on a plot


def from_draws(runs: Runs, effect: str, own: BayesFactor, seed: int) -> Likelihood:
    """`own` is the Bayes factor of the program's own hypotheses."""
    program, table = runs.program, runs.alternative.runs[0].draws
    assert program.own
    if program.takes_any_prior:
        return Reweighted((runs._replace(null_density=None),), effect, seed)
    effects = column(table, effect)
    if (log_prior := table.get(LOG_EFFECT_PRIOR)) is None:
        log_prior = program.own.prior.log_pdf(effects)
    informative = min(s.n - s.distinct.weights.max() for s in program.study.samples)
    return replace(EffectCurve.of(effects, -log_prior, -own.log_bf10, informative), error=own.error)


@dataclass(frozen=True, eq=False)
class Reweighted(Likelihood):
    """From fits of the same hypotheses under one prior or more. It is measured against the first
    one's H0, and is known only as averages.
    """

    fits: tuple[Runs, ...]
    effect: str
    seed: int

    def __post_init__(self) -> None:
        if not self._own.interval:
            object.__setattr__(self, "error", self._null(self.fits[0]).evidence().error)

    @property
    def _own(self) -> Hypotheses:
        assert self.fits[0].program.own
        return self.fits[0].program.own

    @staticmethod
    def _null(runs: Runs) -> Hypothesis:
        assert runs.null
        return runs.null

    def _reweighter(self, hypotheses: list[Hypothesis]) -> Reweighter:
        anchors = []
        for runs, hypothesis in zip(self.fits, hypotheses, strict=True):
            assert runs.program.own
            for part, run in zip(*hypothesis, strict=True):
                regions, evidence = [part.region or EVERYWHERE], run.evidence()
                log_prior = partial(log_pdf_within, runs.program.own.prior, regions)
                draws = column(run.draws, self.effect)
                anchors.append(Anchor(draws, log_prior, evidence.log_value, evidence.error))
        return Reweighter(anchors)

    @cached_property
    def _under_h1(self) -> Reweighter:
        return self._reweighter([runs.alternative for runs in self.fits])

    @cached_property
    def _under_h0(self) -> Reweighter:
        return self._reweighter([self._null(runs) for runs in self.fits])

    def average(self, prior: Any, scales: Numbers, regions: Sequence[Region]) -> Integral:
        reweighter = self._under_h1 if regions == self._own.regions else self._under_h0
        priors = map(prior.with_scale, np.ravel(scales))
        found = [reweighter(partial(log_pdf_within, each, [*regions])) for each in priors]
        log_value, error, k = (part.reshape(np.shape(scales)) for part in np.transpose(found))
        origin = self._null(self.fits[0]).evidence().log_value
        return Integral(log_value - origin, np.where(k <= PARETO_K_LIMIT, error, math.nan))

    def covering(self, tested: Hypotheses, scales: Array) -> Reweighted:
        found, tried = self, list[float]()
        with track("Sensitivity", len(scales), self.fits[0].sampling.progress) as advance:
            while (scale := found._next_scale(np.sort(scales), tried)) is not None:
                tried.append(scale)
                with suppress(EvidenceError):
                    found = replace(found, fits=(*found.fits, self._refit(scale)))
                advance()
        return found

    def _next_scale(self, scales: Array, tried: list[float]) -> float | None:
        # A narrow prior can put mass where no draw fell, which no check of weights can see.
        if not tried and scales[0] < self._own.prior.scale / 3:
            return scales[0]
        failing = scales[~(self.log_bayes_factor(self._own, scales).error < _TARGET_ERROR)]
        # Where a fit at the scale itself did not help, the gap lies on the prior's shoulders.
        for widening in (1, 3, 9):
            if untried := [scale for scale in failing * widening if scale not in tried]:
                return untried[len(untried) // 2]
        return None

    def _refit(self, scale: float) -> Runs:
        first, prior = self.fits[0], self._own.prior
        # A narrow heavy-tailed prior gives a spike and a slab. The slab is known, so fit the spike.
        other = Normal(prior.loc, scale) if scale < prior.scale else prior.with_scale(scale)
        program = replace(first.program, own=replace(self._own, prior=other))
        runs = run_hypotheses(program, self.effect, first.sampling, self.seed, estimates=False)
        for hypothesis in (runs.alternative, self._null(runs)):
            hypothesis.evidence()  # which raises if it failed its checks
        return runs
