"""What the two-group estimation models share: priors by name, and their quantities."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bayesdiff import classical
from bayesdiff.arrays import Array, Draws
from bayesdiff.errors import InputError
from bayesdiff.models.base import Model
from bayesdiff.priors import EffectPrior, Prior, StudentT, require_prior


@dataclass(frozen=True, eq=False)
class Estimation(Model):
    """`chosen` holds the user's priors, in the data's units, and `reason` why this family."""

    chosen: Mapping[str, Prior] = field(default_factory=dict, kw_only=True)
    reason: str | None = field(default=None, kw_only=True)
    unfair: str | None = field(default=None, kw_only=True)

    shown = ("mean_diff", "relative_mean_diff", "effect_size", "sigma_diff", "mu_x", "mu_y")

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

    def problems(self, params: Draws) -> list[str]:
        return [self.unfair] if self.unfair else []

    def without_moments(self, quantities: Draws) -> list[str]:
        divisor = quantities["mu_y"]
        return ["relative_mean_diff"] if divisor.min() < 0 < divisor.max() else []

    def notes(self) -> list[str]:
        return [self.reason] if self.reason else []


def describe_priors(priors: Mapping[str, Prior]) -> dict[str, str]:
    """Priors by name, with those that both groups share written once."""
    described = {}
    for name, prior in priors.items():
        stem = name[:-2]
        shared = name[-2:] in ("_x", "_y") and priors[f"{stem}_x"] == priors[f"{stem}_y"]
        described[stem if shared else name] = str(prior)
    return described


def comparisons(difference: Array, mu_y: Array, sigma_x: Array, sigma_y: Array) -> Draws:
    """Takes the difference rather than mu_x, as a model may know it to more digits."""
    return {
        "mean_diff": difference,
        "relative_mean_diff": difference / np.abs(mu_y),
        "sigma_diff": sigma_x - sigma_y,
        "effect_size": difference / np.hypot(sigma_x, sigma_y) * np.sqrt(2),
        "mu_x": mu_y + difference,
        "mu_y": mu_y,
        "sigma_x": sigma_x,
        "sigma_y": sigma_y,
    }
