"""The hypotheses about one parameter of a user's program, once its audit allows them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from bayesdiff.core.arrays import Array
from bayesdiff.core.errors import EngineError, InputError
from bayesdiff.core.hypotheses import EVERYWHERE, Hypotheses, Region
from bayesdiff.models.choice import Question
from bayesdiff.models.words import span
from bayesdiff.programs import splitting
from bayesdiff.programs.audit.settlement import Overrules
from bayesdiff.programs.effect_audit import EffectAudit
from bayesdiff.programs.parser import parse
from bayesdiff.programs.splitting import EFFECT, REST, Effect
from bayesdiff.programs.syntax import Source
from bayesdiff.programs.tracing.statements import traced
from bayesdiff.programs.user_program import BLOCKS

_PROBES = np.array([-1, 1])[:, None] * [0, 1, 3, 30, 1000]  # in scales of a prior that is passed


class EffectTest:
    """Raises InputError, in the user's own names.

    Attributes:
        log_masses: Those of the program's own prior in each region, unless `tested` has a prior.
        log_mass: That of the prior that the program has, or is given, within the effect's bounds.
    """

    def __init__(
        self,
        source: Source,
        data: str,
        effect: Effect,
        question: Question,
        told: Overrules,
        rng: np.random.Generator,
    ) -> None:
        self.source, self.effect, self.question = source, effect, question
        name = effect.declaration.name
        told = Overrules(*(names | {EFFECT, REST} if name in names else names for names in told))
        with self._in_users_words():
            split = parse(parse(splitting.split(source, effect)).only(*BLOCKS))
            self.audit = EffectAudit(traced(split, data), told, rng)
            self.tested = self._hypotheses()
            self.log_masses, self.log_mass = self._measured()

    @contextmanager
    def _in_users_words(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self.effect.restored(str(error))) from None
        except EngineError as error:
            declared = self.source.declared(self.effect.declaration)
            raise InputError(
                f"{self.effect} cannot be taken out of `{declared}`; declare it as a parameter of "
                "its own, or give its variable single numbers as bounds."
            ) from error

    def _hypotheses(self) -> Hypotheses:
        audit, (prior, alternative, null, _) = self.audit, self.question
        if prior is None and audit.is_missing:
            raise InputError(
                f"{EFFECT} has no prior, and a Bayes factor depends on one. Write one in the "
                "program, or pass prior= (--prior)."
            )
        if prior is not None and not audit.has_fixed_bounds:
            raise InputError(
                f"The bounds of {EFFECT} depend on parameters, so prior= cannot be used."
            )
        tested = Hypotheses.within(
            audit.bounds, prior or audit.as_effect_prior(), alternative, null
        )
        if prior is not None:
            audit.require_replaceable(np.unique(prior.loc + prior.scale * _PROBES))
        return replace(tested, is_stated=prior is not None)

    def _measured(self) -> tuple[dict[Region, float], float]:
        audit, tested = self.audit, self.tested
        if not tested.interval:
            audit.require_density_at(tested.point)
        audit.require_whole_dependants([tested.point, *filter(np.isfinite, tested.interval or ())])
        if audit.is_missing:
            return {}, float(tested.prior.log_mass(*audit.bounds))
        regions = [] if tested.prior else [*tested.regions, *filter(None, [tested.interval])]
        log_masses = {region: audit.log_mass(region) for region in [audit.bounds, *regions]}
        return log_masses, log_masses[audit.bounds]

    def check_again(self, draws: Array) -> None:
        """A mass that was level near 0 may not be so in the data's own units."""
        with self._in_users_words():
            self.audit.scatter(draws)
            self._measured()

    @property
    def prior_in_words(self) -> str:
        own, bounds = self.audit.prior, self.audit.bounds
        written = f"the prior in `{own.statement}`" if own.terms else "Uniform"
        cut = (
            ""
            if bounds == EVERYWHERE
            else f", kept to values {'from ' * all(np.isfinite(bounds))}{span(bounds)}"
        )
        return f"{self.tested.prior or written}{cut}"

    @property
    def notes(self) -> list[str]:
        if self.question.prior is None or not self.audit.prior.terms:
            return []
        return [f"prior= took the place of what `{self.audit.prior.statement}` gave {self.effect}."]
