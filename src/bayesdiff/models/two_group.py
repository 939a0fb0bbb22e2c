"""What the two-group estimation models share: priors by name, and their quantities."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bayesdiff.core import classical
from bayesdiff.core.arrays import Draws
from bayesdiff.core.errors import InputError
from bayesdiff.core.priors import EffectPrior, Prior, StudentT, require_prior
from bayesdiff.models.base import DIFFERENCE, Model, Quantity, Words, for_each_group


@dataclass(frozen=True, eq=False)
class TwoGroupModel(Model):
    """`chosen` holds the user's priors, in the data's units, and `reason` why this family."""

    chosen: Mapping[str, Prior] = field(default_factory=dict, kw_only=True)
    reason: str | None = field(default=None, kw_only=True)
    unfair: str | None = field(default=None, kw_only=True)

    def _with_chosen(self, defaults: dict[str, Prior]) -> dict[str, Prior]:
        """The defaults, overridden by name. "mu" stands for both "mu_x" and "mu_y"."""
        priors = dict(defaults)
        for name in sorted(self.chosen, key=lambda name: name in defaults):
            targets = [key for key in defaults if key in (name, f"{name}_x", f"{name}_y")]
            if not targets:
                legal = dict.fromkeys([*(key.removesuffix("_x") for key in defaults), *defaults])
                raise InputError(
                    f"priors names {name!r}, which the {self.family} family does not have; "
                    f"use {', '.join(sorted(legal))}."
                )
            kind = type(defaults[targets[0]])
            prior = self.chosen[name]
            require_prior(f"priors[{name!r}]", prior, EffectPrior if kind is StudentT else kind)
            priors.update(dict.fromkeys(targets, prior))
        return priors

    @property
    def classical(self) -> classical.Classical:
        return classical.welch(self.samples[0], self.samples[1])

    def problems(self, quantities: Draws) -> list[str]:
        return [self.unfair] if self.unfair else []

    def notes(self) -> list[str]:
        return [self.reason] if self.reason else []

    def _words(self, likelihood: str, priors: Mapping[str, Prior]) -> Words:
        """A prior that both groups share is written once."""
        described = {}
        for name, prior in priors.items():
            stem = name[:-2]
            shared = name[-2:] in ("_x", "_y") and priors[f"{stem}_x"] == priors[f"{stem}_y"]
            described[stem if shared else name] = str(prior)
        hypotheses = (f"{DIFFERENCE} ≠ 0", f"{DIFFERENCE} = 0") if self.null_part() else ("", "")
        return Words("two-group model", likelihood, described, *hypotheses)


COMPARISONS = {
    DIFFERENCE: Quantity("Mean difference"),
    "relative_mean_diff": Quantity("Relative mean difference", "", divisor="mu_y"),
    "sigma_diff": Quantity("Difference in SD"),
    "effect_size": Quantity("Effect size", "SDs"),
    **for_each_group("mu", Quantity("Mean")),
    **for_each_group("sigma", Quantity("SD", printed=False)),
}
"""Those of stan/blocks/comparisons.stan, and what they are made from."""
