"""The mean standardised effect of several studies (Gronau et al. 2021; Rouder and Morey 2011)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayesdiff.core import classical
from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.evidence import BayesFactor, MarginalLikelihood
from bayesdiff.models.base import ClosedForm, Model
from bayesdiff.models.program import two_sided
from bayesdiff.models.quantities import DELTA, Quantity
from bayesdiff.models.studies import Studies
from bayesdiff.models.words import Remark, Words
from bayesdiff.numerics import study_effects
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.study_effects import TAU_SCALE, AveragedEffect, FixedEffect, RandomEffects

_DISAGREE = 0.01  # the p of Cochran's Q
_NORMAL = "normal about their mean, delta, with an SD of tau"
MODELS = {
    "averaged": (
        "model-averaged",
        f"Two models had equal prior weight: that all studies share one effect, and that their "
        f"effects are {_NORMAL}. The estimate of tau is that of the second",
    ),
    "fixed": ("fixed-effect", "Every study was taken to have the same effect, delta"),
    "random": ("random-effects", f"The studies' effects were taken to be {_NORMAL}"),
}


@dataclass(frozen=True, eq=False)
class MetaForm(ClosedForm):
    studies: Studies
    model: str
    prior: Any

    @cached_property
    def fixed(self) -> FixedEffect:
        return FixedEffect(self.studies.log_density, *self.studies.estimates[:2])

    @cached_property
    def random(self) -> RandomEffects:
        return RandomEffects(self.studies.log_density, *self.studies.estimates[:2])

    @cached_property
    def likelihood(self) -> AveragedEffect:
        models: list[FixedEffect] = [] if self.model == "fixed" else [self.random]
        found = AveragedEffect(models if self.model == "random" else [*models, self.fixed])
        found.error += self.studies.error
        return found

    def evidence_at_zero(self) -> MarginalLikelihood:
        at_zero, error = self.likelihood.at_zero, self.likelihood.error
        return MarginalLikelihood(at_zero, error, "exact", data_id=self.studies.data_id)

    @cached_property
    def _if_they_differ(self) -> Marginal:
        return self.random.posterior(two_sided(self.prior))

    def marginal(self, name: str) -> Marginal:
        if name == "tau":
            return self.random.tau(self._if_they_differ)
        return self.likelihood.posterior(two_sided(self.prior)) if name == "delta" else self._new()

    def _new(self) -> Marginal:
        """Under the fixed model, a new study has the common effect."""
        if_random = self.random.new_study(self._if_they_differ)
        weight, *rest = self.likelihood.weights(self.prior)
        log_total, _ = self.fixed.integral(self.prior, self.prior.scale, self.fixed.support)

        def log_density(values: Array) -> Array:
            if_fixed = np.exp(self.fixed.log_ratio(values) + self.prior.log_pdf(values) - log_total)
            return np.log(weight * if_random(values) + sum(rest) * if_fixed)

        centre, error = self.random.peak
        widest = centre, error * len(self.studies.estimates.sizes) ** 0.5
        return Marginal.of(log_density, [widest, self.fixed.peak, *self.prior.marks])


@dataclass(frozen=True, eq=False)
class Meta(Model):
    study: Studies
    model: str

    @property
    def _is_fixed(self) -> bool:
        return self.model == "fixed"

    @cached_property
    def closed_form(self) -> MetaForm:
        return MetaForm(self.study, self.model, self.tested.prior)

    @property
    def quantities(self) -> dict[str, Quantity]:
        spread = {
            "tau": Quantity("SD between studies τ", "SDs", is_apart=True),
            "delta_new": Quantity("Effect in a new study", "SDs", is_apart=True),
        }
        return {"delta": DELTA} | ({} if self._is_fixed else spread)

    @cached_property
    def heterogeneity(self) -> BayesFactor | None:
        if self._is_fixed or len(self.study.estimates.sizes) == 1:
            return None
        form = self.closed_form
        log_value, error = form.random.evidence(self.tested).over(form.fixed.evidence(self.tested))
        return BayesFactor(float(log_value), float(error + form.likelihood.error), "exact")

    @property
    def words(self) -> Words:
        kind, assumption = MODELS[self.model]
        return Words(
            f"{kind} meta-analysis",
            self.study.likelihood,
            {} if self._is_fixed else {"tau": f"InverseGamma(1, {TAU_SCALE})"},
            centre=f"{'common' if self._is_fixed else 'mean'} standardised effect",
            in_sds="The priors are for standardised effects, such as Cohen's d.",
            remarks=(Remark(assumption),),
            sources=("meta",) if self._is_fixed else ("metabma",),
            symbols=(("tau", "the SD of the studies' standardised effects"),),
        ).testing_delta(self.tested, self._prior_words)

    @property
    def _prior_words(self) -> str:
        tau = "" if self._is_fixed else f", and InverseGamma(1, {TAU_SCALE}) on its SD τ"
        return f"the standardised effect δ{tau}"

    @property
    def classical(self) -> classical.Classical:
        sizes, errors, _ = self.study.estimates
        tau = 0 if self._is_fixed else study_effects.tau_by_moments(sizes, errors)
        size, error = study_effects.pooled(sizes, errors, tau)
        name = "fixed-effect" if self._is_fixed else "DerSimonian-Laird random-effects"
        return classical.z_test(name, size, error, size / error, self.tested.alternative)

    def problems(self, draws: Draws) -> list[str]:
        sizes, errors, _ = self.study.estimates
        q, df = study_effects.cochrans_q(sizes, errors), len(sizes) - 1
        if not (self._is_fixed and df) or special.chdtrc(df, q) > _DISAGREE:
            return super().problems(draws)
        return [
            *super().problems(draws),
            f"The studies disagree (Cochran's Q({df}) = {q:.1f}, p < {_DISAGREE}), so no one "
            "effect describes them, and the interval is too narrow. Check the sign of each, and "
            "leave out model='fixed'.",
        ]
